"""What a subgraph records of its tensors."""

import functools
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
    recorded: Fact


def read_tensors(subgraph: Any) -> list[Tensor]:
    """Like tensors share all but their names, and no table is kept: a graph may have millions."""
    indices = range(subgraph.TensorsLength())
    # An older file has no `has_rank`, and there an empty shape is a scalar's.
    states_ranks = any(subgraph.Tensors(i).HasRank() for i in indices)
    described, names, types = functools.cache(_described), [], []
    for i, table in enumerate(map(subgraph.Tensors, indices)):
        shape = _shape(table.ShapeAsNumpy())
        signature = _shape(table.ShapeSignatureAsNumpy()) or shape
        is_ranked = signature or not states_ranks or table.HasRank()
        names.append(text(table.Name()) or f"tensor_{i}")
        types.append(described(table.Type(), shape, signature if is_ranked else None))
    return [Tensor(name, *each) for name, each in zip(unique(names), types, strict=True)]


def _described(code: int, shape: tuple[int, ...], signature: tuple[int, ...] | None) -> Any:
    dtype = DTYPES.get(code, UNKNOWN)
    axes = ANY_LIST if signature is None else tuple([UNKNOWN if n < 0 else n for n in signature])
    return dtype, shape, signature, Fact(dtype, axes)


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


def stored(tensor: Tensor, table: Any, file: Flatbuffer, limits: dict[Any, int]) -> Fact:
    """A tensor that no op computes, with its elements if they are few and plain numbers."""
    dtype, shape = tensor.dtype, elements.stored_shape(tensor.shape)
    count = math.prod(shape)
    if dtype is UNKNOWN or count > limits.get(dtype, -1) or not _is_plain(table):
        return Fact(dtype, shape)
    data: Any = file.buffer(table.Buffer())
    return Fact(dtype, shape, elements.from_bytes(dtype, count, data))


def _is_plain(table: Any) -> bool:
    scales = table.Quantization()
    return not (table.IsVariable() or table.Sparsity() or (scales and scales.ScaleLength()))
