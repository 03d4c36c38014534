"""From a GraphDef, a MetaGraph or a SavedModel to a model."""

from pathlib import Path
from typing import Any

from shapewright.dialects.tf import files
from shapewright.dialects.tf.graphs import GraphReader
from shapewright.dialects.tf.schema import graph_defs, packed, schema, text_schema
from shapewright.dialects.tf.signatures import apply_signature, choose_meta_graph
from shapewright.formats import protobuf
from shapewright.formats.files import HEAD_BYTES, head_of
from shapewright.graph import Model
from shapewright.graph.dialect import ReadOptions


def read(source: Any, options: ReadOptions) -> Model:
    message = _message(source)
    kind = message.DESCRIPTOR.name
    if kind == "GraphDef":
        options.refuse_signatures("a GraphDef")
        return GraphReader(message, options.name, options.value_limit).model()
    meta_graphs = message.meta_graphs if kind == "SavedModel" else [message]
    meta_graph = choose_meta_graph(meta_graphs, options.tags)
    model = GraphReader(meta_graph.graph_def, options.name, options.value_limit).model()
    return apply_signature(model, meta_graph.signature_def, options.signature)


def load(path: Path) -> Any:
    """The whole message in a file, with nothing left packed."""
    is_text = files.is_text(path, head_of(path))
    data = protobuf.read(path, binary=not is_text)
    kind = files.kind_of(path, data)
    if is_text:
        return protobuf.parse_text(text_schema(kind), data)
    return protobuf.parse_binary(schema(kind), data)


def _message(source: Any) -> Any:
    """One that is only good for reading."""
    path = Path()
    if isinstance(source, Path):
        path = files.graph_file(source)
        if files.is_text(path, head_of(path)):
            return load(path)
        source = protobuf.read(path, binary=True)
    if not isinstance(source, bytes):
        return source
    kind = files.kind_of(path, source)
    if files.is_text(path, source[:HEAD_BYTES]):
        return protobuf.parse_text(text_schema(kind), source)
    return protobuf.parse_for_reading(schema(kind), packed(kind), source, _count_nodes)


def _count_nodes(message: Any) -> int:
    return sum(len(graph_def.node) for graph_def in graph_defs(message))
