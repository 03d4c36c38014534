"""A mapping that is cheap to copy, for snapshots."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, MutableMapping
from itertools import chain
from typing import Any, Final, TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")

_ABSENT: Final = object()


class Layered(MutableMapping[_Key, _Value]):
    """A copy of a mapping that nobody changes any more, in the order of first insertion.

    Copies share the first mapping and the older edits. Each has its own recent edits, which are
    about the square root of the older ones in number. pyrsistent's maps would not do: the cycle
    collector walks the whole of each new version.
    """

    def __init__(self, original: Mapping[_Key, _Value]) -> None:
        self._base: Mapping[_Key, _Value] = original
        self._older: Mapping[_Key, Any] = {}
        self._recent: dict[_Key, Any] = {}
        self._length = len(original)
        if isinstance(original, Layered):
            original._compact()
            self._recent = dict(original._recent)
            self._base, self._older = original._base, original._older

    def _compact(self) -> None:
        """Another thread may be reading, which is safe as it looks at the recent edits first."""
        recent = self._recent
        if len(recent) ** 2 > len(self._older):
            self._older = {**self._older, **recent}
            self._recent = {}

    def get(self, key: _Key, default: Any = None) -> Any:
        if key in (recent := self._recent):
            value = recent[key]
        else:
            value = self._older[key] if key in self._older else self._base.get(key, _ABSENT)
        return default if value is _ABSENT else value

    def __getitem__(self, key: _Key) -> _Value:
        value: _Value = self.get(key, _ABSENT)
        if value is _ABSENT:
            raise KeyError(key)
        return value

    def __setitem__(self, key: _Key, value: _Value) -> None:
        self._length += key not in self
        self._recent[key] = value

    def __delitem__(self, key: _Key) -> None:
        if key not in self:
            raise KeyError(key)
        self._recent[key] = _ABSENT
        self._length -= 1

    def __contains__(self, key: Any) -> bool:
        return self.get(key, _ABSENT) is not _ABSENT

    def __iter__(self) -> Iterator[_Key]:
        recent = self._recent
        added = [key for key in {**self._older, **recent} if key not in self._base]
        keys = chain(self._base, added)
        has_gaps = self._length < len(self._base) + len(added)
        return filter(self.__contains__, keys) if has_gaps else keys

    def __len__(self) -> int:
        return self._length

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (), None, None, iter(self.items())
