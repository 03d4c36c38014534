"""A case as one list of integers: its settings, its sizes and its few small elements."""

from __future__ import annotations

import re
from typing import Any, Final

from shapewright.facts import Fact, Record
from shapewright.verify.cases import Case, Place
from shapewright.verify.choices import Choices
from shapewright.verify.generate import data

MOST_ELEMENTS: Final = 12
"""An integer tensor with more is taken for data, and not for axes or sizes."""
_NUMBER: Final = re.compile(r"(?<![\w.])-?\d{1,3}\b")
_SHAPE: Final = re.compile(r"[\[{(](\d{1,3}(?:, ?\d{1,3}){0,7}|)[\]})]")


def numbers(case: Case) -> list[int]:
    found = [x for name in case.settings for x in _items(case, name)]
    for _, fact in case.tensors():
        found += (*fact.shape, *_elements(fact))
    return found


def renumbered(choose: Choices, case: Case, new: list[int]) -> Case:
    """The case with other `numbers`. A size cannot go below 0."""
    remaining = iter(new)

    def taken(old: tuple[Any, ...]) -> tuple[int, ...]:
        return tuple([next(remaining) for _ in old])

    def setting(name: str) -> Any:
        value, items = case.settings[name], taken(_items(case, name))
        return value if not items else items if type(value) is tuple else items[0]

    def tensor(_place: Place, fact: Any) -> Fact:
        shape, items = taken(fact.shape), taken(_elements(fact))
        if items != _elements(fact):
            fact = data.holding(fact.dtype, fact.shape, items)
        return data.resized(choose, fact, [max(size, 0) for size in shape])

    settings = Record({name: setting(name) for name in case.settings})
    return case._replace(settings=settings).mapped(tensor)


def converged(choose: Choices, case: Case, a: int, b: int) -> Case | None:
    """Tries to bring one of two numbers that the rule computed to the other, or next to it."""
    found, pairs = numbers(case), [(a, b), (b, a)]
    old, near = choose.one(pairs + [pair for pair in pairs if pair[0] in found] * 3)
    step = near - old + choose.one((-1, 0, 0, 1) if near != old else (-1, 1))
    if not found or abs(step) > 64:
        return None
    if old not in found or choose.chance(0.3):
        old, step = choose.one(found), step * choose.one((1, 1, -1))
    places = [i for i, number in enumerate(found) if number == old]
    for i in places if choose.chance(0.3) else [choose.one(places)]:
        found[i] += step
    return renumbered(choose, case, found)


def as_suggested(choose: Choices, case: Case, message: str) -> Case | None:
    """Puts one shape or number that a kernel's message names in the place of another."""
    shapes = [tuple(map(int, _NUMBER.findall(text))) for text in _SHAPE.findall(message)]
    tensors = [(place, fact) for place, fact in case.tensors() if fact.shape in shapes]
    options = [(place, f, shape) for place, f in tensors for shape in shapes if shape != f.shape]
    named, found = sorted(set(map(int, _NUMBER.findall(message)))), numbers(case)
    changes = [(i, n) for i, old in enumerate(found) if old in named for n in named if n != old]
    if changes and not (options and choose.chance(0.5)):
        i, number = choose.one(changes)
        return renumbered(choose, case, [*found[:i], number, *found[i + 1 :]])
    return data.with_shape(choose, case, *choose.one(options)) if options else None


def _items(case: Case, name: str) -> tuple[int, ...]:
    setting = case.settings[name]
    items = setting if type(setting) is tuple else (setting,)
    is_numeric = case.definition.attributes[name].kind == "int"
    return items if is_numeric and all(type(item) is int for item in items) else ()


def _elements(fact: Any) -> tuple[int, ...]:
    few = "int" in fact.dtype and fact.value and len(fact.value) <= MOST_ELEMENTS
    return fact.value if few else ()
