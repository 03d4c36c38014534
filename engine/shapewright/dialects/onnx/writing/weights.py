"""Sets a model's weights aside while its graph is worked on, and puts them back.

A skeleton is cheap to copy and to check, and fits in one message however large the model is. In
the place of each weight it has a stub, which refers to the weight by its number.
"""

from math import prod
from typing import Any, Final

from shapewright.dialects.onnx.external import entries
from shapewright.dialects.onnx.schema import messages
from shapewright.dialects.onnx.writing.traversal import stored_tensors

MAX_INLINE_ELEMENTS: Final = 4096
STUB: Final = "#weight/"
"""The checker of onnx does not look for a location that starts with `#`."""


def stub_number(location: str | bytes) -> int | None:
    is_stub = isinstance(location, str) and location.startswith(STUB)
    return int(location[len(STUB) :]) if is_stub else None


def split(model: Any) -> tuple[Any, list[Any]]:
    """The skeleton and the weights of a ModelProto, which stays as it is."""
    copy, weights = messages.ModelProto(), list[Any]()
    copy.CopyFrom(model)
    for tensor, original in zip(stored_tensors(copy), stored_tensors(model), strict=True):
        if _is_set_aside(tensor):
            stub = messages.TensorProto(data_type=tensor.data_type, dims=tensor.dims)
            stub.data_location = stub.EXTERNAL
            stub.external_data.add(key="location", value=f"{STUB}{len(weights)}")
            _replace(tensor, stub)
            weights.append(original)
    # A message keeps the memory of the fields that it has lost.
    return messages.ModelProto.FromString(copy.SerializeToString()) if weights else copy, weights


def join(skeleton: Any, weights: list[Any]) -> None:
    for tensor in stored_tensors(skeleton):
        if (number := stub_number(entries(tensor).get("location", ""))) is not None:
            _replace(tensor, weights[number])


def _is_set_aside(tensor: Any) -> bool:
    # onnx_ir would write a tensor's metadata twice.
    if prod(tensor.dims) > MAX_INLINE_ELEMENTS or tensor.metadata_props:
        return True
    return str(entries(tensor).get("location")).startswith(STUB)


def _replace(tensor: Any, content: Any) -> None:
    name = tensor.name
    tensor.CopyFrom(content)
    if isinstance(name, str) and name != tensor.name:
        tensor.name = name
