"""Three-valued arithmetic and logic on the elements of lists and tensors.

An element is a number, a size, a condition, a `Quotient`, a string or unknown. An operand of
the wrong kind raises TypeError. A result that is too large to track becomes unknown.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Final, NamedTuple, TypeAlias

from shapewright import sizes
from shapewright.facts.model import UNKNOWN, Axis, Unknown
from shapewright.sizes import MAX_WEIGHT, Condition, Expr, Size, Truth

Maybe: TypeAlias = Truth | Unknown

MAX_NUMBER_BITS: Final = 256
_MAX_NUMERATOR: Final = 1024
_NUMBERS: Final = frozenset({int, float, bool})
_TOO_LARGE: Final = 2**MAX_NUMBER_BITS

TERMS: Final = (Expr, Condition)


class Quotient(NamedTuple):
    """The float that one division of sizes gives.

    Below 2^24 a float32 quotient never rounds across an integer, so it can be floored exactly.
    """

    top: Size
    bottom: Size


class Unrounded(Quotient):
    """A size times a short binary fraction, such as 1.5, before a dtype has rounded it."""

    __slots__ = ()


def tracked(x: Any) -> Any:
    """`x`, or unknown if it is past the limits on terms and numbers."""
    kind = type(x)
    if kind is int:
        return x if x.bit_length() <= MAX_NUMBER_BITS else UNKNOWN
    if kind is float:
        return x if x == x else UNKNOWN
    if isinstance(x, TERMS) and x.weight > MAX_WEIGHT:
        return UNKNOWN
    return x


def is_size(x: Any) -> bool:
    return type(x) is int or isinstance(x, Expr)


def as_size(x: Any) -> Axis:
    """`x` as an integer, or unknown if it may not be one."""
    kind = type(x)
    if kind is int or x is UNKNOWN or isinstance(x, Expr):
        return x  # type: ignore[no-any-return]
    if kind is bool:
        return int(x)
    if kind is float:
        return int(x) if x.is_integer() else UNKNOWN
    if isinstance(x, Condition):
        return sizes.select(x, 1, 0)
    if isinstance(x, Quotient):
        return UNKNOWN
    raise TypeError(f"expected a number, found {x!r}")


def _lifted(
    on_numbers: Callable[[Any, Any], Any], on_sizes: Callable[[Any, Any], Any]
) -> Callable[[Any, Any], Any]:
    def apply(a: Any, b: Any) -> Any:
        if type(a) in _NUMBERS and type(b) in _NUMBERS:
            result = on_numbers(a, b)
            return result if -_TOO_LARGE < result < _TOO_LARGE else tracked(result)
        if not (isinstance(a, Expr) or type(a) is int):
            a = as_size(a)
        if not (isinstance(b, Expr) or type(b) is int):
            b = as_size(b)
        if a is UNKNOWN or b is UNKNOWN:
            return UNKNOWN
        result = on_sizes(a, b)
        return result if type(result) is bool else tracked(result)

    return apply


add: Final = _lifted(operator.add, operator.add)
subtract: Final = _lifted(operator.sub, operator.sub)
floordiv: Final = _lifted(operator.floordiv, operator.floordiv)
modulo: Final = _lifted(operator.mod, operator.mod)
ceildiv: Final = _lifted(lambda a, b: -(-a // b), sizes.ceildiv)
truncdiv: Final = _lifted(lambda a, b: a // b if (a < 0) == (b < 0) else -(-a // b), sizes.truncdiv)
minimum: Final = _lifted(min, sizes.minimum)
maximum: Final = _lifted(max, sizes.maximum)
divide: Final = _lifted(operator.truediv, Quotient)
_product: Final = _lifted(operator.mul, operator.mul)
_at_least: Final = _lifted(operator.ge, sizes.at_least)
equal: Final[Callable[[Any, Any], Maybe]] = _lifted(operator.eq, sizes.equal)
"""Whether two numbers are equal."""


def multiply(a: Any, b: Any) -> Any:
    if type(a) is int and type(b) is int:
        return tracked(a * b)
    if type(a) is float and isinstance(b, Expr):
        a, b = b, a
    if type(b) is float and isinstance(a, Expr) and 0 < b < math.inf and not b.is_integer():
        top, bottom = b.as_integer_ratio()
        # Only a power of two scales a float without rounding.
        if top == 1:
            return Quotient(a, bottom)
        return Unrounded(a * top, bottom) if top <= _MAX_NUMERATOR else UNKNOWN
    if (type(a) is int and a == 0 and b is UNKNOWN) or (type(b) is int and b == 0 and a is UNKNOWN):
        return 0
    return _product(a, b)


def power(base: Any, exponent: Any) -> Any:
    if type(base) is float or type(exponent) is float:
        if type(base) in _NUMBERS and type(exponent) in _NUMBERS:
            try:
                return tracked(math.pow(base, exponent))
            except (ValueError, OverflowError):
                return UNKNOWN
        exponent = as_size(exponent)
    if type(exponent) is not int or not 0 <= exponent <= MAX_NUMBER_BITS:
        return UNKNOWN
    return tracked(base**exponent) if type(base) is int else product([base] * exponent)


def total(items: Iterable[Any]) -> Any:
    result: Any = 0
    for item in items:
        result = result + item if type(result) is type(item) is int else add(result, item)
    return result


def product(items: Sequence[Any]) -> Any:
    """Sizes are multiplied apart from numbers, so that shapes share their partial products."""
    number, terms = 1, []
    for item in items:
        if type(item) is int and -_TOO_LARGE < number < _TOO_LARGE:
            number *= item
        elif isinstance(item, Expr):
            terms.append(item)
        else:
            return functools.reduce(multiply, items, 1)
    if not terms or tracked(number) is UNKNOWN:
        return tracked(number)
    return multiply(functools.reduce(_product, terms), number)


def _rounding(
    of_float: Callable[[float], int], of_quotient: Callable[[Any, Any], Any]
) -> Callable[[Any], Any]:
    def apply(x: Any) -> Any:
        if type(x) is float:
            return tracked(of_float(x)) if math.isfinite(x) else UNKNOWN
        if isinstance(x, Quotient):
            # A float division by zero does not fail, so nothing rules it out.
            return of_quotient(*x) if equal(x.bottom, 0) is False else UNKNOWN
        return as_size(x)

    return apply


floor: Final = _rounding(math.floor, floordiv)
ceil: Final = _rounding(math.ceil, ceildiv)
trunc: Final = _rounding(math.trunc, truncdiv)


def at_least(a: Any, b: Any) -> Maybe:
    if isinstance(a, Expr):
        if type(b) is int and a.lo >= b:
            return True
        b = ceil(b) if type(b) is float else b
    elif isinstance(b, Expr) and type(a) is float:
        a = floor(a)
    return _at_least(a, b)  # type: ignore[no-any-return]


def truth(x: Any) -> Maybe:
    """`x` as a condition. A number holds unless it is 0."""
    if type(x) is bool or x is UNKNOWN or isinstance(x, Condition):
        return x
    return x != 0 if type(x) is int else negate(equal(x, 0))


def negate(x: Maybe) -> Maybe:
    if type(x) is bool:
        return not x
    return x if x is UNKNOWN else sizes.negate(x)


def all_of(items: Iterable[Maybe]) -> Maybe:
    undecided: list[Condition] = []
    unknown = False
    for item in items:
        if item is False:
            return False
        if item is UNKNOWN:
            unknown = True
        elif item is not True:
            undecided.append(item)
    if not undecided:
        return UNKNOWN if unknown else True
    result = sizes.all_of(undecided)
    return UNKNOWN if unknown and result is not False else tracked(result)


def any_of(items: Iterable[Maybe]) -> Maybe:
    return negate(all_of(map(negate, items)))
