"""ONNX's dtypes, types and stored tensors, as facts."""

from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import Any, Final

from shapewright.dialects.onnx.external import read_external
from shapewright.facts import ANY_LIST, ANY_TENSOR, UNKNOWN, Axis, Fact, Record, Shape, Unknown
from shapewright.facts.dtypes import BITS
from shapewright.formats import elements

_DTYPES: Final = {
    1: "float32",
    2: "uint8",
    3: "int8",
    4: "uint16",
    5: "int16",
    6: "int32",
    7: "int64",
    8: "string",
    9: "bool",
    10: "float16",
    11: "float64",
    12: "uint32",
    13: "uint64",
    14: "complex64",
    15: "complex128",
    16: "bfloat16",
    17: "float8_e4m3fn",
    18: "float8_e4m3fnuz",
    19: "float8_e5m2",
    20: "float8_e5m2fnuz",
    21: "uint4",
    22: "int4",
    23: "float4_e2m1fn",
    24: "float8_e8m0fnu",
    25: "uint2",
    26: "int2",
    27: "float6_e2m3fn",
    28: "float6_e3m2fn",
}

DTYPE_CODES: Final[dict[str | Unknown, int]] = {name: code for code, name in _DTYPES.items()}

_LIST_FIELDS: Final = {
    "float32": "float_data",
    "float64": "double_data",
    "int64": "int64_data",
    "uint32": "uint64_data",
    "uint64": "uint64_data",
    "string": "string_data",
}


def list_field(dtype: str) -> str:
    """The field of a TensorProto that lists elements of this dtype."""
    return _LIST_FIELDS.get(dtype, "int32_data")


def read_dtype(code: int) -> str | Unknown:
    return _DTYPES.get(code, UNKNOWN)


def unnamed(dim_param: str) -> Axis:
    """The meaning of a `dim_param` where names mean nothing."""
    return UNKNOWN


def read_type(proto: Any, named: Callable[[str], Axis] = unnamed, depth: int = 0) -> Fact:
    """The fact that a TypeProto states. `named` gives the size that a `dim_param` stands for."""
    elements.check_nesting(depth, "types")
    fields: dict[str, Any]
    match kind := proto.WhichOneof("value"):
        case "tensor_type" | "sparse_tensor_type":
            tensor = getattr(proto, kind)
            shape = _read_shape(tensor.shape, named) if tensor.HasField("shape") else ANY_LIST
            return Fact(read_dtype(tensor.elem_type), shape)
        case "optional_type":
            item = read_type(proto.optional_type.elem_type, named, depth + 1)
            fields = {"kind": "optional", "present": UNKNOWN, "item": item}
        # The items of a collection may differ along a named axis, so the name is no one size.
        case "sequence_type":
            item = read_type(proto.sequence_type.elem_type, unnamed, depth + 1)
            fields = {"kind": "sequence", "length": UNKNOWN, "item": item}
        case "map_type":
            item = read_type(proto.map_type.value_type, unnamed, depth + 1)
            fields = {"kind": "map", "key": read_dtype(proto.map_type.key_type), "item": item}
        case _:
            return ANY_TENSOR
    return Fact("variant", (), None, Record(fields))


def _read_shape(shape: Any, named: Callable[[str], Axis]) -> Shape:
    elements.check_rank(len(shape.dim))
    return tuple([_read_axis(dim, named) for dim in shape.dim[:]])


def _read_axis(dim: Any, named: Callable[[str], Axis]) -> Axis:
    if dim.HasField("dim_value"):
        return dim.dim_value if dim.dim_value >= 0 else UNKNOWN
    return named(dim.dim_param)


def read_sparse_tensor(sparse: Any) -> Fact:
    return Fact(read_dtype(sparse.values.data_type), elements.stored_shape(sparse.dims[:]))


class Tensors:
    """Reads the stored tensors of a model that lies in `folder`, or in none."""

    def __init__(self, value_limit: int, folder: Path | None) -> None:
        self._limits = elements.element_limits(value_limit)
        self._folder = folder

    def read(self, tensor: Any) -> Fact:
        dtype: Any = _DTYPES.get(tensor.data_type, UNKNOWN)
        shape = elements.stored_shape(tensor.dims[:])
        count = prod(shape)
        if count > self._limits.get(dtype, -1):
            return Fact(dtype, shape)
        return Fact(dtype, shape, self._elements(tensor, dtype, count) if count else ())

    def _elements(self, tensor: Any, dtype: str, count: int) -> tuple[Any, ...] | None:
        if tensor.data_location:
            if self._folder is None or dtype not in BITS:
                return None
            data = read_external(tensor, self._folder, count * BITS[dtype] // 8)
            return elements.from_bytes(dtype, count, data) if data else None
        if data := tensor.raw_data:
            return elements.from_bytes(dtype, count, data)
        listed = getattr(tensor, list_field(dtype))
        return elements.from_list(dtype, listed[:]) if len(listed) == count else None
