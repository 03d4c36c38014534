"""An `onnx_ir.Model` to a skeleton and its weights, and back. No weight is read or copied."""

from collections.abc import Callable
from typing import Any

import onnx_ir as ir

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
        raise unusable(error) from None


def join(skeleton: Any, weights: list[Any]) -> ir.Model:
    def weight(tensor: Any) -> Any:
        number = stub_number(getattr(tensor, "location", ""))
        return tensor if number is None else weights[number]

    return _with_tensors(ir.serde.deserialize_model(skeleton), weight)


def unusable(error: BaseException) -> InputError:
    while error.__cause__:
        error = error.__cause__
    return InputError(f"onnx_ir cannot hold the model: {str(error).splitlines()[0][:300]}")


def graphs(model: ir.Model) -> list[ir.Graph]:
    """Those of the functions too."""
    roots = [model.graph, *[function.graph for function in model.functions.values()]]
    return [graph for root in roots for graph in (root, *root.subgraphs())]


def _with_tensors(model: ir.Model, replace: Callable[[Any], Any]) -> ir.Model:
    for graph in graphs(model):
        for value in graph.initializers.values():
            if value.const_value is not None:
                value.const_value = replace(value.const_value)
        for node in graph:
            for name, old in list(node.attributes.items()):
                if old.type == ir.AttributeType.TENSOR and not old.is_ref():
                    node.attributes[name] = ir.AttrTensor(name, replace(old.value), old.doc_string)
    return model
