"""Putting sizes in the place of symbols."""

from collections.abc import Callable
from typing import cast, overload

from shapewright.sizes.algebra import choices, comparisons
from shapewright.sizes.algebra.arithmetic import collect
from shapewright.sizes.algebra.atoms import Broadcast, Extreme, Quotient, Root, Rounded, Select
from shapewright.sizes.algebra.conditions import Comparison, Junction
from shapewright.sizes.algebra.extremes import extreme
from shapewright.sizes.algebra.logic import join_parts, negate
from shapewright.sizes.algebra.polynomials import Polynomial, add_product, expand, split
from shapewright.sizes.algebra.reals import integer_root, real, to_integer
from shapewright.sizes.algebra.terms import (
    Condition,
    Expr,
    Number,
    Real,
    Size,
    Steps,
    Symbol,
    Truth,
    symbols_of,
)


@overload
def substitute(term: Condition, replace: Callable[[Symbol], Size]) -> Truth: ...
@overload
def substitute(term: Size, replace: Callable[[Symbol], Size]) -> Size: ...
@overload
def substitute(term: Real, replace: Callable[[Symbol], Size]) -> Number: ...
def substitute(term: Size | Truth | Real, replace: Callable[[Symbol], Size]) -> Number | Truth:
    """`term` with each symbol replaced, all at once, and simplified.

    The result is right where each replacement keeps to the bounds and step of its symbol.
    Raises ZeroDivisionError if nothing can then avoid a division by zero.
    """
    if isinstance(term, int):
        return term
    if isinstance(term, Symbol):
        return replace(term)
    changed: dict[Expr, Size] = {s: new for s in term.symbols if (new := replace(s)) is not s}
    if not changed:
        return term
    rewriter = Rewriter(changed)
    return rewriter.number(term) if isinstance(term, Real) else rewriter.term(term)


class Rewriter:
    """Builds terms again from their parts, with some atoms replaced."""

    def __init__(self, changed: dict[Expr, Size]) -> None:
        self._changed = frozenset().union(*[atom.symbols for atom in changed])
        self._done = changed

    def term(self, term: Size | Truth) -> Size | Truth:
        return self.truth(term) if isinstance(term, Condition) else self.size(term)

    def size(self, size: Size) -> Size:
        if isinstance(size, int) or self._changed.isdisjoint(size.symbols):
            return size
        done = self._done.get(size)
        if done is None:
            done = self._done[size] = self._rebuild(size)
        return done

    def number(self, x: Number) -> Number:
        if not isinstance(x, Real):
            return self.size(x) if isinstance(x, Expr) else x
        if self._changed.isdisjoint(x.symbols):
            return x
        if x.operation == "if":
            return self._select(*x.parts)
        return real(x.operation, *map(self.number, x.parts))

    def _rebuild(self, size: Expr) -> Size:
        if isinstance(size, Symbol):
            return size
        if isinstance(size, Steps):
            return self.size(size.whole) // size.whole.step
        if isinstance(size, Quotient):
            return self.size(size.parts[0]) // self.size(size.parts[1])
        if isinstance(size, Extreme):
            return extreme(type(size), frozenset(map(self.size, size.parts)))
        if isinstance(size, Broadcast):
            return choices.broadcast_all(tuple(map(self.size, size.parts)))
        if isinstance(size, Select):
            return cast(Size, self._select(*size.parts))
        if isinstance(size, Rounded):
            return to_integer(size.rounding, self.number(size.parts[0]))
        if isinstance(size, Root):
            return integer_root(self.size(size.parts[0]))
        if len(size.terms) == 1:
            monomial, coefficient = size.terms[0]
            if len(monomial) == 1:
                return self.size(monomial[0]) * coefficient + size.constant
        total = expand(size.constant)
        for monomial, coefficient in size.terms:
            product: Polynomial = {(): coefficient}
            for atom in monomial[1:]:
                product = add_product({}, product, expand(self.size(atom)))
            add_product(total, product, expand(self.size(monomial[0])))
        return collect(total)

    def _select(self, condition: Condition, chosen: Number, other: Number) -> Number:
        truth = self.truth(condition)
        if isinstance(truth, bool):
            return self.number(chosen if truth else other)
        try:
            chosen = self.number(chosen)
        except ZeroDivisionError:
            return self.number(other)
        try:
            other = self.number(other)
        except ZeroDivisionError:
            return chosen
        return real("if", truth, chosen, other)

    def truth(self, condition: Condition) -> Truth:
        if self._changed.isdisjoint(condition.symbols):
            return condition
        if isinstance(condition, Junction):
            return join_parts(condition, self.truth)
        assert isinstance(condition, Comparison)
        size, limit = self.size(condition.size), condition.limit
        if condition.relation == ">=":
            return comparisons.at_least(size, limit)
        if condition.relation == "<=":
            return comparisons.at_least(limit, size)
        same = comparisons.equal(size, limit)
        return same if condition.relation == "==" else negate(same)


def linear(size: Size, unknown: Symbol) -> tuple[Size, Size] | None:
    """`a` and `b`, both free of `unknown`, with `size == a * unknown + b`, or None."""
    if unknown not in symbols_of(size):
        return 0, size
    slope, rest = split(expand(size), unknown.terms[0][0][0])
    if any(unknown in atom.symbols for monomial in (*slope, *rest) for atom in monomial):
        return None
    if any(coefficient % unknown.step for coefficient in slope.values()):
        return None
    return collect(slope) // unknown.step, collect(rest)
