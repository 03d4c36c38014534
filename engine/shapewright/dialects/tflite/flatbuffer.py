"""Opens a file without reading it, and tells of damage where the schema's accessors meet it."""

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

import tflite

from shapewright.dialects.tflite import MARK
from shapewright.errors import InputError
from shapewright.formats import elements
from shapewright.formats.foreign import refuse_foreign

VERSION: Final = 3
MAX_TEXT_BYTES: Final = 1 << 20
"""The longest name that is read. Converters join the names of all the ops that they fuse."""

_DAMAGED: Final = "the file is truncated or damaged"
_FAR: Final = 1 << 20


class _Bounded:
    """The accessors take a string as a slice, which would end in silence where the file does."""

    def __getitem__(self: Any, part: Any) -> Any:
        if type(part) is slice and part.stop > min(len(self), part.start + MAX_TEXT_BYTES):
            raise IndexError(part)
        return super().__getitem__(part)  # type: ignore[misc]


class _Mapped(_Bounded, mmap.mmap):
    pass


class _Copied(_Bounded, bytes):
    pass


class Flatbuffer:
    """`data` is the whole file, and `model` its root table. Use both under `detecting_damage`."""

    def __init__(self, source: Path | bytes) -> None:
        self.data: Any = _Copied(source) if isinstance(source, bytes) else _map(source)
        head = self.data[0 : min(len(self.data), 512)]
        if head[4:8] != MARK:
            refuse_foreign(head)
            raise InputError(f"this is no TFLite model: it lacks the mark {MARK.decode()}")
        self.model = tflite.Model.GetRootAs(self.data)
        if (version := self.model.Version()) != VERSION:
            raise InputError(f"the schema's version is {version}, and only {VERSION} can be read")
        self.buffer_count: int = self.model.BuffersLength()
        self._released_at = 0
        # One that leads outside the file is refused now, though its bytes may never be asked for.
        for index in range(self.buffer_count):
            self.buffer(index)

    def buffer_table(self, index: int) -> Any:
        """It lies among the weights, which the system maps along with it until told to let go."""
        table = self.model.Buffers(within(index, self.buffer_count, "buffer"))
        can_release = isinstance(self.data, _Mapped) and hasattr(mmap, "MADV_DONTNEED")
        if can_release and abs(table._tab.Pos - self._released_at) >= _FAR:
            self.data.madvise(mmap.MADV_DONTNEED)
            self._released_at = table._tab.Pos
        return table

    def buffer(self, index: int) -> memoryview:
        """The bytes of a buffer, not yet read."""
        buffer = self.buffer_table(index)
        # An offset of 1 is what a converter writes until it knows the real one.
        if (offset := buffer.Offset()) > 1:
            return self.stretch(offset, buffer.Size())
        return memoryview(buffer.DataAsNumpy() if buffer.DataLength() else b"")

    def stretch(self, offset: int, size: int) -> memoryview:
        """Bytes that lie past the end of the flatbuffer, as in a file of more than 2 GiB."""
        if offset + size > len(self.data):
            raise InputError(
                f"{_DAMAGED}: it has {len(self.data):,} bytes, and refers to {offset + size:,}"
            )
        return memoryview(self.data)[offset : offset + size]


def _map(path: Path) -> _Mapped:
    with path.open("rb") as file:
        return _Mapped(file.fileno(), 0, access=mmap.ACCESS_READ)


@contextmanager
def detecting_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (struct.error, IndexError, OverflowError, TypeError, ValueError):
        raise InputError(f"{_DAMAGED}: an offset or a length leads outside it") from None


def within(index: int, count: int, what: str) -> int:
    """The accessors do not check an index."""
    if not 0 <= index < count:
        raise InputError(f"{_DAMAGED}: it refers to {what} {index}, and has {count}")
    return index


def numbers(vector: Any, limit: int, what: str) -> list[Any]:
    """What an accessor named `...AsNumpy` gives, which is 0 for an absent vector."""
    if type(vector) is int:
        return []
    if len(vector) > limit:
        raise InputError(f"there are {len(vector):,} {what}, and the limit is {limit:,}")
    return vector.tolist()  # type: ignore[no-any-return]


def text(string: bytes | None) -> str:
    return elements.text(string or b"")
