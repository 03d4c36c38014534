"""Decodes the variants that TensorFlow stores in constants. Damaged metadata leaves one unknown."""

import functools
import io
import struct
from collections.abc import Callable
from typing import Any, Final

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.tensor_shape_pb2 import TensorShapeProto

from shapewright.dialects.tf import payloads
from shapewright.dialects.tf.tensors import read_dtype
from shapewright.facts import DEAD, UNKNOWN, Fact, Record, lattice

_LAYOUTS: Final = {"int": "<i", "float": "<f", "double": "<d", "bool": "?"}


def _varint(stream: io.BytesIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number
    raise DecodeError


def _list(metadata: bytes, parts: tuple[Fact, ...]) -> dict[str, Any]:
    """The metadata is a count of gaps, their places, the dtype, a limit and the declared shape."""
    stream = io.BytesIO(metadata)
    gaps = _varint(stream)
    numbers = [_varint(stream) for _ in range(gaps + 2)]
    shape = TensorShapeProto.FromString(stream.read())
    return {
        "dtype": read_dtype(numbers[gaps]),
        "length": gaps + len(parts),
        "declared": None if shape.unknown_rank else tuple(dim.size for dim in shape.dim),
        "item": functools.reduce(lattice.relax, parts, DEAD),
        "first_gap": min(numbers[:gaps], default=payloads.NO_GAPS),
    }


def _optional(metadata: bytes, parts: tuple[Fact, ...]) -> dict[str, Any]:
    (present,) = struct.unpack("?", metadata)
    return {"present": present, "items": parts if present else DEAD}


def _ragged(_metadata: bytes, parts: tuple[Fact, ...]) -> dict[str, Any]:
    return {"splits": parts[:-1], "values": parts[-1]}


def _map(_metadata: bytes, parts: tuple[Fact, ...]) -> dict[str, Any]:
    keys, items = (functools.reduce(lattice.relax, parts[i::2], DEAD) for i in (0, 1))
    return {"key": keys, "item": items}


def _primitive(layout: str, metadata: bytes, _parts: tuple[Fact, ...]) -> dict[str, Any]:
    return {"value": struct.unpack(layout, metadata)[0]}


_FIELDS: Final[dict[str, Callable[[bytes, tuple[Fact, ...]], dict[str, Any]]]] = {
    payloads.LIST: _list,
    payloads.MAP: _map,
    payloads.OPTIONAL: _optional,
    payloads.RAGGED: _ragged,
    payloads.COMPOSITE: lambda _metadata, parts: {"items": parts},
    **{name: functools.partial(_primitive, layout) for name, layout in _LAYOUTS.items()},
}


def decoded(kind: str, metadata: bytes, parts: tuple[Fact, ...]) -> Any:
    try:
        return Record({"kind": kind, **_FIELDS[kind](metadata, parts)})
    except (DecodeError, IndexError, struct.error):
        return UNKNOWN
