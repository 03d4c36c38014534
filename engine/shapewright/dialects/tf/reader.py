"""From a GraphDef, a MetaGraph or a SavedModel to a model."""

from pathlib import Path
from typing import Any

from shapewright.dialects.tf import files
from shapewright.dialects.tf.graphs import GraphReader
from shapewright.dialects.tf.schema import TENSOR_FIELDS, packed, schema, text_schema
from shapewright.dialects.tf.signatures import apply_signature, choose_meta_graph
from shapewright.formats import protobuf
from shapewright.formats.files import HEAD_BYTES, head_of
from shapewright.formats.weights import Weights, skeleton
from shapewright.graph import Model
from shapewright.graph.dialect import ReadOptions


def read(source: Any, options: ReadOptions) -> Model:
    message = _message(source, options.value_limit)
    kind = message.DESCRIPTOR.name
    if kind == "GraphDef":
        options.refuse_signatures("a GraphDef")
        return GraphReader(message, options.name, options.value_limit).model()
    meta_graphs = message.meta_graphs if kind == "SavedModel" else [message]
    meta_graph = choose_meta_graph(meta_graphs, options.tags)
    model = GraphReader(meta_graph.graph_def, options.name, options.value_limit).model()
    return apply_signature(model, meta_graph.signature_def, options.signature)


def load(path: Path, weights: Weights) -> Any:
    """The message in a file, with nothing left packed, and its large tensors left to `weights`."""
    kind = files.kind_of(path, head := head_of(path))
    if files.is_text(path, head):
        return protobuf.parse_text(text_schema(kind), protobuf.read(path))
    return weights.load(path, schema(kind), TENSOR_FIELDS, limit=0)


def _message(source: Any, value_limit: int) -> Any:
    """One that is only good for reading."""
    if isinstance(source, Path):
        path = source = files.graph_file(source)
        head = head_of(path)
    elif isinstance(source, bytes):
        path, head = Path(), source[:HEAD_BYTES]
    else:
        return source
    kind = files.kind_of(path, head)
    if files.is_text(path, head):
        data = source if isinstance(source, bytes) else protobuf.read(path)
        return protobuf.parse_text(text_schema(kind), data)
    data = skeleton(source, schema(kind), TENSOR_FIELDS, value_limit)
    return protobuf.parse_binary(packed(kind, len(data) >= protobuf.MANY_NODES), data)
