"""GraphDefs, MetaGraphs and SavedModels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from shapewright.dialects.tf import files
from shapewright.facts import Record
from shapewright.facts.variants import Kind
from shapewright.graph import Model
from shapewright.graph.dialect import Dialect, HandleCodec, Match, ReadOptions, Shapes
from shapewright.language.library.files import LIBRARY


class TensorFlow(Dialect):
    rules = LIBRARY / "tf"
    integer = "int32"
    has_optional_inputs = False
    has_named_ports = True
    has_type_attributes = True
    precedence = 2

    def recognise(self, path: Path, head: bytes) -> Match:
        return files.recognise(path, head)

    def owns(self, model: object) -> bool:
        return getattr(getattr(model, "DESCRIPTOR", None), "name", None) in files.KINDS

    def read(self, source: Any, options: ReadOptions) -> Model:
        from shapewright.dialects.tf.reader import read

        return read(source, options)

    def annotate(self, source: Path, target: Path, shapes: Shapes) -> Sequence[str]:
        from shapewright.dialects.tf.writer import write_annotated

        return write_annotated(source, target, shapes)

    def variant_kinds(self) -> Mapping[str, Kind]:
        from shapewright.dialects.tf.variants import KINDS

        return KINDS

    def handle_codec(self) -> HandleCodec:
        from shapewright.dialects.tf.handles import decode_handle_data, encode_handle_data

        return HandleCodec(encode_handle_data, decode_handle_data)

    def summary(self, elements: tuple[int, ...]) -> Record:
        from shapewright.dialects.tf.summary import summary

        return summary(elements)

    def oracle(self, libraries: Sequence[str]) -> Any:
        from shapewright.dialects.tf.oracle import TensorFlowKernels

        return TensorFlowKernels(libraries)


DIALECT = TensorFlow("tf")
