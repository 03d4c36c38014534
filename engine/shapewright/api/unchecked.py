"""The nodes that may fail although the input sizes meet `requires`."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from shapewright import sizes
from shapewright.api.analysis import Analysis, GraphAnalysis
from shapewright.api.diagnostics import Diagnostic, located
from shapewright.api.explanations import Explainer
from shapewright.facts.limits import is_axis_limit
from shapewright.sizes import Condition

_PROBLEMS = {
    "no rule": "the op has no rule",
    "not applied": "its rule could not be applied",
    "branch": "it fails if it runs",
}


def unchecked(explainer: Explainer, is_ensured: Callable[[Condition], bool]) -> list[Diagnostic]:
    """One reason for each node. `is_ensured` tells the conditions that are known to hold."""
    analysis = explainer.analysis
    found = [
        *(
            located(p.path, p.op, _PROBLEMS[p.kind])
            for p in analysis.problems
            if p.kind in _PROBLEMS
        ),
        *(Diagnostic(c.node, c.op, c.message, path=c.path) for c in explainer.causes()),
        *_conditional(analysis, is_ensured),
    ]
    return list({(each.node, each.path): each for each in reversed(found)}.values())[::-1]


def _conditional(
    analysis: Analysis, is_ensured: Callable[[Condition], bool]
) -> Iterator[Diagnostic]:
    """The conditions that `requires` lacks: those on data, and those of what need not run."""
    scope, is_input_size = analysis.scope, analysis.symbols.is_input_size
    certain = (*scope.knowledge.constraints, *scope.conditions())
    seen = {condition for condition, _ in certain if all(map(is_input_size, condition.symbols))}
    for view in _bodies(analysis):
        for condition, node in _conditions(view):
            if condition in seen or node not in view.graph.nodes or is_axis_limit(condition):
                continue
            seen.add(condition)
            current = scope.knowledge.applied(condition)
            if current is True or (isinstance(current, Condition) and is_ensured(current)):
                continue
            on_data = not all(map(is_input_size, condition.symbols))
            when = ", which only a run can tell" if on_data else " if it runs"
            message = f"it requires {sizes.to_text(condition, view.name_of)}{when}"
            yield located((*view.path, node), view.graph.nodes[node].op, message)


def _bodies(analysis: Analysis) -> list[GraphAnalysis]:
    """The main graph, and each body that was solved, at its first call."""
    views: list[GraphAnalysis] = [analysis]
    seen = set()
    for view in views:
        for call in (call for node in view.nodes() for call in view.calls(node.name)):
            if call.scope not in seen:
                seen.add(call.scope)
                views.append(call)
    return views


def _conditions(view: GraphAnalysis) -> Iterator[tuple[Condition, str]]:
    yield from view.scope.knowledge.constraints
    for node in view.nodes():
        yield from ((each, node.name) for each in view.scope.results[node.name].conditions)
