"""Builtins on shapes, and on the elements of small tensors."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

from shapewright import sizes
from shapewright.facts import ANY_LIST, UNKNOWN, Items, Open, elements, lists
from shapewright.facts.lists import MAX_LIST
from shapewright.language.runtime.builtins.lists import known, range_, repeat
from shapewright.language.runtime.builtins.registry import builtin
from shapewright.language.runtime.operators import as_list, as_tensor, item
from shapewright.language.runtime.trial import Failure, Trial


@builtin
def broadcast(trial: Trial, *shapes: Any) -> Items:
    """The shape that NumPy's broadcasting gives."""
    result: Items = ()
    for given in shapes:
        shape = given if type(given) is tuple else as_list(given)
        result = _broadcast_shapes(trial, result, shape) if result else shape
    return result


def _broadcast_shapes(trial: Trial, a: Items, b: Items) -> Items:
    if not a or not b or (a == b and type(a) is tuple):
        return b or a

    count = max(len(a.tail if type(a) is Open else a), len(b.tail if type(b) is Open else b))
    tail: list[Any] = []
    for x, y in zip(_last_axes(a, count), _last_axes(b, count), strict=True):
        if (x is y or y == 1) and (type(x) is int or isinstance(x, sizes.Expr)):
            tail.append(x)
            continue
        if x == 1 and type(x) is int and (type(y) is int or isinstance(y, sizes.Expr)):
            tail.append(y)
            continue
        x, y = elements.as_size(x), elements.as_size(y)
        if x is UNKNOWN or y is UNKNOWN:
            other = y if x is UNKNOWN else x
            tail.append(other if elements.equal(other, 1) is False else UNKNOWN)
        elif trial.admit(sizes.broadcastable(x, y)):
            tail.append(elements.tracked(sizes.broadcast(x, y)))
        else:
            parts = ("cannot broadcast ", a, " with ", b, ": ", x, " and ", y, " differ")
            raise Failure(*parts, clash=(x, y))
    if type(a) is tuple and type(b) is tuple:
        return tuple(tail)
    return lists.open_list((), tuple(tail), elements.maximum(lists.length(a), lists.length(b)))


def _last_axes(shape: Items, count: int) -> tuple[Any, ...]:
    if isinstance(shape, Open):
        return (UNKNOWN,) * (count - len(shape.tail)) + shape.tail
    return (1,) * (count - len(shape)) + shape


def _combinations(trial: Trial, options: Items) -> Items:
    """Every way to pick one item of each list, in row-major order."""
    if isinstance(options, Open):
        return ANY_LIST
    columns: Sequence[Any] = [as_list(column) for column in options]
    if any(type(column) is Open for column in columns):
        return ANY_LIST
    count = math.prod(map(len, columns))
    if count > MAX_LIST:
        return ANY_LIST
    trial.spend(count)
    return tuple(itertools.product(*columns))


@builtin
def positions(trial: Trial, shape: Any) -> Items:
    """The index of every element of a shape, in row-major order."""
    if not known(trial, shape):
        return ANY_LIST
    return _combinations(trial, tuple([range_(trial, size) for size in shape]))


@builtin
def at(trial: Trial, tensor: Any, position: Any) -> Any:
    """The element at an index, which must be inside the tensor."""
    fact, index = as_tensor(tensor), as_list(position)
    if fact.value is None or isinstance(fact.shape, Open) or isinstance(index, Open):
        return UNKNOWN
    offset: Any = 0
    for i, size in zip(index, fact.shape, strict=True):
        if type(i) is type(size) is type(offset) is int and 0 <= i < size:
            offset = offset * size + i
            continue
        if elements.at_least(i, 0) is False or elements.at_least(i, size) is True:
            raise Failure("index ", index, " is outside the shape ", fact.shape)
        offset = elements.add(elements.multiply(offset, size), i)
    return item(trial, fact.value, offset)


@builtin
def take(trial: Trial, tensor: Any, picks: Any) -> Items:
    """The elements at the given positions of each axis."""
    if as_tensor(tensor).value is None:
        return ANY_LIST
    indices = _combinations(trial, as_list(picks))
    return indices if type(indices) is Open else tuple([at(trial, tensor, i) for i in indices])


@builtin
def spread(trial: Trial, tensor: Any, shape: Any) -> Items:
    """The elements of a tensor, broadcast to a shape."""
    fact, count = as_tensor(tensor), lists.element_count(as_list(shape))
    if fact.value is None:
        return repeat(trial, UNKNOWN, count)
    if fact.shape == shape and type(shape) is tuple and UNKNOWN not in shape:
        return fact.value
    if lists.length(fact.value) == 1:
        return repeat(trial, lists.known_items(fact.value)[0], count)
    if not (known(trial, fact.shape) and known(trial, shape)):
        return repeat(trial, UNKNOWN, count)
    if len(fact.shape) > len(shape):
        raise Failure("cannot broadcast ", fact.shape, " to ", shape)
    aligned: Any = (1,) * (len(shape) - len(fact.shape)) + tuple(fact.shape)
    picks = [
        repeat(trial, 0, wanted) if size == 1 else range_(trial, wanted)
        for size, wanted in zip(aligned, shape, strict=True)
    ]
    return take(trial, fact._replace(shape=aligned), tuple(picks))


@builtin
def followed(_trial: Trial, tensor: Any) -> bool:
    """Whether anything is known of a tensor's elements."""
    return as_tensor(tensor).value is not None
