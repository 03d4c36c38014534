"""Drops the conditions of a list that the others imply."""

from collections.abc import Collection, Hashable, Iterable
from typing import TypeAlias

from shapewright.sizes.algebra.conditions import Disjunction
from shapewright.sizes.algebra.evaluation import value_of
from shapewright.sizes.algebra.logic import all_of, negate
from shapewright.sizes.algebra.terms import Condition, SortKey, Symbol, order_of
from shapewright.sizes.solving.refutation import refuted

_Point: TypeAlias = dict[Hashable, int]

# A condition is tested against at most this many of the others.
_MAX_PREMISES = 24
# Most models run with every size at one of these.
_TYPICAL = (64, 2)


def without_implied(conditions: Collection[Condition]) -> set[Condition]:
    """Drops the heaviest first. Each name must have one symbol."""
    ordered = sorted(conditions, key=order_of)
    pool = _Pool(ordered)
    for condition in reversed(ordered):
        if pool.subsumes(condition) or (not pool.needs(condition) and pool.proves(condition)):
            pool.kept.remove(condition)
    return pool.kept


class _Pool:
    """A partial condition is no premise: it may need the one that is tested."""

    def __init__(self, ordered: list[Condition]) -> None:
        self.kept = set(ordered)
        self._rank = {condition: rank for rank, condition in enumerate(ordered)}
        self._speaking: dict[Symbol, list[Condition]] = {}
        self._clauses: dict[Condition, list[Disjunction]] = {}
        premises = [condition for condition in ordered if not condition.partial]
        for condition in premises:
            for unknown in condition.symbols:
                self._speaking.setdefault(unknown, []).append(condition)
        for clause in ordered:
            if isinstance(clause, Disjunction):
                self._clauses.setdefault(clause.parts[-1], []).append(clause)
        symbols = {unknown for condition in ordered for unknown in condition.symbols}
        points = (_point(symbols, size) for size in _TYPICAL)
        self._valid = next((point for point in points if _all_hold(premises, point)), None)

    def subsumes(self, condition: Condition) -> bool:
        """Whether another `or` has only some of its parts."""
        parts = set(condition.parts) if isinstance(condition, Disjunction) else set()
        others = (other for part in parts for other in self._clauses.get(part, ())[:_MAX_PREMISES])
        return any(set(other.parts) < parts for other in others)

    def needs(self, condition: Condition) -> bool:
        """Whether changing one size of a valid point breaks it alone. This spares most proofs."""
        if (point := self._valid) is None:
            return False
        loosest = min(condition.symbols, key=self._use_of)
        others = self._speaking.get(loosest, [])
        valid = point[loosest.name]
        if len(others) > _MAX_PREMISES or valid + loosest.step > loosest.hi:
            return False
        others = [other for other in others if other is not condition and other in self.kept]
        point[loosest.name] += loosest.step
        breaks = _holds(condition, point) is False and _all_hold(others, point)
        point[loosest.name] = valid
        return breaks

    def _use_of(self, unknown: Symbol) -> tuple[int, SortKey]:
        return len(self._speaking.get(unknown, ())), order_of(unknown)

    def proves(self, condition: Condition) -> bool:
        premises, symbols = {condition}, condition.symbols
        for _ in range(2):
            near = {c for s in symbols for c in self._speaking.get(s, [])[: 4 * _MAX_PREMISES]}
            fresh = sorted((near & self.kept) - premises, key=self._rank.__getitem__)
            premises.update(fresh[: _MAX_PREMISES + 1 - len(premises)])
            symbols = symbols.union(*(premise.symbols for premise in premises))
        given = all_of(premises - {condition})
        return refuted(all_of((given, negate(condition)))) and not refuted(given)


def _point(symbols: Iterable[Symbol], size: int) -> _Point:
    return {s.name: int(max(s.lo, min(size // s.step * s.step, s.hi))) for s in symbols}


def _holds(condition: Condition, point: _Point) -> bool | None:
    try:
        return bool(value_of(condition, point))
    except ZeroDivisionError:
        return None


def _all_hold(conditions: Iterable[Condition], point: _Point) -> bool:
    return all(_holds(condition, point) for condition in conditions)
