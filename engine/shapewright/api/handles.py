"""What a handle or variant holds, as a list of tensors."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from shapewright.facts import DEAD, UNKNOWN, Cell, Cells, Fact, Open, Record, lattice
from shapewright.graph import registry
from shapewright.graph.dialect import HandleCodec
from shapewright.sizes import Size
from shapewright.solver.cells import CellStore


class Held(NamedTuple):
    """One tensor behind a handle. None stands for an unknown dtype, rank or axis."""

    dtype: str | None
    shape: tuple[Size | None, ...] | None

    @classmethod
    def of(cls, fact: Fact) -> Held:
        axes: Any = None if isinstance(fact.shape, Open) else fact.shape
        shape = axes and tuple([None if axis is UNKNOWN else axis for axis in axes])
        return cls(None if fact.dtype is UNKNOWN else fact.dtype, shape)


def held_tensors(fact: Fact, cells: CellStore) -> tuple[Fact, ...]:
    return _tensors(fact.contents, cells)


def _tensors(held: Any, cells: CellStore) -> tuple[Fact, ...]:
    if type(held) is Cells:
        return _tensors(functools.reduce(lattice.relax, map(cells.read, held.members)), cells)
    if type(held) is Record:
        return next(filter(None, [_tensors(part, cells) for part in held.values()]), ())
    parts = held if type(held) is tuple else (held,)
    return parts if all(type(part) is Fact and part is not DEAD for part in parts) else ()


def codec() -> HandleCodec:
    """One dialect has a format for handle data, and it serves the graphs of all."""
    return next(filter(None, (registry.require(name).handle_codec() for name in registry.names())))


def holding(key: Hashable, tensors: Sequence[Fact]) -> Cells:
    """The contents of a handle that is declared to hold these tensors."""
    return Cells((Cell(key, tuple(tensors), lasting=True),))
