"""Elements that are floats computed from sizes. Each step rounds as a float64 does."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

from shapewright import sizes
from shapewright.facts.model import UNKNOWN
from shapewright.facts.origins import is_data
from shapewright.sizes import MAX_AXIS, MAX_WEIGHT, Expr, Number, Real, Size, Truth
from shapewright.sizes.algebra.interning import memoised


def of_sizes(x: Number) -> bool:
    """Whether `x` is computed from sizes alone, which the promise assumes not to overflow."""
    return all(s.lo >= 0 and (s.hi <= MAX_AXIS or not is_data(s)) for s in sizes.symbols_of(x))


@memoised
def is_assumed_within(x: Expr, lo: int, hi: int) -> bool:
    """Whether the promise keeps `x` in this range. It does not if only an empty input would."""
    if not of_sizes(x):
        return False
    try:
        least, most = sizes.bounds(sizes.substitute(x, lambda s: sizes.narrow(s, 1) or s))
    except ZeroDivisionError:
        return False
    return least <= hi and most >= lo


def held(x: Expr, bits: int) -> bool:
    return is_assumed_within(x, 1 - 2**bits, 2**bits - 1)


def exact(x: Any) -> Any:
    """A float, size or real term as an exact number. Unknown for an infinity."""
    if type(x) is not float:
        return x
    return UNKNOWN if not math.isfinite(x) else int(x) if x.is_integer() else Fraction(x)


def apply(operation: str, *operands: Any) -> Any:
    """An operation of `sizes.real`, whose result is rounded to a float64."""
    numbers = tuple(map(exact, operands))
    if UNKNOWN in numbers or not _may_apply(operation, numbers):
        return UNKNOWN
    try:
        if operation == "min" and not all(map(sizes.is_finite, numbers)):
            result = _least_with_infinity(*numbers)
        else:
            result = sizes.real(operation, *numbers, held=held)
        if isinstance(result, Real | Fraction):
            result = sizes.real("float64", result, held=held)
    except ZeroDivisionError:
        return UNKNOWN
    if type(result) is Fraction:
        return float(result)
    return UNKNOWN if getattr(result, "weight", 0) > MAX_WEIGHT else result


def _may_apply(operation: str, numbers: tuple[Any, ...]) -> bool:
    """A term is undefined if a part is. So no infinity or NaN may lead to a finite float."""
    if any(map(_is_inexact, numbers)):
        return operation in ("floor", "float32", "float64")
    if operation == "/":
        return sizes.is_finite(numbers[1])
    return operation != "max" or all(map(sizes.is_finite, numbers))


def _is_inexact(x: Any) -> bool:
    return type(x) is Real and x.operation == "root"


def _least_with_infinity(a: Number, b: Number) -> Any:
    """`min(800 / h, 2)` is 2 where `h` is 0."""
    first, second = _finite_or_too_large(a), _finite_or_too_large(b)
    if first is None or second is None:
        return UNKNOWN
    return sizes.real("if", first, sizes.real("if", second, sizes.real("min", a, b), a), b)


def _finite_or_too_large(x: Number) -> Truth | None:
    """The condition that `x` is finite, if it is the positive infinity otherwise."""
    if not isinstance(x, Real) or x.finite:
        return True
    first, last = x.parts[0], x.parts[-1]
    if x.hi == math.inf or x.operation not in ("float32", "float64", "*", "/"):
        return None
    if len(x.parts) == 2 and not (sizes.is_finite(first) and getattr(first, "lo", first) > 0):
        return None
    if x.operation != "/":
        return _finite_or_too_large(last)
    return last >= 1 if isinstance(last, Expr) and last.lo == 0 else None


def truncated(x: Real) -> Size:
    """What a cast to an integer makes of `x`, where it is finite."""
    down = sizes.to_integer("floor", x, held)
    if x.lo >= 0:
        return down
    return sizes.maximum(down, sizes.minimum(sizes.to_integer("ceil", x, held), 0))


def at_least(a: Any, b: Any) -> Any:
    return sizes.real_at_least(exact(a), exact(b), held) if _comparable(a, b) else UNKNOWN


def equal(a: Any, b: Any) -> Any:
    return sizes.real_equal(exact(a), exact(b), held) if _comparable(a, b) else UNKNOWN


def _comparable(*operands: Any) -> bool:
    finite = all(exact(x) is not UNKNOWN and sizes.is_finite(x) for x in operands)
    return finite and not any(map(_is_inexact, operands))
