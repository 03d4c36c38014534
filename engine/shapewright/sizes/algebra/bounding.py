"""Bounds of a polynomial that see how its atoms depend on each other.

Interval arithmetic takes `h - h // 2` for the difference of two strangers. Here an atom that shares
a symbol with another is replaced by what it is made of, until the shared parts cancel.
"""

from collections.abc import Iterator
from fractions import Fraction
from math import gcd, prod

from shapewright.sizes.algebra.atoms import (
    Broadcast,
    Compound,
    Extreme,
    Minimum,
    Quotient,
    Root,
    Rounded,
    Select,
)
from shapewright.sizes.algebra.conditions import Comparison, Conjunction
from shapewright.sizes.algebra.envelopes import added, below, cleared
from shapewright.sizes.algebra.evaluation import at_ends
from shapewright.sizes.algebra.floats import Exact
from shapewright.sizes.algebra.interning import memoised
from shapewright.sizes.algebra.intervals import BELOW_ALL, Bound, Interval, product_interval
from shapewright.sizes.algebra.polynomials import (
    Polynomial,
    add_product,
    atoms_of,
    divide_exactly,
    expand,
    split,
    times,
)
from shapewright.sizes.algebra.terms import (
    Condition,
    Expr,
    Monomial,
    Number,
    Real,
    Size,
    Term,
    Terms,
    bounds,
    order_of,
)

# Replacements allowed for one bound. Branches share it, so the work is linear in it.
_FUEL = 40
# Moving the origin expands a monomial into 2 ** degree terms.
_MAX_SHIFTED_DEGREE = 6
_MAX_REFINED_TERMS = 48
# How far below and above a number its rounded value may be.
_ROUNDING_ERRORS: dict[str, tuple[Exact, Exact]] = {
    "floor": (-1, 0),
    "ceil": (0, 1),
    "round": (Fraction(-1, 2), Fraction(1, 2)),
}


def terms_interval(terms: Terms) -> Interval:
    """The bounds of a sum of terms. Scaling the terms scales them exactly."""
    if len(terms) == 1 or len(terms) > _MAX_REFINED_TERMS or _independent(terms):
        return _plain_interval(dict(terms))
    if _rising(terms, 1) or _rising(terms, -1):
        return _plain_interval(dict(terms))
    return _refined_interval(terms)


def select_interval(condition: Condition, chosen: Size, other: Size) -> Interval:
    arms = [(expand(chosen), True), (expand(other), False)]
    lo = min(_least_given(arm, condition, holds, _FUEL // 2) for arm, holds in arms)
    hi = -min(_least_given(times(arm, -1), condition, holds, _FUEL // 2) for arm, holds in arms)
    ends = (*bounds(chosen), *bounds(other))
    return max(lo, min(ends)), min(hi, max(ends))


def is_never_below(a: Number, b: Number) -> bool:
    """Whether the envelopes of two finite numbers show that `a >= b`."""
    return _least(cleared(added(below(a, 1), below(b, -1)))[0], _FUEL) >= 0


def never_falls(size: Expr) -> bool:
    """Whether its form shows that `size` does not fall as a symbol grows."""
    return _rising(size.terms, 1)


@memoised
def _refined_interval(terms: Terms) -> Interval:
    content = gcd(*[coefficient for _, coefficient in terms])
    polynomial = {monomial: coefficient // content for monomial, coefficient in terms}
    (lo, hi), attained = _plain_interval(polynomial), _values_at_ends(polynomial)
    lo = lo if lo in attained else _least(polynomial, _FUEL)
    hi = hi if hi in attained else -_least(times(polynomial, -1), _FUEL)
    return lo * content, hi * content


def _values_at_ends(polynomial: Polynomial) -> list[int]:
    totals = [0, 0]
    for monomial, coefficient in polynomial.items():
        factors = zip(*map(at_ends, monomial), strict=False)
        totals = [t + prod(f, start=coefficient) for t, f in zip(totals, factors, strict=False)]
    return totals


def _independent(terms: Terms) -> bool:
    symbols = [s for monomial, _ in terms for atom in monomial for s in atom.symbols]
    return len(symbols) == len(set(symbols))


def _rising(terms: Terms, sign: int) -> bool:
    """Whether no term falls as a symbol grows. All are then least, and greatest, together."""
    return all(
        coefficient * sign > 0
        and all((len(monomial) == 1 or atom.lo >= 0) and _rises(atom) for atom in monomial)
        for monomial, coefficient in terms
    )


@memoised
def _rises(atom: Expr) -> bool:
    if not isinstance(atom, Compound):
        return True
    if isinstance(atom, Extreme) or (isinstance(atom, Quotient) and isinstance(atom.parts[1], int)):
        return all(map(_number_rises, atom.parts))
    if isinstance(atom, Select):
        test, chosen, other = atom.parts
        if not isinstance(test, Comparison) or test.relation != ">=":
            return False
        steps_up = bounds(chosen)[0] >= bounds(other)[1]
        return steps_up and all(map(_number_rises, (test.size, chosen, other)))
    return isinstance(atom, Rounded | Root) and _number_rises(atom.parts[0])


def _number_rises(x: object) -> bool:
    if not isinstance(x, Real):
        return not isinstance(x, Expr) or _rising(x.terms, 1)
    if not x.finite or x.operation == "if" or not all(map(_number_rises, x.parts)):
        return False
    if x.operation in ("-", "/") and isinstance(x.parts[1], Term):
        return False
    return x.operation not in ("*", "/") or all(getattr(p, "lo", p) >= 0 for p in x.parts)


def _monomial_interval(monomial: Monomial) -> Interval:
    interval: Interval = (1, 1)
    for atom in dict.fromkeys(monomial):
        lo, hi = atom.lo, atom.hi
        power = monomial.count(atom)
        if power % 2 == 0 and lo < 0:
            lo, hi = max(0, -hi), max(-lo, hi)
        for _ in range(power):
            interval = product_interval(interval, (lo, hi))
    return interval


def _plain_interval(polynomial: Polynomial) -> Interval:
    least: Bound = 0
    most: Bound = 0
    for monomial, coefficient in polynomial.items():
        if len(monomial) == 1:
            lo, hi = monomial[0].lo, monomial[0].hi
        else:
            lo, hi = _monomial_interval(monomial)
        if coefficient < 0:
            lo, hi = hi, lo
        least += lo * coefficient
        most += hi * coefficient
    return least, most


def _least_from_corner(polynomial: Polynomial) -> Bound:
    """A lower bound with each atom counted from its own least value: `a*b - a - b + 1 >= 0`."""
    shifted: dict[Monomial, Bound] = {}
    for monomial, coefficient in polynomial.items():
        if len(monomial) > _MAX_SHIFTED_DEGREE or any(atom.lo == BELOW_ALL for atom in monomial):
            return BELOW_ALL
        pieces: list[tuple[Monomial, Bound]] = [((), coefficient)]
        for atom in monomial:
            kept = [((*m, atom), c) for m, c in pieces]
            pieces = kept + [(m, c * atom.lo) for m, c in pieces] if atom.lo else kept
        for piece, share in pieces:
            shifted[piece] = shifted.get(piece, 0) + share
    least = shifted.pop((), 0)
    for piece, share in shifted.items():
        if share < 0:
            for atom in piece:
                share *= atom.hi - atom.lo
            least += share
    return least


def _least(polynomial: Polynomial, fuel: int) -> Bound:
    least = _plain_interval(polynomial)[0]
    if len(polynomial) > _MAX_REFINED_TERMS:
        return least
    if len(polynomial) > 1 and max(map(len, polynomial)) > 1:
        least = max(least, _least_from_corner(polynomial))
    if fuel > 0 and (atom := _next_to_open(polynomial)) is not None:
        return max(least, _least_opening(polynomial, atom, fuel - 1))
    return least


def _next_to_open(polynomial: Polynomial) -> Compound | None:
    """Outer atoms go before those they hold, and case splits before choices, which lose more."""
    atoms = {atom for monomial in polynomial for atom in monomial}
    linked = [
        atom
        for atom in atoms
        if isinstance(atom, Quotient | Extreme | Broadcast | Select | Rounded)
        and any(other is not atom and not other.symbols.isdisjoint(atom.symbols) for other in atoms)
    ]
    if len(linked) < 2:
        return linked[0] if linked else None

    def urgency(atom: Compound) -> tuple[object, ...]:
        outermost = not any(atom in _held_by(other) for other in linked)
        return outermost, not _is_choice(atom, split(polynomial, atom)[0]), order_of(atom)

    return max(linked, key=urgency)


@memoised
def _held_by(atom: Compound) -> frozenset[Compound]:
    sizes = [part for part in atom.parts if isinstance(part, Expr)]
    inner = [a for size in sizes for a in atoms_of(size) if isinstance(a, Compound)]
    return frozenset(inner).union(*map(_held_by, inner))


def _is_choice(atom: Compound, slope: Polynomial) -> bool:
    """Whether any one part, put in the atom's place, gives a lower bound of `slope * atom`."""
    if isinstance(atom, Minimum):
        return _plain_interval(slope)[1] <= 0
    if isinstance(atom, Extreme) or (isinstance(atom, Broadcast) and atom.lo >= 1):
        return _plain_interval(slope)[0] >= 0
    return False


def _least_opening(polynomial: Polynomial, atom: Compound, fuel: int) -> Bound:
    slope, rest = split(polynomial, atom)
    if isinstance(atom, Quotient):
        return _least_with_quotient(slope, atom, rest, fuel)
    if isinstance(atom, Rounded):
        return _least_with_rounded(slope, atom, rest, fuel)
    if isinstance(atom, Select):
        condition, chosen, other = atom.parts
        return min(
            _least_given(add_product(dict(rest), slope, expand(arm)), condition, holds, fuel // 2)
            for arm, holds in ((chosen, True), (other, False))
        )
    share = fuel // len(atom.parts)
    cases = [_least(add_product(dict(rest), slope, expand(part)), share) for part in atom.parts]
    return max(cases) if _is_choice(atom, slope) else min(cases)


def _least_with_quotient(slope: Polynomial, atom: Quotient, rest: Polynomial, fuel: int) -> Bound:
    """For a positive divisor d, `d * (n // d)` lies in `n - d + 1 .. n`."""
    numerator, divisor = atom.parts
    if bounds(divisor)[0] < 0:
        return BELOW_ALL
    if isinstance(divisor, int):
        scale, multiple = divisor, slope
    elif (exact := divide_exactly(slope, expand(divisor))) is not None:
        scale, multiple = 1, exact
    elif bounds(numerator)[0] >= 0 and _plain_interval(slope)[1] <= 0:
        return _least(add_product(rest, slope, expand(numerator)), fuel)
    else:
        return BELOW_ALL
    lo, hi = _plain_interval(multiple)
    if lo < 0 < hi:
        return BELOW_ALL
    relaxed = add_product(times(rest, scale), multiple, expand(numerator))
    if hi > 0:
        add_product(relaxed, multiple, add_product({(): 1}, {(): -1}, expand(divisor)))
    return -(-_least(relaxed, fuel) // scale)


def _least_with_rounded(slope: Polynomial, atom: Rounded, rest: Polynomial, fuel: int) -> Bound:
    (x,) = atom.parts
    if any(slope) or not x.finite:
        return BELOW_ALL
    factor = slope[()]
    slack = min(factor * error for error in _ROUNDING_ERRORS[atom.rounding])
    relaxed, scale = cleared(added(below(x, factor), added(rest, {(): slack})))
    return -(-_least(relaxed, fuel) // scale)


def _least_given(polynomial: Polynomial, condition: Condition, holds: bool, fuel: int) -> Bound:
    """Taking away what the condition shows not to be negative leaves a lower bound."""
    if not any(polynomial):
        return polynomial.get((), 0)
    lowered = [add_product(dict(polynomial), {(): -1}, g) for g in _margins(condition, holds)]
    return max(_least(p, fuel // (len(lowered) + 1)) for p in (polynomial, *lowered))


def _margins(condition: Condition, holds: bool) -> Iterator[Polynomial]:
    if isinstance(condition, Conjunction) and holds:
        for part in condition.parts:
            yield from _margins(part, True)
    elif isinstance(condition, Comparison):
        for sign, relation in ((1, ">="), (-1, "<=")):
            if holds and condition.relation in (relation, "=="):
                yield add_product(
                    expand(-sign * condition.limit), {(): sign}, expand(condition.size)
                )
            elif not holds and condition.relation == relation:
                beyond = expand(sign * condition.limit - 1)
                yield add_product(beyond, {(): -sign}, expand(condition.size))
