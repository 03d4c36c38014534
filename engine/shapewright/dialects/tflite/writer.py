"""Writes a copy of a model with new shape signatures.

An offset in a flatbuffer can only point forwards. So the tensors that change, and the tables that
lead to them, are written anew in front of the old file, and point into it for everything else.
Weights, options and whatever follows the flatbuffer are copied as the bytes that they are.
"""

import os
import shutil
import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Final, NamedTuple

import flatbuffers

from shapewright.dialects.tflite import MARK, signatures
from shapewright.dialects.tflite.flatbuffer import Flatbuffer, detecting_damage
from shapewright.dialects.tflite.tensors import Tensor, read_tensors
from shapewright.errors import InputError
from shapewright.facts import DEAD, Fact
from shapewright.formats.files import blaming
from shapewright.formats.writing import replacing
from shapewright.graph.dialect import Shapes

_ALIGNMENT: Final = 4096
"""The old bytes move by whole pages, so that all that was aligned still is."""

_MAX_BYTES: Final = 2**31 - 1


class Layout(NamedTuple):
    """A table's fields in the order of their slots: "o" for an offset, or a number's bytes."""

    name: str
    fields: str


MODEL: Final = Layout("Model", "4ooooooooo")
SUBGRAPH: Final = Layout("SubGraph", "ooooo4")
TENSOR: Final = Layout("Tensor", "o14oo1oo1o4")
_SUBGRAPHS, _EXTERNAL_BUFFERS = 2, 9
_TENSORS = 0
_SHAPE, _SHAPE_SIGNATURE = 0, 7
_BUFFER_OFFSET, _LARGE_OPTIONS_OFFSET = 1, 9


class Change(NamedTuple):
    shape: Sequence[int]
    signature: Sequence[int]


def write_annotated(source: Path, target: Path, shapes: Shapes) -> None:
    with blaming(source), detecting_damage():
        file = Flatbuffer(source)
        if _place(file.model, _EXTERNAL_BUFFERS) and _folder(source) != _folder(target):
            raise InputError("its weights lie in other files, so a copy must be in the same folder")
        front = _front(file.model, _changes(file.model, shapes))
        outer = dict(_outer_offsets(file))
        if len(front) + min(outer.values(), default=len(file.data)) > _MAX_BYTES:
            raise InputError("with its shapes, the flatbuffer would be larger than 2 GiB")
    with blaming(target):
        if target.exists() and not target.is_file():
            raise InputError("not a regular file")
        with replacing(target) as draft, source.open("rb") as old, draft.open("wb") as new:
            new.write(front)
            shutil.copyfileobj(old, new)
            for place, offset in outer.items():
                new.seek(len(front) + place)
                new.write(struct.pack("<Q", len(front) + offset))
            new.flush()
            os.fsync(new.fileno())
            if target.exists():
                shutil.copymode(target, draft)


def _folder(path: Path) -> Path:
    return path.resolve().parent


def _changes(model: Any, shapes: Shapes) -> dict[int, dict[int, Change]]:
    """By subgraph and tensor."""
    main, _ = signatures.entry(model, shapes.signature)
    tensors = read_tensors(model.Subgraphs(main))
    found = {i: _inferred(each, shapes.facts.get(each.name)) for i, each in enumerate(tensors)}
    changes = {main: {i: change for i, change in found.items() if change}}
    fed = _inputs(model.Subgraphs(main)) & changes[main].keys()
    if any(_is_resized(tensors[i], changes[main][i]) for i in fed):
        entries = {0, *(each.SubgraphIndex() for each in signatures.signatures(model).values())}
        called = set(range(model.SubgraphsLength())) - entries
        changes |= {index: dict(_loosened(model.Subgraphs(index))) for index in called}
    return {index: each for index, each in changes.items() if each}


def _inferred(tensor: Tensor, fact: Fact | None) -> Change | None:
    """A default size stays, unless the signature now states another."""
    if fact is None or fact is DEAD or tensor.dtype in ("resource", "variant"):
        return None
    if type(fact.shape) is tuple:
        signature = tuple([n if type(n) is int and n <= _MAX_BYTES else -1 for n in fact.shape])
    else:
        signature = (-1,) * len(tensor.shape)
    if signature == tensor.signature or (not signature and tensor.signature is None):
        return None
    defaults = tensor.shape if len(tensor.shape) == len(signature) else (1,) * len(signature)
    shape = [default if n < 0 else n for default, n in zip(defaults, signature, strict=True)]
    return Change(shape, signature)


def _is_resized(tensor: Tensor, change: Change) -> bool:
    if tensor.signature is None:
        return False
    pairs = zip(tensor.signature, change.signature, strict=False)
    return len(tensor.signature) != len(change.signature) or any(0 <= a != b for a, b in pairs)


def _inputs(owner: Any) -> set[int]:
    return {owner.Inputs(i) for i in range(owner.InputsLength())}


def _loosened(subgraph: Any) -> Iterator[tuple[int, Change]]:
    """What a called subgraph records is stale once its caller's inputs are resized."""
    operators = [subgraph.Operators(i) for i in range(subgraph.OperatorsLength())]
    computed = {each.Outputs(i) for each in operators for i in range(each.OutputsLength())}
    varying = computed | _inputs(subgraph)
    for i, tensor in enumerate(read_tensors(subgraph)):
        if i in varying and (change := _inferred(tensor, Fact())):
            yield i, change


def _outer_offsets(file: Flatbuffer) -> Iterator[tuple[int, int]]:
    """The place and value of each offset that counts from the start of the file."""
    model = file.model
    for buffer in map(file.buffer_table, range(file.buffer_count)):
        if buffer.Offset() > 1:
            yield _place(buffer, _BUFFER_OFFSET), buffer.Offset()
    for subgraph in map(model.Subgraphs, range(model.SubgraphsLength())):
        for operator in map(subgraph.Operators, range(subgraph.OperatorsLength())):
            if (offset := operator.LargeCustomOptionsOffset()) > 1:
                yield _place(operator, _LARGE_OPTIONS_OFFSET), offset


def _place(table: Any, slot: int) -> int:
    """Where a field is in the file, and 0 if it is absent."""
    distance: int = table._tab.Offset(4 + 2 * slot)
    return distance and table._tab.Pos + distance


def _front(model: Any, changes: Mapping[int, Mapping[int, Change]]) -> bytes:
    """The bytes to put before the old file.

    A builder counts back from the end of what it writes, so the old file is at negative offsets.
    """
    if not changes:
        return b""
    builder = flatbuffers.Builder()
    subgraphs = []
    for index in range(model.SubgraphsLength()):
        subgraph = model.Subgraphs(index)
        if index in changes:
            tables = map(subgraph.Tensors, range(subgraph.TensorsLength()))
            tensors = [_tensor(builder, t, changes[index].get(i)) for i, t in enumerate(tables)]
            fields = {_TENSORS: _vector(builder, tensors, builder.PrependUOffsetTRelative)}
            subgraphs.append(_copy(builder, subgraph, SUBGRAPH, fields))
        else:
            subgraphs.append(-subgraph._tab.Pos)
    listed = _vector(builder, subgraphs, builder.PrependUOffsetTRelative)
    root = _copy(builder, model, MODEL, {_SUBGRAPHS: listed})
    builder.Prep(_ALIGNMENT, 0)
    builder.Finish(root, MARK)
    return bytes(builder.Output())


def _tensor(builder: Any, table: Any, change: Change | None) -> int:
    if change is None:
        return -int(table._tab.Pos)
    shape, signature = (_vector(builder, sizes, builder.PrependInt32) for sizes in change)
    fields = {_SHAPE: shape, _SHAPE_SIGNATURE: signature}
    return _copy(builder, table, TENSOR, fields)


def _vector(builder: Any, items: Sequence[int], prepend: Any) -> int:
    builder.StartVector(4, len(items), 4)
    for item in reversed(items):
        prepend(item)
    return int(builder.EndVector())


def _copy(builder: Any, table: Any, layout: Layout, replaced: Mapping[int, int]) -> int:
    """A table like an old one, with other offsets in some of its slots."""
    raw, count = table._tab, len(layout.fields)
    vtable = raw.Pos - struct.unpack_from("<i", raw.Bytes, raw.Pos)[0]
    slots = struct.unpack_from("<H", raw.Bytes, vtable)[0] // 2 - 2
    if any(_place(table, slot) for slot in range(count, slots)):
        raise InputError(f"a {layout.name} has a field of a newer schema, which a copy would lose")
    builder.StartObject(count)
    for slot, code in enumerate(layout.fields):
        if slot in replaced:
            builder.PrependUOffsetTRelative(replaced[slot])
        elif not (place := _place(table, slot)):
            continue
        elif code == "o":
            builder.PrependUOffsetTRelative(-raw.Indirect(place))
        elif code == "1":
            builder.PrependUint8(raw.Bytes[place])
        else:
            builder.PrependUint32(struct.unpack_from("<I", raw.Bytes, place)[0])
        builder.Slot(slot)
    return int(builder.EndObject())
