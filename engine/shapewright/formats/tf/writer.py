"""Writing inferred shapes into a GraphDef, a MetaGraph or a SavedModel."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from shapewright.errors import InputError
from shapewright.facts import ANY_LIST, Fact, Shape
from shapewright.formats.tf.graphs import OUTPUT_SHAPES, tensor_ref
from shapewright.formats.tf.signatures import PLACEHOLDERS
from shapewright.formats.tf.tensors import write_shape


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
