"""What has been written to the shared state behind handles."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, Final

from shapewright.facts import DEAD, UNKNOWN, Cell, Cells, Fact, Record, lattice, variants
from shapewright.facts.origins import Origin, is_named
from shapewright.language.runtime.trial import Write
from shapewright.sizes import Symbol

# Without a limit, a list that is read, pushed into another and written back would never settle.
MAX_NESTING: Final = 4


class CellStore:
    """Starts from no writes at all, so it is only true once every writer has been evaluated."""

    def __init__(self) -> None:
        self.written: dict[Hashable, Any] = {}

    def read(self, cell: Cell) -> Any:
        return lattice.relax(cell.initial, self.written.get(cell.key, DEAD))

    def write(self, cell: Cell, held: Any) -> bool:
        """Whether the write changed anything."""
        lost = (lambda _symbol: True) if cell.lasting else _is_fleeting
        held = lattice.forget(_trimmed(held, cell.lasting, MAX_NESTING), lost)
        old = self.written.get(cell.key, DEAD)
        new = self.written[cell.key] = lattice.relax(old, held)
        return bool(new != old)

    def still_hold(self, reads: Iterable[tuple[Cell, Any]]) -> bool:
        return all(self.read(cell) == held for cell, held in reads)


def dereferenced(fact: Fact, source: str) -> Fact:
    """A reference as one consumer sees it: a write may have resized it since another looked."""

    def is_own(symbol: Symbol) -> bool:
        return type(symbol.name) is Origin and symbol.name.node == source

    return fact._replace(shape=lattice.forget(fact.shape, is_own), value=None)


def _is_fleeting(symbol: Symbol) -> bool:
    """Whether the symbol can have several values in one run."""
    name = symbol.name
    return bool(name.function or name.varies) if type(name) is Origin else not is_named(symbol)


def _trimmed(held: Any, drop_values: bool, depth: int) -> Any:
    """What is written, less the contents that lie deeper than `depth`."""
    if type(held) is tuple:
        return tuple([_trimmed(item, drop_values, depth) for item in held])
    if type(held) is Record:
        return Record({name: _trimmed(field, drop_values, depth) for name, field in held.items()})
    if type(held) is not Fact or held is DEAD:
        return held
    contents = _trimmed(held.contents, drop_values, depth - 1) if depth else UNKNOWN
    if drop_values:
        return Fact(held.dtype, held.shape, None, variants.without_value(contents))
    return held._replace(contents=contents)


def escapes(inputs: Iterable[Fact | None], declared_too: bool) -> list[Write]:
    """Writes of anything at all to the cells that a node's inputs point to."""
    found: list[Cell] = []

    def visit(leaf: Any) -> Any:
        found.extend(leaf.members if type(leaf) is Cells else ())
        return leaf

    lattice.map_leaves(tuple([fact.contents for fact in inputs if fact]), visit)
    return [Write(cell, UNKNOWN) for cell in found if declared_too or cell.initial is DEAD]


def loses_handle(outputs: Iterable[Fact | None]) -> bool:
    """Whether an output is a handle to no known cell, so that writes through it go unseen."""
    for fact in outputs:  # noqa: SIM110
        if fact and fact.dtype == "resource" and fact.contents is UNKNOWN:
            return True
    return False
