"""Whole messages under their real schema, to and from each encoding that a file may have."""

from typing import Any

from google.protobuf import json_format, text_format

from shapewright.errors import InputError
from shapewright.formats.files import ONNX, ModelFile
from shapewright.formats.wire import decode_text, parse_binary, parse_text


def load(file: ModelFile) -> Any:
    data = file.path.read_bytes()
    if file.encoding == "protobuf":
        return parse_binary(_schema(file.kind), data)
    if file.encoding == "textproto":
        return parse_text(_schema(file.kind), data)
    if file.encoding == "json":
        return _parse_json(_schema(file.kind), decode_text(data))
    from shapewright.formats.onnx.syntax import parse_model

    return parse_model(decode_text(data))


def dump(message: Any, encoding: str) -> bytes:
    if encoding == "protobuf":
        return bytes(message.SerializeToString(deterministic=True))
    if encoding == "textproto":
        return text_format.MessageToString(message).encode()
    if encoding == "json" and message.DESCRIPTOR.name == ONNX:
        return json_format.MessageToJson(message, preserving_proto_field_name=True).encode()
    raise InputError("this text form cannot hold the whole model; write a binary file")


def _schema(kind: str) -> Any:
    if kind == ONNX:
        from shapewright.formats.onnx.schema import messages

        return messages.ModelProto
    from shapewright.formats.tf.schema import schema

    return schema(kind)


def _parse_json(schema: Any, source: str) -> Any:
    try:
        return json_format.Parse(source, schema())
    except (json_format.ParseError, RecursionError) as error:
        cause = str(error).partition("\n")[0][:300]
        raise InputError(f"not a valid ONNX model in JSON: {cause}") from None
