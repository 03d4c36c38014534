"""The forms of a condition: a comparison with a number, an `and` or an `or`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

from shapewright.sizes.algebra.interning import intern, interned
from shapewright.sizes.algebra.terms import Condition, Expr, SortKey, order_of

Relation: TypeAlias = Literal["==", "!=", ">=", "<="]


class Comparison(Condition):
    """`size` against a number. It has no constant and coprime coefficients, the first positive."""

    __slots__ = ("limit", "relation", "size")

    def __init__(self, size: Expr, relation: Relation, limit: int) -> None:
        self.size, self.relation, self.limit = size, relation, limit
        self.symbols, self.partial, self._order = size.symbols, size.partial, None
        self.weight = size.weight + 2

    def _sort_key(self) -> SortKey:
        return (order_of(self.size), self.limit, self.relation)

    def __reduce__(self) -> tuple[Any, ...]:
        return comparison, (self.size, self.relation, self.limit)


def comparison(size: Expr, relation: Relation, limit: int) -> Comparison:
    key = (size, relation, limit)
    found: Comparison | None = interned(key)
    return intern(key, Comparison(size, relation, limit)) if found is None else found


class Junction(Condition):
    """Two or more conditions, none of this kind. One that decides hides one that is undefined."""

    __slots__ = ("parts",)

    def __init__(self, parts: tuple[Condition, ...]) -> None:
        self.parts = parts
        self._hold(parts)

    def _sort_key(self) -> SortKey:
        return tuple(map(order_of, self.parts))

    def __reduce__(self) -> tuple[Any, ...]:
        return junction, (type(self), self.parts)


class Conjunction(Junction):
    __slots__ = ()


class Disjunction(Junction):
    __slots__ = ()


def junction(kind: type[Junction], parts: Iterable[Condition]) -> Junction:
    key = (kind, tuple(sorted(parts, key=order_of)))
    found: Junction | None = interned(key)
    return intern(key, kind(key[1])) if found is None else found
