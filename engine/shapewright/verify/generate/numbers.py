"""A case as one list of integers: its settings, its sizes and its few small elements."""

from __future__ import annotations

from typing import Any, Final

from shapewright.facts import Fact, Record
from shapewright.verify.cases import Case, Place
from shapewright.verify.choices import Choices
from shapewright.verify.generate import data

MOST_ELEMENTS: Final = 12
"""An integer tensor with more is taken for data, and not for axes or sizes."""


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


def _items(case: Case, name: str) -> tuple[int, ...]:
    setting = case.settings[name]
    items = setting if type(setting) is tuple else (setting,)
    is_numeric = case.definition.attributes[name].kind == "int"
    return items if is_numeric and all(type(item) is int for item in items) else ()


def _elements(fact: Any) -> tuple[int, ...]:
    few = "int" in fact.dtype and fact.value and len(fact.value) <= MOST_ELEMENTS
    return fact.value if few else ()
