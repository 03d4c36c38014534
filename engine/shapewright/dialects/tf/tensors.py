"""TensorFlow's dtypes, shapes and stored tensors, as facts."""

from collections.abc import Mapping
from math import prod
from typing import Any, Final

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.tensor_pb2 import VariantTensorDataProto

from shapewright.facts import ANY_LIST, UNKNOWN, Fact, Record, Shape, Unknown
from shapewright.formats import elements

_DTYPES: Final = {
    1: "float32",
    2: "float64",
    3: "int32",
    4: "uint8",
    5: "int16",
    6: "int8",
    7: "string",
    8: "complex64",
    9: "int64",
    10: "bool",
    11: "qint8",
    12: "quint8",
    13: "qint32",
    14: "bfloat16",
    15: "qint16",
    16: "quint16",
    17: "uint16",
    18: "complex128",
    19: "float16",
    20: "resource",
    21: "variant",
    22: "uint32",
    23: "uint64",
    24: "float8_e5m2",
    25: "float8_e4m3fn",
    26: "float8_e4m3fnuz",
    27: "float8_e4m3b11fnuz",
    28: "float8_e5m2fnuz",
    29: "int4",
    30: "uint4",
    31: "int2",
    32: "uint2",
    33: "float4_e2m1fn",
}
_REF_OFFSET: Final = 100
_DTYPES_AND_REFS: Final = _DTYPES | {code + _REF_OFFSET: name for code, name in _DTYPES.items()}

DTYPE_CODES: Final[dict[str | Unknown, int]] = {name: code for code, name in _DTYPES.items()}

_LIST_FIELDS: Final = {
    "bfloat16": "half_val",
    "float16": "half_val",
    "float32": "float_val",
    "float64": "double_val",
    "int64": "int64_val",
    "uint32": "uint32_val",
    "uint64": "uint64_val",
    "bool": "bool_val",
    "string": "string_val",
}
_ZEROS: Final = {"string": b"", "float32": 0.0, "float64": 0.0}


def read_dtype(code: int) -> str | Unknown:
    return _DTYPES_AND_REFS.get(code, UNKNOWN)


def read_shape(shape: Any) -> Shape:
    if shape.unknown_rank:
        return ANY_LIST
    sizes = [dim.size for dim in shape.dim[:]]
    elements.check_rank(len(sizes))
    return tuple([size if size >= 0 else UNKNOWN for size in sizes])


def write_shape(shape: Shape, target: Any) -> None:
    """Fill the TensorShapeProto `target`, which has no way to hold a formula."""
    target.Clear()
    target.SetInParent()
    if type(shape) is not tuple:
        target.unknown_rank = True
        return
    for size in shape:
        target.dim.add(size=size if isinstance(size, int) else -1)


def read_tensor(tensor: Any, limits: Mapping[Any, int], depth: int = 0) -> Fact:
    dtype: Any = _DTYPES_AND_REFS.get(tensor.dtype, UNKNOWN)
    shape = elements.stored_shape([dim.size for dim in tensor.tensor_shape.dim[:]])
    count = prod(shape)
    if count <= limits.get(dtype, -1):
        return Fact(dtype, shape, _read_elements(tensor, dtype, count))
    if dtype == "variant" and count == 1 and len(variants := _variants(tensor)) == 1:
        return Fact(dtype, shape, None, _read_variant(variants[0], limits, depth + 1))
    return Fact(dtype, shape)


def _variants(tensor: Any) -> Any:
    """A single variant is either listed, or packed after a varint of its length."""
    if not tensor.tensor_content:
        return tensor.variant_val
    try:
        packed = tensor.tensor_content.lstrip(bytes(range(0x80, 0x100)))[1:]
        return [VariantTensorDataProto.FromString(packed)]
    except (DecodeError, UnicodeDecodeError):
        return []


def _read_elements(tensor: Any, dtype: str, count: int) -> tuple[Any, ...] | None:
    if content := tensor.tensor_content:
        return elements.from_bytes(dtype, count, content)
    listed = getattr(tensor, _LIST_FIELDS.get(dtype, "int_val"))[:count]
    if not listed:
        # TensorFlow reads no content as zeros, but tools that strip weights leave just the same.
        if count > elements.FEW:
            return None
        listed = [_ZEROS.get(dtype, 0)]
    # The last element stands for all that follow it.
    return elements.from_list(dtype, (listed + listed[-1:] * (count - len(listed)))[:count])


def _read_variant(variant: Any, limits: Mapping[Any, int], depth: int) -> Record:
    elements.check_nesting(depth, "variants")
    parts = tuple(read_tensor(part, limits, depth) for part in variant.tensors)
    return Record({"kind": variant.type_name, "encoded": (variant.metadata, parts)})
