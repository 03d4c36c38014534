"""Makes every unknown of a node's outputs a symbol, named by where it first appears."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Final

from shapewright import sizes
from shapewright.facts import DEAD, UNKNOWN, Fact, Open, elements, lattice, lists
from shapewright.facts.dtypes import INTEGER_RANGES
from shapewright.facts.origins import Origin, Part, Placeholder
from shapewright.sizes import MAX_AXIS, Size, Symbol

MAX_NAMED_ELEMENTS: Final = 16

# The dtypes whose elements can become sizes or decide branches.
_RANGES: Final = {"bool": (0, 1), **{name: INTEGER_RANGES[name] for name in ("int32", "int64")}}


def _nameable_elements(fact: Fact) -> tuple[Any, ...]:
    if fact.dtype not in _RANGES or type(fact.shape) is not tuple or len(fact.shape) > 2:
        return ()
    count = 1
    for axis in fact.shape:
        if type(axis) is not int:
            return ()
        count *= axis
    if count > MAX_NAMED_ELEMENTS:
        return ()
    if isinstance(fact.value, Open):
        return tuple(lists.open_list(fact.value.head, fact.value.tail, count))
    return fact.value or (UNKNOWN,) * count


def has_unknowns(fact: Fact) -> bool:
    dtype, shape, value, _ = fact
    if isinstance(shape, Open):
        return shape.length is UNKNOWN and fact is not DEAD
    if UNKNOWN in shape:
        return True
    if dtype not in _RANGES or (type(value) is tuple and value and UNKNOWN not in value):
        return False
    return UNKNOWN in _nameable_elements(fact)


class Naming:
    """Names the unknowns of one node. `resolve` applies what was learned of a new symbol."""

    is_fed = False
    """Whether the node is an input of the model."""

    def __init__(
        self,
        function: str,
        node: str,
        varies: bool,
        placeholders: int | None,
        resolve: Callable[[Symbol], Size],
    ) -> None:
        self.function, self.node, self.varies = function, node, varies
        self.depth, self.resolve = placeholders, resolve
        self.names: dict[Symbol, Size] = {}

    def outputs(self, facts: Sequence[Fact]) -> tuple[Fact, ...]:
        # All axes come first, so a size that is also an element is named as a size.
        named, has_placeholders = list(facts), self.depth is not None
        ports = [i for i, fact in enumerate(facts) if has_placeholders or has_unknowns(fact)]
        for step in (self._shape, self._value):
            for port in ports:
                named[port] = step(port, named[port])
        return lattice.substitute(tuple(named), self._rename) if has_placeholders else tuple(named)

    def named(self, symbol: Symbol) -> Size:
        """What a placeholder became, if the outputs hold it."""
        return self.names.get(symbol, symbol)

    def _shape(self, port: int, fact: Fact) -> Fact:
        if fact is None or fact is DEAD:
            return fact
        shape = fact.shape
        if isinstance(shape, Open):
            rank = self._settle(shape.length, port, "rank", 0, lists.least_length(shape), MAX_AXIS)
            rank = self.names.get(rank, rank)
            shape = lists.open_list(shape.head, shape.tail, rank)
        if not isinstance(shape, Open):
            shape = tuple(
                [self._settle(size, port, "axis", i, 0, MAX_AXIS) for i, size in enumerate(shape)]
            )
        return Fact(fact.dtype, shape, fact.value, fact.contents)

    def _value(self, port: int, fact: Fact) -> Fact:
        items = () if fact is None else _nameable_elements(fact)
        if not items:
            return fact
        bounds = _RANGES[str(fact.dtype)]
        part: Part = "fed" if self.is_fed and len(items) == 1 else "element"
        value = [self._settle(x, port, part, i, *bounds) for i, x in enumerate(items)]
        if fact.dtype == "bool":
            value = [elements.truth(x) for x in value]
        return Fact(fact.dtype, fact.shape, tuple(value), fact.contents)

    def _settle(self, x: Any, port: int, part: Part, position: int, lo: int, hi: int) -> Any:
        if x is UNKNOWN:
            return self._born(port, part, position, lo, hi)
        if type(x) is Symbol and self._owns(x) and x not in self.names:
            lo = int(max(lo, x.lo))
            self.names[x] = self._born(port, part, position, lo, int(max(lo, min(hi, x.hi))))
        return x

    def _born(self, port: int, part: Part, position: int, lo: int, hi: int) -> Size:
        origin = Origin(self.function, self.node, port, part, position, self.varies)
        size = sizes.symbol(origin, lo, hi)
        return self.resolve(size) if isinstance(size, Symbol) else size

    def _owns(self, symbol: Symbol) -> bool:
        return type(symbol.name) is Placeholder and symbol.name.depth == self.depth

    def _rename(self, symbol: Symbol) -> Size:
        if symbol not in self.names and self._owns(symbol):
            lo, hi = int(symbol.lo), int(symbol.hi)
            self.names[symbol] = self._born(0, "inner", len(self.names), lo, hi)
        return self.names.get(symbol, symbol)
