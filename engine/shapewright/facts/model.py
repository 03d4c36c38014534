"""What is known of a tensor, and the partial data that it is made of."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from enum import Enum
from typing import Any, Final, NamedTuple, TypeAlias

from shapewright.sizes import Size


class Unknown(Enum):
    """Any value at all. Unlike a symbol, two of these need not be equal."""

    UNKNOWN = "?"
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return "?"


UNKNOWN: Final = Unknown.UNKNOWN

Axis: TypeAlias = Size | Unknown


class Open(NamedTuple):
    """A list of unknown length that starts with `head` and ends with `tail`.

    The two ends are independent views, so they overlap in a list that is short enough.
    A list of known length is a plain tuple, never an `Open`.
    """

    head: tuple[Any, ...] = ()
    tail: tuple[Any, ...] = ()
    length: Axis = UNKNOWN


ANY_LIST: Final = Open()

Items: TypeAlias = tuple[Any, ...] | Open
Shape: TypeAlias = tuple[Axis, ...] | Open


class Fact(NamedTuple):
    """What is known of one tensor.

    `value` lists the elements in row-major order, each a number, a string, a size, a condition
    or unknown; it is None when nothing is known of them. `contents` is what a handle or a
    variant holds.
    """

    dtype: str | Unknown = UNKNOWN
    shape: Shape = ANY_LIST
    value: Items | None = None
    contents: Any = UNKNOWN

    def __reduce__(self) -> str | tuple[Any, ...]:
        return "DEAD" if self is DEAD else (Fact, tuple(self))


ANY_TENSOR: Final = Fact()
DEAD: Final = Fact("dead")
"""A tensor that no run computes. Compare with `is`."""


class Record(Mapping[str, Any]):
    """An immutable, hashable mapping from names: a node's attributes, or a variant's payload."""

    __slots__ = ("fields", "key")

    def __init__(self, fields: Mapping[str, Any] | None = None) -> None:
        own = dict(fields) if fields else {}
        self.fields: Final = own
        # As attributes, 1, 1.0 and true can give results of different dtypes.
        self.key: Final = frozenset(zip(own, own.values(), map(type, own.values())))  # noqa: B905
        """Equal just where the records are. A memo hashes and compares it without a call."""

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def __contains__(self, name: object) -> bool:
        return name in self.fields

    def __iter__(self) -> Iterator[str]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return type(other) is Record and self.key == other.key

    def __reduce__(self) -> tuple[Any, ...]:
        """The hash of a string differs from process to process."""
        return Record, (self.fields,)

    def __repr__(self) -> str:
        return f"Record({self.fields!r})"


class Cell(NamedTuple):
    """Shared state behind a handle. It holds the relaxation of `initial` and of all its writers.

    `initial` is a list of facts, or DEAD if nothing is declared. A `lasting` cell outlives a run,
    so a write to it drops symbols and values. `terms` are constants that no write changes.
    """

    key: Hashable
    initial: Any
    lasting: bool
    terms: Any = UNKNOWN


class Cells(NamedTuple):
    """The cells that a handle may point to: several where branches pick different handles."""

    members: tuple[Cell, ...]
