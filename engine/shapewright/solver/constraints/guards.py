"""Guards: what must hold for a node behind a dataflow branch to run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final

from shapewright import sizes
from shapewright.facts import DEAD, UNKNOWN, elements, lattice
from shapewright.facts.origins import is_data, is_fed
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


def deciding(first: Guard, second: Guard) -> Condition | None:
    """A test of sizes and fed flags that holds under one guard and fails under the other."""
    tests = [t for t in first if isinstance(t, Condition) and sizes.negate(t) in second]
    plain = [t for t in tests if all(is_fed(s) or not is_data(s) for s in t.symbols)]
    return min(plain, key=str, default=None)


def selected(test: Condition, chosen: Any, other: Any) -> Any:
    """`chosen` where the test holds and `other` elsewhere."""

    def differ(a: Any, b: Any) -> Any:
        are_sizes = elements.is_size(a) and elements.is_size(b)
        return elements.tracked(sizes.select(test, a, b)) if are_sizes else UNKNOWN

    return lattice.combine(chosen, other, differ)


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
