"""An `onnx_ir.Model` to a skeleton and its weights, and back. No weight is read or copied."""

from collections.abc import Callable
from typing import Any

import onnx_ir as ir

from shapewright.dialects.onnx.operators import qualified
from shapewright.dialects.onnx.schema import messages
from shapewright.dialects.onnx.writing.weights import MAX_INLINE_ELEMENTS, STUB, stub_number
from shapewright.errors import InputError


def split(model: ir.Model) -> tuple[Any, list[Any]]:
    weights: list[Any] = []

    def stub(tensor: Any) -> Any:
        if tensor.size <= MAX_INLINE_ELEMENTS and not isinstance(tensor, ir.ExternalTensor):
            return tensor
        weights.append(tensor)
        location = f"{STUB}{len(weights) - 1}"
        return ir.ExternalTensor(
            location, None, None, tensor.dtype, shape=tensor.shape, name=tensor.name
        )

    try:
        return ir.to_proto(_with_tensors(model.clone(), stub)), weights
    except (RuntimeError, ValueError) as error:
        raise _unusable(error) from None


def join(skeleton: Any, weights: list[Any]) -> ir.Model:
    def weight(tensor: Any) -> Any:
        number = stub_number(getattr(tensor, "location", ""))
        return tensor if number is None else weights[number]

    return _with_tensors(ir.serde.deserialize_model(skeleton), weight)


def inline_functions(skeleton: Any, has_rule: Callable[[str], bool]) -> None:
    from onnx_ir.passes.common import InlinePass

    copy = messages.ModelProto.FromString(skeleton.SerializeToString())
    # Only the nodes are taken back, and onnx_ir has no type for maps.
    for info in (*copy.graph.input, *copy.graph.output, *copy.graph.value_info):
        info.ClearField("type")
    inline = InlinePass(lambda function: not has_rule(qualified(*function.identifier())))
    try:
        copy = ir.to_proto(inline(ir.serde.deserialize_model(copy)).model)
    except (RuntimeError, ValueError) as error:
        raise _unusable(error) from None
    skeleton.graph.ClearField("node")
    skeleton.graph.node.extend(copy.graph.node)
    for field in ("functions", "opset_import"):
        skeleton.ClearField(field)
        getattr(skeleton, field).extend(getattr(copy, field))


def _unusable(error: BaseException) -> InputError:
    while error.__cause__:
        error = error.__cause__
    return InputError(f"onnx_ir cannot hold the model: {str(error).splitlines()[0][:300]}")


def _graphs(model: ir.Model) -> list[ir.Graph]:
    """Those of the functions too."""
    roots = [model.graph, *[function.graph for function in model.functions.values()]]
    return [graph for root in roots for graph in (root, *root.subgraphs())]


def _with_tensors(model: ir.Model, replace: Callable[[Any], Any]) -> ir.Model:
    for graph in _graphs(model):
        for value in graph.initializers.values():
            if value.const_value is not None:
                value.const_value = replace(value.const_value)
        for node in graph:
            for name, old in list(node.attributes.items()):
                if old.type == ir.AttributeType.TENSOR and not old.is_ref():
                    node.attributes[name] = ir.AttrTensor(name, replace(old.value), old.doc_string)
    return model
