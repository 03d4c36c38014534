"""From a path, a message or bytes to a model. A format is imported when a file needs it."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Final

from shapewright.collector import collector_paused
from shapewright.errors import InputError
from shapewright.formats.files import KINDS, ONNX, ModelFile, blaming, identify
from shapewright.formats.foreign import HEAD_BYTES, refuse_foreign
from shapewright.graph import Model

_UNNAMED: Final = "the model"
_VALUE_LIMIT: Final = 256


@collector_paused()
def read_model(
    source: str | PathLike[str] | Any,
    *,
    signature: str | None = None,
    tags: Sequence[str] | None = None,
    value_limit: int = _VALUE_LIMIT,
) -> Model:
    """Read a file, a SavedModel folder or a parsed message.

    `tags` pick one graph of a SavedModel, and `signature` cuts it down to what that signature
    needs. Integer tensors of up to `value_limit` elements are decoded.
    """
    if isinstance(tags, str):
        tags = tags.split(",")
    if isinstance(source, str | PathLike):
        with blaming(source):
            file = identify(Path(source))
            message = _load(file)
            return _convert(message, str(source), file.path.parent, signature, tags, value_limit)
    if getattr(getattr(source, "DESCRIPTOR", None), "name", None) not in KINDS:
        raise InputError(
            "a model is a path, a GraphDef, a MetaGraphDef, a SavedModel or an ONNX ModelProto, "
            f"not a {type(source).__name__}"
        )
    with blaming(_UNNAMED):
        return _convert(source, _UNNAMED, None, signature, tags, value_limit)


@collector_paused()
def read_bytes(data: bytes, dialect: str) -> Model:
    """Read a serialized GraphDef (dialect "tf") or ModelProto (dialect "onnx")."""
    if dialect not in ("tf", "onnx"):
        raise InputError(f"no dialect is named {dialect!r}; the dialects are 'tf' and 'onnx'")
    with blaming(_UNNAMED):
        refuse_foreign(data[:HEAD_BYTES])
        message = _parse(data, ONNX if dialect == "onnx" else "GraphDef")
        return _convert(message, _UNNAMED, None, None, None, _VALUE_LIMIT)


def _load(file: ModelFile) -> Any:
    if file.encoding == "protobuf":
        return _parse(file.path.read_bytes(), file.kind)
    from shapewright.formats.encodings import load

    return load(file)


def _parse(data: bytes, kind: str) -> Any:
    if kind == ONNX:
        from shapewright.formats.onnx import reader as onnx

        return onnx.parse(data)
    from shapewright.formats.tf import reader as tf

    return tf.parse(data, kind)


def _convert(
    message: Any,
    source: str,
    folder: Path | None,
    signature: str | None,
    tags: Sequence[str] | None,
    value_limit: int,
) -> Model:
    kind = message.DESCRIPTOR.name
    if kind in ("GraphDef", ONNX) and (signature is not None or tags):
        name = "an ONNX model" if kind == ONNX else "a GraphDef"
        raise InputError(f"{name} has no signatures or tags; a SavedModel or a MetaGraph has")
    if kind == ONNX:
        from shapewright.formats.onnx import reader as onnx

        return onnx.convert(message, source, folder, value_limit)
    from shapewright.formats.tf import reader as tf

    return tf.convert(message, source, signature, tags, value_limit)
