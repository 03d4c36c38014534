"""Operations on lists whose length may be unknown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Final

from shapewright.facts import elements
from shapewright.facts.model import ANY_LIST, UNKNOWN, Axis, Fact, Items, Open
from shapewright.sizes import Expr, bounds, symbol

MAX_LIST: Final = 4096
"""A longer list that a rule builds keeps only its length."""


def open_list(head: tuple[Any, ...], tail: tuple[Any, ...], count: Axis) -> Items:
    """The list with these ends and this length: a tuple if the length is known."""
    if type(count) is not int or count > MAX_LIST:
        return Open(head, tail, count)
    if len(tail) == count and not head:
        return tail
    padded = (*[UNKNOWN] * (count - len(tail)), *tail[max(len(tail) - count, 0) :])
    return tuple(
        head[i] if i < len(head) and head[i] is not UNKNOWN else last
        for i, last in enumerate(padded)
    )


def as_open(items: Items) -> Open:
    return items if isinstance(items, Open) else Open(items, items, len(items))


def length(items: Items) -> Axis:
    return items.length if isinstance(items, Open) else len(items)


def least(size: Axis) -> int:
    """The least value of a size that cannot be negative."""
    return 0 if size is UNKNOWN else int(max(bounds(size)[0], 0))


def least_length(items: Open) -> int:
    return max(len(items.head), len(items.tail), least(items.length))


def known_items(items: Items) -> tuple[Any, ...]:
    """The items that are certainly in the list, some perhaps twice."""
    return items.head + items.tail if isinstance(items, Open) else items


def concat(parts: Sequence[Items]) -> Items:
    gaps = [i for i, part in enumerate(parts) if type(part) is Open]
    if not gaps:
        return _flat(parts)
    first, last = gaps[0], gaps[-1]
    head = _flat(parts[:first]) + as_open(parts[first]).head
    tail = as_open(parts[last]).tail + _flat(parts[last + 1 :])
    return open_list(head, tail, elements.total(map(length, parts)))


def _flat(parts: Sequence[Items]) -> tuple[Any, ...]:
    return tuple([item for part in parts for item in part])


def item_at(items: Open, index: int) -> Any:
    """The item at an index that is in range, counted from the end if negative."""
    if index >= 0:
        return items.head[index] if index < len(items.head) else UNKNOWN
    return items.tail[index] if -index <= len(items.tail) else UNKNOWN


def _inner(items: Open, before: int | None, after: int | None, count: Axis) -> Items:
    """The `count` items that have `before` items before them and `after` behind, where known."""
    sure = least(count)
    if before is not None and after is not None:
        sure = max(sure, least_length(items) - before - after)
    head = () if before is None else items.head[before : before + sure]
    tail = () if after is None else items.tail[::-1][after : after + sure][::-1]
    return open_list(head, tail, count)


def split(items: Items, counts: Sequence[Axis]) -> list[Items]:
    """Consecutive parts of the given lengths, which must add up to the length of the list."""
    whole = as_open(items)
    parts = []
    for i, count in enumerate(counts):
        before, after = elements.total(counts[:i]), elements.total(counts[i + 1 :])
        parts.append(_inner(whole, _constant(before), _constant(after), count))
    return parts


def _constant(size: Axis) -> int | None:
    return size if type(size) is int else None


def sliced(items: Items, start: Axis | None, stop: Axis | None) -> Items:
    """`items[start:stop]`, as in Python."""
    if type(items) is tuple and type(start or 0) is int and type(stop or 0) is int:
        return items[start:stop]  # type: ignore[index]
    whole = as_open(items)
    before, count, after = _span(whole.length, start, stop)
    # The ends may show a greater length than its own bounds do.
    shown = _span(symbol(("length",), least_length(whole)), start, stop)
    before, count, after = (
        b if type(b) is int else a for a, b in zip((before, count, after), shown, strict=True)
    )
    return _inner(whole, _constant(before), _constant(after), count)


def _span(size: Axis, start: Axis | None, stop: Axis | None) -> tuple[Axis, Axis, Axis]:
    first = 0 if start is None else _position(start, size)
    last = size if stop is None else _position(stop, size)
    count = elements.maximum(elements.subtract(last, first), 0)
    return first, count, elements.subtract(size, last)


def _position(index: Axis, size: Axis) -> Any:
    negative = elements.at_least(-1, index)
    if negative is True:
        return elements.maximum(elements.add(size, index), 0)
    return elements.minimum(index, size) if negative is False else UNKNOWN


def element_count(shape: Items) -> Axis:
    if isinstance(shape, Open):
        return 0 if 0 in known_items(shape) else UNKNOWN
    return elements.product(shape)  # type: ignore[no-any-return]


def elements_of(fact: Fact) -> Items:
    """A tensor's elements in row-major order, as far as they are known."""
    if fact.value is not None:
        return fact.value
    count = element_count(fact.shape)
    if count is UNKNOWN:
        return ANY_LIST
    return (UNKNOWN,) * count if type(count) is int and count <= 256 else Open((), (), count)


def informative(value: Items) -> Items | None:
    """The value as a `Fact` stores it: None if no element is known."""
    items = known_items(value)
    return value if items and (items[0] is not UNKNOWN or set(items) != {UNKNOWN}) else None


def replacements(shapes: Iterable[tuple[Any, Any]]) -> dict[Expr, set[Any]]:
    """By each named axis of the old shapes, what the new ones have there. Unknown if nothing."""
    found: dict[Expr, set[Any]] = {}
    for old, new in shapes:
        if type(old) is tuple:
            fits = type(new) is tuple and len(new) == len(old)
            for axis, size in zip(old, new if fits else (UNKNOWN,) * len(old), strict=True):
                if isinstance(axis, Expr):
                    found.setdefault(axis, set()).add(size)
    return found
