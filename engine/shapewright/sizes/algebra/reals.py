"""Real terms, and the integers that they round to: a plain formula wherever that is exact."""

from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from math import gcd, isqrt, prod
from typing import Any, Final, TypeAlias, cast

from shapewright.sizes.algebra import floats
from shapewright.sizes.algebra.arithmetic import factorise, primitive
from shapewright.sizes.algebra.atoms import Ceiling, Floor, Nearest, Root, compound
from shapewright.sizes.algebra.bounding import is_never_below
from shapewright.sizes.algebra.choices import maximum, minimum, select
from shapewright.sizes.algebra.comparisons import at_least, equal
from shapewright.sizes.algebra.division import ceildiv
from shapewright.sizes.algebra.floats import PRECISION, ROUNDINGS, Ends
from shapewright.sizes.algebra.interning import memoised
from shapewright.sizes.algebra.logic import all_of
from shapewright.sizes.algebra.terms import (
    Condition,
    Expr,
    Number,
    Real,
    Size,
    Term,
    Truth,
    bounds,
    order_of,
    real_term,
    symbol,
)

Held: TypeAlias = Callable[[Expr, int], bool]
"""Whether a size in a float of so many significant bits may be taken to need no more of them."""

_ON_SIZES: Final[dict[str, Any]] = {**floats.OPERATIONS, "min": minimum, "max": maximum}
_COMMUTING: Final = ("+", "*", "min", "max")
_ROUNDED: Final = {kind.rounding: kind for kind in (Floor, Ceiling, Nearest)}
_MAX_DENOMINATOR: Final = 1000
# A float32 keeps all its bits down to 1 over this.
_MAX_DIVISOR: Final = 2**126


def _never(_size: Expr, _bits: int) -> bool:
    return False


def ends(x: Number) -> Ends:
    return (x.lo, x.hi) if isinstance(x, Term) else (x, x)


def is_finite(x: object) -> bool:
    return not isinstance(x, Real) or x.finite


@memoised
def real(operation: str, *parts: Any, held: Held = _never) -> Number:
    """One of `floats.OPERATIONS`, or "if" with a condition and two arms."""
    if operation == "if":
        return _conditional(*parts)
    if not any(isinstance(part, Term) for part in parts):
        return floats.compute(operation, *parts)
    if operation in _COMMUTING:
        parts = tuple(sorted(parts, key=order_of))
    if (simple := _simplified(operation, parts, held)) is not None:
        return simple
    operands = list(map(ends, parts))
    finite = all(map(is_finite, parts))
    if operation == "/":
        lo, hi = operands[1]
        if parts[1] == 0:
            raise ZeroDivisionError(f"{parts[0]} is divided by zero")
        finite &= lo > 0 or hi < 0
        if isinstance(parts[1], Expr):
            operands[1] = (lo or 1, hi or -1)
    lo, hi = floats.interval(operation, *operands)
    finite &= not isinstance(lo, float) and not isinstance(hi, float)
    finite &= operation != "sqrt" or operands[0][0] >= 0
    if finite and operation == "-" and lo < 0 and is_never_below(*parts):
        lo = 0
    term = real_term(operation, parts, lo, hi, finite)
    if finite and lo == hi:
        return floats.compute("+", lo, 0)
    if finite and (fraction := _fraction(term)) is not None:
        top, bottom = fraction
        if (whole := top // bottom) * bottom == top:
            return whole
    return term


def _simplified(operation: str, parts: tuple[Any, ...], held: Held) -> Number | None:
    a, b = parts[0], parts[-1]
    if operation in PRECISION:
        if isinstance(a, Real) and (operation, a.operation) == ("float32", "float64"):
            # `float32` rounds to a float64 first.
            return real(operation, a.parts[0], held=held)
        return a if _is_representable(a, operation, held) else None
    if operation in ROUNDINGS:
        return to_integer(operation, a, held) if is_finite(a) else None
    if operation in ("sqrt", "root"):
        root = _exact_root(a) if isinstance(a, Expr) else None
        # The root of a float64's rounded square is that float64.
        return root if root is not None and bounds(root)[1] <= 2**53 else None
    if operation != "/" and isinstance(a, int | Expr) and isinstance(b, int | Expr):
        return cast(Size, _ON_SIZES[operation](a, b))
    if (operation, a) in (("+", 0), ("*", 1)):
        return b  # type: ignore[no-any-return]
    if (operation, b) in (("-", 0), ("/", 1)):
        return a  # type: ignore[no-any-return]
    if operation in ("min", "max") and is_finite(a) and is_finite(b):
        for low, high in ((a, b), (b, a)):
            if low is high or ends(low)[1] <= ends(high)[0]:
                return low if operation == "min" else high  # type: ignore[no-any-return]
    return None


def _conditional(condition: Truth, chosen: Number, other: Number) -> Number:
    if not isinstance(condition, Condition) or chosen == other:
        return other if condition is False else chosen
    if isinstance(chosen, int | Expr) and isinstance(other, int | Expr):
        return select(condition, chosen, other)
    both, finite = (*ends(chosen), *ends(other)), is_finite(chosen) and is_finite(other)
    return real_term("if", (condition, chosen, other), min(both), max(both), finite)


def to_integer(rounding: str, x: Number, held: Held = _never) -> Size:
    """`floor`, `ceil` or `round` of `x`. It is undefined where `x` is not finite."""
    if not isinstance(x, Real):
        return x if isinstance(x, Expr) else int(floats.compute(rounding, x))
    if x.operation in ROUNDINGS:
        return to_integer(x.operation, x.parts[0], held)
    if (rounding, x.operation) == ("floor", "root"):
        return integer_root(x.parts[0])
    if x.operation in ("min", "max", "if"):
        first, *others = x.parts
        sizes = [to_integer(rounding, part, held) for part in others]
        if x.operation == "if":
            return select(first, *sizes)
        return reduce(_ON_SIZES[x.operation], sizes, to_integer(rounding, first, held))
    if (plain := _integer_formula(rounding, x, held)) is not None:
        return plain
    return compound(_ROUNDED[rounding], (x,), *floats.interval(rounding, ends(x)))


def real_at_least(a: Number, b: Number, held: Held = _never) -> Truth:
    """`a >= b`, where both are finite."""
    if isinstance(b, int | Expr):
        return at_least(to_integer("floor", a, held), b)
    if isinstance(a, int | Expr):
        return at_least(a, to_integer("ceil", b, held))
    return a is b or at_least(to_integer("floor", real("-", a, b)), 0)


def real_equal(a: Number, b: Number, held: Held = _never) -> Truth:
    """`a == b`, where both are finite."""
    if isinstance(a, int | Expr) and isinstance(b, int | Expr):
        return equal(a, b)
    return all_of((real_at_least(a, b, held), real_at_least(b, a, held)))


def integer_root(size: Size) -> Size:
    """`isqrt`, with 0 for a negative size."""
    size = maximum(size, 0)
    if isinstance(size, int):
        return isqrt(size)
    if (root := _exact_root(size)) is not None:
        return root
    lo, hi = (end if isinstance(end, float) else isqrt(end) for end in (max(size.lo, 0), size.hi))
    return compound(Root, (size,), lo, hi)


def _exact_root(size: Expr) -> Size | None:
    number, factors = factorise(size)
    ordered = sorted(factors, key=order_of)
    if number < 0 or isqrt(number) ** 2 != number or ordered[::2] != ordered[1::2]:
        return None
    root: Size = prod(ordered[::2], start=isqrt(number))
    return maximum(root, -root)


def _is_representable(x: Number, kind: str, held: Held) -> bool:
    """Whether rounding to this type of float leaves `x` as it is."""
    if not isinstance(x, Term):
        return -_MAX_DIVISOR < x < _MAX_DIVISOR and floats.compute(kind, x) == x
    if isinstance(x, Real):
        if x.operation in ("float32", "root", kind) or (x.operation, kind) == ("sqrt", "float64"):
            return True
        negated = x.operation == "-" and x.parts[0] == 0
        if negated or x.operation in ("min", "max", "if", *ROUNDINGS):
            return all(_is_representable(part, kind, held) for part in x.parts[-2:])
    bits = PRECISION[kind]
    return any(
        isinstance(bottom, int) and bottom.bit_count() == 1 and _magnitude(top) <= 2**bits
        for top, bottom in _fractions(x, bits, held)
    )


def _integer_formula(rounding: str, x: Real, held: Held) -> Size | None:
    """The formula without floats, if rounding to a float cannot carry `x` across an integer."""
    bits = PRECISION.get(x.operation)
    exact = x if bits is None else x.parts[0]
    if isinstance(exact, Real) and exact.operation == "sqrt":
        (size,) = exact.parts
        if rounding != "floor" or not isinstance(size, Expr) or size.lo < 0:
            return None
        short = size.hi <= 2 ** min(bits or 52, 52) or (bits == 24 and held(size, bits))
        return integer_root(size) if short else None
    fraction = _fraction(exact)
    if fraction is not None and bits is not None:
        # A quotient that is no integer is at least 1 / bottom from one, which is more than the
        # rounding error while the top is short. To round, its distance from a half counts.
        limit = 2 ** (bits - (rounding == "round"))
        if not any(_magnitude(top) < limit for top, _ in _fractions(exact, bits, held)):
            fraction = None if rounding == "round" else _intended(*fraction, bits)
    if fraction is None:
        return None
    top, bottom = fraction
    if rounding != "round":
        return top // bottom if rounding == "floor" else ceildiv(top, bottom)
    return (2 * top + bottom) // (2 * bottom) if isinstance(bottom, int) and bottom % 2 else None


def _intended(top: Size, bottom: Size, bits: int) -> tuple[Size, Size] | None:
    """A size times the float nearest to 7 / 10, as 7 * size over 10, if they round alike.

    They do if the scale is off by less than half of any float's last place, so that a whole
    product comes out whole, and if the size is too short for any other to reach an integer.
    """
    if not isinstance(top, Expr) or not isinstance(bottom, int):
        return None
    content = gcd(top.constant, primitive(top)[0])
    scale = Fraction(content, bottom)
    near = scale.limit_denominator(_MAX_DENOMINATOR)
    scaled = top // content * near.numerator
    close = abs(scale - near) * 2 ** (bits + 1) < near
    return (scaled, near.denominator) if close and _magnitude(scaled) < 2 ** (bits - 1) else None


def _magnitude(size: Size) -> Any:
    return max(map(abs, bounds(size)))


def _fractions(x: Number, bits: int, held: Held) -> list[tuple[Size, Size]]:
    """`x` as a fraction of its sizes, and of symbols that stand for those that are held."""

    def stand_in(size: Expr) -> Size:
        lo, hi = max(size.lo, 1 - 2**bits), min(size.hi, 2**bits - 1)
        return symbol((size,), lo, hi) if lo < hi and held(size, bits) else size

    found = (_fraction(x), _fraction(x, stand_in))
    return [each for each in found if each is not None and _magnitude(each[1]) <= _MAX_DIVISOR]


def _fraction(x: Number, leaf: Callable[[Expr], Size] = lambda x: x) -> tuple[Size, Size] | None:
    """A top and a bottom, if `x` is made with `+ - * /` alone."""
    if not isinstance(x, Real):
        return (leaf(x), 1) if isinstance(x, Expr) else x.as_integer_ratio()
    if x.operation not in ("+", "-", "*", "/"):
        return None
    left, right = (_fraction(part, leaf) for part in x.parts)
    if left is None or right is None:
        return None
    (a, b), (c, d) = left, right[::-1] if x.operation == "/" else right
    top = a * c if x.operation in "*/" else floats.OPERATIONS[x.operation](a * d, c * b)
    if equal(bottom := b * d, 0) is True:
        return None
    if isinstance(bottom, int):
        common = gcd(factorise(top)[0], bottom) * (1 if bottom > 0 else -1)
        top, bottom = top // common, bottom // common
    return top, bottom
