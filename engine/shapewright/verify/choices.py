"""The choices that make a case, which come from Hypothesis or from a seed."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random
from typing import Final, TypeVar

T = TypeVar("T")

# From 100 up, Hypothesis mixes in constants from whichever modules happen to be loaded.
MOST_OPTIONS: Final = 99
_LONGEST_DRAWN: Final = 8


class Choices:
    """Seeded ones, for work in bulk: a draw from Hypothesis costs many times as much."""

    def __init__(self, source: Random) -> None:
        self._source = source

    def below(self, count: int) -> int:
        return int(self._source.random() * count)

    def chance(self, probability: float) -> bool:
        return self._source.random() < probability

    def one(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def several(self, options: Sequence[T], count: int) -> list[T]:
        return self._source.choices(options, k=count)

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return self._source.sample(items, len(items))

    def seeded(self) -> Choices:
        return Choices(Random(self.below(MOST_OPTIONS**2)))


class Drawn(Choices):
    """Made by Hypothesis, through one of its `randoms`. A long list is data, and gets a seed."""

    def below(self, count: int) -> int:
        if count > MOST_OPTIONS:
            high = self.below(-(-count // MOST_OPTIONS))
            return (high * MOST_OPTIONS + self.below(MOST_OPTIONS)) % count
        return self._source.randrange(count) if count > 1 else 0

    def chance(self, probability: float) -> bool:
        return self.below(50) >= 50 * (1 - probability)

    def several(self, options: Sequence[T], count: int) -> list[T]:
        if count > _LONGEST_DRAWN:
            return self.seeded().several(options, count)
        return [self.one(options) for _ in range(count)]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        if len(left := list(items)) > _LONGEST_DRAWN:
            return self.seeded().shuffled(items)
        return [left.pop(self.below(len(left))) for _ in items]
