"""How often a node of a dataflow branch or loop runs, and how often a node calls a function."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from shapewright import sizes
from shapewright.facts import UNKNOWN, Record, elements
from shapewright.graph import FunctionRef, Node
from shapewright.sizes import Condition
from shapewright.solver.calls import SolvedCall
from shapewright.solver.outcome import Trips
from shapewright.solver.plan import Frame, Step
from shapewright.solver.scope import Scope


def node_runs(scope: Scope) -> dict[str, Any]:
    """By node, for one run of its graph: a size, or UNKNOWN."""
    return dict(_runs(scope, scope.plan.steps, ()))


def _runs(
    scope: Scope, steps: Iterable[Step], loops: tuple[Trips, ...]
) -> Iterator[tuple[str, Any]]:
    for step in steps:
        outcome = scope.results[step.name]
        if type(step) is Frame:
            assert outcome.trips
            yield from _runs(scope, step.steps, (*loops, outcome.trips))
        elif outcome.dead or not scope.plan.always_runs(step):
            yield step.name, 0
        else:
            # A loop's test runs once more than its body.
            counts: list[Any] = [t.number + (step.name not in t.body) for t in loops]
            tests = outcome.guard.difference(*[trips.tests for trips in loops])
            counts += [
                sizes.select(t, 1, 0) if isinstance(t, Condition) else UNKNOWN for t in tests
            ]
            yield step.name, elements.product(counts)


def bodies(scope: Scope, node: Node) -> list[tuple[Scope, Any]]:
    """Each function that a node calls, as solved for all its runs, with the number of those."""
    effects = scope.results[node.name].effects
    solved = {each.scope.function: each.scope for each in effects if type(each) is SolvedCall}
    if not solved:
        return []
    if scope.context.rule(node) is None:
        return [(body, 1) for body in solved.values()]
    declared = scope.declared(node, "runs")
    counts: dict[str, Any] = {}
    for name, count in declared.items() if type(declared) is Record else ():
        given = node.attrs.get(name)
        pairs = (
            zip(given, count, strict=False)
            if type(given) is type(count) is tuple
            else [(given, count)]
        )
        for function, times in pairs:
            if type(function) is FunctionRef:
                counts[function.name] = elements.add(counts.get(function.name, 0), times)
    return [(body, counts.get(name, UNKNOWN)) for name, body in solved.items()]
