"""Runs the TensorFlow ops that eager execution refuses, each in a graph of its own.

They are the retired ops, and those with a reference or a tensor as an attribute. No placeholder
states a shape, so the shape functions that a graph applies have nothing to go on.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tensorflow.core.framework import graph_pb2
from tensorflow.core.protobuf import config_pb2
from tensorflow.python.client import session
from tensorflow.python.framework import importer, ops, tensor_util, versions

from shapewright.dialects.tf.tensors import DTYPE_CODES
from shapewright.verify.cases import Case

_FIELDS = {"int": "i", "float": "f", "bool": "b", "string": "s", "type": "type"}


def run(proto: Any, case: Case, attrs: Mapping[str, Any], arrays: Sequence[Any]) -> list[Any]:
    """The code of each output's dtype, with its array."""
    graph = graph_pb2.GraphDef()
    retired = proto.HasField("deprecation")
    graph.versions.producer = (
        proto.deprecation.version - 1 if retired else versions.GRAPH_DEF_VERSION
    )
    names = [
        _feed(graph, f"x{n}", DTYPE_CODES[fact.dtype], proto.input_arg[i].is_ref)
        for n, ((i, _), fact) in enumerate(case.tensors())
    ]
    node = graph.node.add(name="y", op=proto.name, input=names)
    for name, value in attrs.items():
        attribute = case.definition.attributes[name]
        _store(node.attr[name], attribute.kind, attribute.is_list, value)
    config = config_pb2.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = config_pb2.OptimizerOptions.L0
    with ops.Graph().as_default():
        [op] = importer.import_graph_def(graph, name="", return_elements=["y"])
        with session.Session(config=config) as running:
            _, *results = running.run(
                [op, *op.outputs], {f"x{n}:0": x for n, x in enumerate(arrays)}
            )
    codes = [output.dtype.base_dtype.as_datatype_enum for output in op.outputs]
    return list(zip(codes, results, strict=True))


def _feed(graph: Any, name: str, dtype: int, is_reference: bool) -> str:
    def add(name: str, op: str) -> None:
        node = graph.node.add(name=name, op=op)
        node.attr["dtype"].type = dtype
        node.attr["shape"].shape.unknown_rank = True

    add(name, "Placeholder")
    if not is_reference:
        return name
    add(f"{name}/variable", "VariableV2")
    assign = graph.node.add(name=f"{name}/assign", op="Assign", input=[f"{name}/variable", name])
    assign.attr["T"].type = dtype
    assign.attr["validate_shape"].b = False
    return str(assign.name)


def _store(target: Any, kind: str, is_list: bool, value: Any) -> None:
    items = [x.encode() if isinstance(x, str) else x for x in (value if is_list else [value])]
    if is_list:
        target.list.SetInParent()
    for item in items:
        if kind == "shape":
            shape = target.list.shape.add() if is_list else target.shape
            shape.unknown_rank = item is None
            for size in item or ():
                shape.dim.add(size=size)
        elif kind == "tensor":
            target.tensor.CopyFrom(tensor_util.make_tensor_proto(item))
        elif is_list:
            getattr(target.list, _FIELDS[kind]).append(item)
        else:
            setattr(target, _FIELDS[kind], item)
