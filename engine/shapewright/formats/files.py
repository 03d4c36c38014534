"""Finding the file behind a path, and telling which message it holds in which encoding."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final, NamedTuple

from shapewright.errors import InputError
from shapewright.formats.foreign import HEAD_BYTES, refuse_foreign

ONNX: Final = "ModelProto"
KINDS: Final = ("GraphDef", "MetaGraphDef", "SavedModel", ONNX)

_SAVED_MODEL_FILES: Final = ("saved_model.pb", "saved_model.pbtxt")
_MAX_MESSAGE_BYTES: Final = 2**31 - 1

_ENCODINGS: Final = {
    **dict.fromkeys((".pbtxt", ".textproto", ".txtpb", ".prototxt"), "textproto"),
    **dict.fromkeys((".json", ".onnxjson"), "json"),
    **dict.fromkeys((".onnxtxt", ".onnxtext"), "onnxtxt"),
}
_KINDS_BY_FIRST_FIELD: Final = {
    **dict.fromkeys((b"ir_version", b"producer_name", b"graph", b"opset_import"), ONNX),
    **dict.fromkeys((b"meta_info_def", b"graph_def"), "MetaGraphDef"),
    **dict.fromkeys((b"saved_model_schema_version", b"meta_graphs"), "SavedModel"),
}
_FIRST_FIELD: Final = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*(\w+)", re.MULTILINE)


class ModelFile(NamedTuple):
    path: Path
    kind: str
    """The name of the message, one of `KINDS`."""
    encoding: str
    """As the onnx package names them: "protobuf", "textproto", "json" or "onnxtxt"."""


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of a file before the errors that concern it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except OSError as error:
        raise InputError(f"{source}: {(error.strerror or str(error)).lower()}") from None


def encoding_of(path: Path) -> str:
    return _ENCODINGS.get(path.suffix.lower(), "protobuf")


def identify(path: Path) -> ModelFile:
    if "\0" in str(path):
        raise InputError("no such file or directory")
    if path.is_dir():
        path = _saved_model_in(path)
    size = path.stat().st_size
    if not path.is_file():
        raise InputError("not a regular file")
    encoding = encoding_of(path)
    with path.open("rb") as file:
        head = file.read(1 << 16)
    refuse_foreign(head[:HEAD_BYTES], path.suffix.lower())
    if encoding == "protobuf" and size > _MAX_MESSAGE_BYTES:
        raise InputError("the file is larger than 2 GiB, which no protobuf message can be")
    return ModelFile(path, _kind(path, encoding, head), encoding)


def _saved_model_in(folder: Path) -> Path:
    for name in _SAVED_MODEL_FILES:
        if (folder / name).exists():
            return folder / name
    raise InputError("the folder is not a SavedModel, as it has no saved_model.pb; name a file")


def _kind(path: Path, encoding: str, head: bytes) -> str:
    suffix = path.suffix.lower()
    if path.name in _SAVED_MODEL_FILES:
        return "SavedModel"
    if suffix == ".meta":
        return "MetaGraphDef"
    if suffix == ".onnx" or encoding in ("json", "onnxtxt"):
        return ONNX
    if encoding == "textproto":
        first = _FIRST_FIELD.search(head)
        return _KINDS_BY_FIRST_FIELD.get(first[1] if first else b"", "GraphDef")
    # Field 1 is a number in two formats: a SavedModel's version is 1, and ONNX's is at least 3.
    if head.startswith(b"\x08"):
        return "SavedModel" if head.startswith(b"\x08\x01") else ONNX
    return "GraphDef"
