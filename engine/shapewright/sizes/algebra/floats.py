"""The operations of real terms, on exact numbers and on intervals of them."""

import math
import operator
import struct
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, Final, TypeAlias

from shapewright.sizes.algebra.intervals import ABOVE_ALL, BELOW_ALL, product_interval

Exact: TypeAlias = int | Fraction
Ends: TypeAlias = tuple[Any, Any]
"""Each is exact, or one of the two infinite bounds."""

PRECISION: Final = {"float32": 24, "float64": 53}
"""The significant bits of each float type."""

ROUNDINGS: Final = ("floor", "ceil", "round")

# Just below the greatest float32. A bound past it counts as infinite.
_HUGE: Final = 2**127

OPERATIONS: Final[Mapping[str, Callable[..., Any]]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": Fraction,
    "min": min,
    "max": max,
    "sqrt": math.sqrt,
    # `x ** 0.5`. Kernels differ in its last bit, so it has a value only where it is whole.
    "root": lambda x: math.isqrt(x) if math.isqrt(x) ** 2 == x else math.nan,
    "float32": lambda x: struct.unpack("<f", struct.pack("<f", float(x)))[0],
    "float64": float,
    "floor": math.floor,
    "ceil": math.ceil,
    "round": round,
}


def compute(operation: str, *operands: Exact) -> Exact:
    """Raises ZeroDivisionError, as for all that is undefined, where a float would not be finite."""
    try:
        result = Fraction(OPERATIONS[operation](*operands))
    except (OverflowError, ValueError):
        raise ZeroDivisionError(f"{operation} has no finite result") from None
    return result.numerator if result.denominator == 1 else result


def interval(operation: str, *operands: Ends) -> Ends:
    """The bounds of the finite results."""
    (lo, hi), (least, most) = clipped(operands[0]), clipped(operands[-1])
    match operation:
        case "+":
            return clipped((lo + least, hi + most))
        case "-":
            return clipped((lo - most, hi - least))
        case "*":
            return clipped(product_interval((lo, hi), (least, most)))
        case "/":
            return clipped(product_interval((lo, hi), _reciprocal(least, most)))
        case "min" | "max":
            return OPERATIONS[operation](lo, least), OPERATIONS[operation](hi, most)
        case "root":
            return 0, hi
        case "sqrt":
            lo, hi = max(lo, 0), max(hi, 0)
    lo, hi = (end if isinstance(end, float) else compute(operation, end) for end in (lo, hi))
    return lo, hi


def clipped(ends: Ends) -> Ends:
    lo, hi = ends
    return BELOW_ALL if lo < -_HUGE else min(lo, _HUGE), ABOVE_ALL if hi > _HUGE else max(
        hi, -_HUGE
    )


def _reciprocal(lo: Any, hi: Any) -> Ends:
    def inverse(end: Any, at_zero: Any) -> Any:
        return 0 if isinstance(end, float) else Fraction(1, end) if end else at_zero

    if lo < 0 < hi:
        return BELOW_ALL, ABOVE_ALL
    return inverse(hi, BELOW_ALL), inverse(lo, ABOVE_ALL)
