"""Cases that wait for the kernel, the one with the rarest features first."""

from __future__ import annotations

import heapq
import itertools
from collections import Counter
from collections.abc import Collection, Hashable
from typing import Final, Generic, TypeVar

T = TypeVar("T")

_TRIES_PER_RUN: Final = 4
"""So many cases that the kernel refuses make a feature as common as one that it runs."""
_NEW: Final = 10_000
_LEAST_WORTH: Final = _NEW // 30


class RarityQueue(Generic[T]):
    def __init__(self) -> None:
        self._uses: Counter[Hashable] = Counter()
        self._heap: list[tuple[int, int, T, Collection[Hashable]]] = []
        self._order = itertools.count()

    def add(self, item: T, features: Collection[Hashable]) -> None:
        heapq.heappush(self._heap, (-self._worth(features), next(self._order), item, features))

    def take(self) -> T | None:
        """None if all that wait have only common features."""
        # Features only grow more common, so an item's filed worth is an upper bound.
        while self._heap and -self._heap[0][0] >= _LEAST_WORTH:
            filed, order, item, features = heapq.heappop(self._heap)
            if (worth := self._worth(features)) == -filed:
                self._uses.update(features)
                return item
            heapq.heappush(self._heap, (-worth, order, item, features))
        return None

    def ran(self, features: Collection[Hashable]) -> None:
        self._uses.update(dict.fromkeys(features, _TRIES_PER_RUN - 1))

    def _worth(self, features: Collection[Hashable]) -> int:
        """A whole number, so that the order of a set cannot change it."""
        unit, uses = _TRIES_PER_RUN, self._uses
        return sum([_NEW * unit**3 // (unit + uses[feature]) ** 3 for feature in features])
