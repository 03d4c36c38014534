"""What an element becomes when a tensor of some dtype stores it."""

from __future__ import annotations

import math
import struct
from typing import Any, Final

from shapewright.facts import elements
from shapewright.facts.dtypes import INTEGER_RANGES
from shapewright.facts.elements import Quotient, Unrounded
from shapewright.facts.model import UNKNOWN
from shapewright.facts.origins import is_data
from shapewright.sizes import MAX_AXIS, Expr, Size, at_least, bounds, select, symbols_of

# The struct code of each float type that is tracked, and the last integer up to which it is exact.
_FLOATS: Final = {"float16": ("e", 2**11), "float32": ("f", 2**24), "float64": ("d", 2**53)}


def convert(dtype: Any, x: Any) -> Any:
    """`x` wrapped, truncated or rounded as a cast to `dtype` does; unknown where kernels differ."""
    if x is UNKNOWN:
        return x
    if dtype in INTEGER_RANGES:
        return _to_integer(x, *INTEGER_RANGES[dtype])
    if dtype == "bool":
        return UNKNOWN if type(x) is str else elements.truth(x)
    if dtype in _FLOATS:
        return _to_float(x, *_FLOATS[dtype])
    return x if dtype == "string" and type(x) is str else UNKNOWN


def convert_all(dtype: Any, items: tuple[Any, ...]) -> tuple[Any, ...]:
    if dtype in INTEGER_RANGES:
        lo, hi = INTEGER_RANGES[dtype]
        # Most values are shapes, which fit as they are.
        for x in items:
            if not (lo <= x <= hi if type(x) is int else _is_within(x, lo, hi)):
                break
        else:
            return items
    return tuple([convert(dtype, x) for x in items])


def _is_within(x: Any, lo: int, hi: int) -> bool:
    return isinstance(x, Expr) and lo <= x.lo and x.hi <= hi


def _of_sizes(x: Size) -> bool:
    """Whether `x` is computed from sizes alone, which the promise assumes not to overflow."""
    return all(s.lo >= 0 and (s.hi <= MAX_AXIS or not is_data(s)) for s in symbols_of(x))


def _to_integer(x: Any, lo: int, hi: int) -> Any:
    if type(x) is int:
        return (x - lo) % (hi - lo + 1) + lo
    if type(x) is str:
        return UNKNOWN
    x = elements.trunc(x)
    if type(x) is int:
        return x if lo <= x <= hi else UNKNOWN
    if x is UNKNOWN or (lo <= x.lo and x.hi <= hi):
        return x
    may_fit = hi >= MAX_AXIS and x.lo <= hi and (x.hi >= lo if lo else x.lo >= 0)
    return x if may_fit and _of_sizes(x) else UNKNOWN


def _to_float(x: Any, code: str, exact: int) -> Any:
    if type(x) is str:
        return UNKNOWN
    if type(x) is Unrounded:
        x = _rounded(x, exact)
    if type(x) is Quotient:
        return x if all(_is_exact(part, exact) for part in x) else UNKNOWN
    if type(x) is not float:
        x = elements.as_size(x)
        if type(x) is not int:
            return x if x is not UNKNOWN and _is_exact(x, exact) else UNKNOWN
    try:
        return struct.unpack(code, struct.pack(code, float(x)))[0]
    except OverflowError:
        return math.copysign(math.inf, x)


def _rounded(x: Unrounded, exact: int) -> Any:
    """The float nearest to `x`. Past `exact`, each doubling of its top costs it one more bit."""
    top, (lo, hi) = x.top, bounds(x.top)
    if lo < 0 or (hi > exact and x.bottom not in (2, 4)):
        return Quotient(*x) if exact == 2**53 else UNKNOWN
    for unit in (2, 4):
        if unit <= bounds(x.bottom)[1] and exact < 2**53:
            nearest_even = (x.top + unit // 2 - 1 + x.top // unit % 2) // unit * unit
            top = select(at_least(exact * unit // 2, x.top), top, nearest_even)
    return UNKNOWN if elements.tracked(top) is UNKNOWN else Quotient(top, x.bottom)


def _is_exact(x: Size, exact: int) -> bool:
    if not isinstance(x, Expr):
        return abs(x) <= exact
    if -exact <= x.lo and x.hi <= exact:
        return True
    return exact >= 2**24 and x.lo <= exact and x.hi >= -exact and _of_sizes(x)
