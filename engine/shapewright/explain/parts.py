"""Addresses of the single numbers that a fact is made of."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any, Final, Literal, NamedTuple

from shapewright.facts import DEAD, UNKNOWN, Fact, Open, lattice


class Part(NamedTuple):
    """An axis, the rank, an element, or a leaf of what a handle holds.

    In a list of unknown length, a negative position counts from the end. With no position, the
    part is all the elements, or all that is held.
    """

    kind: Literal["axis", "rank", "element", "held"]
    position: int | None = None


RANK: Final = Part("rank")
VALUE: Final = Part("element")
CONTENTS: Final = Part("held")


def parts_of(fact: Fact) -> dict[Part, Any]:
    if fact is DEAD:
        return {}
    held: list[Any] = []

    def note(leaf: Any) -> Any:
        held.append(leaf)
        return leaf

    lattice.map_leaves(fact.contents, note)
    return {
        **{Part("axis", i): size for i, size in _positions(fact.shape).items()},
        RANK: fact.shape.length if isinstance(fact.shape, Open) else len(fact.shape),
        **{Part("element", i): x for i, x in _positions(fact.value or ()).items()},
        **{Part("held", i): leaf for i, leaf in enumerate(held)},
    }


def part_of(fact: Fact, part: Part) -> Any:
    """UNKNOWN if the fact has no such part. An axis, which most are, is found at once."""
    (kind, position), shape = part, fact.shape
    if kind == "axis" and type(shape) is tuple and position is not None:
        return shape[position] if 0 <= position < len(shape) else UNKNOWN
    return parts_of(fact).get(part, UNKNOWN)


def with_parts(fact: Fact, changes: Mapping[Part, Any]) -> Fact:
    def changed(kind: Literal["axis", "element"], items: Any) -> Any:
        new = [changes.get(Part(kind, i), x) for i, x in _positions(items).items()]
        if isinstance(items, Open):
            return Open(tuple(new[: len(items.head)]), tuple(new[len(items.head) :]), items.length)
        return tuple(new)

    count = itertools.count()
    held = lattice.map_leaves(fact.contents, lambda x: changes.get(Part("held", next(count)), x))
    value = changes.get(VALUE) or (fact.value and changed("element", fact.value))
    return Fact(fact.dtype, changed("axis", fact.shape), value, held)


def is_vague(held: Any) -> bool:
    """Whether a handle's contents leave a shape open, in a way that no symbol stands for."""
    if type(held) is Fact:
        return held is not DEAD and (isinstance(held.shape, Open) or UNKNOWN in held.shape)
    if isinstance(held, Mapping):
        return any(map(is_vague, held.values()))
    return any(map(is_vague, held)) if type(held) is tuple else held is UNKNOWN


def _positions(items: Any) -> dict[int, Any]:
    if isinstance(items, Open):
        return dict([*enumerate(items.head), *enumerate(items.tail, -len(items.tail))])
    return dict(enumerate(items))
