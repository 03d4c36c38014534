"""Reads a protobuf file without the elements of its large tensors, and copies those to another.

The walk seeks from field to field. Mapping the file would cost more: the system maps the pages
around each byte that is looked at, and counts them as the process's own.
"""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import islice
from math import prod
from pathlib import Path
from typing import Any, BinaryIO, Final, NamedTuple

from shapewright.errors import InputError
from shapewright.formats import protobuf, wire
from shapewright.formats.elements import FEW, MAX_RANK

SMALL_FILE: Final = 1 << 20
"""A file of fewer bytes is read whole."""

LARGE: Final = 4096
"""A message of fewer bytes is not looked into."""

_MAX_DEPTH: Final = 100
"""Protobuf's own limit."""

_CHUNK: Final = 1 << 18
_MARK_BYTES: Final = 16


class TensorFields(NamedTuple):
    """How a schema stores a tensor."""

    message: Any
    raw: int
    """The number of the field that has the elements as bytes."""
    typed: Container[int]
    """Those of the fields that list them."""
    sizes: Callable[[Any], Sequence[int]]


def skeleton(source: Path | bytes, schema: Any, tensors: TensorFields, limit: int) -> bytes:
    """The message's bytes, where tensors of more than `limit` elements may have lost those."""
    return _stripped(source, schema, tensors, limit, lambda _places: b"")


class Weights:
    """The elements that stay in a file while its message is changed.

    In their place a tensor has a random mark and a number, so it may be moved, copied or dropped.
    """

    def __init__(self) -> None:
        self._mark = os.urandom(_MARK_BYTES)
        self._places: list[list[range]] = []

    def load(self, path: Path, schema: Any, tensors: TensorFields, limit: int) -> Any:
        """The message in a binary file, with a mark where `skeleton` has nothing."""

        def mark(places: list[range]) -> bytes:
            content = self._mark + b"%d" % len(self._places)
            self._places.append(places)
            return wire.header(tensors.raw, len(content)) + content

        self._path, self._version = path, _version(path.stat())
        return protobuf.parse_binary(schema, _stripped(path, schema, tensors, limit, mark))

    def dump(self, message: Any) -> Iterable[bytes]:
        """The binary form of a message, in parts, with the elements in the place of each mark."""
        data = protobuf.dump(message, binary=True)
        if not self._places:
            return [data]
        pieces = self._unmarked(data, io.BytesIO(data), 0, len(data))
        if sum(map(len, pieces)) > protobuf.MAX_MESSAGE_BYTES:
            raise InputError("it would be larger than 2 GiB, which no protobuf message can be")
        return self._copied(pieces)

    def restored(self, message: Any) -> Any:
        """The message with all its elements in memory."""
        if not self._places:
            return message
        return protobuf.parse_binary(type(message), b"".join(self.dump(message)))

    def _unmarked(self, data: bytes, file: BinaryIO, start: int, stop: int) -> list[bytes | range]:
        pieces: list[bytes | range] = []
        for field in wire.fields(file, start, stop, _MARK_BYTES):
            found = data.find(self._mark, field.body, field.stop)
            if found < 0:
                continue
            pieces.append(data[start : field.start])
            if found == field.body:
                pieces += self._places[int(data[found + _MARK_BYTES : field.stop])]
            else:
                inner = self._unmarked(data, file, field.body, field.stop)
                pieces += [wire.header(field.number, sum(map(len, inner))), *inner]
            start = field.stop
        return [*pieces, data[start:stop]]

    def _copied(self, pieces: list[bytes | range]) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            for piece in pieces:
                if isinstance(piece, bytes):
                    yield piece
                else:
                    file.seek(piece.start)
                    yield from (file.read(min(_CHUNK, piece.stop - at)) for at in piece[::_CHUNK])
            if _version(os.fstat(file.fileno())) != self._version:
                raise InputError(f"{self._path} changed while it was being copied")


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _stripped(
    source: Path | bytes,
    schema: Any,
    tensors: TensorFields,
    limit: int,
    stand_in: Callable[[list[range]], bytes],
) -> bytes:
    with io.BytesIO(source) if isinstance(source, bytes) else protobuf.opened(source) as file:
        walk, size = _Walk(file, tensors, max(limit, FEW), stand_in), file.seek(0, os.SEEK_END)
        if size > protobuf.MAX_MESSAGE_BYTES:
            raise InputError("the file is larger than 2 GiB, which no protobuf message can be")
        if size < SMALL_FILE:
            return walk.read(0, size)
        try:
            return walk.message(schema.DESCRIPTOR, 0, size)
        except wire.WireError:
            raise protobuf.invalid(schema) from None


class _Walk(NamedTuple):
    file: BinaryIO
    tensors: TensorFields
    limit: int
    stand_in: Callable[[list[range]], bytes]

    def read(self, start: int, stop: int) -> bytes:
        if start == stop:
            return b""
        self.file.seek(start)
        return self.file.read(stop - start)

    def message(self, descriptor: Any, start: int, stop: int, depth: int = 0) -> bytes:
        found: Iterable[wire.Field] = (
            self._first_fields(start, stop, LARGE) if depth < _MAX_DEPTH else ()
        )
        if descriptor is self.tensors.message.DESCRIPTOR:
            found = list(self._first_fields(start, stop, 0))
            if (bare := self._tensor(found, start, stop)) is not None:
                return bare
        pieces, declared = [], descriptor.fields_by_number
        for field in found:
            is_large = field.wire_type == wire.DELIMITED and field.stop - field.body >= LARGE
            if is_large and (inner := getattr(declared.get(field.number), "message_type", None)):
                pieces.append(self.read(start, field.start))
                body = self.message(inner, field.body, field.stop, depth + 1)
                pieces += (wire.header(field.number, len(body)), body)
                start = field.stop
        return b"".join([*pieces, self.read(start, stop)])

    def _tensor(self, found: list[wire.Field], start: int, stop: int) -> bytes | None:
        """The tensor without its elements. None if it is to keep them."""
        tensors = self.tensors
        places = [
            range(field.start, field.stop)
            for field in found
            if field.number == tensors.raw or field.number in tensors.typed
        ]
        if not places or found[-1].stop < stop:
            return None
        before = self.read(start, places[0].start)
        starts = [*[place.start for place in places[1:]], stop]
        after = b"".join(map(self.read, [place.stop for place in places], starts))
        sizes = tensors.sizes(protobuf.parse_binary(tensors.message, before + after))
        if len(sizes) > MAX_RANK or prod(sizes) <= self.limit:
            return None
        return before + self.stand_in(places) + after

    def _first_fields(self, start: int, stop: int, shortest: int) -> Iterator[wire.Field]:
        """Ends early at a group, and in a long list of small items, where protobuf is quicker."""
        most = 2 * MAX_RANK + (stop - start) // 1024
        for field in islice(wire.fields(self.file, start, stop, shortest), most):
            if field.wire_type == wire.GROUP_START:
                return
            yield field
