"""The errors and warnings of a solved graph."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from shapewright.api.analysis import Analysis
from shapewright.api.names import nested_path, node_label
from shapewright.api.nonempty import needing_empty_inputs, unless_empty
from shapewright.facts import DEAD, UNKNOWN, Fact, lattice
from shapewright.facts.origins import is_named
from shapewright.facts.text import show
from shapewright.language.runtime.trial import RuleFault
from shapewright.sizes import Condition
from shapewright.solver.outcome import Problem


class Diagnostic(NamedTuple):
    """An error or a warning. Inside a function, `node` is the outermost call and `path` goes on."""

    node: str
    op: str
    message: str
    rule: str = ""
    """The file and line of the rule that raised it."""
    path: tuple[str, ...] = ()
    trace: tuple[str, ...] = ()
    """Lines that tell where the sizes in an error came from."""

    def __str__(self) -> str:
        return f"{node_label(self.op, self.path or (self.node,))}: {self.message}"


def located(path: tuple[str, ...], op: str, message: str, rule: str = "") -> Diagnostic:
    """At the node that a path of calls ends in."""
    return Diagnostic(path[0], op, message, rule, nested_path(path))


def errors(analysis: Analysis) -> list[Diagnostic]:
    """Those of `analysis.errors` come first, in their order."""
    found = [_diagnostic(analysis, problem) for problem in analysis.errors]
    if not analysis.strict:
        return found
    faults = [_diagnostic(analysis, p) for p in analysis.problems if _is_refused(analysis, p)]
    return [*found, *faults, *_missing_rules(analysis)]


def _is_refused(analysis: Analysis, problem: Problem) -> bool:
    return analysis.strict and isinstance(problem.failure, RuleFault)


def warnings(analysis: Analysis) -> list[Diagnostic]:
    leads = {
        "branch": "fails if it runs: ",
        "not applied": "its outputs are unknown: ",
        "caveat": "",
    }
    others = [
        _diagnostic(analysis, p, leads[p.kind])
        for p in analysis.problems
        if p.kind in leads and not _is_refused(analysis, p)
    ]
    missing = () if analysis.strict else _missing_rules(analysis)
    return [*missing, *others, *_only_empty(analysis), *_stale(analysis)]


def _only_empty(analysis: Analysis) -> Iterator[Diagnostic]:
    """Sizes that disagree are no error while an empty input hides it, yet seldom meant."""
    for condition, step in needing_empty_inputs(analysis):
        from shapewright.explain.blame import imposing_node
        from shapewright.explain.places import Site

        node = imposing_node(Site(analysis.scope), step, condition)
        message = f"runs only on an empty input: it requires {show(condition, analysis.name_of)}"
        yield located(node.path, node.node.op, message)


def _diagnostic(analysis: Analysis, problem: Problem, lead: str = "") -> Diagnostic:
    failure = problem.failure
    return located(problem.path, problem.op, lead + failure.text(analysis.name_of), failure.where)


def _stale(analysis: Analysis) -> list[Diagnostic]:
    """One warning for all the file's annotations that the inferred facts contradict."""
    stale, contradicted = [], functools.cache(functools.partial(_contradicted, analysis))
    for ref, written in analysis.graph.annotations.items():
        found = analysis.scope.tensor(ref) if ref[0] in analysis.graph.nodes else DEAD
        if claim := contradicted(written, found):
            stale.append((ref[0], claim, found))
    if not stale:
        return []
    name, claim, found = min(stale, key=lambda item: (analysis.scope.plan.depths[item[0]], item[0]))
    more = f" (and {len(stale) - 1} more)" if stale[1:] else ""
    message = (
        f"ignored the file's annotation {show(claim)} of {show(found, analysis.name_of)}{more}"
    )
    return [Diagnostic(name, analysis.graph.nodes[name].op, message)]


def _contradicted(analysis: Analysis, written: Fact, found: Fact) -> Fact | None:
    """The annotation in terms of what is known, unless it agrees with what was found."""
    claim: Fact = lattice.substitute(written, analysis.scope.knowledge.resolve)
    needed: list[Condition] = []
    try:
        lattice.merge(claim._replace(contents=UNKNOWN), found, needed.append)
    except lattice.Contradiction:
        return claim
    return claim if any(_is_doubtful(c, analysis.model.traced_sizes) for c in needed) else None


def _is_doubtful(needed: Condition, traced: Mapping[str, int] | None) -> bool:
    """Whether a condition on which an annotation rests fails at sizes that it should hold for."""
    if traced is None:
        return all(map(is_named, needed.symbols)) and unless_empty(needed) is not True
    return lattice.substitute(needed, lambda symbol: traced.get(str(symbol.name), symbol)) is False


def _missing_rules(analysis: Analysis) -> list[Diagnostic]:
    """One for each op."""
    missing = [problem for problem in analysis.problems if problem.kind == "no rule"]
    counts = Counter(problem.op for problem in missing)
    firsts = {problem.op: problem for problem in reversed(missing)}
    found = []
    for op, count in counts.items():
        nodes = "this node" if count == 1 else f"this node and {count - 1} more"
        message = f"the op {firsts[op].failure}, so nothing is inferred for {nodes}"
        found.append(_diagnostic(analysis, firsts[op])._replace(message=message))
    return found
