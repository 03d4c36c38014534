"""Partial facts that are true of concrete tensors."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random
from typing import Any, Final, NamedTuple

from shapewright import sizes
from shapewright.facts import UNKNOWN, Fact, Open, Record, lists
from shapewright.facts.dtypes import INTEGER_RANGES
from shapewright.facts.origins import Origin
from shapewright.verify.cases import sequence

_MAX_BLURRED: Final = 16


class Blur(NamedTuple):
    inputs: tuple[Fact | None, ...]
    numbers: dict[Any, int]
    """The real value of each symbol, by name."""


def blurred(random: Random, inputs: Sequence[Fact | None]) -> Blur:
    blurrer = _Blurrer(random)
    return Blur(tuple(fact and blurrer.fact(fact) for fact in inputs), blurrer.numbers)


class _Blurrer:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.rate = random.choice((0.15, 0.4, 0.8))
        self.numbers: dict[Any, int] = {}
        self._symbols: dict[int, sizes.Size] = {}

    def _chance(self, scale: float = 1) -> bool:
        return self.random.random() < self.rate * scale

    def fact(self, fact: Any) -> Fact:
        if fact.contents is not UNKNOWN:
            return Fact(fact.dtype, (), None, self._sequence(fact.contents))
        dtype = UNKNOWN if self._chance(0.15) else fact.dtype
        value = fact.value
        if value is None or dtype is UNKNOWN or len(value) > _MAX_BLURRED or self._chance(0.4):
            return Fact(dtype, self._shape(fact.shape))
        value = tuple(self._element(dtype, x) if self._chance() else x for x in value)
        if len(fact.shape) == 1 and dtype in ("int32", "int64") and self._chance(0.2):
            opened = self._opened(value)
            return Fact(dtype, (opened.length,), lists.informative(opened))
        return Fact(dtype, fact.shape, lists.informative(value))

    def _sequence(self, held: Record) -> Any:
        if self._chance(0.2):
            return UNKNOWN
        if not held["length"]:
            return held
        listed = sequence(tuple(map(self.fact, held["item"].contents))).contents
        if self.random.random() < 0.3:
            return listed
        item = listed["item"]._replace(contents=UNKNOWN)
        return Record({**listed, "length": self._leaf(held["length"]), "item": item})

    def _leaf(self, leaf: Any) -> Any:
        return self._size(leaf) if type(leaf) is int and self._chance() else leaf

    def _shape(self, shape: tuple[int, ...]) -> Any:
        axes = tuple(map(self._leaf, shape))
        return self._opened(axes) if self._chance(0.35) else axes

    def _opened(self, items: tuple[Any, ...]) -> Open:
        head, tail = (self.random.choice((0, self.random.randint(0, len(items)))) for _ in "ht")
        length = self._symbol(len(items), 0) if self.random.random() < 0.3 else UNKNOWN
        return Open(items[:head], items[len(items) - tail :], length)

    def _size(self, size: int) -> Any:
        roll = self.random.random()
        if roll < 0.25:
            return UNKNOWN
        if roll < 0.55 and size in self._symbols:
            return self._symbols[size]
        if roll > 0.92 and size >= 2:
            return self._symbol(size // 2, 1) * 2 + size % 2
        self._symbols[size] = self._symbol(size, min(size, self.random.choice((0, 1, 1))))
        return self._symbols[size]

    def _element(self, dtype: str, x: Any) -> Any:
        if dtype not in ("int32", "int64") or abs(x) > sizes.MAX_AXIS:
            return UNKNOWN
        if x >= 0 and self.random.random() < 0.6:
            return self._size(x)
        if self.random.random() < 0.4:
            return UNKNOWN
        name = Origin("", f"v{len(self.numbers)}", 0, "element", 0)
        self.numbers[name] = x
        return sizes.symbol(name, *INTEGER_RANGES[dtype])

    def _symbol(self, value: int, least: int) -> sizes.Size:
        name = f"{'n' if least else 'z'}{len(self.numbers)}"
        self.numbers[name] = value
        return sizes.symbol(name, least)
