"""What has been written to the shared state behind handles."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from shapewright.facts import DEAD, UNKNOWN, Cell, Cells, Fact, lattice
from shapewright.facts.origins import Origin, is_named
from shapewright.language.trial import Write
from shapewright.sizes import Symbol


class CellStore:
    """Starts from no writes at all, so it is only true once every writer has been evaluated."""

    def __init__(self) -> None:
        self.written: dict[Hashable, Any] = {}

    def read(self, cell: Cell) -> Any:
        return lattice.relax(cell.initial, self.written.get(cell.key, DEAD))

    def write(self, cell: Cell, held: Any) -> bool:
        """Whether the write changed anything."""
        if cell.lasting:
            held = lattice.forget(_without_values(held), lambda _symbol: True)
        else:
            held = lattice.forget(held, _is_fleeting)
        old = self.written.get(cell.key, DEAD)
        new = self.written[cell.key] = lattice.relax(old, held)
        return bool(new != old)

    def still_hold(self, reads: Iterable[tuple[Cell, Any]]) -> bool:
        return all(self.read(cell) == held for cell, held in reads)


def _is_fleeting(symbol: Symbol) -> bool:
    """Whether the symbol can have several values in one run."""
    name = symbol.name
    return bool(name.function or name.varies) if type(name) is Origin else not is_named(symbol)


def _without_values(held: Any) -> Any:
    if type(held) is tuple:
        return tuple(map(_without_values, held))
    return held._replace(value=None) if type(held) is Fact and held is not DEAD else held


def escapes(inputs: Iterable[Fact | None], declared_too: bool) -> list[Write]:
    """Writes of anything at all to the cells that a node's inputs point to."""
    found: list[Cell] = []

    def visit(leaf: Any) -> Any:
        found.extend(leaf.members if type(leaf) is Cells else ())
        return leaf

    lattice.map_leaves(tuple([fact.contents for fact in inputs if fact]), visit)
    return [Write(cell, UNKNOWN) for cell in found if declared_too or cell.initial is DEAD]
