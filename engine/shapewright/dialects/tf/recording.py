"""Recording shapes in a message, and saying which feeds the copy may then refuse."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Final

from shapewright.dialects.tf.graphs import OUTPUT_SHAPES, tensor_ref
from shapewright.dialects.tf.signatures import PLACEHOLDERS
from shapewright.dialects.tf.tensors import read_shape, write_shape
from shapewright.errors import InputError
from shapewright.facts import ANY_LIST, ANY_TENSOR, UNKNOWN, Shape, lattice
from shapewright.facts.text import show
from shapewright.graph.dialect import Shapes

_INPUTS: Final = PLACEHOLDERS | {"PlaceholderWithDefault"}


def record(message: Any, shapes: Shapes) -> list[str]:
    """Gives the warnings. Functions keep their records: a loaded SavedModel's shapes are those."""
    by_node: dict[str, dict[Any, Shape]] = defaultdict(dict)
    for name, fact in shapes.facts.items():
        node, port = tensor_ref(name)
        # The kernel of a TensorArray makes a scalar handle, but TensorFlow only imports a vector.
        by_node[node][port] = ANY_LIST if fact.dtype == "resource" else _numbers(fact.shape)
    if message.DESCRIPTOR.name == "SavedModel":
        if (count := len(message.meta_graphs)) != 1:
            raise InputError(f"only a SavedModel with one graph can be annotated; this has {count}")
        message = message.meta_graphs[0]
    is_bare = message.DESCRIPTOR.name == "GraphDef"
    graph_def, signatures = (message, {}) if is_bare else (message.graph_def, message.signature_def)
    warnings = [*_narrowed(graph_def, shapes), *_fed_inside(graph_def, signatures, shapes)]
    for signature in signatures.values():
        for info in (*signature.inputs.values(), *signature.outputs.values()):
            node, port = tensor_ref(info.name)
            _record_in_signature(info, by_node.get(node, {}).get(port, ANY_LIST))
    for node_def in graph_def.node:
        if node_def.name in by_node:
            _record_in_node(node_def, by_node[node_def.name])
    return warnings


def _numbers(shape: Shape) -> Shape:
    """As much of a shape as a file can hold."""
    if type(shape) is not tuple:
        return ANY_LIST
    return tuple(size if type(size) is int else UNKNOWN for size in shape)


def _together(new: Shape, old: Shape) -> Shape:
    """The old shape fills the gaps of the new one, unless it is wrong."""
    try:
        both: Shape = lattice.merge(new, old, lambda _condition: None)
    except lattice.Contradiction:
        return new
    return both


def _record_in_node(node_def: Any, shapes: Mapping[int, Shape]) -> None:
    """A dead tensor has no known rank, so no shape."""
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


def _record_in_signature(info: Any, shape: Shape) -> None:
    if type(shape) is tuple:
        old = read_shape(info.tensor_shape) if info.HasField("tensor_shape") else ANY_LIST
        write_shape(_together(shape, old), info.tensor_shape)


def _narrowed(graph_def: Any, shapes: Shapes) -> Iterator[str]:
    """What one result requires of an input then binds a run that fetches only another."""
    used = {tensor_ref(name.lstrip("^"))[0] for node in graph_def.node for name in node.input}
    if sum(node.name not in used for node in graph_def.node) < 2:
        return
    for node in graph_def.node:
        name = f"{node.name}:0"
        if node.op in _INPUTS and name in shapes.facts:
            declared = read_shape(node.attr["shape"].shape) if "shape" in node.attr else ANY_LIST
            asked = _together(_numbers(shapes.stated.get(name, ANY_TENSOR).shape), declared)
            written = _numbers(shapes.facts[name].shape)
            if type(written) is tuple and written != asked:
                yield (
                    f"the copy takes {name!r} only as {show(written)}, which a run of"
                    f" {'the signature' if shapes.signature else 'the whole graph'} needs"
                    " but a run of another part may not"
                )


def _fed_inside(graph_def: Any, signatures: Mapping[str, Any], shapes: Shapes) -> Iterator[str]:
    """Only the signature that cut the graph had its inputs taken for inputs."""
    inputs = {node.name for node in graph_def.node if node.op in _INPUTS}
    for key in sorted(signatures.keys() - {shapes.signature}):
        for name in sorted(info.name for info in signatures[key].inputs.values()):
            node, port = tensor_ref(name)
            if node not in inputs and f"{node}:{port}" in shapes.facts:
                yield (
                    f"the copy relies on {name!r} being as the graph computes it, though the"
                    f" signature {key!r} feeds it"
                )
