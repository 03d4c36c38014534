"""Builtins on numbers, sizes, conditions and dtypes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from shapewright import sizes
from shapewright.facts import UNKNOWN, Open, conversion, elements, lists
from shapewright.facts.dtypes import BITS, FLOAT_BITS, INTEGER_RANGES
from shapewright.language.runtime.builtins.registry import builtin
from shapewright.language.runtime.operators import as_list, dividing
from shapewright.language.runtime.trial import Failure, Trial

_ceildiv = dividing(elements.ceildiv)
_truncdiv = dividing(elements.truncdiv)


@builtin
def sum_(_trial: Trial, values: Any) -> Any:
    items = as_list(values)
    return UNKNOWN if isinstance(items, Open) else elements.total(items)


@builtin
def prod(_trial: Trial, values: Any) -> Any:
    if type(values) is tuple:
        return elements.product(values)
    return lists.element_count(as_list(values))


def _extreme(pick: Callable[[Any, Any], Any], arguments: tuple[Any, ...]) -> Any:
    items = as_list(arguments[0]) if len(arguments) == 1 else arguments
    if not items:
        raise Failure("an empty list has no least or greatest item")
    return UNKNOWN if isinstance(items, Open) else functools.reduce(pick, items)


@builtin
def min_(_trial: Trial, first: Any, *others: Any) -> Any:
    return _extreme(elements.minimum, (first, *others))


@builtin
def max_(_trial: Trial, first: Any, *others: Any) -> Any:
    return _extreme(elements.maximum, (first, *others))


def _truths(values: Any) -> list[Any]:
    items = as_list(values)
    truths = [x if type(x) is bool else elements.truth(x) for x in lists.known_items(items)]
    return [*truths, UNKNOWN] if isinstance(items, Open) else truths


@builtin
def all_(_trial: Trial, values: Any) -> Any:
    return elements.all_of(_truths(values))


@builtin
def any_(_trial: Trial, values: Any) -> Any:
    return elements.any_of(_truths(values))


@builtin
def abs_(_trial: Trial, x: Any) -> Any:
    return elements.maximum(x, elements.subtract(0, x))


@builtin
def ceildiv(trial: Trial, a: Any, b: Any) -> Any:
    return _ceildiv(trial, a, b)


@builtin
def truncdiv(trial: Trial, a: Any, b: Any) -> Any:
    return _truncdiv(trial, a, b)


@builtin
def floor(_trial: Trial, x: Any) -> Any:
    return elements.floor(x)


@builtin
def ceil(_trial: Trial, x: Any) -> Any:
    return elements.ceil(x)


@builtin
def trunc(_trial: Trial, x: Any) -> Any:
    return elements.trunc(x)


@builtin
def round_(_trial: Trial, x: Any) -> Any:
    """The nearest whole number. A half goes to the even neighbour."""
    return elements.nearest(x)


@builtin
def sqrt(_trial: Trial, x: Any) -> Any:
    return elements.sqrt(x)


@builtin
def bit(_trial: Trial, mask: Any, position: Any) -> Any:
    if type(mask) is int and type(position) is int and position >= 0:
        return bool(mask >> position & 1)
    return False if mask == 0 else UNKNOWN


@builtin
def some(trial: Trial, least: Any = 0, most: Any = UNKNOWN) -> Any:
    """A new integer that depends on data, between these bounds."""
    least, most = elements.as_size(least), elements.as_size(most)
    if least == most and least is not UNKNOWN:
        return least
    lo = -math.inf if least is UNKNOWN else sizes.bounds(least)[0]
    hi = math.inf if most is UNKNOWN else sizes.bounds(most)[1]
    if lo > hi:
        raise Failure("no number lies between ", least, " and ", most)
    return trial.fresh(lo, hi)


@builtin
def convert(_trial: Trial, dtype: Any, x: Any) -> Any:
    return conversion.convert(dtype, x)


@builtin
def is_float(_trial: Trial, dtype: Any) -> Any:
    return UNKNOWN if dtype is UNKNOWN else dtype in FLOAT_BITS


@builtin
def is_integer(_trial: Trial, dtype: Any) -> Any:
    return UNKNOWN if dtype is UNKNOWN else dtype in INTEGER_RANGES


@builtin
def width(_trial: Trial, dtype: Any) -> Any:
    """The bits of one element."""
    return BITS.get(dtype, UNKNOWN)
