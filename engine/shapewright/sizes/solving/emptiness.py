"""Shortens a condition by taking each symbol of its choices first as 0, and then as at least 1.

Kernels treat empty tensors apart, which fills conditions with choices. Most of those say no more
than `batch >= 1 or seq >= 1`.
"""

from shapewright.sizes.algebra.atoms import Extreme, Select
from shapewright.sizes.algebra.comparisons import at_least
from shapewright.sizes.algebra.interning import memoised
from shapewright.sizes.algebra.logic import all_of, any_of, negate
from shapewright.sizes.algebra.terms import (
    MAX_WEIGHT,
    Condition,
    Symbol,
    Truth,
    is_total,
    order_of,
    symbol,
)
from shapewright.sizes.algebra.walking import subterms

# The weight of a condition times its number of cases. Any condition on two symbols is within it.
_MAX_WORK = 4 * MAX_WEIGHT
_MAX_SYMBOLS = 4


@memoised
def split_at_zero(condition: Condition) -> Truth:
    """An equivalent condition that is lighter, or else this one."""
    choices = [term for term in subterms(condition) if isinstance(term, Extreme | Select)]
    unknowns = sorted({s for term in choices for s in term.symbols if s.lo == 0}, key=order_of)
    if not 0 < len(unknowns) <= _MAX_SYMBOLS or condition.weight << len(unknowns) > _MAX_WORK:
        return condition
    try:
        cases = _by_cases(condition, unknowns)
    except ZeroDivisionError:
        return condition
    return cases if isinstance(cases, bool) or cases.weight < condition.weight else condition


def _by_cases(truth: Truth, unknowns: list[Symbol]) -> Truth:
    if isinstance(truth, bool) or not unknowns:
        return truth
    unknown, *others = unknowns
    if unknown not in truth.symbols:
        return _by_cases(truth, others)
    positive = symbol(unknown.name, 1, unknown.hi, unknown.step)
    empty, full = (_by_cases(truth.substitute({unknown: v}), others) for v in (0, positive))
    if isinstance(full, Condition):
        full = full.substitute({positive: unknown})
    if isinstance(full, Condition) and is_total(full) and full.substitute({unknown: 0}) is empty:
        return full
    filled = at_least(unknown, 1)
    if empty is full:
        return full
    if empty is False:
        return all_of((filled, full))
    return all_of((any_of((filled, empty)), any_of((negate(filled), full))))
