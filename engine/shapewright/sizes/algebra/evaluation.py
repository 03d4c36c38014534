"""The value of a term, given those of its symbols."""

import operator
from collections.abc import Iterable, Mapping
from fractions import Fraction
from math import isqrt
from typing import Any, overload

from shapewright.errors import InputError
from shapewright.sizes.algebra.atoms import (
    Broadcast,
    Extreme,
    Minimum,
    Quotient,
    Root,
    Rounded,
    Select,
)
from shapewright.sizes.algebra.conditions import Comparison, Junction
from shapewright.sizes.algebra.floats import Exact, compute
from shapewright.sizes.algebra.interning import memoised
from shapewright.sizes.algebra.logic import join_parts
from shapewright.sizes.algebra.terms import (
    Condition,
    Number,
    Real,
    Size,
    Steps,
    Sum,
    Symbol,
    Truth,
    is_total,
    order_of,
    symbols_of,
)

_HOLDS = {"==": operator.eq, "!=": operator.ne, ">=": operator.ge, "<=": operator.le}


class MissingSizeError(InputError, KeyError):
    """A formula is evaluated without a value for one of its sizes."""

    __str__ = InputError.__str__


def checked_values(unknowns: Iterable[Symbol], values: Mapping[Any, int]) -> dict[Any, int]:
    """Each symbol's value, which is given under its name or under the text of that.

    Raises InputError if a symbol has no value, or a negative one where it is a size.
    """
    found = {}
    for unknown in sorted(unknowns, key=order_of):
        try:
            name = unknown.name
            value = found[name] = values[name if name in values else str(name)]
        except KeyError:
            raise MissingSizeError(f"no value is given for the size {unknown}") from None
        if value < 0 <= unknown.lo:
            raise InputError(f"the size {unknown} cannot be {value}: sizes are not negative")
    return found


@overload
def evaluate(term: Condition, values: Mapping[Any, int]) -> bool: ...
@overload
def evaluate(term: Size, values: Mapping[Any, int]) -> int: ...
def evaluate(term: Size | Truth, values: Mapping[Any, int]) -> int:
    """The value of `term`, given one for the name of each symbol, within its bounds and step."""
    return value_of(term, checked_values(symbols_of(term), values))


def value_of(term: Size | Truth, values: Mapping[Any, int]) -> int:
    """`evaluate` for values that need no check."""
    if isinstance(term, int):
        return term
    if isinstance(term, Symbol):
        return values[term.name]
    if isinstance(term, Sum):
        total = term.constant
        for monomial, product in term.terms:
            for atom in monomial:
                product *= value_of(atom, values)
            total += product
        return total
    if isinstance(term, Quotient):
        return value_of(term.parts[0], values) // value_of(term.parts[1], values)
    if isinstance(term, Comparison):
        return bool(_HOLDS[term.relation](value_of(term.size, values), term.limit))
    if isinstance(term, Junction):
        return join_parts(term, lambda part: bool(value_of(part, values))) is True
    if isinstance(term, Steps):
        return values[term.whole.name] // term.whole.step
    if isinstance(term, Select):
        condition, chosen, other = term.parts
        return value_of(chosen if value_of(condition, values) else other, values)
    if isinstance(term, Rounded):
        return int(compute(term.rounding, real_value(term.parts[0], values)))
    if isinstance(term, Root):
        return isqrt(max(value_of(term.parts[0], values), 0))
    assert isinstance(term, Extreme | Broadcast)
    numbers = [value_of(part, values) for part in term.parts]
    if isinstance(term, Broadcast) and term.lo < 1:
        return next((number for number in numbers if number != 1), 1)
    return min(numbers) if isinstance(term, Minimum) else max(numbers)


@memoised
def at_ends(size: Size) -> tuple[int, ...]:
    """Its values with every symbol at its least, and at its greatest. Empty if it may have none.

    They refute most claims far sooner than the rewrites fail to prove them.
    """
    unknowns = symbols_of(size)
    ends = [{s.name: s.lo for s in unknowns}, {s.name: s.hi for s in unknowns}]
    is_bounded = all(type(end) is int for values in ends for end in values.values())
    if not (is_total(size) and is_bounded and len(ends[0]) == len(unknowns)):
        return ()
    return tuple([value_of(size, values) for values in ends])  # type: ignore[arg-type]


def real_value(x: Number, values: Mapping[Any, int]) -> Exact:
    if not isinstance(x, Real):
        return x if isinstance(x, Fraction) else int(value_of(x, values))
    if x.operation == "if":
        condition, chosen, other = x.parts
        return real_value(chosen if value_of(condition, values) else other, values)
    return compute(x.operation, *[real_value(part, values) for part in x.parts])
