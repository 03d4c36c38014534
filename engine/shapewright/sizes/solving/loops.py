"""How many trips a loop makes, from its condition."""

from functools import reduce

from shapewright.sizes.algebra.atoms import Quotient
from shapewright.sizes.algebra.choices import maximum, minimum, select
from shapewright.sizes.algebra.comparisons import at_least, equal
from shapewright.sizes.algebra.conditions import Comparison, Disjunction, Junction
from shapewright.sizes.algebra.logic import all_of, conjuncts
from shapewright.sizes.algebra.substitution import linear
from shapewright.sizes.algebra.terms import Condition, Size, Symbol, Truth
from shapewright.sizes.algebra.walking import subterms


def threshold(truth: Truth, counter: Symbol) -> Size | None:
    """The least `counter >= 0` at which `truth` is false; None if unknown or if there may be none.

    A condition speaks only of values within the counter's bounds, so those should be wide.
    """
    if isinstance(truth, bool):
        return None if truth else 0
    if counter.step != 1 or counter.lo > 0:
        return None
    # One part may be all that keeps another from being undefined, and a count evaluates them all.
    if isinstance(truth, Junction) and _may_divide_by_zero(truth):
        return None
    return _first_failure(truth, counter, lasting=False)


def _first_failure(condition: Condition, counter: Symbol, lasting: bool) -> Size | None:
    """With `lasting`, only of a condition that stays false once it is."""
    ends: list[Size] = []
    entry: list[Truth] = []
    for part in conjuncts(condition):
        reading = _read(part, counter, lasting) if counter in part.symbols else part
        if reading is None:
            return None
        if isinstance(reading, bool | Condition):
            entry.append(reading)
        else:
            ends.append(reading)
    return select(all_of(entry), maximum(0, reduce(minimum, ends)), 0) if ends else None


def _may_divide_by_zero(condition: Condition) -> bool:
    quotients = (term for term in subterms(condition) if isinstance(term, Quotient))
    return any(term.partial and equal(term.parts[1], 0) is not False for term in quotients)


def _read(part: Condition, counter: Symbol, lasting: bool) -> Size | Truth | None:
    """The count at which `part` fails, or, if it can fail only at once, whether it holds then."""
    if isinstance(part, Disjunction):
        ends = [_first_failure(option, counter, lasting=True) for option in part.parts]
        known = [end for end in ends if end is not None]
        return reduce(maximum, known) if len(known) == len(ends) else None
    assert isinstance(part, Comparison)
    line = linear(part.size - part.limit, counter)
    if line is None or not isinstance(slope := line[0], int):
        return None
    start = line[1]
    if part.relation == "<=":
        slope, start = -slope, -start
    if part.relation in ("<=", ">=") and slope < 0:
        return start // -slope + 1
    if lasting:
        return None
    if part.relation == "==":
        return select(equal(start, 0), 1, 0)
    if part.relation == "!=":
        meeting = -start // slope
        met = all_of((equal(meeting * slope, -start), at_least(meeting, 0)))
        return meeting if met is True else None
    return at_least(start, 0)
