"""Cases that wait for the kernel, the one with the rarest traits first."""

from __future__ import annotations

import heapq
import itertools
from collections import Counter
from collections.abc import Collection, Hashable
from typing import Final, Generic, TypeVar

T = TypeVar("T")

_TRIES_PER_RUN: Final = 4
"""So many cases that the kernel refuses wear a trait out as much as one that it runs."""
_NEW: Final = 10_000
_LEAST_WORTH: Final = _NEW // 30


class Backlog(Generic[T]):
    def __init__(self) -> None:
        self._wear: Counter[Hashable] = Counter()
        self._heap: list[tuple[int, int, T, Collection[Hashable]]] = []
        self._order = itertools.count()

    def add(self, item: T, traits: Collection[Hashable]) -> None:
        heapq.heappush(self._heap, (-self._worth(traits), next(self._order), item, traits))

    def take(self) -> T | None:
        """None if all that wait have only common traits."""
        # Traits only wear, so the worth that an item was filed under is an upper bound.
        while self._heap and -self._heap[0][0] >= _LEAST_WORTH:
            filed, order, item, traits = heapq.heappop(self._heap)
            if (worth := self._worth(traits)) == -filed:
                self._wear.update(traits)
                return item
            heapq.heappush(self._heap, (-worth, order, item, traits))
        return None

    def ran(self, traits: Collection[Hashable]) -> None:
        self._wear.update(dict.fromkeys(traits, _TRIES_PER_RUN - 1))

    def _worth(self, traits: Collection[Hashable]) -> int:
        """A whole number, so that the order of a set cannot change it."""
        unit, wear = _TRIES_PER_RUN, self._wear
        return sum([_NEW * unit**3 // (unit + wear[trait]) ** 3 for trait in traits])
