"""A small IR that NumPy runs, as a dialect of shapewright.

Commands on other models may import this module too, so the rest is imported when it is needed.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from shapewright.extend import Dialect, Match, Model, ReadOptions, Shapes

if TYPE_CHECKING:
    from shapewright.extend import Kernels


class Toy(Dialect):
    rules = Path(__file__).with_name("rules")

    def recognise(self, path: Path, head: bytes) -> Match:
        return Match.NAME if path.suffix == ".toy" else Match.NO

    def read(self, source: Path, options: ReadOptions) -> Model:
        from toy_ir.reader import read

        options.refuse_signatures("a toy program")
        return Model(self.name, read(source), source=options.name)

    def annotate(self, source: Path, target: Path, shapes: Shapes) -> Sequence[str]:
        from toy_ir.writer import annotate

        annotate(source, target, shapes)
        return []

    def oracle(self, libraries: Sequence[str]) -> Kernels:
        from toy_ir.oracle import ToyKernels

        return ToyKernels()


DIALECT = Toy("toy")
