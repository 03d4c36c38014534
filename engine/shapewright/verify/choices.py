"""The choices that make a case, each a whole number that hypothesis can draw and shrink."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random
from typing import Final, TypeVar

T = TypeVar("T")

# From 100 up, hypothesis mixes in constants from whichever modules happen to be loaded.
_BASE: Final = 99
_MOST_DRAWN: Final = 8


class Choices:
    """Where every choice is 0, the first option is taken and nothing happens by chance."""

    def __init__(self, source: Random) -> None:
        self._source = source

    def below(self, count: int) -> int:
        if count > _BASE:
            return (self.below(-(-count // _BASE)) * _BASE + self.below(_BASE)) % count
        return self._source.randrange(count) if count > 1 else 0

    def between(self, least: int, most: int) -> int:
        return least + self.below(most - least + 1)

    def chance(self, probability: float) -> bool:
        return self.below(50) >= 50 * (1 - probability)

    def one(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def several(self, options: Sequence[T], count: int) -> list[T]:
        choices = self._for_many(count)
        return [choices.one(options) for _ in range(count)]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        choices, left = self._for_many(len(items)), list(items)
        return [left.pop(choices.below(len(left))) for _ in items]

    def seeded(self) -> Choices:
        """Choices that all follow from one, and so cost less and do not shrink."""
        return Choices(Random(self.below(_BASE**2)))

    def _for_many(self, count: int) -> Choices:
        """A long list is data and no setting."""
        return self if count <= _MOST_DRAWN else self.seeded()
