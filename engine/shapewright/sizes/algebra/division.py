"""Floor division. A remainder has no form of its own: `x % d` is `x - d * (x // d)`."""

from math import gcd, prod

from shapewright.sizes.algebra.arithmetic import collect, factorise, from_terms, lone_quotient
from shapewright.sizes.algebra.atoms import Extreme, Maximum, Minimum, Quotient, compound
from shapewright.sizes.algebra.choices import maximum, minimum, select
from shapewright.sizes.algebra.comparisons import at_least
from shapewright.sizes.algebra.extremes import extreme
from shapewright.sizes.algebra.interning import memoised
from shapewright.sizes.algebra.intervals import quotient_interval
from shapewright.sizes.algebra.polynomials import divide, divide_exactly, expand
from shapewright.sizes.algebra.terms import Expr, Size, bounds


def ceildiv(a: Size, b: Size) -> Size:
    """`a / b`, rounded up."""
    return (a + (b - 1)) // b if bounds(b)[0] >= 0 and _rounds(a, b) else -(-a // b)


def _rounds(a: Size, b: Size) -> bool:
    """False where adding to `a` would hide a factor that it shares with `b`."""
    return isinstance(b, int) or isinstance(a, int) or a.symbols.isdisjoint(b.symbols)


def truncdiv(a: Size, b: Size) -> Size:
    """`a / b`, rounded towards zero."""
    lo, hi = bounds(b)
    if lo >= 0:
        return _towards_zero(a, b)
    if hi <= 0:
        return -_towards_zero(a, -b)
    return select(at_least(b, 0), _towards_zero(a, b), -_towards_zero(a, -b))


def _towards_zero(a: Size, b: Size) -> Size:
    """For a positive `b`."""
    down = a // b
    if bounds(a)[0] >= 0 or down * b == a:
        return down
    if bounds(a)[0] > -bounds(b)[0]:
        return maximum(down, 0)
    return extreme(Maximum, frozenset((down, minimum(ceildiv(a, b), 0))))


@memoised
def by_constant(size: Expr, divisor: int) -> Size:
    if divisor <= 1:
        if divisor == 0:
            raise ZeroDivisionError(f"{size} is divided by zero")
        return size if divisor == 1 else -size // -divisor
    lo, hi = size.lo // divisor, size.hi // divisor
    if lo == hi:
        return int(lo)
    whole, constant = divmod(size.constant, divisor)
    kept = tuple([term for term in size.terms if term[1] % divisor])
    if len(kept) < len(size.terms):
        multiples = tuple([(m, c // divisor) for m, c in size.terms if not c % divisor])
        return from_terms(multiples, whole) + from_terms(kept, constant) // divisor
    common = gcd(divisor, *[coefficient for _, coefficient in kept])
    if common > 1:
        reduced = tuple([(monomial, coefficient // common) for monomial, coefficient in kept])
        return from_terms(reduced, size.constant // common) // (divisor // common)
    if (nested := lone_quotient(size)) is not None:
        numerator, inner = nested
        return numerator // (inner * divisor)
    if len(kept) == 1 and _is_clamp(atom := kept[0][0][0]) and len(kept[0][0]) == 1:
        # Rounding keeps order, so it moves inside, where it can join other divisions.
        assert isinstance(atom, Extreme)
        kind = Minimum if isinstance(atom, Minimum) == (kept[0][1] > 0) else Maximum
        cases = ((part * kept[0][1] + size.constant) // divisor for part in atom.parts)
        return extreme(kind, frozenset(cases))
    if kept[0][1] < 0:
        return -((divisor - 1 - size) // divisor)
    parts = (size - whole * divisor, divisor)
    return compound(Quotient, parts, lo - whole, hi - whole) + whole


def _is_clamp(atom: Expr) -> bool:
    """Whether it cuts a size off at a number, or at one of two, such as `1 if h >= 1 else 0`."""
    if not isinstance(atom, Extreme) or len(atom.parts) > 2:
        return False
    return any(hi <= lo + 1 for lo, hi in map(bounds, atom.parts))


@memoised
def by_size(size: Size, divisor: Expr) -> Size:
    """The divisor is not 0 wherever the result is used, so none of its factors is."""
    quotient, remainder = divide(expand(size), expand(divisor))
    if not remainder:
        return collect(quotient)
    numerator, reduced = _cancel(size, divisor)
    if reduced is not divisor:
        return numerator // reduced
    if quotient and len(remainder) < len(expand(size)):
        return collect(quotient) + collect(remainder) // divisor
    lo, hi = quotient_interval(bounds(size), bounds(divisor))
    if divisor.lo >= 0:
        below, above = bounds(size - divisor)
        lo, hi = (max(lo, 1) if below >= 0 else lo), (min(hi, 0) if above < 0 else hi)
    return compound(Quotient, (size, divisor), lo, hi)


def _cancel(size: Size, divisor: Expr) -> tuple[Size, Size]:
    """The same fraction in lower terms, with the divisor's sign made canonical."""
    numerator = expand(size)
    number, factors = factorise(divisor)
    kept = []
    for factor in factors:
        if (exact := divide_exactly(numerator, expand(factor))) is None:
            kept.append(factor)
        else:
            numerator = exact
    common = gcd(number, *numerator.values())
    if len(kept) < len(factors):
        return collect(numerator), prod(kept, start=number)
    if divisor.hi <= 0:
        common = -common
    return size // common, divisor // common
