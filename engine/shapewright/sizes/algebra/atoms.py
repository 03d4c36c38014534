"""The atoms that are made of other terms: quotients, choices and rounded reals."""

from __future__ import annotations

from typing import Any, ClassVar, TypeVar

from shapewright.sizes.algebra.interning import intern, interned
from shapewright.sizes.algebra.intervals import Bound
from shapewright.sizes.algebra.terms import Condition, Expr, Real, Size, SortKey, order_of

_Compound = TypeVar("_Compound", bound="Compound")


class Compound(Expr):
    """An atom made of other terms."""

    __slots__ = ("parts",)

    parts: tuple[Any, ...]

    def __init__(self, parts: tuple[Any, ...], lo: Bound, hi: Bound) -> None:
        self.parts, self.lo, self.hi = parts, lo, hi
        self.terms, self.constant = (((self,), 1),), 0
        self._hold(parts)

    def _sort_key(self) -> SortKey:
        return tuple(map(order_of, self.parts))

    def __reduce__(self) -> tuple[Any, ...]:
        return compound, (type(self), self.parts, self.lo, self.hi)


def compound(kind: type[_Compound], parts: tuple[Any, ...], lo: Bound, hi: Bound) -> Size:
    if lo >= hi:
        return int(lo)
    found: _Compound = interned((kind, parts)) or intern((kind, parts), kind(parts, lo, hi))
    return found


class Quotient(Compound):
    """`parts[0] // parts[1]`. A constant divisor is at least 2."""

    __slots__ = ()
    parts: tuple[Size, Size]

    def __init__(self, parts: tuple[Size, Size], lo: Bound, hi: Bound) -> None:
        super().__init__(parts, lo, hi)
        divisor = parts[1]
        self.partial |= isinstance(divisor, Expr) and divisor.lo <= 0 <= divisor.hi


class Extreme(Compound):
    """The least or greatest of `parts`, none of which is known to make another needless."""

    __slots__ = ()
    parts: tuple[Size, ...]


class Minimum(Extreme):
    __slots__ = ()


class Maximum(Extreme):
    __slots__ = ()


class Broadcast(Compound):
    """The one value other than 1 among `parts`, else 1. Undefined if there are two such values."""

    __slots__ = ()
    parts: tuple[Expr, ...]

    def __init__(self, parts: tuple[Expr, ...], lo: Bound, hi: Bound) -> None:
        super().__init__(parts, lo, hi)
        self.partial = True
        if lo < 1:
            self.weight *= 2  # Its text names each part twice.


class Select(Compound):
    """`parts[1] if parts[0] else parts[2]`. The arm that is not chosen may be undefined."""

    __slots__ = ()
    parts: tuple[Condition, Size, Size]


class Rounded(Compound):
    """The integer that the function named `rounding` makes of the real `parts[0]`."""

    __slots__ = ()
    parts: tuple[Real]
    rounding: ClassVar[str]


class Floor(Rounded):
    __slots__ = ()
    rounding = "floor"


class Ceiling(Rounded):
    __slots__ = ()
    rounding = "ceil"


class Nearest(Rounded):
    __slots__ = ()
    rounding = "round"


class Root(Compound):
    """`isqrt(parts[0])`, of a size that is not negative."""

    __slots__ = ()
    parts: tuple[Expr]
