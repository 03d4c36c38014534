"""Reads a kernel's message for what it would rather have had."""

from __future__ import annotations

import re
from typing import Final

from shapewright.verify.cases import Case
from shapewright.verify.choices import Choices
from shapewright.verify.generate import data
from shapewright.verify.generate.numbers import numbers, renumbered

_NUMBER: Final = re.compile(r"(?<![\w.])-?\d{1,3}\b")
_SHAPE: Final = re.compile(r"[\[{(](\d{1,3}(?:, ?\d{1,3}){0,7}|)[\]})]")


def as_suggested(choose: Choices, case: Case, message: str) -> Case | None:
    """Puts one shape or number that the message names in the place of another."""
    ways = choose.shuffled((_with_shape, _with_number))
    return next(filter(None, (way(choose, case, message) for way in ways)), None)


def _with_shape(choose: Choices, case: Case, message: str) -> Case | None:
    named = [tuple(map(int, _NUMBER.findall(text))) for text in _SHAPE.findall(message)]
    options = [
        (place, fact, shape)
        for place, fact in case.tensors()
        for shape in named
        if fact.shape in named and shape != fact.shape
    ]
    if not options:
        return None
    place, fact, shape = choose.one(options)
    return case.with_tensor(place, data.resized(choose, fact, shape))


def _with_number(choose: Choices, case: Case, message: str) -> Case | None:
    named, found = sorted(set(map(int, _NUMBER.findall(message)))), numbers(case)
    places = [i for i, number in enumerate(found) if number in named]
    if len(named) < 2 or not places:
        return None
    place = choose.one(places)
    found[place] = choose.one([number for number in named if number != found[place]])
    return renumbered(choose, case, found)
