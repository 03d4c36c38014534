"""The table that makes equal terms one object, and the bounded memos of the rewrites."""

from collections.abc import Callable
from functools import lru_cache
from threading import RLock
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Term = TypeVar("_Term")

MEMO_SIZE = 4096

_table: WeakValueDictionary[object, Any] = WeakValueDictionary()
_lock = RLock()
_memos: list[Any] = []

interned: Callable[[object], Any] = _table.get


def intern(key: object, term: _Term) -> _Term:
    """`term`, or the one that another thread has meanwhile filed under `key`."""
    with _lock:
        found: _Term = _table.setdefault(key, term)
    return found


def memoised(function: _Function) -> _Function:
    """Remembers the latest results of a pure function."""
    memo = lru_cache(maxsize=MEMO_SIZE)(function)
    _memos.append(memo)
    return cast(_Function, memo)


def clear_caches() -> None:
    """Forgets every memoised result. Terms that are still in use keep their identity."""
    for memo in _memos:
        memo.cache_clear()
