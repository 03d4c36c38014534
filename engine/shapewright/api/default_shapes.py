"""Inputs whose shapes are only defaults, in a dialect whose runtime resizes them."""

import dataclasses
from collections.abc import Mapping

from shapewright.facts import UNKNOWN, Fact, Record, Shape
from shapewright.formats.lazy import with_annotations
from shapewright.graph import INPUT, Model


def resized(model: Model, given: Mapping[str, Mapping[int, Fact]]) -> Model:
    """The model in which no input that the user gives a shape has one of its own.

    What the file records of other tensors holds for its own inputs only. So if the user's may be
    others, nothing is left of that but the dtypes.
    """
    nodes, departs = dict(model.graph.nodes), False
    for name, ports in given.items():
        node = nodes[name]
        if 0 in ports and (node.op == INPUT or "declared" in node.attrs):
            default = node.attrs["fact"]
            departs |= not _is_within(ports[0].shape, default.shape)
            nodes[name] = node._replace(op=INPUT, attrs=Record({"fact": Fact(default.dtype)}))
    model = dataclasses.replace(model, graph=dataclasses.replace(model.graph, nodes=nodes))
    return with_annotations(model, lambda fact: Fact(fact.dtype)) if departs else model


def _is_within(shape: Shape, default: Shape) -> bool:
    if type(default) is not tuple:
        return True
    if type(shape) is not tuple or len(shape) != len(default):
        return False
    return all(old is UNKNOWN or old == new for old, new in zip(default, shape, strict=True))
