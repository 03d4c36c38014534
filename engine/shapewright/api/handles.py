"""What a handle or variant holds, as a list of tensors."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from shapewright.api.analysis import Analysis
from shapewright.errors import InputError, ShapeError
from shapewright.facts import (
    ANY_TENSOR,
    DEAD,
    UNKNOWN,
    Cell,
    Cells,
    Fact,
    Open,
    Record,
    lattice,
    variants,
)
from shapewright.facts.text import show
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
        written = functools.reduce(lattice.relax, map(cells.read, held.members))
        declared = functools.reduce(lattice.relax, [cell.terms for cell in held.members])
        return _tensors(written, cells) or _tensors(
            declared if type(declared) is tuple else (), cells
        )
    if type(held) is Record:
        return next(filter(None, [_tensors(part, cells) for part in held.values()]), ())
    parts = held if type(held) is tuple else (held,)
    return parts if all(type(part) is Fact and part is not DEAD for part in parts) else ()


def codec() -> HandleCodec:
    """One dialect has a format for handle data, and it serves the graphs of all."""
    return next(filter(None, (registry.require(name).handle_codec() for name in registry.names())))


def handle_data(fact: Fact, cells: CellStore) -> bytes:
    return codec().encode(held_tensors(fact, cells), variants.type_name(fact.contents))


def holding(analysis: Analysis, name: str, tensors: Sequence[Fact], kind: str | None) -> Fact:
    """The claim that a handle or a variant holds these tensors, in a payload of `kind` if given."""
    key = analysis.names.require(name)
    found = (analysis.find(name) or (name, ANY_TENSOR))[1]
    is_variant = found.dtype == "variant" or (found.dtype is UNKNOWN and kind is not None)
    if not (is_variant or found.dtype in ("resource", UNKNOWN) or type(found.contents) is Cells):
        raise InputError(
            f"{name!r} is {found.dtype}, and only a resource or a variant holds tensors"
        )
    if not tensors:
        return ANY_TENSOR
    if not is_variant:
        return Fact(contents=Cells((Cell(key, tuple(tensors), lasting=True),)))
    own = variants.type_name(found.contents)
    payloads = _payloads(analysis.model.dialect, own or kind, tuple(tensors), found.contents)
    if not payloads or (own and kind and own != kind):
        what = f"a {own or kind}" if own or kind else "a variant"
        raise InputError(
            f"{name!r} is {what}, which cannot be declared to hold {show(tuple(tensors))}"
        )
    known = held_tensors(found, analysis.scope.context.cells)
    try:
        lattice.merge(tuple(tensors), known or UNKNOWN, lambda _condition: None)
    except lattice.Contradiction:
        held, wanted = show(known, analysis.name_of), show(tuple(tensors))
        raise ShapeError(f"{name!r} holds {held}, not {wanted}", key[0]) from None
    if own or kind:
        return Fact(contents=payloads[0])
    # Of a variant of no known kind, the rules of each kind find the fields that they read.
    fields = {field: item for payload in payloads for field, item in payload.items()}
    return Fact(contents=Record({**fields, "kind": UNKNOWN}))


def _payloads(dialect: str, name: str | None, tensors: tuple[Fact, ...], held: Any) -> list[Record]:
    """One for each kind that can hold the tensors, or only for the named one."""
    kinds = registry.named(dialect).variant_kinds()
    makers = [kind.holding for each, kind in kinds.items() if kind.holding and name in (None, each)]
    return [payload for make in makers if (payload := make(tensors, held))]
