"""What the language's operators, subscripts and fields do to partly known values."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any, Final, NoReturn

from shapewright.facts import (
    ANY_LIST,
    ANY_TENSOR,
    DEAD,
    UNKNOWN,
    Fact,
    Items,
    Open,
    Record,
    elements,
    lattice,
    lists,
    variants,
)
from shapewright.facts.conversion import convert_all
from shapewright.facts.dtypes import DTYPES, INTEGER_RANGES
from shapewright.facts.elements import Maybe
from shapewright.facts.text import show
from shapewright.language.runtime.trial import Failure, Trial, Unreached
from shapewright.sizes import Expr

MAX_RANK: Final = 255

MAX_INEXACT_ELEMENTS: Final = 16
"""A larger tensor of floats is data, not a part of some shape."""

_EXACT: Final = frozenset({*INTEGER_RANGES, "bool"})
_new: Final = tuple.__new__
"""Makes a named tuple from all its fields, in half the time of its constructor."""
_TUPLE: Final = frozenset({tuple})
_PLAIN: Final = frozenset({int, str})


def as_list(x: Any) -> Items:
    if type(x) is tuple or type(x) is Open:
        return x
    if x is UNKNOWN:
        return ANY_LIST
    if x is DEAD:
        raise Unreached
    raise TypeError(f"expected a list, found {show(x)}")


def as_tensor(x: Any) -> Fact:
    if type(x) is Fact:
        return x
    if x is UNKNOWN:
        return ANY_TENSOR
    raise TypeError(f"expected a tensor, found {show(x)}")


def contains(item: Any, items: Any) -> Maybe:
    if type(items) is str:
        return UNKNOWN if item is UNKNOWN else item in items
    if type(items) is tuple and type(item) in _PLAIN and _PLAIN.issuperset(map(type, items)):
        return item in items
    items = as_list(items)
    matches = [lattice.equal(item, other) for other in lists.known_items(items)]
    return elements.any_of([*matches, UNKNOWN] if type(items) is Open else matches)


BINARY: Final[Mapping[str, Callable[[Any, Any], Any]]] = {
    "+": elements.add,
    "-": elements.subtract,
    "*": elements.multiply,
    "**": elements.power,
    "==": lattice.equal,
    "!=": lambda a, b: elements.negate(lattice.equal(a, b)),
    ">=": elements.at_least,
    "<=": lambda a, b: elements.at_least(b, a),
    "<": lambda a, b: elements.negate(elements.at_least(a, b)),
    ">": lambda a, b: elements.negate(elements.at_least(b, a)),
    "in": contains,
    "not in": lambda a, b: elements.negate(contains(a, b)),
    "/": lambda a, b: UNKNOWN if b == 0 else elements.divide(a, b),
}


def dividing(divide: Callable[[Any, Any], Any]) -> Callable[[Trial, Any, Any], Any]:
    """An integer division, which requires a divisor other than 0."""

    def apply(trial: Trial, a: Any, b: Any) -> Any:
        if not (type(b) is int and b) and not trial.admit(elements.truth(b)):
            raise Failure("cannot divide ", a, " by 0")
        return divide(a, b)

    return apply


DIVISIONS: Final = {"//": dividing(elements.floordiv), "%": dividing(elements.modulo)}


def item(trial: Trial, base: Any, index: Any) -> Any:
    """`base[index]`, which requires an index in range."""
    if type(base) is tuple and type(index) is int and -len(base) <= index < len(base):
        return base[index]
    items, index = as_list(base), elements.as_size(index)
    count = lists.length(items)
    below = elements.at_least(elements.subtract(count, 1), index)
    if not (trial.admit(below) and trial.admit(elements.at_least(elements.add(count, index), 0))):
        raise Failure("index ", index, " is outside ", items)
    if not isinstance(items, Open):
        n = len(items)
        options = [items[i] for i in range(-n, n) if elements.equal(index, i) is not False]
        return functools.reduce(lattice.relax, options) if options else UNKNOWN
    if type(index) is int:
        return lists.item_at(items, index)
    from_end = elements.subtract(index, count)
    if type(from_end) is int and lists.least_length(items) + from_end >= 0:
        return lists.item_at(items, from_end)
    return UNKNOWN


def subscript(trial: Trial, base: Any, index: Any) -> Any:
    """An item of a list, or a vector of a dtype."""
    return tensor(trial, base, (index,)) if type(base) is str else item(trial, base, index)


def unsupported(subject: Any, where: str) -> NoReturn:
    raise Failure(subject, " is not supported here", where=where)


def field(base: Any, name: str) -> Any:
    if base is UNKNOWN:
        return UNKNOWN
    if base is DEAD:
        raise Unreached
    if type(base) is Fact:
        if name == "value":
            return base.value or lists.elements_of(base)
        if name in Fact._fields:
            return getattr(base, name)
    elif type(base) is Record and name in base.fields:
        return base.fields[name]
    raise TypeError(f"{show(base)} has no field `{name}`")


def updated(trial: Trial, base: Any, changes: Mapping[str, Any]) -> Any:
    """`base with {...}`. A tensor whose dtype or shape changes loses its value."""
    if base is UNKNOWN or base is DEAD:
        return base
    for name in changes:
        field(base, name)
    if type(base) is Record:
        return Record({**base.fields, **changes})
    dtype, shape, value, contents = base
    value = changes.get("value", None if "dtype" in changes or "shape" in changes else value)
    contents = changes["contents"] if "contents" in changes else variants.without_value(contents)
    fact = tensor(trial, changes.get("dtype", dtype), changes.get("shape", shape), contents)
    return fact if value is None else with_value(fact, value)


def tensor(trial: Trial, dtype: Any, shape: Any, contents: Any = UNKNOWN) -> Fact:
    """A tensor, which requires that no axis is negative."""
    if dtype is not UNKNOWN and dtype not in DTYPES:
        raise TypeError(f"expected a dtype, found {show(dtype)}")
    if type(shape) is tuple and len(shape) <= MAX_RANK:
        # As a rule the bounds show it, and nothing is left to require.
        for axis in shape:
            if not (axis >= 0 if type(axis) is int else isinstance(axis, Expr) and axis.lo >= 0):
                break
        else:
            return _new(Fact, (dtype, shape, None, contents))
    shape = as_list(shape)
    rank = lists.length(shape)
    if type(rank) is int and rank > MAX_RANK:
        return Fact(dtype, ANY_LIST, None, contents)
    axes = lists.known_items(shape)
    if not all(type(axis) is int and axis >= 0 for axis in axes):
        for axis in axes:
            if not trial.admit(elements.at_least(axis, 0)):
                raise Failure("the result would have the shape ", shape, ", with a negative size")
        if type(shape) is Open or any(type(axis) in (bool, float) for axis in axes):
            shape = lattice.map_leaves(shape, elements.as_size)
        else:
            shape = tuple(map(elements.as_size, shape))
    return Fact(dtype, shape, None, contents)


def tracks_value(fact: Fact, limit: int) -> bool:
    """Whether a computed tensor is small enough for its elements to be followed."""
    if type(fact.shape) is not tuple or not limit or fact.dtype is UNKNOWN:
        return False
    count = 1
    for axis in fact.shape:
        if type(axis) is not int:
            return len(fact.shape) == 1 and fact.dtype in ("int32", "int64")
        count *= axis
    return 0 < count <= limit and (count <= MAX_INEXACT_ELEMENTS or fact.dtype in _EXACT)


def with_value(fact: Fact, value: Any) -> Fact:
    """The tensor with these elements, each converted to its dtype."""
    dtype, shape, _, contents = fact
    count, value = lists.element_count(shape), as_list(value)
    if type(value) is Open:
        value = lists.open_list(value.head, value.tail, count)
    elif type(count) is int and count != len(value):
        raise TypeError(f"{len(value)} elements do not fill the shape {show(shape)}")
    if isinstance(value, Open):
        value = Open(convert_all(dtype, value.head), convert_all(dtype, value.tail), count)
    else:
        value = convert_all(dtype, value)
    return _new(Fact, (dtype, shape, lists.informative(value), contents))


def mapped(trial: Trial, items: Items, change: Callable[[Any], Any]) -> Items:
    """`[change(x) for x in items]`."""
    trial.spend(len(lists.known_items(items)))
    if isinstance(items, Open):
        return Open(tuple(map(change, items.head)), tuple(map(change, items.tail)), items.length)
    return tuple([change(x) for x in items])


def flat_mapped(trial: Trial, items: Items, expand: Callable[[Any], Any]) -> Items:
    """`[y for x in items for y in expand(x)]`."""
    parts = mapped(trial, items, lambda x: as_list(expand(x)))
    if isinstance(parts, Open):
        head, tail = joined(trial, parts.head), joined(trial, parts.tail)
        return Open(lists.as_open(head).head, lists.as_open(tail).tail)
    return joined(trial, parts)


def joined(trial: Trial, parts: Any) -> Items:
    if _TUPLE.issuperset(map(type, parts)):
        trial.spend(sum(map(len, parts)))
        return tuple(itertools.chain.from_iterable(parts))
    parts = [as_list(part) for part in parts]
    trial.spend(sum(len(lists.known_items(part)) for part in parts))
    return lists.concat(parts)
