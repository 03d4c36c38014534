"""Three-valued arithmetic and logic on the elements of lists and tensors.

An element is a number, a size, a condition, a real term, a string or unknown. An operand of
the wrong kind raises TypeError. A result that is too large to track becomes unknown.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any, Final, TypeAlias

from shapewright import sizes
from shapewright.facts import reals
from shapewright.facts.model import UNKNOWN, Axis, Unknown
from shapewright.sizes import MAX_WEIGHT, Condition, Expr, Real, Truth

Maybe: TypeAlias = Truth | Unknown

MAX_NUMBER_BITS: Final = 256
_NUMBERS: Final = frozenset({int, float, bool})
_TOO_LARGE: Final = 2**MAX_NUMBER_BITS

TERMS: Final = (Expr, Condition, Real)


def tracked(x: Any) -> Any:
    """`x`, or unknown if it is past the limits on terms and numbers."""
    kind = type(x)
    if kind is int:
        return x if x.bit_length() <= MAX_NUMBER_BITS else UNKNOWN
    if kind is float:
        return x if x == x else UNKNOWN
    if isinstance(x, TERMS):
        return UNKNOWN if x.weight > MAX_WEIGHT else x
    return float(x) if kind is Fraction else x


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
    if isinstance(x, Real):
        return UNKNOWN
    raise TypeError(f"expected a number, found {x!r}")


def _is_fractional(x: Any) -> bool:
    return type(x) is Real or (type(x) is float and not x.is_integer())


def _lifted(
    on_numbers: Callable[[Any, Any], Any],
    on_sizes: Callable[[Any, Any], Any],
    on_reals: Callable[[Any, Any], Any] = lambda _a, _b: UNKNOWN,
) -> Callable[[Any, Any], Any]:
    def apply(a: Any, b: Any) -> Any:
        if type(a) in _NUMBERS and type(b) in _NUMBERS:
            result = on_numbers(a, b)
            return result if -_TOO_LARGE < result < _TOO_LARGE else tracked(result)
        operation = on_sizes
        if not (isinstance(a, Expr) or type(a) is int):
            a, operation = (a, on_reals) if _is_fractional(a) else (as_size(a), operation)
        if not (isinstance(b, Expr) or type(b) is int):
            b, operation = (b, on_reals) if _is_fractional(b) else (as_size(b), operation)
        if a is UNKNOWN or b is UNKNOWN:
            return UNKNOWN
        result = operation(a, b)
        is_light = type(result) is bool or (
            isinstance(result, TERMS) and result.weight <= MAX_WEIGHT
        )
        return result if is_light else tracked(result)

    return apply


def _real(operation: str) -> Callable[..., Any]:
    return functools.partial(reals.apply, operation)


add: Final = _lifted(operator.add, operator.add, _real("+"))
subtract: Final = _lifted(operator.sub, operator.sub, _real("-"))
floordiv: Final = _lifted(operator.floordiv, operator.floordiv)
modulo: Final = _lifted(operator.mod, operator.mod)
ceildiv: Final = _lifted(lambda a, b: -(-a // b), sizes.ceildiv)
truncdiv: Final = _lifted(lambda a, b: a // b if (a < 0) == (b < 0) else -(-a // b), sizes.truncdiv)
minimum: Final = _lifted(min, sizes.minimum, _real("min"))
maximum: Final = _lifted(max, sizes.maximum, _real("max"))
divide: Final = _lifted(operator.truediv, _real("/"), _real("/"))
_product: Final = _lifted(operator.mul, sizes.product, _real("*"))
_at_least: Final = _lifted(operator.ge, sizes.at_least, reals.at_least)
equal: Final[Callable[[Any, Any], Maybe]] = _lifted(operator.eq, sizes.equal, reals.equal)
"""Whether two numbers are equal."""


def multiply(a: Any, b: Any) -> Any:
    if type(a) is int and type(b) is int:
        result = a * b
        return result if -_TOO_LARGE < result < _TOO_LARGE else UNKNOWN
    if (type(a) is int and a == 0 and b is UNKNOWN) or (type(b) is int and b == 0 and a is UNKNOWN):
        return 0
    return _product(a, b)


def sqrt(x: Any) -> Any:
    if type(x) in _NUMBERS:
        return math.sqrt(x) if x >= 0 else UNKNOWN
    return reals.apply("sqrt", x if type(x) is Real else as_size(x))


def select_real(condition: Maybe, chosen: Any, other: Any) -> Any:
    """`chosen if condition else other`, or unknown unless both are numbers."""
    numbers = all(is_size(x) or type(x) in (float, Real) for x in (chosen, other))
    return reals.apply("if", condition, chosen, other) if numbers else UNKNOWN


def power(base: Any, exponent: Any) -> Any:
    if type(base) is float or type(exponent) is float:
        if type(base) in _NUMBERS and type(exponent) in _NUMBERS:
            try:
                return tracked(math.pow(base, exponent))
            except (ValueError, OverflowError):
                return UNKNOWN
        if exponent == 0.5 and isinstance(base, Expr) and base.lo >= 0 and reals.held(base, 24):
            return reals.apply("root", base)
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
    if not -_TOO_LARGE < number < _TOO_LARGE:
        return UNKNOWN
    return multiply(functools.reduce(_product, terms), number) if terms else number


def _rounding(
    of_float: Callable[[float], int], of_real: Callable[[Real], Any]
) -> Callable[[Any], Any]:
    def apply(x: Any) -> Any:
        if type(x) is float:
            return tracked(of_float(x)) if math.isfinite(x) else UNKNOWN
        return tracked(of_real(x)) if type(x) is Real else as_size(x)

    return apply


floor: Final = _rounding(math.floor, _real("floor"))
ceil: Final = _rounding(math.ceil, _real("ceil"))
nearest: Final = _rounding(round, _real("round"))
trunc: Final = _rounding(math.trunc, lambda x: reals.truncated(x) if x.finite else UNKNOWN)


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
