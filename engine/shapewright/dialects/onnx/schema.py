"""ONNX's message classes, without the rest of the onnx package."""

from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any, Final

from google.protobuf import message_factory

from shapewright.errors import InputError
from shapewright.formats.protobuf import packed_schema
from shapewright.formats.weights import TensorFields


def _generated_module() -> Any:
    # `import onnx` brings NumPy and a large extension, and takes longer than most inferences.
    # The generated module needs only protobuf, which gives both users the same classes.
    package = find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations)
    if spec is None or spec.loader is None:
        raise InputError("reading ONNX needs the onnx package: run `pip install onnx`")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


messages = _generated_module()

TENSOR_FIELDS: Final = TensorFields(
    messages.TensorProto, raw=9, typed={4, 5, 6, 7, 10, 11}, sizes=lambda tensor: tensor.dims[:]
)


@cache
def packed(kind: str) -> Any:
    """The class of the message `kind`, under the schema whose nodes hold attributes as bytes."""
    if kind == "ModelProto":
        return packed_schema(messages.ModelProto, {"NodeProto": "attribute"})
    return message_factory.GetMessageClass(
        packed("ModelProto").DESCRIPTOR.file.message_types_by_name[kind]
    )


@cache
def packed_with_nodes() -> Any:
    """The class of a model whose graph holds its nodes as bytes too."""
    return packed_schema(messages.ModelProto, {"NodeProto": "attribute", "GraphProto": "node"})


def checked_text(name: str | bytes) -> str:
    """The value of a string field. ONNX's dialect of protobuf gives bytes for invalid UTF-8."""
    if isinstance(name, bytes):
        raise InputError(f"the name {name[:80]!r} is not valid UTF-8")
    return name
