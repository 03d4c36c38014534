"""A mapping that can be copied in constant time, for snapshots."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, MutableMapping
from itertools import chain
from typing import NoReturn, TypeVar

from pyrsistent import PMap, PVector, pmap, pvector

_Value = TypeVar("_Value")


class Layered(MutableMapping[str, _Value]):
    """A copy of a mapping that nobody changes any more, in the order of insertion.

    A solve fills plain dicts. Converting them would cost as much as the solve, so only the edits
    go into persistent structures.
    """

    def __init__(self, original: Mapping[str, _Value]) -> None:
        self._base: Mapping[str, _Value] = original
        self._edits: PMap[str, _Value] = pmap()
        self._added: PVector[str] = pvector()
        if isinstance(original, Layered):
            self._base, self._edits, self._added = original._base, original._edits, original._added

    def __getitem__(self, key: str) -> _Value:
        return self._edits[key] if key in self._edits else self._base[key]

    def __setitem__(self, key: str, value: _Value) -> None:
        if key not in self:
            self._added = self._added.append(key)
        self._edits = self._edits.set(key, value)

    def __delitem__(self, key: str) -> NoReturn:
        raise TypeError("a snapshot only gains keys")

    def __contains__(self, key: object) -> bool:
        return key in self._base or key in self._edits

    def __iter__(self) -> Iterator[str]:
        return chain(self._base, self._added)

    def __len__(self) -> int:
        return len(self._base) + len(self._added)
