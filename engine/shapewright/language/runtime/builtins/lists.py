"""Builtins on lists and strings."""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any, Final

from shapewright.facts import ANY_LIST, DEAD, UNKNOWN, Items, Open, elements, lattice, lists
from shapewright.facts.lists import MAX_LIST
from shapewright.language.runtime.builtins.registry import builtin
from shapewright.language.runtime.operators import as_list, dividing
from shapewright.language.runtime.trial import Failure, Trial

_CONSTANT: Final = frozenset({int, bool, float, str, type(None)})
_SHORT: Final = 64
"""A list of fewer items is not worth counting among a trial's steps."""


@builtin
def len_(_trial: Trial, items: Any) -> Any:
    return len(items) if type(items) in (tuple, str) else lists.length(as_list(items))


@builtin
def range_(trial: Trial, first: Any, second: Any = None, step: Any = 1) -> Items:
    start, stop = (0, first) if second is None else (first, second)
    if type(start) is type(stop) is type(step) is int and step == 1 and stop - start < _SHORT:
        return tuple(range(start, stop))
    distance = elements.as_size(elements.subtract(stop, start))
    if step != 1:
        distance = dividing(elements.ceildiv)(trial, distance, step)
    count = elements.maximum(distance, 0)
    if type(count) is not int or count > MAX_LIST:
        return Open((), (), count)
    trial.spend(count)
    if type(start) is int and type(step) is int:
        return tuple(range(start, start + count * step, step))
    return tuple([elements.add(start, elements.multiply(i, step)) for i in range(count)])


@builtin
def repeat(trial: Trial, item: Any, times: Any) -> Items:
    if type(times) is int and times < _SHORT:
        return (item,) * times
    count = elements.maximum(elements.as_size(times), 0)
    if type(count) is not int or count > MAX_LIST:
        return Open((), (), count)
    trial.spend(count)
    return (item,) * count


@builtin
def zip_(trial: Trial, first: Any, *others: Any) -> Items:
    """Requires lists of one length."""
    for other in (first, *others):
        if type(other) is not tuple or len(other) != len(first):
            break
    else:
        return tuple(zip(first, *others, strict=False))
    columns = [as_list(items) for items in (first, *others)]
    try:
        count = functools.reduce(trial.merge, map(lists.length, columns))
        if any(type(column) is Open for column in columns) and type(count) is int:
            columns = [trial.merge(column, Open((), (), count)) for column in columns]
    except lattice.Contradiction:
        raise Failure("these lists must have the same length: ", tuple(columns)) from None
    if all(type(column) is tuple for column in columns):
        return tuple(zip(*columns, strict=True))
    ends = [lists.as_open(column) for column in columns]
    head = itertools.zip_longest(*[end.head for end in ends], fillvalue=UNKNOWN)
    tail = itertools.zip_longest(*[end.tail[::-1] for end in ends], fillvalue=UNKNOWN)
    return Open(tuple(head), tuple(tail)[::-1], count)


@builtin
def enumerate_(_trial: Trial, values: Any) -> Items:
    items = as_list(values)
    if not isinstance(items, Open):
        return tuple(enumerate(items))
    tail = enumerate(items.tail, -len(items.tail))
    return Open(
        tuple(enumerate(items.head)),
        tuple([(elements.add(items.length, i), item) for i, item in tail]),
        items.length,
    )


@builtin
def reversed_(_trial: Trial, values: Any) -> Items:
    items = as_list(values)
    if isinstance(items, Open):
        return Open(items.tail[::-1], items.head[::-1], items.length)
    return items[::-1]


@builtin
def known(_trial: Trial, value: Any) -> bool:
    """Whether a value is a plain constant, or a list of such."""
    if type(value) is tuple:
        return _CONSTANT.issuperset(map(type, value)) or all(known(_trial, x) for x in value)
    return type(value) in _CONSTANT


@builtin
def sorted_(trial: Trial, values: Any) -> Items:
    if known(trial, values):
        return tuple(sorted(values))
    return lists.open_list((), (), lists.length(as_list(values)))


@builtin
def distinct(trial: Trial, values: Any) -> Items:
    """Each item once, in the order of first appearance."""
    if known(trial, values):
        return tuple(dict.fromkeys(values))
    items = as_list(values)
    return items if lists.length(items) == 1 else Open(lists.as_open(items).head[:1])


@builtin
def index(_trial: Trial, values: Any, wanted: Any) -> Any:
    """The first position of an item, which must be in the list."""
    items = as_list(values)
    if type(wanted) in (int, str) and type(items) is tuple and wanted in items:
        position = items.index(wanted)
        if known(_trial, items[:position]):
            return position
    matches = [lattice.equal(item, wanted) for item in lists.as_open(items).head]
    possible = [i for i, match in enumerate(matches) if match is not False]
    if not possible and type(items) is tuple:
        raise Failure(wanted, " is not in ", items)
    sure = possible and (matches[possible[0]] is True or (len(possible), type(items)) == (1, tuple))
    return possible[0] if sure else UNKNOWN


@builtin
def same(trial: Trial, values: Any) -> Any:
    """The merge of all the items, which must be equal."""
    result: Any = UNKNOWN
    for item in lists.known_items(as_list(values)):
        result = item if result is UNKNOWN else merge(trial, result, item)
    return result


@builtin
def merge(trial: Trial, a: Any, b: Any) -> Any:
    try:
        return trial.merge(a, b)
    except lattice.Contradiction as clash:
        raise Failure(a, " and ", b, " must be equal", clash=(clash.first, clash.second)) from None


@builtin
def relax(_trial: Trial, values: Any) -> Any:
    """What all the items that are not dead share."""
    items = as_list(values)
    return UNKNOWN if isinstance(items, Open) else functools.reduce(lattice.relax, items, DEAD)


@builtin
def chunks(trial: Trial, values: Any, number: Any) -> Items:
    """The list in `number` parts of one length."""
    items = as_list(values)
    if number == 1:
        return (items,)
    if isinstance(items, Open) or type(number) is not int or not 0 <= number <= MAX_LIST:
        return repeat(trial, ANY_LIST, number)
    size, rest = divmod(len(items), number) if number else (0, len(items))
    if rest:
        raise Failure(items, " cannot be cut into ", number, " equal parts")
    return tuple([items[i * size : (i + 1) * size] for i in range(number)])


@builtin
def subsets(trial: Trial, values: Any, size: Any) -> Items:
    """Every way to pick `size` items, in their order."""
    items = as_list(values)
    if isinstance(items, Open) or type(size) is not int:
        return ANY_LIST
    count = math.comb(len(items), size) if size >= 0 else 0
    if count > MAX_LIST:
        return ANY_LIST
    trial.spend(count * size)
    return tuple(itertools.combinations(items, size)) if count else ()


@builtin
def chars(_trial: Trial, text: Any) -> Items:
    return ANY_LIST if text is UNKNOWN else tuple(_text(text))


@builtin
def split(_trial: Trial, text: Any, separator: Any) -> Items:
    if text is UNKNOWN or separator is UNKNOWN or not separator:
        return ANY_LIST
    return tuple(_text(text).split(separator))


def _text(value: Any) -> str:
    if type(value) is not str:
        raise TypeError(f"expected a string, found {value!r}")
    return value


@builtin
def concatenate(trial: Trial, texts: Any) -> Any:
    """Strings, one after the other."""
    return "".join(map(_text, texts)) if known(trial, texts) else UNKNOWN
