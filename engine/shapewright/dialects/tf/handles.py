"""What a handle holds, as TensorFlow's serialized `CppShapeInferenceResult.HandleData`."""

from collections.abc import Sequence
from typing import Any, Final

from tensorboard.compat.proto import cpp_shape_inference_pb2, full_type_pb2

from shapewright.dialects.tf import payloads
from shapewright.dialects.tf.tensors import DTYPE_CODES, read_dtype, read_shape, write_shape
from shapewright.facts import Fact
from shapewright.formats.protobuf import parse_binary

_HANDLE_DATA: Final = cpp_shape_inference_pb2.CppShapeInferenceResult.HandleData
_TYPE: Final = full_type_pb2.FullTypeDef
_TYPE_IDS: Final = dict(full_type_pb2.FullTypeId.items())

_CONTAINERS: Final = {
    payloads.LIST: _TYPE_IDS["TFT_ARRAY"],
    payloads.OPTIONAL: _TYPE_IDS["TFT_OPTIONAL"],
    payloads.DATASET: _TYPE_IDS["TFT_DATASET"],
}
_KINDS: Final = {type_id: kind for kind, type_id in _CONTAINERS.items()}
_ELEMENT_NAMES: Final = {
    "float16": "HALF",
    "float32": "FLOAT",
    "float64": "DOUBLE",
    "variant": "LEGACY_VARIANT",
}
"""Where a full type is not named as its dtype is."""


def encode_handle_data(entries: Sequence[Fact], kind: str | None = None) -> bytes:
    """The format knows no symbols: they become unknown. Each entry has the type of the whole."""
    message, whole = _HANDLE_DATA(is_set=bool(entries)), _full_type(entries, kind)
    for fact in entries:
        entry = message.shape_and_type.add(dtype=DTYPE_CODES.get(fact.dtype, 0))
        write_shape(fact.shape, entry.shape)
        entry.type.CopyFrom(whole)
        entry.type.SetInParent()
    return bytes(message.SerializeToString())


def decode_handle_data(data: bytes) -> tuple[tuple[Fact, ...], str | None]:
    message = parse_binary(_HANDLE_DATA, data)
    entries = message.shape_and_type if message.is_set else ()
    facts = tuple(Fact(read_dtype(entry.dtype), read_shape(entry.shape)) for entry in entries)
    return facts, _KINDS.get(entries[0].type.type_id) if entries else None


def _full_type(entries: Sequence[Fact], kind: str | None) -> Any:
    """That of a resource is empty."""
    if kind not in _CONTAINERS:
        return _TYPE()
    parts = [_TYPE(type_id="TFT_TENSOR", args=[_element_type(fact)]) for fact in entries]
    inside = parts if kind == payloads.LIST else [_TYPE(type_id="TFT_PRODUCT", args=parts)]
    return _TYPE(type_id=_CONTAINERS[kind], args=inside)


def _element_type(fact: Fact) -> Any:
    name = _ELEMENT_NAMES.get(str(fact.dtype), str(fact.dtype).upper())
    return _TYPE(type_id=_TYPE_IDS.get(f"TFT_{name}", _TYPE_IDS["TFT_ANY"]))
