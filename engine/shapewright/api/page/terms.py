"""Sizes and conditions as a table of data, which assets/terms.js evaluates."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import Any, Final

from shapewright.sizes import Number, Real, Symbol, Truth
from shapewright.sizes.algebra.atoms import (
    Broadcast,
    Maximum,
    Minimum,
    Quotient,
    Root,
    Rounded,
    Select,
)
from shapewright.sizes.algebra.conditions import Comparison, Conjunction, Disjunction
from shapewright.sizes.algebra.terms import Steps, Sum

_OPERATIONS: Final[dict[type, str]] = {
    Quotient: "//",
    Minimum: "min",
    Maximum: "max",
    Broadcast: "broadcast",
    Select: "if",
    Root: "isqrt",
    Conjunction: "and",
    Disjunction: "or",
}


class Terms:
    """A row is an integer as text, or an operation with the numbers of earlier rows.

    `["size", i]` is the size of the `i`th of `names`, and `["unknown"]` any other symbol.
    """

    def __init__(self, names: Sequence[Hashable]) -> None:
        self.rows: list[str | tuple[Any, ...]] = []
        self._sizes = {name: i for i, name in enumerate(names)}
        self._by_term: dict[Any, int] = {}
        self._by_row: dict[str | tuple[Any, ...], int] = {}

    def number(self, term: Number | Truth) -> int:
        if term not in self._by_term:
            self._by_term[term] = self._add(self._row(term))
        return self._by_term[term]

    def _add(self, row: str | tuple[Any, ...]) -> int:
        if row not in self._by_row:
            self._by_row[row] = len(self.rows)
            self.rows.append(row)
        return self._by_row[row]

    def _row(self, term: Any) -> str | tuple[Any, ...]:
        match term:
            case int() | Fraction():
                top, bottom = term.as_integer_ratio()
                return str(top) if bottom == 1 else self._applied("/", top, bottom)
            case Symbol(name=name):
                return ("size", self._sizes[name]) if name in self._sizes else ("unknown",)
            case Steps(whole=whole):
                return self._applied("//", whole, whole.step)
            case Sum():
                products = [self._add(self._applied("*", c, *atoms)) for atoms, c in term.terms]
                return ("+", self.number(term.constant), *products)
            case Comparison():
                return self._applied(term.relation, term.size, term.limit)
            case Rounded():
                return self._applied(term.rounding, *term.parts)
            case Real():
                return self._applied(term.operation, *term.parts)
        return self._applied(_OPERATIONS[type(term)], *term.parts)

    def _applied(self, operation: str, *parts: Any) -> tuple[Any, ...]:
        return (operation, *map(self.number, parts))
