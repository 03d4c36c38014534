"""Functions whose attribute has a graph as its default."""

from collections.abc import Iterator
from typing import Any

from shapewright.dialects.onnx.operators import qualified
from shapewright.dialects.onnx.schema import messages
from shapewright.formats.elements import check_nesting


def with_default_graphs(message: Any) -> Any:
    """The model in which each default graph stands where its function refers to it.

    Such a graph may read the function's tensors, so it has a meaning only in place. Where some call
    passes a graph of its own, the default is left alone, and what comes of it is unknown.
    """
    if not any(map(_default_graphs, message.functions)):
        return message
    model = messages.ModelProto.FromString(message.SerializeToString())
    passed = {
        (qualified(node.domain, node.op_type, node.overload), attribute.name)
        for body in (model.graph, *model.functions)
        for node, attribute in _attributes(body)
    }
    for function in model.functions:
        name = qualified(function.domain, function.name, function.overload)
        defaults = _default_graphs(function)
        for _, attribute in list(_attributes(function)):
            referent = attribute.ref_attr_name
            if referent in defaults and (name, referent) not in passed:
                attribute.ClearField("ref_attr_name")
                attribute.type = messages.AttributeProto.GRAPH
                attribute.g.CopyFrom(defaults[referent])
    return model


def _default_graphs(function: Any) -> dict[str, Any]:
    return {each.name: each.g for each in function.attribute_proto if each.HasField("g")}


def _attributes(body: Any, depth: int = 0) -> Iterator[tuple[Any, Any]]:
    """Each attribute with its node, in a graph or function and in all its subgraphs."""
    check_nesting(depth, "subgraphs")
    for node in body.node:
        for attribute in node.attribute:
            yield node, attribute
            if attribute.HasField("g"):
                yield from _attributes(attribute.g, depth + 1)
