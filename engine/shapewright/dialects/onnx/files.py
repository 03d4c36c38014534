"""Which files are ONNX models, and in which encoding."""

import sys
from pathlib import Path
from typing import Final

from shapewright.formats.files import TEXT_SUFFIXES, first_field
from shapewright.graph.dialect import Match

_ENCODINGS: Final = {
    **dict.fromkeys(TEXT_SUFFIXES, "textproto"),
    **dict.fromkeys((".json", ".onnxjson"), "json"),
    **dict.fromkeys((".onnxtxt", ".onnxtext"), "onnxtxt"),
}
_FIRST_FIELDS: Final = (b"ir_version", b"producer_name", b"graph", b"opset_import")


def encoding_of(path: Path) -> str:
    """As the onnx package names them: "protobuf", "textproto", "json" or "onnxtxt"."""
    return _ENCODINGS.get(path.suffix.lower(), "protobuf")


def is_ir_model(model: object) -> bool:
    """Whoever has an `onnx_ir.Model` has imported that package, which is slow to load."""
    return "onnx_ir" in sys.modules and isinstance(model, sys.modules["onnx_ir"].Model)


def recognise(path: Path, head: bytes) -> Match:
    suffix = path.suffix.lower()
    if head and suffix.startswith(".onnx"):
        return Match.NAME
    if suffix in TEXT_SUFFIXES:
        return Match.NAME if first_field(head) in _FIRST_FIELDS else Match.NO
    # Field 1 is the IR version, which is at least 3.
    is_binary = head.startswith(b"\x08") and head[1:2] != b"\x01"
    return Match.GUESS if head and (is_binary or suffix == ".json") else Match.NO
