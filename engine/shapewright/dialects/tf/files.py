"""Which files are TensorFlow's, and which message each holds."""

import re
from pathlib import Path
from typing import Final

from shapewright.errors import InputError
from shapewright.formats.files import HEAD_BYTES, TEXT_SUFFIXES, first_field
from shapewright.graph.dialect import Match

KINDS: Final = ("GraphDef", "MetaGraphDef", "SavedModel")

_SAVED_MODEL_FILES: Final = ("saved_model.pb", "saved_model.pbtxt")
_CONTROL: Final = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_KINDS_BY_FIRST_FIELD: Final = {
    **dict.fromkeys((b"node", b"library", b"versions"), "GraphDef"),
    **dict.fromkeys((b"meta_info_def", b"graph_def"), "MetaGraphDef"),
    **dict.fromkeys((b"saved_model_schema_version", b"meta_graphs"), "SavedModel"),
}


def recognise(path: Path, head: bytes) -> Match:
    if is_text(path, head):
        is_own = first_field(head) in _KINDS_BY_FIRST_FIELD
    elif head:
        is_own = path.suffix.lower() == ".pb" and not head.startswith(b"\x08")
    else:
        is_own = any((path / name).exists() for name in _SAVED_MODEL_FILES)
    is_named = path.name in _SAVED_MODEL_FILES or path.suffix.lower() == ".meta"
    return Match.NAME if is_own or is_named else Match.FALLBACK


def is_text(path: Path, head: bytes) -> bool:
    """TensorFlow writes text under any name. A binary node has control bytes among its tags."""
    if path.suffix.lower() in TEXT_SUFFIXES:
        return True
    return not _CONTROL.search(head) and first_field(head) in _KINDS_BY_FIRST_FIELD


def graph_file(path: Path) -> Path:
    """The file itself, or the one that holds the graphs of a SavedModel folder."""
    if not path.is_dir():
        return path
    for name in _SAVED_MODEL_FILES:
        if (path / name).is_file():
            return path / name
    raise InputError("the folder is not a SavedModel, as it has no saved_model.pb; name a file")


def kind_of(path: Path, data: bytes) -> str:
    """The name of the message in a file."""
    if path.name in _SAVED_MODEL_FILES:
        return "SavedModel"
    if path.suffix.lower() == ".meta":
        return "MetaGraphDef"
    if is_text(path, head := data[:HEAD_BYTES]):
        return _KINDS_BY_FIRST_FIELD.get(first_field(head), "GraphDef")
    # Field 1 of a SavedModel is its version, which is 1.
    return "SavedModel" if data.startswith(b"\x08\x01") else "GraphDef"
