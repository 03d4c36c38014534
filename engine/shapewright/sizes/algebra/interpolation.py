"""A plainer form for nested choices on one symbol: guessed from values, then proved.

Slices and paddings give terms such as `max(max(n - 1, 0) - min(n, 1), 0)`, which would double with
each layer. Most are one floor division, cut off at one end: here, `max(n - 2, 0)`.
"""

from collections import Counter
from itertools import pairwise

from shapewright.sizes.algebra.arithmetic import primitive
from shapewright.sizes.algebra.atoms import Compound, Extreme, Maximum, Minimum, Select
from shapewright.sizes.algebra.conditions import comparison
from shapewright.sizes.algebra.evaluation import value_of
from shapewright.sizes.algebra.extremes import absorbed, extreme
from shapewright.sizes.algebra.interning import memoised
from shapewright.sizes.algebra.periodic import period_near, solutions
from shapewright.sizes.algebra.polynomials import atoms_of
from shapewright.sizes.algebra.terms import Expr, Size, Sum, Symbol

# Lighter terms are plain enough, and heavier ones take too long.
_WEIGHTS = range(8, 100)
_MAX_PERIOD = 64
# Sizes follow their pattern by here, and have not yet met a limit of an integer type.
_TYPICAL = 2**16


def plainer(size: Size) -> Size:
    """`size`, or a lighter term that has the same value everywhere."""
    if isinstance(size, Sum) and len(size.terms) > 1:
        size = absorbed(size)
    if isinstance(size, int) or size.weight not in _WEIGHTS or len(size.symbols) > 1:
        return size
    return _interpolated(size)


@memoised
def _interpolated(size: Expr) -> Size:
    (unknown,) = size.symbols
    lo, hi = unknown.lo, unknown.hi
    if size.partial or _choice_count(size) < 2 or isinstance(lo, float) or isinstance(hi, float):
        return size
    start = max(lo, min(_TYPICAL, (lo + hi) // 2) // unknown.step * unknown.step)
    pattern = _staircase(size, unknown, start)
    if pattern is None:
        return size
    guess = pattern
    for end in (lo, hi):
        value, expected = (value_of(term, {unknown.name: end}) for term in (size, pattern))
        if value != expected:
            kind = Maximum if value > expected else Minimum
            guess = extreme(kind, frozenset((value, guess)))
    lighter = isinstance(guess, int) or guess.weight < size.weight
    return guess if lighter and _always_zero(size - guess, unknown) else size


def _choice_count(size: Size) -> int:
    """How many choices `size` holds, a select counting for two."""
    return sum(
        (2 if isinstance(atom, Select) else isinstance(atom, Extreme))
        + sum(_choice_count(part) for part in atom.parts if isinstance(part, Expr))
        for atom in atoms_of(size)
        if isinstance(atom, Compound)
    )


def _staircase(size: Expr, unknown: Symbol, start: int) -> Size | None:
    """`a*x + b*((x + c) // d) + e`, if the values of one period from `start` look like that."""
    step = unknown.step
    period = period_near(size, start, step, _MAX_PERIOD * step)
    if period is None or start + period > unknown.hi:
        return None
    values = [value_of(size, {unknown.name: x}) for x in range(start, start + period + 1, step)]
    rises = [b - a for a, b in pairwise(values)]
    counts = Counter(rises)
    slope = max(counts, key=lambda rise: (counts[rise], -abs(rise)))
    jumps = [at for at, rise in enumerate(rises) if rise != slope]
    steps = (unknown - start) // step
    line = slope * steps + values[0]
    if not jumps:
        return line
    spacing = len(rises) // len(jumps)
    return line + (rises[jumps[0]] - slope) * ((steps + spacing - 1 - jumps[0]) // spacing)


def _always_zero(size: Size, unknown: Symbol) -> bool:
    if isinstance(size, int):
        return size == 0
    content, core = primitive(size)
    if size.constant % content:
        return False
    exceptions = solutions(comparison(core, "!=", -size.constant // content), unknown)
    return exceptions is not None and not exceptions.runs
