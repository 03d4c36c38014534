"""Arithmetic on the ends of integer intervals."""

import math
from typing import TypeAlias

Bound: TypeAlias = int | float
Interval: TypeAlias = tuple[Bound, Bound]


class _Infinity(float):
    """Equal to `math.inf`, but 0 times it is 0, and no integer is too large to combine with it."""

    __slots__ = ()

    def __neg__(self) -> Bound:
        return BELOW_ALL if self > 0 else ABOVE_ALL

    def __add__(self, other: Bound) -> Bound:
        return self

    def __rsub__(self, other: Bound) -> Bound:  # type: ignore[misc]
        return -self

    def __mul__(self, other: Bound) -> Bound:
        return 0 if other == 0 else self if other > 0 else -self

    __radd__ = __sub__ = __add__
    __rmul__ = __floordiv__ = __mul__


ABOVE_ALL: Bound = _Infinity(math.inf)
BELOW_ALL: Bound = _Infinity(-math.inf)


def as_bound(end: Bound) -> Bound:
    """`end` with a plain float infinity replaced by one that is safe to compute with."""
    if isinstance(end, float) and math.isinf(end):
        return ABOVE_ALL if end > 0 else BELOW_ALL
    return int(end)


def product_interval(a: Interval, b: Interval) -> Interval:
    if a[0] >= 0 and b[0] >= 0:
        return a[0] * b[0], a[1] * b[1]
    corners = [x * y for x in a for y in b]
    return min(corners), max(corners)


def quotient_interval(numerator: Interval, divisor: Interval) -> Interval:
    """Of floor division, leaving out a zero divisor."""
    lo, hi = divisor
    ends = [max(lo, 1), hi] if hi > 0 else []
    ends += [lo, min(hi, -1)] if lo < 0 else []
    corners = [_floor_divide(n, d) for n in numerator for d in ends]
    return min(corners), max(corners)


def _floor_divide(n: Bound, d: Bound) -> Bound:
    if isinstance(d, float):
        return 0 if n == 0 or (n > 0) == (d > 0) else -1
    return n // d
