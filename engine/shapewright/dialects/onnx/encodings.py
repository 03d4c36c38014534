"""A whole ModelProto, to and from each text encoding that a file may have."""

from pathlib import Path
from typing import Any

from google.protobuf import json_format

from shapewright.dialects.onnx.files import encoding_of
from shapewright.dialects.onnx.schema import messages
from shapewright.errors import InputError
from shapewright.formats import protobuf


def load_text(path: Path) -> Any:
    encoding, data = encoding_of(path), protobuf.read(path)
    if encoding == "textproto":
        return protobuf.parse_text(messages.ModelProto, data)
    if encoding == "json":
        return _parse_json(protobuf.decode_text(data))
    from shapewright.dialects.onnx.syntax import parse_model

    return parse_model(protobuf.decode_text(data))


def dump_text(message: Any, path: Path) -> bytes:
    """The message in the encoding that the name of `path` asks for."""
    encoding = encoding_of(path)
    if encoding == "onnxtxt":
        raise InputError("this text form cannot hold the whole model; write a binary file")
    if encoding != "json":
        return protobuf.dump(message, binary=False)
    protobuf.refuse_unknown_fields(message)
    return json_format.MessageToJson(message, preserving_proto_field_name=True).encode()


def _parse_json(source: str) -> Any:
    if not source.lstrip().startswith("{"):
        raise InputError("not a valid ONNX model in JSON: it does not hold an object")
    try:
        return json_format.Parse(source, messages.ModelProto())
    except (json_format.ParseError, RecursionError) as error:
        cause = str(error).partition("\n")[0][:300]
        raise InputError(f"not a valid ONNX model in JSON: {cause}") from None
