"""Guards: what must hold for a node behind a dataflow branch to run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from shapewright import sizes
from shapewright.facts import DEAD, UNKNOWN
from shapewright.sizes import Condition
from shapewright.solver.outcome import Guard, Outcome

_LONG: Final = 16


def either(node: str, guards: Sequence[Guard]) -> Guard:
    """The guard of a node that runs when any of its inputs does."""
    shared = frozenset.intersection(*guards)
    rests = [guard - shared for guard in guards]
    singles = {test for rest in rests if len(rest) == 1 for test in rest}
    opposed = any(isinstance(t, Condition) and sizes.negate(t) in singles for t in singles)
    if opposed or not all(rests):
        return shared
    # The token means that this node runs, so it implies the rest, which must not grow for ever.
    return shared | {(node,)} if len(shared) < _LONG else frozenset({(node,)})


def branched(node: str, outcome: Outcome, guard: Guard) -> Outcome:
    """The outcome with each output's `when` turned into a guard, or into a dead tensor."""
    outputs, guards = list(outcome.outputs), []
    for port, test in enumerate(outcome.when):
        if test is False or (isinstance(test, Condition) and sizes.negate(test) in guard):
            outputs[port] = DEAD
        guards.append(
            guard if test is True else guard | {(node, port) if test is UNKNOWN else test}
        )
    return outcome._replace(outputs=tuple(outputs), port_guards=tuple(guards))
