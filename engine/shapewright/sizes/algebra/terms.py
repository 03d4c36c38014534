"""Sizes, reals and conditions, and their order. Only the rewrites create them, in normal form.

A size is a polynomial over *atoms*: the symbols here, and the compounds of `atoms`.
Every field, bounds included, follows from the normal form alone and never changes, so no
result depends on what was computed before.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable, Mapping
from fractions import Fraction
from typing import Any, ClassVar, TypeAlias

from shapewright.sizes.algebra.interning import intern, interned
from shapewright.sizes.algebra.intervals import Bound, as_bound

MAX_AXIS = 2**31 - 1
MAX_WEIGHT = 300

Monomial: TypeAlias = tuple["Expr", ...]
Terms: TypeAlias = tuple[tuple[Monomial, int], ...]
SortKey: TypeAlias = tuple[Any, ...]


class Term:
    """What sizes and conditions share.

    `partial` says that the term may be undefined: it holds a broadcast, or a divisor that may be 0.
    """

    __slots__ = ("__weakref__", "_order", "partial", "symbols", "weight")

    symbols: frozenset[Symbol]
    weight: int
    partial: bool
    _order: SortKey | None

    def _sort_key(self) -> SortKey:
        raise NotImplementedError

    def _hold(self, parts: Iterable[object]) -> None:
        held: list[frozenset[Symbol]] = []
        weight, partial = 2, False
        for part in parts:
            if isinstance(part, Term):
                held.append(part.symbols)
                weight += part.weight
                partial |= part.partial
            elif isinstance(part, int):
                weight += part.bit_length() >> 4
        # Nesting costs extra, so that no term within MAX_WEIGHT is too deep to recurse into.
        weight += weight >> 4
        symbols = held[0] if len(held) == 1 else frozenset().union(*held)
        self.symbols, self.weight, self.partial, self._order = symbols, weight, partial, None


def order_of(term: Term | int | Fraction) -> SortKey:
    """The key of the canonical order, in which lighter terms come first."""
    if not isinstance(term, Term):
        return (0, "", term)
    key = term._order
    if key is None:
        key = term._order = (term.weight, type(term).__name__, *term._sort_key())
    return key


def monomial_order(monomial: Monomial) -> SortKey:
    """By degree first. Multiplication keeps this order, as polynomial division needs."""
    return (len(monomial), *map(order_of, monomial))


class Expr(Term):
    """An integer that depends on symbols, and lies in `lo..hi`. Equal forms are one object."""

    __slots__ = ("constant", "hi", "lo", "terms")

    terms: Terms
    constant: int
    lo: Bound
    hi: Bound

    # `sizes.operators` gives these their meaning, since it takes the rewrites that build on this.
    substitute: ClassVar[Callable[[Expr, Mapping[Any, Size]], Size]]
    evaluate: ClassVar[Callable[[Expr, Mapping[Any, int]], int]]
    __neg__: ClassVar[Callable[[Expr], Expr]]
    __add__: ClassVar[Callable[[Expr, Size], Size]]
    __sub__: ClassVar[Callable[[Expr, Size], Size]]
    __mul__: ClassVar[Callable[[Expr, Size], Size]]
    __floordiv__: ClassVar[Callable[[Expr, Size], Size]]
    __mod__: ClassVar[Callable[[Expr, Size], Size]]
    __radd__: ClassVar[Callable[[Expr, int], Size]]
    __rsub__: ClassVar[Callable[[Expr, int], Size]]
    __rmul__: ClassVar[Callable[[Expr, int], Size]]
    __rfloordiv__: ClassVar[Callable[[Expr, int], Size]]
    __rmod__: ClassVar[Callable[[Expr, int], Size]]
    __ge__: ClassVar[Callable[[Expr, Size], Truth]]
    __le__: ClassVar[Callable[[Expr, Size], Truth]]
    __gt__: ClassVar[Callable[[Expr, Size], Truth]]
    __lt__: ClassVar[Callable[[Expr, Size], Truth]]


Size: TypeAlias = int | Expr


class Symbol(Expr):
    """An unknown multiple of `step` in `lo..hi`. All three are part of its identity."""

    __slots__ = ("name", "step")

    def __init__(self, name: Hashable, lo: Bound, hi: Bound, step: int) -> None:
        self.name, self.lo, self.hi, self.step = name, lo, hi, step
        self.symbols = frozenset((self,))
        self.weight, self.partial, self._order, self.constant = 1, False, None, 0
        self.terms = (((self if step == 1 else Steps(self),), step),)

    def _sort_key(self) -> SortKey:
        named = isinstance(self.name, str)
        return (not named, self.name if named else repr(self.name), self.lo, self.hi, self.step)

    def __reduce__(self) -> tuple[Any, ...]:
        return symbol, (self.name, self.lo, self.hi, self.step)


def symbol(name: Hashable, lo: Bound = 0, hi: Bound = MAX_AXIS, step: int = 1) -> Size:
    """The unknown called `name`, or the number if only one multiple of `step` is in `lo..hi`."""
    if type(lo) is not int or type(hi) is not int:
        lo, hi = as_bound(lo), as_bound(hi)
    if step != 1:
        if step < 1:
            raise ValueError(f"the step of {name!r} must be positive, not {step}")
        lo, hi = -(-lo // step) * step, hi // step * step
    if lo >= hi:
        if lo > hi:
            raise ValueError(f"no value fits the bounds of {name!r}")
        return int(lo)
    key = (type(name), name, lo, hi, step)
    found: Symbol = interned(key) or intern(key, Symbol(name, lo, hi, step))
    return found


class Steps(Expr):
    """`whole // whole.step`. A symbol is `step` times this, which shows what divides it."""

    __slots__ = ("whole",)

    def __init__(self, whole: Symbol) -> None:
        self.whole, self.symbols = whole, whole.symbols
        self.lo, self.hi = whole.lo // whole.step, whole.hi // whole.step
        self.weight, self.partial, self._order, self.constant = 1, False, None, 0
        self.terms = (((self,), 1),)

    def _sort_key(self) -> SortKey:
        return self.whole._sort_key()

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.floordiv, (self.whole, self.whole.step)


class Sum(Expr):
    """Any polynomial but a lone atom. Terms are in `monomial_order`; no coefficient is 0."""

    __slots__ = ()

    def __init__(self, terms: Terms, constant: int, lo: Bound, hi: Bound) -> None:
        self.terms, self.constant, self.lo, self.hi = terms, constant, lo, hi
        symbols = terms[0][0][0].symbols
        weight, partial = constant.bit_length() >> 4, False
        for monomial, coefficient in terms:
            weight += 1 + (coefficient.bit_length() >> 4)
            for atom in monomial:
                weight += atom.weight
                partial |= atom.partial
                if atom.symbols is not symbols:
                    symbols |= atom.symbols
        self.symbols, self.weight, self.partial, self._order = symbols, weight, partial, None

    def _sort_key(self) -> SortKey:
        return (tuple((monomial_order(m), c) for m, c in self.terms), self.constant)

    def __reduce__(self) -> tuple[Any, ...]:
        return size_of_terms, (self.terms, self.constant, self.lo, self.hi)


def size_of_terms(terms: Terms, constant: int, lo: Bound, hi: Bound) -> Expr:
    if not constant and len(terms) == 1:
        monomial, coefficient = terms[0]
        if len(monomial) == 1:
            atom = monomial[0]
            if coefficient == 1:
                return atom
            if isinstance(atom, Steps) and coefficient == atom.whole.step:
                return atom.whole
    key = (terms, constant)
    found: Expr = interned(key) or intern(key, Sum(terms, constant, lo, hi))
    return found


class Real(Term):
    """An `operation` on `parts`, in exact arithmetic. Rounding to a float is an operation too.

    One that is not `finite` may be an infinity or NaN in a kernel, and is undefined there.
    """

    __slots__ = ("finite", "hi", "lo", "operation", "parts")

    def __init__(
        self, operation: str, parts: tuple[Any, ...], lo: Any, hi: Any, finite: bool
    ) -> None:
        self.operation, self.parts, self.lo, self.hi, self.finite = operation, parts, lo, hi, finite
        self._hold(parts)
        self.partial |= not finite

    def _sort_key(self) -> SortKey:
        return (self.operation, *map(order_of, self.parts))

    def __reduce__(self) -> tuple[Any, ...]:
        return real_term, (self.operation, self.parts, self.lo, self.hi, self.finite)


Number: TypeAlias = Size | Fraction | Real


def real_term(operation: str, parts: tuple[Any, ...], lo: Any, hi: Any, finite: bool) -> Real:
    key = (Real, operation, parts)
    found: Real = interned(key) or intern(key, Real(operation, parts, lo, hi, finite))
    return found


class Condition(Term):
    """A statement about sizes that their bounds do not decide. Equal forms are one object."""

    __slots__ = ()

    substitute: ClassVar[Callable[[Condition, Mapping[Any, Size]], Truth]]
    evaluate: ClassVar[Callable[[Condition, Mapping[Any, int]], bool]]

    def __bool__(self) -> bool:
        raise TypeError(f"`{self}` is neither true nor false until its sizes are known")


Truth: TypeAlias = bool | Condition


def bounds(size: Size) -> tuple[Bound, Bound]:
    """The least and greatest that `size` may be. An open end equals `math.inf` or its negative."""
    return (size, size) if isinstance(size, int) else (size.lo, size.hi)


def symbols_of(term: Number | Truth) -> frozenset[Symbol]:
    return term.symbols if isinstance(term, Term) else frozenset()


def is_total(term: Size | Truth) -> bool:
    """Whether `term` is defined for all values of its symbols."""
    return isinstance(term, int) or not term.partial
