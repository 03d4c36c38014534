"""The public view of what is known of a tensor."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from shapewright.api.analysis import GraphAnalysis
from shapewright.api.names import exported
from shapewright.facts import DEAD, UNKNOWN, Fact, Open
from shapewright.facts.text import show
from shapewright.sizes import Real, Size


class Shape(tuple[Size, ...]):
    """A tuple of sizes."""

    __slots__ = ()

    def evaluate(self, values: Mapping[Any, int] | None = None, /, **named: int) -> tuple[int, ...]:
        """The numbers, given one for each name. Raises InputError if one is missing or negative."""
        given = {**(values or {}), **named}
        return tuple([axis if isinstance(axis, int) else axis.evaluate(given) for axis in self])


class Tensor:
    """What is true of one tensor in every successful run."""

    __slots__ = ("_analysis", "_fact", "name")

    def __init__(self, name: str, fact: Fact, analysis: GraphAnalysis) -> None:
        self.name, self._fact, self._analysis = name, fact, analysis

    @property
    def dtype(self) -> str | None:
        """NumPy's name for the element type, or None if it is unknown."""
        return None if self._fact.dtype is UNKNOWN or self.dead else self._fact.dtype

    @property
    def shape(self) -> Shape | None:
        """Each axis as a number or a symbolic size, or None if the rank is unknown."""
        shape = self._fact.shape
        return None if isinstance(shape, Open) else Shape(exported(shape, self._analysis.name_of))

    @property
    def value(self) -> tuple[Any, ...] | None:
        """A small tensor's elements in row-major order, with None for each that is unknown."""
        value = self._fact.value
        if value is None or isinstance(value, Open):
            return None
        items = exported(value, self._analysis.name_of)
        return tuple(None if x is UNKNOWN or type(x) is Real else x for x in items)

    @property
    def dead(self) -> bool:
        """Whether no run computes the tensor, as in a branch that is never taken."""
        return self._fact is DEAD

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tensor) and (self.name, self._fact) == (other.name, other._fact)

    def __hash__(self) -> int:
        return hash((self.name, self._fact))

    def __str__(self) -> str:
        return show(self._fact, self._analysis.name_of)

    def __repr__(self) -> str:
        return f"<Tensor {self.name!r}: {self}>"
