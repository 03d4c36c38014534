"""How many trips a loop makes, from its condition."""

from functools import reduce

from shapewright.sizes.choices import maximum, minimum, select
from shapewright.sizes.comparisons import at_least, equal
from shapewright.sizes.logic import all_of, conjuncts
from shapewright.sizes.substitution import linear
from shapewright.sizes.terms import Comparison, Condition, Size, Symbol, Truth


def threshold(truth: Truth, counter: Symbol) -> Size | None:
    """The least `counter >= 0` at which `truth` is false; None if unknown, or if there may be none.

    A condition speaks only of values within the counter's bounds, so those should be wide.
    """
    if isinstance(truth, bool):
        return None if truth else 0
    if counter.step != 1 or counter.lo > 0:
        return None
    ends: list[Size] = []
    entry: list[Truth] = []
    for part in conjuncts(truth):
        if counter not in part.symbols:
            entry.append(part)
        elif (reading := _read(part, counter)) is None:
            return None
        elif isinstance(reading, bool | Condition):
            entry.append(reading)
        else:
            ends.append(reading)
    if not ends:
        return None
    return select(all_of(entry), maximum(0, reduce(minimum, ends)), 0)


def _read(part: Condition, counter: Symbol) -> Size | Truth | None:
    """The count at which `part` fails, or, if it never fails later, whether it holds at first."""
    if not isinstance(part, Comparison):
        return None
    line = linear(part.size - part.limit, counter)
    if line is None or not isinstance(line[0], int):
        return None
    slope, start = line[0], line[1]
    if part.relation == "==":
        return select(equal(start, 0), 1, 0)
    if part.relation == "!=":
        meeting = -start // slope
        met = all_of((equal(meeting * slope, -start), at_least(meeting, 0)))
        return meeting if met is True else None
    if part.relation == "<=":
        slope, start = -slope, -start
    return at_least(start, 0) if slope > 0 else start // -slope + 1
