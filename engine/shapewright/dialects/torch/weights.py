"""What an archive's tables say of the tensors that it stores."""

from __future__ import annotations

import json
import math
import struct
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, Final, NamedTuple

from shapewright.dialects.torch.archive import Archive
from shapewright.dialects.torch.records import DTYPES

_ELEMENT_CODES: Final = {"int32": "i", "int64": "q", "bool": "?"}


class Stored(NamedTuple):
    """Both are by the names that the tensors have in the module."""

    elements: Mapping[str, tuple[Any, ...]]
    """Those of the small integer tensors that stand as literals in the model's code."""
    places: Mapping[str, Hashable]
    """Where each parameter and buffer lies. Tied weights have the same place."""


def stored(archive: Archive, program: str, limit: int) -> Stored:
    return Stored(dict(_elements(archive, program, limit)), dict(_places(archive, program)))


def _table(archive: Archive, program: str, kind: str) -> Iterator[tuple[str, str, Any]]:
    """The name, member and description of each tensor that is no pickle.

    A program that was traced on fake tensors has empty members.
    """
    table = f"data/{kind}/{program}_{kind}_config.json"
    for name, payload in archive.json(table)["config"].items() if archive.size(table) else ():
        member = f"data/{kind}/{payload['path_name']}"
        if not payload["use_pickle"] and archive.size(member):
            yield name, member, payload["tensor_meta"]


def _places(archive: Archive, program: str) -> Iterator[tuple[str, Hashable]]:
    for name, member, meta in _table(archive, program, "weights"):
        yield name, json.dumps([member, meta["storage_offset"], meta["sizes"]])


def _elements(archive: Archive, program: str, limit: int) -> Iterator[tuple[str, tuple[Any, ...]]]:
    if archive.read("byteorder") != b"little":
        return
    for name, member, meta in _table(archive, program, "constants"):
        code = _ELEMENT_CODES.get(str(DTYPES.get(meta["dtype"])))
        shape, strides = ([int(n["as_int"]) for n in meta[key]] for key in ("sizes", "strides"))
        count, start = math.prod(shape), int(meta["storage_offset"]["as_int"])
        is_dense = strides == [math.prod(shape[i + 1 :]) for i in range(len(shape))]
        if code and 0 < count <= limit and start == 0 and is_dense:
            layout = struct.Struct(f"<{count}{code}")
            if len(data := archive.read(member, layout.size)) == layout.size:
                yield name, layout.unpack(data)
