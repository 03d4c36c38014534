"""Putting sizes or numbers in the place of symbols."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, overload

from shapewright.sizes import choices, comparisons
from shapewright.sizes.arithmetic import collect
from shapewright.sizes.logic import all_of, any_of, negate
from shapewright.sizes.polynomials import Polynomial, add_product, expand, split
from shapewright.sizes.terms import (
    Broadcast,
    Comparison,
    Condition,
    Conjunction,
    Expr,
    Extreme,
    Junction,
    Minimum,
    Quotient,
    Select,
    Size,
    Steps,
    Sum,
    Symbol,
    Truth,
    symbols_of,
)

_HOLDS = {"==": operator.eq, "!=": operator.ne, ">=": operator.ge, "<=": operator.le}


@overload
def substitute(term: Condition, replace: Callable[[Symbol], Size]) -> Truth: ...
@overload
def substitute(term: Size, replace: Callable[[Symbol], Size]) -> Size: ...
def substitute(term: Size | Truth, replace: Callable[[Symbol], Size]) -> Size | Truth:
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
    rewriter = _Rewriter(changed)
    return rewriter.size(term) if isinstance(term, Expr) else rewriter.truth(term)


def substitute_one(size: Size, unknown: Symbol, value: Size) -> Size:
    return _Rewriter({unknown: value}).size(size)


class _Rewriter:
    def __init__(self, changed: dict[Expr, Size]) -> None:
        self._changed = frozenset(changed)
        self._done = changed

    def size(self, size: Size) -> Size:
        if isinstance(size, int) or self._changed.isdisjoint(size.symbols):
            return size
        done = self._done.get(size)
        if done is None:
            done = self._done[size] = self._rebuild(size)
        return done

    def _rebuild(self, size: Expr) -> Size:
        if isinstance(size, Steps):
            return self._done[size.whole] // size.whole.step
        if isinstance(size, Quotient):
            return self.size(size.parts[0]) // self.size(size.parts[1])
        if isinstance(size, Extreme):
            return choices.extreme(type(size), frozenset(map(self.size, size.parts)))
        if isinstance(size, Broadcast):
            return reduce(choices.broadcast, map(self.size, size.parts))
        if isinstance(size, Select):
            return self._select(*size.parts)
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

    def _select(self, condition: Condition, chosen: Size, other: Size) -> Size:
        truth = self.truth(condition)
        if isinstance(truth, bool):
            return self.size(chosen if truth else other)
        try:
            chosen = self.size(chosen)
        except ZeroDivisionError:
            return self.size(other)
        try:
            other = self.size(other)
        except ZeroDivisionError:
            return chosen
        return choices.select(truth, chosen, other)

    def truth(self, condition: Condition) -> Truth:
        if self._changed.isdisjoint(condition.symbols):
            return condition
        if isinstance(condition, Junction):
            return _join(condition, self.truth)
        assert isinstance(condition, Comparison)
        size, limit = self.size(condition.size), condition.limit
        if condition.relation == ">=":
            return comparisons.at_least(size, limit)
        if condition.relation == "<=":
            return comparisons.at_least(limit, size)
        same = comparisons.equal(size, limit)
        return same if condition.relation == "==" else negate(same)


def _join(condition: Junction, judge: Callable[[Condition], Truth]) -> Truth:
    """An undefined part matters only where no other part decides."""
    deciding = not isinstance(condition, Conjunction)
    remaining, undefined = [], None
    for part in condition.parts:
        try:
            truth = judge(part)
        except ZeroDivisionError as error:
            undefined = error
            continue
        if truth is deciding:
            return deciding
        if isinstance(truth, Condition):
            remaining.append(truth)
    if remaining:
        return any_of(remaining) if deciding else all_of(remaining)
    if undefined is not None:
        raise undefined
    return not deciding


@overload
def evaluate(term: Condition, values: Mapping[Any, int]) -> bool: ...
@overload
def evaluate(term: Size, values: Mapping[Any, int]) -> int: ...
def evaluate(term: Size | Truth, values: Mapping[Any, int]) -> int:
    """The value of `term`, given one for the name of each symbol, within its bounds and step."""
    if isinstance(term, int):
        return term
    if isinstance(term, Symbol):
        return values[term.name]
    if isinstance(term, Sum):
        total = term.constant
        for monomial, product in term.terms:
            for atom in monomial:
                product *= evaluate(atom, values)
            total += product
        return total
    if isinstance(term, Quotient):
        return evaluate(term.parts[0], values) // evaluate(term.parts[1], values)
    if isinstance(term, Comparison):
        return bool(_HOLDS[term.relation](evaluate(term.size, values), term.limit))
    if isinstance(term, Junction):
        return _join(term, lambda part: evaluate(part, values)) is True
    if isinstance(term, Steps):
        return values[term.whole.name] // term.whole.step
    if isinstance(term, Select):
        condition, chosen, other = term.parts
        return evaluate(chosen if evaluate(condition, values) else other, values)
    assert isinstance(term, Extreme | Broadcast)
    numbers = [evaluate(part, values) for part in term.parts]
    if isinstance(term, Broadcast) and term.lo < 1:
        return next((number for number in numbers if number != 1), 1)
    return min(numbers) if isinstance(term, Minimum) else max(numbers)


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
