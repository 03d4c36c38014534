"""Applies a node's rule again, to inputs that are changed, and leaves the solved graph as it is."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from shapewright.explain.parts import Part, part_of, with_parts
from shapewright.explain.places import Spot, Visit
from shapewright.facts import UNKNOWN, Cell, Fact
from shapewright.facts.elements import Maybe
from shapewright.graph import FunctionRef
from shapewright.language.runtime.trial import MISUSES, Failure, Trial, Unreached
from shapewright.sizes import MAX_AXIS, Size, Symbol
from shapewright.solver.context import node_view
from shapewright.solver.loops import iteration

Changes = Mapping[tuple[int, Part], Any]
"""New values, by the position of an input and its part."""


class _Calls(Exception):
    """The rule calls a function. Its solved body says more than a probe could."""


class _Host:
    def __init__(self, visit: Visit) -> None:
        self.context, self.loops = visit.site.scope.context, False

    def call(self, trial: Trial, function: FunctionRef, arguments: Sequence[Fact]) -> Any:
        raise _Calls

    def arity(self, function: FunctionRef) -> tuple[int, int]:
        return self.context.arity(function)

    def read(self, cell: Cell) -> Any:
        return self.context.read(cell)

    def iterate(
        self, trial: Trial, entry: Any, test: Callable[[Any], Maybe], step: Callable[[Any], Any]
    ) -> Any:
        self.loops = True
        return iteration.iterate(trial, entry, test, step)


class Probe(Trial):
    """One application of a node's rule, which also notes why each of its unknowns was made."""

    def __init__(self, visit: Visit, changes: Changes | None = None) -> None:
        scope, node, host = visit.site.scope, visit.node, _Host(visit)
        refs = (*node.inputs, *node.captures)
        facts: list[Any] = [ref and scope.tensor(ref) for ref in refs]
        by_input: dict[int, dict[Part, Any]] = {}
        for (position, part), value in (changes or {}).items():
            by_input.setdefault(position, {})[part] = value
        for position, parts in by_input.items():
            facts[position] = with_parts(facts[position], parts)
        own = len(node.inputs)
        super().__init__(host, scope.context.value_limit, len(visit.site.path), tuple(facts[own:]))
        self.undecided: dict[Hashable, Maybe | None] = {}
        """By each unknown's name: the test whose two ways it joins, or None if it was asked for."""
        self._test: Maybe | None = None
        self.outputs: tuple[Fact, ...] | None = None
        self.failure: Failure | None = None
        try:
            if rule := scope.context.rule(node):
                view = node_view(rule, node, scope.function, scope.context.rules)
                self.outputs = rule.apply(self, node.attrs.fields, facts[:own], view).facts
        except Failure as failure:
            self.failure = failure
        except (_Calls, Unreached, *MISUSES):
            pass
        self.loops = host.loops

    def at(self, spot: Spot) -> Any:
        """What this application gives for a part of one of the node's outputs."""
        if self.outputs is None or spot.place.port >= len(self.outputs):
            return UNKNOWN
        return part_of(self.outputs[spot.place.port], spot.part)

    def fresh(self, lo: float = 0, hi: float = MAX_AXIS) -> Size:
        size = super().fresh(lo, hi)
        if isinstance(size, Symbol):
            self.undecided[size.name] = self._test
        return size

    def join(self, test: Maybe, a: Any, b: Any) -> Any:
        self._test = test
        try:
            return super().join(test, a, b)
        finally:
            self._test = None


def input_parts(visit: Visit) -> dict[tuple[int, Part], tuple[Spot, Any]]:
    """Every part of a node's inputs with its value, under the key by which a probe changes it."""
    return {
        (position, spot.part): (spot, value)
        for position, place in enumerate(visit.inputs())
        for spot, value in (place.spots() if place else ())
    }
