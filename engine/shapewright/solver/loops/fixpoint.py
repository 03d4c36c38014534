"""Finds what is true of a loop's state on every trip, and when it ends.

Each carried size climbs from unreached, to its entry, to `entry + step * k` on trip `k`, to a
symbol whose bounds widen at most twice. A head is accepted only when a trip from it gives the
head of trip `k + 1`, so a wrong guess at a step costs a pass and nothing else.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final, NamedTuple

from shapewright import sizes
from shapewright.facts import ANY_TENSOR, DEAD, UNKNOWN, Fact, Record, elements, lattice, variants
from shapewright.facts.elements import Maybe, is_size
from shapewright.language.runtime.trial import MAX_NUMBER
from shapewright.sizes import MAX_AXIS, Condition, Expr, Size, Symbol, Truth

# Only contents that nest ever deeper, such as a list pushed into itself, climb for this long.
MAX_PASSES: Final = 64


class Trip(NamedTuple):
    condition: Maybe
    next: Any
    """The state after the trip, or None if the body does not run to its end."""
    detail: Any


class Loop(NamedTuple):
    first: Trip
    any_test: Trip
    """A trip from a state that covers every test of the condition, the last one too."""
    any_body: Trip
    """A trip from a state that covers every run of the body."""
    last: Any
    """The state when the loop ends."""
    trips: Size


class _Changing(NamedTuple):
    """A leaf of a trip's result that differs from trip to trip, with its bounds if it is a size."""

    leaf: Any
    lo: float = -MAX_NUMBER
    hi: float = MAX_NUMBER


def _with(state: Any, symbol: Size, size: Size) -> Any:
    return lattice.substitute(state, lambda other: size if other is symbol else other)


class LoopSolver:
    """`fresh` makes a symbol, and `varies` tells the symbols of this loop from outer ones."""

    def __init__(
        self,
        trip: Callable[[Any], Trip],
        fresh: Callable[[float, float], Size],
        varies: Callable[[Symbol], bool],
    ) -> None:
        self.trip, self.fresh, self.varies = trip, fresh, varies
        self.carried: set[Size] = set()
        self.k = fresh(0, MAX_AXIS)
        self.runs: Truth = True
        """What holds if the body runs at all."""

    def solve(self, entry: Any) -> Loop:
        first = self.trip(entry)
        if first.next is None:
            return Loop(first, first, first, entry, 0)
        head, any_test = self._stabilise(entry, first, self.k)
        any_body, counter = any_test, self.k
        trips = self._trip_count(any_test.condition)
        if trips is None:
            trips = self.fresh(int(first.condition is True), self._most_trips(any_test.condition))
        elif (most := sizes.bounds(trips)[1]) >= 1:
            # Knowing that the body's index is below the count makes `x[i:i + 1]` one row.
            counter, self.runs = self.fresh(0, most - 1), sizes.at_least(trips, 1)
            index = sizes.maximum(sizes.minimum(counter, trips - 1), 0)
            head, any_body = self._stabilise(entry, first, index)
        if first.condition is True and any_body.next is not None:
            return Loop(first, any_test, any_body, _with(any_body.next, counter, trips - 1), trips)
        return Loop(first, any_test, any_body, _with(head, self.k, trips), trips)

    def _trip_count(self, condition: Maybe) -> Size | None:
        if not isinstance(condition, Condition) or not isinstance(self.k, Symbol):
            return None
        if any(self.varies(symbol) and symbol is not self.k for symbol in condition.symbols):
            return None
        return sizes.threshold(condition, self.k)

    def _most_trips(self, condition: Maybe) -> float:
        parts = sizes.conjuncts(condition) if isinstance(condition, Condition) else ()
        counts = [self._trip_count(part) for part in parts]
        return max(1, min([MAX_AXIS, *[sizes.bounds(n)[1] for n in counts if n is not None]]))

    def _stabilise(self, entry: Any, first: Trip, index: Size) -> tuple[Any, Trip]:
        """The head, in terms of `k`, and a trip from it on which `k` is `index`."""
        head, trip = entry, first
        for _ in range(MAX_PASSES):
            if trip.next is None:
                return head, trip
            wider = self._widen(head, trip.next, 0 if trip is first else index, trip is first)
            if wider == head:
                return head, trip
            head = wider
            trip = self.trip(_with(head, self.k, index))
        head = tuple([ANY_TENSOR] * len(entry)) if type(entry) is tuple else UNKNOWN
        return head, self.trip(head)

    def _widen(self, head: Any, result: Any, index: Size, may_guess: bool) -> Any:
        def differ(old: Any, new: Any) -> Any:
            change = new if type(new) is _Changing else self._changing(new)
            if not (is_size(old) and is_size(change.leaf)):
                return UNKNOWN
            if old in self.carried:
                return self._widened(old, change)
            if self.k in sizes.symbols_of(old):
                if self._same(_with(old, self.k, index + 1), change.leaf):
                    return old
                return self._carry(_with(old, self.k, 0), self._changing(_with(old, self.k, 1)))
            if may_guess and change is not new:
                return elements.tracked(old + (new - old) * self.k)
            return self._carry(old, change)

        def adopt(leaf: Any) -> Any:
            """What is left of the result where the head was unreached."""
            if type(leaf) is not _Changing:
                return leaf
            return self._symbol(leaf.lo, leaf.hi) if is_size(leaf.leaf) else UNKNOWN

        return lattice.map_terms(lattice.combine(head, self._marked(result), differ), adopt)

    def _same(self, a: Any, b: Any) -> bool:
        """Two formulas for one size may differ in what they make of an empty one."""
        same = a == b or elements.any_of([elements.negate(self.runs), elements.equal(a, b)])
        return (sizes.split_at_zero(same) if isinstance(same, Condition) else same) is True

    def _marked(self, x: Any, lo: float = -MAX_NUMBER, hi: float = MAX_NUMBER) -> Any:
        if x is None or x is UNKNOWN or type(x) is int:
            return x
        if type(x) is tuple:
            return tuple([self._marked(item, lo, hi) for item in x])
        if type(x) is Fact and x is not DEAD:
            value, contents = self._marked(x.value), self._marked(x.contents)
            return Fact(x.dtype, self._marked(x.shape, 0, MAX_AXIS), value, contents)

        if type(x) is Record:
            # A kind that relaxes its own payloads sees only what is the same on every trip.
            if variants.kind_of(x).relax:
                return lattice.forget(x, self.varies)
            return Record({name: self._marked(field) for name, field in x.fields.items()})

        def mark(leaf: Any) -> Any:
            changes = any(map(self.varies, lattice.leaf_symbols(leaf)))
            return self._changing(leaf, lo, hi) if changes else leaf

        return lattice.map_terms(x, mark)

    @staticmethod
    def _changing(leaf: Any, lo: float = -MAX_NUMBER, hi: float = MAX_NUMBER) -> _Changing:
        least, most = sizes.bounds(leaf) if is_size(leaf) else (lo, hi)
        return _Changing(leaf, min(max(lo, least), hi), max(min(hi, most), lo))

    def _carry(self, start: Any, change: _Changing) -> Size:
        entry = self._changing(start)
        return self._symbol(min(entry.lo, change.lo), max(entry.hi, change.hi))

    def _symbol(self, lo: float, hi: float) -> Size:
        size = self.fresh(lo, hi)
        if isinstance(size, Symbol):
            self.carried.add(size)
        return size

    def _widened(self, old: Expr, change: _Changing) -> Size:
        lo, hi = old.lo, old.hi
        if change.lo < lo:
            lo = next(bound for bound in (1, 0, -MAX_NUMBER) if bound <= change.lo)
        if change.hi > hi:
            hi = next(bound for bound in (MAX_AXIS, MAX_NUMBER) if bound >= change.hi)
        return old if (lo, hi) == (old.lo, old.hi) else self._symbol(lo, hi)
