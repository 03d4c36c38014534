"""Whether conditions can all hold, and for which sizes. Symbols of one name are one unknown."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from shapewright.sizes.algebra.evaluation import value_of
from shapewright.sizes.algebra.logic import all_of, conjuncts
from shapewright.sizes.algebra.periodic import solutions
from shapewright.sizes.algebra.terms import (
    Condition,
    Symbol,
    Truth,
    order_of,
    symbols_of,
)
from shapewright.sizes.solving.equations import narrow
from shapewright.sizes.solving.refutation import Unified, by_symbol, refuted, unify

Assignment: TypeAlias = dict[Any, int]

# For one group of symbols: how many take a turn as the last, assignments tried for the others,
# and values tried for the last.
_MAX_SWEEPS = 4
_MAX_TRIALS = 600
_MAX_SCAN = 256
_FAR = 2**63


def satisfiable(conditions: Iterable[Truth]) -> bool | None:
    """True if values were found that meet all, False if there are none, None if undecided."""
    unified = unify(conditions)
    if unified is None or refuted(unified.truth):
        return False
    answer: bool | None = True
    for group in _groups(unified.truth):
        search = _Search(group, {}, 0)
        if search.run() is None:
            if search.complete:
                return False
            answer = None
    return answer


def nearest(
    conditions: Iterable[Truth], start: Mapping[Any, int]
) -> tuple[Assignment | None, Assignment | None]:
    """The assignments closest to `start` that meet all conditions: one below it and one above.

    No size of the first is greater than at the start, and none of the second is less. Distance is
    the sum of the changes. A size that `start` leaves out is given a value near 0. None means
    that the bounded search found nothing.
    """
    unified = unify(conditions)
    if unified is None:
        return None, None
    return _nearest(unified, start, -1), _nearest(unified, start, 1)


class _Group(NamedTuple):
    unknowns: list[Symbol]
    conditions: list[Condition]


def _groups(truth: Truth) -> list[_Group]:
    """The conjuncts in sets that share no symbol."""
    sets: list[tuple[frozenset[Symbol], list[Condition]]] = []
    for part in conjuncts(truth):
        linked = [found for found in sets if found[0] & part.symbols]
        sets = [found for found in sets if not found[0] & part.symbols]
        symbols = part.symbols.union(*(found[0] for found in linked))
        sets.append((symbols, [part, *(c for found in linked for c in found[1])]))
    return [_Group(sorted(symbols, key=order_of), parts) for symbols, parts in sets]


def _nearest(unified: Unified, start: Mapping[Any, int], direction: int) -> Assignment | None:
    found = dict(start)
    groups = _groups(unified.truth)
    for name, unknown in unified.unknowns.items():
        if isinstance(unknown, int):
            if (unknown - start.get(name, unknown)) * direction < 0:
                return None
            found[name] = unknown
        elif isinstance(unknown, Symbol) and unknown not in symbols_of(unified.truth):
            groups.append(_Group([unknown], []))
    for group in groups:
        if (values := _Search(group, start, direction).run()) is None:
            return None
        found |= values
    return found


class _Search:
    """Tries values for all symbols but one, nearest first, and solves for the last exactly."""

    def __init__(self, group: _Group, start: Mapping[Any, int], direction: int) -> None:
        self._group, self._start, self._direction = group, start, direction
        self._truth = all_of(group.conditions)
        self._best: tuple[int, Assignment] | None = None
        self.complete = False

    def run(self) -> Assignment | None:
        """The best that was found. `complete` then says whether nothing better exists."""
        unknowns = self._group.unknowns
        own = by_symbol(self._group.conditions)
        trials = _MAX_TRIALS // len(unknowns) + 1
        options = {
            s: list(islice(self._candidates(all_of(own.get(s, ())), s)[0], trials + 1))
            for s in (unknowns if len(unknowns) > 1 else ())
        }
        for last in unknowns[::-1][:_MAX_SWEEPS]:
            self._sweep({s: values for s, values in options.items() if s is not last}, last, trials)
            if self.complete:
                break
        return None if self._best is None else self._best[1]

    def _sweep(self, options: dict[Symbol, list[int]], last: Symbol, trials: int) -> None:
        self.complete = True
        if not all(options.values()):
            return
        queue = [(0, (0,) * len(options))]
        seen = set()
        while queue:
            picks = heapq.heappop(queue)[1]
            values = {s.name: options[s][pick] for s, pick in zip(options, picks, strict=True)}
            if self._best is not None and (
                not self._direction or self._distance(values) >= self._best[0]
            ):
                return
            if (trials := trials - 1) < 0:
                self.complete = False
                return
            self._finish(values, last)
            for axis, (s, candidates) in enumerate(options.items()):
                moved = (*picks[:axis], picks[axis] + 1, *picks[axis + 1 :])
                if moved[axis] < len(candidates) and moved not in seen:
                    seen.add(moved)
                    distance = self._distance(values | {s.name: candidates[moved[axis]]})
                    heapq.heappush(queue, (distance, moved))

    def _finish(self, values: Assignment, last: Symbol) -> None:
        try:
            rest = self._truth if isinstance(self._truth, bool) else self._truth.substitute(values)
        except ZeroDivisionError:
            return
        candidates, exact = self._candidates(rest, last)
        for value in islice(candidates, _MAX_SCAN):
            trial = values | {last.name: value}
            if self._meets(trial):
                if self._best is None or self._distance(trial) < self._best[0]:
                    self._best = self._distance(trial), trial
                return
        if not exact or next(candidates, None) is not None:
            self.complete = False

    def _meets(self, values: Assignment) -> bool:
        try:
            return bool(value_of(self._truth, values))
        except ZeroDivisionError:
            return False

    def _distance(self, values: Assignment) -> int:
        return sum(abs(value - self._start.get(name, 0)) for name, value in values.items())

    def _candidates(self, truth: Truth, unknown: Symbol) -> tuple[Iterator[int], bool]:
        """Values that may meet `truth`, nearest first, and whether no other value can."""
        lo, hi = unknown.lo, unknown.hi
        finite = narrow(
            unknown, -_FAR if isinstance(lo, float) else lo, _FAR if isinstance(hi, float) else hi
        )
        if not isinstance(finite, Symbol):
            return iter(()), False
        if isinstance(truth, Condition) and finite is not unknown:
            truth = truth.substitute({unknown: finite})
        values = solutions(truth, finite) or solutions(True, finite)
        assert values is not None
        origin = self._start.get(unknown.name, 0)
        if unknown.name in self._start:
            ordered = values.upwards(origin) if self._direction > 0 else values.downwards(origin)
        else:
            ordered = heapq.merge(values.upwards(0), values.downwards(-1), key=abs)
        return iter(ordered), finite is unknown
