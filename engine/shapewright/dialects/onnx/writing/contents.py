"""The elements of a stored tensor, wherever a draft has them."""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import numpy_helper

from shapewright.dialects.onnx.external import entries
from shapewright.dialects.onnx.schema import messages
from shapewright.dialects.onnx.writing.files import data_file, extent
from shapewright.dialects.onnx.writing.weights import stub_number


def stored(graph: Any, name: str, weights: list[Any]) -> Any:
    """A TensorProto, a tensor of onnx_ir, or None."""
    found = [tensor for tensor in graph.initializer if tensor.name == name]
    for node in graph.node:
        if node.op_type == "Constant" and node.output == [name]:
            found += [each.t for each in node.attribute if each.name == "value"]
    if not found:
        return None
    number = stub_number(entries(found[0]).get("location", ""))
    return found[0] if number is None else weights[number]


def is_uniform(tensor: Any, axis: int, folder: Path | None) -> bool:
    """Whether it has the same bits all along an axis. False if they cannot be read."""
    try:
        data = np.ascontiguousarray(_array(tensor, folder))[..., None].view("uint8")
    except (OSError, TypeError, ValueError):
        return False
    return bool((data == data.take([0], axis)).all())


def _array(tensor: Any, folder: Path | None) -> Any:
    if hasattr(tensor, "numpy"):
        return tensor.numpy()
    if tensor.data_location:
        if folder is None or (data := data_file(tensor, folder)) is None:
            raise FileNotFoundError(tensor.name)
        part = extent(tensor, data)
        raw = np.fromfile(data, "uint8", len(part), offset=part.start).tobytes()
        tensor = messages.TensorProto(data_type=tensor.data_type, dims=tensor.dims, raw_data=raw)
    return numpy_helper.to_array(tensor)
