"""The parts of a ModelProto, at any depth."""

from collections.abc import Iterator
from typing import Any


def bodies(model: Any) -> Iterator[Any]:
    """Every GraphProto and FunctionProto."""
    pending = [model.graph, *model.functions]
    for each in model.training_info:
        pending += (getattr(each, f) for f in ("initialization", "algorithm") if each.HasField(f))
    return nested(*pending)


def nested(*roots: Any) -> Iterator[Any]:
    """Graphs or functions, and their subgraphs."""
    pending = list(roots)
    while pending:
        body = pending.pop()
        yield body
        for attribute in attributes(body):
            pending += _graphs(attribute)


def subgraphs(node: Any) -> list[Any]:
    return [graph for attribute in node.attribute for graph in _graphs(attribute)]


def _graphs(attribute: Any) -> Any:
    return [attribute.g] if attribute.HasField("g") else attribute.graphs


def stated_axes(proto: Any) -> Any:
    """Those of a TypeProto's tensor, or of the tensors that it holds."""
    while (kind := proto.WhichOneof("value")) in ("sequence_type", "optional_type", "map_type"):
        proto = proto.map_type.value_type if kind == "map_type" else getattr(proto, kind).elem_type
    return proto.tensor_type.shape.dim


def attributes(body: Any) -> Iterator[Any]:
    yield from getattr(body, "attribute_proto", ())
    for node in body.node:
        yield from node.attribute


def sparse_tensors(body: Any) -> Iterator[Any]:
    yield from getattr(body, "sparse_initializer", ())
    for attribute in attributes(body):
        if attribute.HasField("sparse_tensor"):
            yield attribute.sparse_tensor
        yield from attribute.sparse_tensors


def stored_tensors(model: Any) -> Iterator[Any]:
    for body in bodies(model):
        yield from getattr(body, "initializer", ())
        for attribute in attributes(body):
            yield from [attribute.t] if attribute.HasField("t") else attribute.tensors
        for each in sparse_tensors(body):
            yield from (each.values, each.indices)
