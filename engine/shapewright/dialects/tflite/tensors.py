"""What a subgraph records of its tensors."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from shapewright.dialects.tflite.flatbuffer import Flatbuffer, numbers, text
from shapewright.dialects.tflite.schema import DTYPES
from shapewright.facts import ANY_LIST, UNKNOWN, Fact, Unknown
from shapewright.formats import elements


class Tensor(NamedTuple):
    name: str
    dtype: str | Unknown
    shape: tuple[int, ...]
    """What the runtime starts from."""
    signature: tuple[int, ...] | None
    """The shape with -1 for each size that may change. None if not even the rank is recorded."""
    table: Any

    def recorded(self) -> Fact:
        if self.signature is None:
            return Fact(self.dtype, ANY_LIST)
        return Fact(self.dtype, tuple([UNKNOWN if n < 0 else n for n in self.signature]))


def read_tensors(subgraph: Any) -> list[Tensor]:
    tables = [subgraph.Tensors(i) for i in range(subgraph.TensorsLength())]
    names = unique([text(table.Name()) or f"tensor_{i}" for i, table in enumerate(tables)])
    # An older file has no `has_rank`, and there an empty shape is a scalar's.
    states_ranks = any(table.HasRank() for table in tables)
    tensors = []
    for name, table in zip(names, tables, strict=True):
        shape = _shape(table.ShapeAsNumpy())
        signature = _shape(table.ShapeSignatureAsNumpy()) or shape
        is_ranked = signature or not states_ranks or table.HasRank()
        dtype = DTYPES.get(table.Type(), UNKNOWN)
        tensors.append(Tensor(name, dtype, shape, signature if is_ranked else None, table))
    return tensors


def _shape(vector: Any) -> tuple[int, ...]:
    return tuple(numbers(vector, elements.MAX_RANK, "axes in a shape"))


def unique(names: Sequence[str], reserved: Iterable[str] = ()) -> list[str]:
    """The first to bear a name keeps it. Later ones become `name#2`, `name#3` and so on."""
    last = dict.fromkeys(reserved, 1)
    taken, result = {*names, *last}, []
    for stem in names:
        name = stem
        while stem in last and name in taken:
            last[stem] += 1
            name = f"{stem}#{last[stem]}"
        last.setdefault(stem, 1)
        taken.add(name)
        result.append(name)
    return result


def stored(tensor: Tensor, file: Flatbuffer, limits: dict[Any, int]) -> Fact:
    """A tensor that no op computes, with its elements if they are few and plain numbers."""
    dtype, table = tensor.dtype, tensor.table
    shape = elements.stored_shape(tensor.shape)
    count = math.prod(shape)
    if dtype is UNKNOWN or count > limits.get(dtype, -1) or not _is_plain(table):
        return Fact(dtype, shape)
    data: Any = file.buffer(table.Buffer())
    return Fact(dtype, shape, elements.from_bytes(dtype, count, data))


def _is_plain(table: Any) -> bool:
    scales = table.Quantization()
    return not (table.IsVariable() or table.Sparsity() or (scales and scales.ScaleLength()))
