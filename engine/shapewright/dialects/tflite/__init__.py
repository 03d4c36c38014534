"""TensorFlow Lite models, which LiteRT runs."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, Final

from shapewright.facts import Record
from shapewright.graph import Model
from shapewright.graph.dialect import Dialect, Match, ReadOptions, Shapes
from shapewright.language.library.files import LIBRARY

MARK: Final = b"TFL3"
"""The second four bytes of every file."""

FLEX: Final = "Flex"
"""What a custom op's name starts with if one of TensorFlow's kernels runs it."""


class TensorFlowLite(Dialect):
    rules = LIBRARY / "tflite"
    borrows = MappingProxyType({FLEX: "tf"})
    integer = "int32"
    has_type_attributes = True
    resizes_inputs = True

    def recognise(self, path: Path, head: bytes) -> Match:
        # A flatbuffer starts with a small offset, which tells its mark from a node's name.
        if head[2:8] == b"\0\0" + MARK:
            return Match.CONTENT
        return Match.NAME if head and path.suffix.lower() == ".tflite" else Match.NO

    def read(self, source: Any, options: ReadOptions) -> Model:
        from shapewright.dialects.tflite.reader import read

        return read(source, options)

    def annotate(self, source: Path, target: Path, shapes: Shapes) -> Sequence[str]:
        from shapewright.dialects.tflite.writer import write_annotated

        write_annotated(source, target, shapes)
        return ()

    def summary(self, elements: tuple[int, ...]) -> Record:
        return Record({"kind": "greatest index", "index": int(max(elements))})

    def oracle(self, libraries: Sequence[str]) -> Any:
        from shapewright.dialects.tflite.oracle import LiteRtKernels

        return LiteRtKernels(libraries)


DIALECT = TensorFlowLite("tflite")
