"""A mapping that can be copied in constant time, for snapshots."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, MutableMapping
from itertools import chain
from typing import Any, Final, TypeVar

from pyrsistent import PMap, PVector, pmap, pvector

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")

_ABSENT: Final = object()


class Layered(MutableMapping[_Key, _Value]):
    """A copy of a mapping that nobody changes any more, in the order of first insertion.

    A solve fills plain dicts. Converting them would cost as much as the solve, so only the edits
    go into persistent structures.
    """

    def __init__(self, original: Mapping[_Key, _Value]) -> None:
        self._base: Mapping[_Key, _Value] = original
        self._edits: PMap[_Key, Any] = pmap()
        self._added: PVector[_Key] = pvector()
        self._length = len(original)
        if isinstance(original, Layered):
            self._base, self._edits, self._added = original._base, original._edits, original._added

    def get(self, key: _Key, default: Any = None) -> Any:
        value = self._edits[key] if key in self._edits else self._base.get(key, _ABSENT)
        return default if value is _ABSENT else value

    def __getitem__(self, key: _Key) -> _Value:
        value: _Value = self.get(key, _ABSENT)
        if value is _ABSENT:
            raise KeyError(key)
        return value

    def __setitem__(self, key: _Key, value: _Value) -> None:
        if key not in self:
            self._length += 1
            if key not in self._base and key not in self._edits:
                self._added = self._added.append(key)
        self._edits = self._edits.set(key, value)

    def __delitem__(self, key: _Key) -> None:
        if key not in self:
            raise KeyError(key)
        self._edits, self._length = self._edits.set(key, _ABSENT), self._length - 1

    def __contains__(self, key: Any) -> bool:
        return self.get(key, _ABSENT) is not _ABSENT

    def __iter__(self) -> Iterator[_Key]:
        keys = chain(self._base, self._added)
        has_gaps = self._length < len(self._base) + len(self._added)
        return filter(self.__contains__, keys) if has_gaps else keys

    def __len__(self) -> int:
        return self._length

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (), None, None, iter(self.items())
