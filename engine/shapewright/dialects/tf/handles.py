"""What a handle holds, as TensorFlow's serialized `CppShapeInferenceResult.HandleData`."""

from collections.abc import Sequence
from typing import Final

from tensorboard.compat.proto import cpp_shape_inference_pb2

from shapewright.dialects.tf.tensors import DTYPE_CODES, read_dtype, read_shape, write_shape
from shapewright.facts import Fact
from shapewright.formats.protobuf import parse_binary

_HANDLE_DATA: Final = cpp_shape_inference_pb2.CppShapeInferenceResult.HandleData


def encode_handle_data(entries: Sequence[Fact]) -> bytes:
    """The dtypes and shapes of `entries`. The format knows no symbols: they become unknown."""
    message = _HANDLE_DATA(is_set=bool(entries))
    for fact in entries:
        entry = message.shape_and_type.add(dtype=DTYPE_CODES.get(fact.dtype, 0))
        write_shape(fact.shape, entry.shape)
    return bytes(message.SerializeToString())


def decode_handle_data(data: bytes) -> tuple[Fact, ...]:
    message = parse_binary(_HANDLE_DATA, data)
    entries = message.shape_and_type if message.is_set else ()
    return tuple(Fact(read_dtype(entry.dtype), read_shape(entry.shape)) for entry in entries)
