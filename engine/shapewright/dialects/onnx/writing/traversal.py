"""The parts of a ModelProto, at any depth."""

from collections.abc import Iterator
from typing import Any


def bodies(model: Any) -> Iterator[Any]:
    """Every GraphProto and FunctionProto."""
    pending = [model.graph, *model.functions]
    for each in model.training_info:
        pending += (getattr(each, f) for f in ("initialization", "algorithm") if each.HasField(f))
    while pending:
        body = pending.pop()
        yield body
        for attribute in attributes(body):
            pending += [attribute.g] if attribute.HasField("g") else attribute.graphs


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
