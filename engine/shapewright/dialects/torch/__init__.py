"""PyTorch programs, as `torch.export` writes them."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Final

from shapewright.errors import InputError
from shapewright.facts import Shape
from shapewright.graph import Model
from shapewright.graph.dialect import Dialect, Match, ReadOptions, Shapes
from shapewright.language.library.files import LIBRARY

PICKLE_MARK: Final = b"\x80\x02\x8a\x0a"
"""How `torch.save` begins a file that is no zip archive."""

_FIRST_MEMBERS: Final = rb"\.pkl|/data/|/models/|/archive_format|serialized_exported_program"


class Torch(Dialect):
    rules = LIBRARY / "torch"
    has_named_arguments = True
    precedence = -1

    def recognise(self, path: Path, head: bytes) -> Match:
        is_archive = head.startswith(b"PK\x03\x04") and re.search(_FIRST_MEMBERS, head[:300])
        if is_archive or head.startswith(PICKLE_MARK):
            return Match.CONTENT
        return Match.NAME if head and path.suffix.lower() in (".pt2", ".pt", ".pth") else Match.NO

    def owns(self, model: object) -> bool:
        torch = sys.modules.get("torch")
        return torch is not None and isinstance(
            model, torch.export.ExportedProgram | torch.nn.Module
        )

    def read(self, source: Any, options: ReadOptions) -> Model:
        from shapewright.dialects.torch.reader import read

        return read(source, options)

    def with_input_shapes(self, model: Model, shapes: Mapping[str, Shape]) -> Model:
        from shapewright.dialects.torch.renaming import renamed

        return renamed(model, shapes)

    def annotate(self, source: Any, target: Path, shapes: Shapes) -> Sequence[str]:
        raise InputError("an exported program has its shapes already, so there is nothing to write")

    def oracle(self, libraries: Sequence[str]) -> Any:
        from shapewright.dialects.torch.oracle import TorchKernels

        return TorchKernels(libraries)


DIALECT = Torch("torch")
