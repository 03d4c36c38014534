"""From the bytes or the message of a GraphDef, MetaGraph or SavedModel to a model."""

from collections.abc import Sequence
from typing import Any

from shapewright.formats.tf.graphs import GraphReader
from shapewright.formats.tf.schema import graph_defs, packed, schema
from shapewright.formats.tf.signatures import apply_signature, choose_meta_graph
from shapewright.formats.wire import parse_for_reading
from shapewright.graph import Model


def parse(data: bytes, kind: str) -> Any:
    """A message that is only good for `convert`."""
    return parse_for_reading(schema(kind), packed(kind), data, _count_nodes)


def _count_nodes(message: Any) -> int:
    return sum(len(graph_def.node) for graph_def in graph_defs(message))


def convert(
    message: Any, source: str, signature: str | None, tags: Sequence[str] | None, value_limit: int
) -> Model:
    kind = message.DESCRIPTOR.name
    if kind == "GraphDef":
        return GraphReader(message, source, value_limit).model()
    meta_graphs = message.meta_graphs if kind == "SavedModel" else [message]
    meta_graph = choose_meta_graph(meta_graphs, tags)
    model = GraphReader(meta_graph.graph_def, source, value_limit).model()
    return apply_signature(model, meta_graph.signature_def, signature)
