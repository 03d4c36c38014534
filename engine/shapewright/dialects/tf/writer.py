"""Writing inferred shapes into a GraphDef, a MetaGraph or a SavedModel."""

import shutil
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shapewright.dialects.tf import files
from shapewright.dialects.tf.graphs import OUTPUT_SHAPES, tensor_ref
from shapewright.dialects.tf.reader import load
from shapewright.dialects.tf.signatures import PLACEHOLDERS
from shapewright.dialects.tf.tensors import write_shape
from shapewright.errors import InputError
from shapewright.facts import ANY_LIST, Fact, Shape
from shapewright.formats import protobuf
from shapewright.formats.files import blaming
from shapewright.formats.writing import replacing, write_file
from shapewright.graph.dialect import Shapes


def write_annotated(source: Path, target: Path, shapes: Shapes) -> list[str]:
    """The name of `target` picks binary or text. A SavedModel folder is written as a folder."""
    with blaming(source):
        graph_file = files.graph_file(source)
        message = load(graph_file)
        annotate(message, shapes.facts)
    with blaming(target):
        data = protobuf.dump(message, not files.is_text(graph_file if source.is_dir() else target))
    if source.is_dir():
        _write_folder(graph_file, target, data)
    else:
        write_file(target, data)
    return []


def _write_folder(graph_file: Path, target: Path, data: bytes) -> None:
    """Copy the SavedModel around `graph_file` to `target`, with `data` in place of that file."""
    folder = graph_file.parent.resolve()
    if target.resolve() in (folder, graph_file.resolve()):
        write_file(graph_file, data)
        return
    with blaming(target):
        _copy_folder(graph_file, target, data)


def _copy_folder(graph_file: Path, target: Path, data: bytes) -> None:
    folder = graph_file.parent.resolve()
    if target.resolve().is_relative_to(folder):
        raise InputError("the copy of a SavedModel cannot lie inside the original")
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise InputError("it already exists; name a new folder, or the SavedModel itself")
    with replacing(target) as draft:
        draft.mkdir()
        for entry in folder.iterdir():
            if entry.is_dir():
                shutil.copytree(entry, draft / entry.name)
            elif entry.name != graph_file.name:
                shutil.copyfile(entry, draft / entry.name)
        (draft / graph_file.name).write_bytes(data)


def annotate(message: Any, facts: Mapping[str, Fact]) -> None:
    """Replace the shapes that `message` records. A dead tensor has no known rank, so no shape."""
    shapes: dict[str, dict[Any, Shape]] = defaultdict(dict)
    for name, fact in facts.items():
        node, port = tensor_ref(name)
        # The kernel of a TensorArray makes a scalar handle, but TensorFlow only imports a vector.
        shapes[node][port] = ANY_LIST if fact.dtype == "resource" else fact.shape
    if message.DESCRIPTOR.name == "SavedModel":
        if (count := len(message.meta_graphs)) != 1:
            raise InputError(f"only a SavedModel with one graph can be annotated; this has {count}")
        message = message.meta_graphs[0]
    if message.DESCRIPTOR.name == "MetaGraphDef":
        for signature in message.signature_def.values():
            _annotate_signature(signature, shapes)
        message = message.graph_def
    for node_def in message.node:
        _annotate_node(node_def, shapes[node_def.name])
    for function in message.library.function:
        for node_def in function.node_def:
            _annotate_node(node_def, {})


def _annotate_node(node_def: Any, shapes: Mapping[int, Shape]) -> None:
    attrs = node_def.attr
    count = 0
    if OUTPUT_SHAPES in attrs:
        count = len(attrs[OUTPUT_SHAPES].list.shape)
        del attrs[OUTPUT_SHAPES]
    # TensorFlow refuses a list that is too short, and an op with no rule has an unknown arity.
    if not any(type(shape) is tuple for shape in shapes.values()):
        return
    for port in range(max(count, max(shapes) + 1)):
        write_shape(shapes.get(port, ANY_LIST), attrs[OUTPUT_SHAPES].list.shape.add())
    if node_def.op in PLACEHOLDERS and 0 in shapes:
        write_shape(shapes[0], attrs["shape"].shape)


def _annotate_signature(signature: Any, shapes: Mapping[str, Mapping[Any, Shape]]) -> None:
    for info in (*signature.inputs.values(), *signature.outputs.values()):
        node, port = tensor_ref(info.name)
        shape = shapes.get(node, {}).get(port)
        if type(shape) is tuple:
            write_shape(shape, info.tensor_shape)
