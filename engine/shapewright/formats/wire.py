"""Protobuf's wire format: where the fields of a message lie in a file, without their content."""

import functools
from collections.abc import Iterator
from typing import BinaryIO, Final, NamedTuple

DELIMITED: Final = 2
"""The wire type of bytes, strings, messages and packed numbers."""

GROUP_START: Final = 3

_VARINT: Final = 0
_WIDTHS: Final = {1: 8, GROUP_START: 0, 4: 0, 5: 4}
_MAX_VARINT: Final = 10
_MAX_HEADER: Final = 2 * _MAX_VARINT
_WINDOW: Final = 1024


class WireError(Exception):
    """The bytes are no message."""


class Field(NamedTuple):
    """It lies in `start..stop`, and `body` is where its key and its length end."""

    number: int
    wire_type: int
    start: int
    body: int
    stop: int


def fields(file: BinaryIO, start: int, stop: int, shortest: int = 0) -> Iterator[Field]:
    """Those of the message in `start..stop`, less the delimited ones below `shortest` bytes.

    The two ends of a group count as fields, and so do those between them.
    """
    while start < stop:
        file.seek(start)
        window = file.read(_WINDOW + _MAX_HEADER).ljust(_MAX_HEADER + 1, b"\xff")
        at, end, last = 0, stop - start, min(stop - start, max(len(window) - _MAX_HEADER, 1))
        while at < last:
            key, body = (window[at], at + 1) if window[at] < 0x80 else _varint(window, at)
            wire_type = key & 7
            if wire_type == DELIMITED:
                size = window[body]
                size, body = (size, body + 1) if size < 0x80 else _varint(window, body)
            elif wire_type == _VARINT:
                size = _varint(window, body)[1] - body
            elif wire_type in _WIDTHS:
                size = _WIDTHS[wire_type]
            else:
                raise WireError
            if key < 8 or body + size > end:
                raise WireError
            if size >= shortest or wire_type != DELIMITED:
                yield Field(key >> 3, wire_type, start + at, start + body, start + body + size)
            at = body + size
        start += at


@functools.lru_cache(maxsize=1024)
def header(number: int, size: int) -> bytes:
    """What goes before the `size` bytes of a delimited field."""
    encoded = bytearray()
    for rest in (number << 3 | DELIMITED, size):
        while rest >= 0x80:
            encoded.append(rest & 0x7F | 0x80)
            rest >>= 7
        encoded.append(rest)
    return bytes(encoded)


def _varint(data: bytes, start: int) -> tuple[int, int]:
    """The number, and where it ends."""
    number = shift = 0
    for byte in data[start : start + _MAX_VARINT]:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return number, start + shift // 7
    raise WireError
