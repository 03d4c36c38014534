"""ONNX models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from shapewright.dialects.onnx import files
from shapewright.facts import Shape
from shapewright.facts.variants import ABOUT_ELEMENTS, Kind, copyable
from shapewright.graph import Model
from shapewright.graph.dialect import Dialect, Draft, Match, ReadOptions, Shapes
from shapewright.language.library.files import LIBRARY


class Onnx(Dialect):
    rules = LIBRARY / "onnx"
    has_opsets = True
    precedence = 1

    def recognise(self, path: Path, head: bytes) -> Match:
        return files.recognise(path, head)

    def owns(self, model: object) -> bool:
        is_proto = getattr(getattr(model, "DESCRIPTOR", None), "name", None) == "ModelProto"
        return is_proto or files.is_ir_model(model)

    def read(self, source: Any, options: ReadOptions) -> Model:
        from shapewright.dialects.onnx.reader import read

        if files.is_ir_model(source):
            from shapewright.dialects.onnx.writing.ir_models import split

            source = split(source)[0]
        return read(source, options)

    def with_input_shapes(self, model: Model, shapes: Mapping[str, Shape]) -> Model:
        from shapewright.dialects.onnx.renaming import renamed

        return renamed(model, shapes)

    def annotate(self, source: Path, target: Path, shapes: Shapes) -> Sequence[str]:
        draft = self.draft(source, ReadOptions(str(source)))
        draft.record(shapes)
        return draft.finish(target)[1]

    def draft(self, source: Any, options: ReadOptions) -> Draft:
        from shapewright.dialects.onnx.writing.draft import OnnxDraft

        return OnnxDraft(source, options)

    def variant_kinds(self) -> Mapping[str, Kind]:
        containers = dict.fromkeys(("sequence", "optional", "map"), copyable())
        return {**containers, "filled": ABOUT_ELEMENTS}

    def oracle(self, libraries: Sequence[str]) -> Any:
        from shapewright.dialects.onnx.oracle import OnnxKernels

        return OnnxKernels(libraries)


DIALECT = Onnx("onnx")
