"""Writing inferred shapes into an ONNX model."""

import filecmp
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from shapewright.dialects.onnx.dimensions import Dimensions
from shapewright.dialects.onnx.encodings import dump, load
from shapewright.dialects.onnx.external import data_file
from shapewright.dialects.onnx.tensors import DTYPE_CODES
from shapewright.errors import InputError
from shapewright.facts import ANY_TENSOR, UNKNOWN, Axis, Fact, Open
from shapewright.formats.files import blaming
from shapewright.formats.writing import write_file
from shapewright.graph.dialect import Shapes
from shapewright.sizes import Symbol, to_text


def write_annotated(source: Path, target: Path, shapes: Shapes) -> list[str]:
    with blaming(source):
        model = load(source)
        repoint_external_data(model, source, target)
        annotate(model, shapes.facts, shapes.name_of)
    with blaming(target):
        data = dump(model, target)
    write_file(target, data)
    return []


def annotate(model: Any, facts: Mapping[str, Fact], name_of: Callable[[Symbol], str]) -> None:
    """Replace the shapes that `model` records. A dead tensor has no dtype or rank to write."""
    graph = model.graph
    stored = {each.name for each in graph.initializer}
    stored |= {each.values.name for each in graph.sparse_initializer}
    inputs = [(each, facts.get(each.name, ANY_TENSOR)) for each in graph.input]
    spell = _speller(graph, [fact for _, fact in inputs], name_of)
    for info, fact in inputs:
        if info.name not in stored and info.type.HasField("tensor_type"):
            _write(info.type.tensor_type, fact, spell)
    for info in graph.output:
        _forget_sizes(info.type)
        if info.type.WhichOneof("value") in ("tensor_type", None):
            _write(info.type.tensor_type, facts.get(info.name, ANY_TENSOR), spell)
    _write_value_info(graph, facts, spell)
    for body in _bodies(model):
        if body is not graph:
            body.ClearField("value_info")


def _speller(
    graph: Any, inputs: list[Fact], name_of: Callable[[Symbol], str]
) -> Callable[[Any], str]:
    """Gives a size's text. A name like `batch size` keeps the spelling that the model gave it."""
    spellings = Dimensions(graph.input).spellings
    axes = (axis for fact in inputs if not isinstance(fact.shape, Open) for axis in fact.shape)
    for text in (to_text(axis, name_of) for axis in axes if axis is not UNKNOWN):
        # A formula needs the identifier, and two spellings would read back as two sizes.
        if not text.isidentifier():
            for name in re.findall(r"\w+", text):
                spellings.pop(name, None)

    def spell(size: Any) -> str:
        text = to_text(size, name_of)
        return spellings.get(text, text)

    return spell


def _write_value_info(graph: Any, facts: Mapping[str, Fact], spell: Callable[[Any], str]) -> None:
    outputs = {each.name for each in graph.output}
    old = {each.name: each for each in graph.value_info}
    graph.ClearField("value_info")
    for name in (name for node in graph.node for name in node.output if name not in outputs):
        fact = facts.get(name, ANY_TENSOR)
        previous = old.get(name)
        if previous is None and fact.dtype not in DTYPE_CODES:
            continue
        info = graph.value_info.add(name=name)
        if previous is not None:
            info.CopyFrom(previous)
            _forget_sizes(info.type)
        if fact.dtype in DTYPE_CODES or info.type.HasField("tensor_type"):
            if isinstance(fact.shape, Open):
                info.type.tensor_type.ClearField("shape")
            _write(info.type.tensor_type, fact, spell)
    # An entry for an initializer or an output says nothing new, but may carry documentation.
    written = {each.name for each in graph.value_info}
    for name, previous in old.items():
        if name not in written and (previous.doc_string or previous.metadata_props):
            graph.value_info.append(previous)
            graph.value_info[-1].ClearField("type")


def _write(tensor_type: Any, fact: Fact, spell: Callable[[Any], str]) -> None:
    """Write what `fact` knows, in place, so that denotations and unknown fields stay."""
    if fact.dtype in DTYPE_CODES:
        tensor_type.elem_type = DTYPE_CODES[fact.dtype]
    if isinstance(fact.shape, Open):
        return
    shape = tensor_type.shape
    shape.SetInParent()
    if len(shape.dim) != len(fact.shape):
        shape.ClearField("dim")
        for _ in fact.shape:
            shape.dim.add()
    for dim, axis in zip(shape.dim, fact.shape, strict=True):
        _write_axis(dim, axis, spell)


def _write_axis(dim: Any, axis: Axis, spell: Callable[[Any], str]) -> None:
    if axis is UNKNOWN:
        dim.ClearField("value")
    elif isinstance(axis, int):
        dim.dim_value = axis
    else:
        dim.dim_param = spell(axis)


def _forget_sizes(proto: Any) -> None:
    """Ranks stay, because the checker wants one for each output of the main graph."""
    while (kind := proto.WhichOneof("value")) in ("sequence_type", "optional_type", "map_type"):
        proto = proto.map_type.value_type if kind == "map_type" else getattr(proto, kind).elem_type
    for dim in proto.tensor_type.shape.dim:
        dim.ClearField("value")


def repoint_external_data(model: Any, source: Path, target: Path) -> None:
    """Make the references to weights that hold in the file `source` hold in the file `target`."""
    folder = target.parent.resolve()
    locations: dict[Path, str] = {}
    for tensor in _stored_tensors(model):
        # A reference that leads nowhere is kept as it is.
        if not tensor.data_location or not (data := data_file(tensor, source.parent)):
            continue
        if data == target.resolve():
            raise InputError(f"{target} holds the model's weights; choose another name")
        if folder == source.parent.resolve():
            continue
        entry = [each for each in tensor.external_data if each.key == "location"][-1]
        if data not in locations:
            locations[data] = _location(data, folder, entry.value)
        entry.value = locations[data]


def _location(data: Path, folder: Path, old: str) -> str:
    if data.is_relative_to(folder):
        return data.relative_to(folder).as_posix()
    if (folder / old).is_file() and filecmp.cmp(data, folder / old, shallow=False):
        return old
    raise InputError(
        f"its weights are in {data}, and a model can only refer to files in its own folder; "
        f"write the result beside the model, or first copy that file to {folder / old}"
    )


def _bodies(model: Any) -> Iterator[Any]:
    """Every GraphProto and FunctionProto, at any depth."""
    pending = [model.graph, *model.functions]
    for each in model.training_info:
        pending += (getattr(each, f) for f in ("initialization", "algorithm") if each.HasField(f))
    while pending:
        body = pending.pop()
        yield body
        for attribute in _attributes(body):
            pending += [attribute.g] if attribute.HasField("g") else attribute.graphs


def _attributes(body: Any) -> Iterator[Any]:
    yield from getattr(body, "attribute_proto", ())
    for node in body.node:
        yield from node.attribute


def _stored_tensors(model: Any) -> Iterator[Any]:
    for body in _bodies(model):
        yield from getattr(body, "initializer", ())
        sparse = list(getattr(body, "sparse_initializer", ()))
        for attribute in _attributes(body):
            yield from (attribute.t, *attribute.tensors)
            sparse += (attribute.sparse_tensor, *attribute.sparse_tensors)
        for each in sparse:
            yield from (each.values, each.indices)
