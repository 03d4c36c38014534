"""Sums, products and factors of sizes."""

from itertools import combinations, permutations
from math import gcd

from shapewright.sizes.algebra.atoms import Extreme, Quotient
from shapewright.sizes.algebra.bounding import terms_interval
from shapewright.sizes.algebra.interning import interned, memoised
from shapewright.sizes.algebra.polynomials import (
    Polynomial,
    add_product,
    atoms_of,
    divide_exactly,
    expand,
    split,
)
from shapewright.sizes.algebra.terms import (
    MAX_WEIGHT,
    Expr,
    Size,
    Terms,
    monomial_order,
    size_of_terms,
)

_MAX_PAIRED = 6


def from_terms(terms: Terms, constant: int) -> Size:
    """The size with these terms, which are already in order."""
    if not terms:
        return constant
    known: Expr | None = interned((terms, constant))
    if known is not None:
        return known
    if len(terms) == 2 and (half := _other_half(terms)) is not None:
        return half * terms[0][1] + constant
    if len(terms) > 1 and (paired := _without_opposed_extremes(terms)) is not None:
        return paired + constant
    if len(terms) > 1 and (joined := _without_both_halves(terms)) is not None:
        return joined + constant
    lo, hi = terms_interval(terms)
    if lo >= hi:
        return int(lo) + constant
    return size_of_terms(terms, constant, lo + constant, hi + constant)


def _other_half(terms: Terms) -> Size | None:
    """`x - x // 2` is `(x + 1) // 2`, and the other way round. Padding to even sizes gives both."""
    (whole, factor), (part, opposed) = terms
    if factor != -opposed or len(part) > 1 or not isinstance(part[0], Quotient):
        return None
    if whole[0].symbols != part[0].symbols:
        return None
    down, up = whole[0] // 2, (whole[0] + 1) // 2
    return up if part[0] is down else down if part[0] is up else None


def _without_both_halves(terms: Terms) -> Size | None:
    """Beside `(x + 1) // 2`, `x // 2` is `x` less that. Splitting a padding in two gives both."""
    quotients = [(m[0], c) for m, c in terms if isinstance(m[0], Quotient) and len(m) == 1]
    for (down, c), (up, d) in permutations(quotients[:_MAX_PAIRED], 2):
        (low, divisor), (high, other) = down.parts, up.parts
        alike = divisor == other and down.symbols == up.symbols
        if alike and isinstance(divisor, int) and 2 * (high - low) == divisor:
            rest = from_terms(tuple([t for t in terms if t[0] not in ((down,), (up,))]), 0)
            return rest + c * (low // (divisor // 2)) + (d - c) * up
    return None


def _without_opposed_extremes(terms: Terms) -> Size | None:
    """`min(a, b) + max(a + t, b + t)` is `a + b + t`. Slicing an axis in two gives both."""
    pairs = [(m[0], c) for m, c in terms if isinstance(m[0], Extreme) and len(m) == 1]
    for (x, c), (y, d) in combinations(pairs[:_MAX_PAIRED], 2):
        alike = type(x) is type(y)
        if c != (-d if alike else d) or len(x.parts) + len(y.parts) > 4:
            continue
        a, b = x.parts
        for p, q in (y.parts, y.parts[::-1]) if x.symbols & y.symbols else ():
            if a - b == p - q:
                rest = from_terms(tuple([t for t in terms if t[0] not in ((x,), (y,))]), 0)
                return rest + c * (a - p if alike else a + q)
    return None


def collect(polynomial: Polynomial) -> Size:
    terms = [term for term in polynomial.items() if term[0]]
    if len(terms) > 1:
        terms.sort(key=lambda term: monomial_order(term[0]))
    return from_terms(tuple(terms), polynomial.get((), 0))


@memoised
def shift(size: Expr, offset: int) -> Expr:
    if not offset:
        return size
    return size_of_terms(size.terms, size.constant + offset, size.lo + offset, size.hi + offset)


@memoised
def scale(size: Expr, factor: int) -> Expr:
    """`size * factor`, for a factor other than 0."""
    if factor == 1:
        return size
    terms = tuple([(monomial, coefficient * factor) for monomial, coefficient in size.terms])
    lo, hi = (size.lo, size.hi) if factor > 0 else (size.hi, size.lo)
    return size_of_terms(terms, size.constant * factor, lo * factor, hi * factor)


@memoised
def primitive(size: Expr) -> tuple[int, Expr]:
    """`content` and `core` of `content * core + size.constant`, as a Comparison wants its size."""
    content = gcd(*[coefficient for _, coefficient in size.terms])
    lo, hi = size.lo - size.constant, size.hi - size.constant
    if size.terms[0][1] < 0:
        content, lo, hi = -content, hi, lo
    terms = tuple([(monomial, coefficient // content) for monomial, coefficient in size.terms])
    return content, size_of_terms(terms, 0, lo // content, hi // content)


@memoised
def combine(a: Expr, b: Expr, sign: int) -> Size:
    """`a + sign * b`."""
    if sign < 0 and a.terms == b.terms:
        return a.constant - b.constant
    return collect(add_product(expand(a), {(): sign}, expand(b)))


@memoised
def multiply(a: Expr, b: Expr) -> Size:
    return collect(add_product({}, expand(a), expand(b)))


def is_linear(size: Expr) -> bool:
    return len(size.terms[-1][0]) == 1


def replace_atom(size: Expr, atom: Expr, value: Size) -> Size:
    """`size` with `value` for one factor `atom` of each term that has it."""
    slope, rest = split(expand(size), atom)
    return collect(add_product(rest, slope, expand(value)))


@memoised
def factorise(size: Size) -> tuple[int, tuple[Expr, ...]]:
    """A number and sizes whose product is `size`. Products of linear factors mostly come apart."""
    if isinstance(size, int):
        return size, ()
    number = gcd(size.constant, *[coefficient for _, coefficient in size.terms])
    if size.terms[-1][1] < 0:
        number = -number
    if len(size.terms) == 1 and not size.constant:
        return number, size.terms[0][0]
    polynomial = {monomial: c // number for monomial, c in expand(size).items()}
    if not is_linear(size) and size.weight <= MAX_WEIGHT:
        for atom in atoms_of(size):
            if (halves := _split_product(polynomial, atom)) is not None:
                (m, left), (n, right) = (factorise(collect(half)) for half in halves)
                return number * m * n, left + right
    rest = collect(polynomial)
    return (number * rest, ()) if isinstance(rest, int) else (number, (rest,))


def _split_product(polynomial: Polynomial, atom: Expr) -> tuple[Polynomial, Polynomial] | None:
    """In `(k*atom + a) * b`, the slope of `atom` is `k * b`, if neither `a` nor `b` holds it."""
    slope, rest = split(polynomial, atom)
    if not rest:
        return {(atom,): 1}, slope
    if not any(slope):
        return None
    content = gcd(*slope.values())
    factor = {monomial: c // content for monomial, c in slope.items()}
    cofactor = divide_exactly(polynomial, factor)
    return None if cofactor is None else (cofactor, factor)


def lone_quotient(size: Expr) -> tuple[Size, int] | None:
    """`n` and `d` with `size == n // d`, if just one term is a quotient by a number, up to sign."""
    found = None
    for monomial, sign in size.terms:
        atom = monomial[0]
        if isinstance(atom, Quotient) and len(monomial) == 1 and sign in (1, -1):
            numerator, divisor = atom.parts
            if isinstance(divisor, int):
                if found is not None:
                    return None
                found = atom, sign, numerator, divisor
    if found is None:
        return None
    atom, sign, numerator, divisor = found
    rest = from_terms(tuple([term for term in size.terms if term[0] != (atom,)]), size.constant)
    return (numerator if sign > 0 else divisor - 1 - numerator) + rest * divisor, divisor
