"""Writes inferred shapes into the places where an ONNX model records them."""

import re
from collections.abc import Callable
from typing import Any

from shapewright.dialects.onnx.dimensions import Dimensions
from shapewright.dialects.onnx.tensors import DTYPE_CODES
from shapewright.dialects.onnx.writing.traversal import bodies, stated_axes
from shapewright.facts import ANY_TENSOR, UNKNOWN, Axis, Fact, Open
from shapewright.graph.dialect import Shapes
from shapewright.sizes import symbols_of, to_text


def record(model: Any, shapes: Shapes) -> None:
    """Replaces the shapes that `model` records. A dead tensor has no dtype or rank to write."""
    graph, facts = model.graph, shapes.facts
    stored = _stored_names(graph)
    inputs = [(each, facts.get(each.name, ANY_TENSOR)) for each in graph.input]
    spell = _speller(graph, [fact for _, fact in inputs], shapes)

    def write(dim: Any, axis: Axis) -> None:
        if axis is UNKNOWN:
            dim.ClearField("value")
        elif isinstance(axis, int):
            dim.dim_value = axis
        else:
            dim.dim_param = spell(axis)

    def write_output(dim: Any, axis: Axis) -> None:
        """The author's name for an axis says more than an unknown does."""
        explained = axis is not UNKNOWN and all(map(shapes.is_input_size, symbols_of(axis)))
        if explained or not dim.dim_param:
            write(dim, axis)

    for info, fact in inputs:
        if info.name not in stored and info.type.HasField("tensor_type"):
            _write(info.type.tensor_type, fact, write)
    for info in graph.output:
        forget(info.type, "dim_value")
        if info.type.WhichOneof("value") in ("tensor_type", None):
            _write(info.type.tensor_type, facts.get(info.name, ANY_TENSOR), write_output)
    _write_value_info(graph, shapes, write)
    _clear_bodies(model)


def correct(model: Any, shapes: Shapes) -> None:
    """Leaves in `model` only the numbers that are proven, as a runtime folds what it records."""
    graph, stored = model.graph, _stored_names(model.graph)

    def write(dim: Any, axis: Axis) -> None:
        if dim.dim_value not in (axis, -1):
            dim.ClearField("dim_value")

    for info in (*graph.output, *graph.value_info):
        fact = shapes.facts.get(info.name, ANY_TENSOR)
        if info.name not in stored and info.type.tensor_type.HasField("shape"):
            _write(info.type.tensor_type, fact, write)
    _clear_bodies(model)


def _clear_bodies(model: Any) -> None:
    for body in bodies(model):
        if body is not model.graph:
            body.ClearField("value_info")


def _stored_names(graph: Any) -> set[str]:
    return {
        each.name for each in (*graph.initializer, *[s.values for s in graph.sparse_initializer])
    }


def _speller(graph: Any, inputs: list[Fact], shapes: Shapes) -> Callable[[Any], str]:
    """Gives a size's text. A name like `batch size` keeps the spelling that the model gave it."""
    spellings = Dimensions(graph.input).spellings
    axes = (axis for fact in inputs if not isinstance(fact.shape, Open) for axis in fact.shape)
    for text in (to_text(axis, shapes.name_of) for axis in axes if axis is not UNKNOWN):
        # A formula needs the identifier, and two spellings would read back as two sizes.
        if not text.isidentifier():
            for name in re.findall(r"\w+", text):
                spellings.pop(name, None)

    def spell(size: Any) -> str:
        text = to_text(size, shapes.name_of)
        return spellings.get(text, text)

    return spell


def _write_value_info(graph: Any, shapes: Shapes, write: Callable[[Any, Axis], None]) -> None:
    outputs = {each.name for each in graph.output}
    old = {each.name: each for each in graph.value_info}
    graph.ClearField("value_info")
    for name in (name for node in graph.node for name in node.output if name not in outputs):
        fact = shapes.facts.get(name, ANY_TENSOR)
        previous = old.get(name)
        if previous is None and fact.dtype not in DTYPE_CODES:
            continue
        info = graph.value_info.add(name=name)
        if previous is not None:
            info.CopyFrom(previous)
            forget(info.type, "value")
        if fact.dtype in DTYPE_CODES or info.type.HasField("tensor_type"):
            if isinstance(fact.shape, Open):
                info.type.tensor_type.ClearField("shape")
            _write(info.type.tensor_type, fact, write)
    # An entry for an initializer or an output says nothing new, but may carry documentation.
    written = {each.name for each in graph.value_info}
    for name, previous in old.items():
        if name not in written and (previous.doc_string or previous.metadata_props):
            graph.value_info.append(previous)
            graph.value_info[-1].ClearField("type")


def _write(tensor_type: Any, fact: Fact, write: Callable[[Any, Axis], None]) -> None:
    """Writes what `fact` knows, in place, so that denotations and unknown fields stay."""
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
        write(dim, axis)


def forget(proto: Any, field: str) -> None:
    """Ranks stay, because the checker wants one for each output of the main graph."""
    for dim in stated_axes(proto):
        dim.ClearField(field)
