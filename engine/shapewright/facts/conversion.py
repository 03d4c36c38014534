"""What an element becomes when a tensor of some dtype stores it."""

from __future__ import annotations

import math
import struct
from typing import Any, Final

from shapewright.facts import elements, reals
from shapewright.facts.dtypes import INTEGER_RANGES
from shapewright.facts.model import UNKNOWN
from shapewright.sizes import MAX_AXIS, Expr, Real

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
        return _to_float(x, dtype)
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


def _to_integer(x: Any, lo: int, hi: int) -> Any:
    if type(x) is int:
        return (x - lo) % (hi - lo + 1) + lo
    if type(x) is str:
        return UNKNOWN
    # An infinity overflows any integer, which the promise rules out for what sizes give.
    casts = type(x) is Real and hi >= MAX_AXIS and reals.of_sizes(x)
    x = elements.tracked(reals.truncated(x)) if casts else elements.trunc(x)
    if type(x) is int:
        return x if lo <= x <= hi else UNKNOWN
    if x is UNKNOWN or (lo <= x.lo and x.hi <= hi):
        return x
    may_fit = hi >= MAX_AXIS and (lo < 0 or x.lo >= 0)
    return x if may_fit and reals.is_assumed_within(x, lo, hi) else UNKNOWN


def _to_float(x: Any, dtype: str) -> Any:
    if type(x) is str:
        return UNKNOWN
    if type(x) not in (float, Real):
        x = elements.as_size(x)
    code, exact = _FLOATS[dtype]
    if type(x) in (int, float):
        try:
            return struct.unpack(code, struct.pack(code, float(x)))[0]
        except OverflowError:
            return math.copysign(math.inf, x)
    if x is UNKNOWN or _is_within(x, -exact, exact):
        return x
    if dtype == "float16":
        return UNKNOWN
    # A formula that rounds data tells a user no more than an unknown does.
    return reals.apply(dtype, x) if type(x) is Real or reals.of_sizes(x) else UNKNOWN
