"""Polynomials that lie just below or above a real term, so that bounds can see into it.

With these, `floor(float32(0.7 * h))` is at most `h`, and a central crop is no longer than its axis.
"""

from collections import Counter
from fractions import Fraction
from math import lcm
from typing import Any, Final, TypeAlias

from shapewright.sizes.algebra.floats import PRECISION, Exact
from shapewright.sizes.algebra.polynomials import Polynomial, expand
from shapewright.sizes.algebra.terms import Expr, Monomial, Number, Real

Envelope: TypeAlias = dict[Monomial, Any]
"""A polynomial whose coefficients are exact fractions."""

# Above this, every float keeps all its bits.
_TINY: Final = Fraction(1, 2**100)


def below(x: Number, factor: Exact) -> Envelope:
    """A polynomial that `factor * x` is never less than. `x` must be finite."""
    if not isinstance(x, Real):
        terms = expand(x) if isinstance(x, Expr) else {(): x}
        return {monomial: c * factor for monomial, c in terms.items()}
    a, b = x.parts[0], x.parts[-1]
    if x.operation in ("+", "-"):
        return added(below(a, factor), below(b, factor if x.operation == "+" else -factor))
    if x.operation == "*" and isinstance(a, int | Fraction):
        return below(b, factor * a)
    if x.operation == "/" and isinstance(b, int | Fraction):
        return below(a, Fraction(factor, b))
    if x.operation in PRECISION and a.lo >= 0:
        # Twice the error of one rounding, as a float32 is rounded to a float64 first.
        magnitude = max(factor, -factor)
        error = Fraction(magnitude, 1 << (PRECISION[x.operation] - 1))
        underflow = 0 if _is_scaled_size(a) else magnitude * _TINY
        return added(below(a, factor - error), {(): -underflow})
    return {(): factor * (x.lo if factor > 0 else x.hi)}


def added(a: Envelope, b: Envelope) -> Envelope:
    total = Counter(a)
    total.update(b)
    return total


def cleared(envelope: Envelope) -> tuple[Polynomial, int]:
    """A polynomial over the integers, and the positive number that divides it."""
    scale = lcm(*[c.denominator for c in envelope.values()])
    return {monomial: int(c * scale) for monomial, c in envelope.items() if c}, scale


def _is_scaled_size(x: Real | Expr) -> bool:
    """Such a number is 0, or else too large to lose bits."""
    if not isinstance(x, Real):
        return True
    a, b = x.parts[0], x.parts[-1]
    return x.operation == "*" and isinstance(a, Fraction) and a > _TINY and isinstance(b, Expr)
