"""Finds a short way to compute sizes from the tensors that a graph has anyway.

The search is greedy: each tensor gets the recipe that adds the least work to what earlier ones have
already paid for. A recipe reads only tensors that come before its reader, so none makes a cycle.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, Final, NamedTuple

from shapewright import sizes
from shapewright.facts import UNKNOWN, Fact
from shapewright.graph.edits import Kind, Source, Step
from shapewright.rewrite.bodies import is_fixed
from shapewright.sizes import Expr, Size
from shapewright.sizes.algebra.atoms import Quotient
from shapewright.sizes.algebra.terms import Steps

MAX_DEPTH: Final = 10
MAX_LENGTH: Final = 16
MAX_OPTIONS: Final = 4
"""How many tensors are tried as the source of one value."""


class Recipe(NamedTuple):
    source: Source
    work: frozenset[Step | str] = frozenset()
    """The steps, and the names of the nodes, that nothing needs yet."""
    ready: int = -1
    """The position of the last node that it reads."""


def vector(items: Iterable[Any]) -> Fact:
    value = tuple(items)
    return Fact("int64", (len(value),), value)


def scalar(item: Any) -> Fact:
    return Fact("int64", (), (item,))


class Recipes:
    """`kinds` are the steps that may be used. `originals` gives the graph's own ways to a value."""

    def __init__(
        self,
        kinds: Collection[Kind],
        originals: Callable[[Fact, Search], Iterable[Recipe]] = lambda value, search: (),
    ) -> None:
        self.kinds, self.originals = kinds, originals
        self.shapes: dict[Fact, Recipe] = {}
        """For each shape, the first tensor that has it."""
        self.held: dict[Fact, Recipe] = {}
        """What is paid for."""
        self.holders: dict[Any, dict[Fact, None]] = {}
        """By size, the shapes and the held vectors that have it."""
        self.steps: dict[Step, tuple[Fact, int]] = {}
        self.paid: set[Step] = set()

    def offer_shape(self, tensor: str, shape: Any, ready: int) -> None:
        if type(shape) is tuple and not is_fixed(shape) and (value := vector(shape)):
            if value not in self.shapes or ready < self.shapes[value].ready:
                self.shapes[value] = Recipe(tensor, ready=ready)
            self._index(value)

    def offer_value(self, source: Source, value: Fact, ready: int) -> None:
        if value not in self.held or ready < self.held[value].ready:
            self.held[value] = Recipe(source, ready=ready)
        if value.dtype == "int64" and len(value.shape) == 1:
            self._index(value)

    def find(self, value: Fact, before: int) -> Recipe | None:
        return Search(self, before).best(value)

    def pay(self, source: Source) -> list[str]:
        """Notes that the graph will compute `source`, and gives the tensors that this reads."""
        if not isinstance(source, Step):
            return [source] if isinstance(source, str) else []
        if source in self.paid:
            return []
        self.paid.add(source)
        if source in self.steps:
            self.offer_value(source, *self.steps[source])
        return [tensor for operand in source.operands for tensor in self.pay(operand)]

    def _index(self, value: Any) -> None:
        for item in value.value:
            if item is not UNKNOWN and not isinstance(item, int):
                self.holders.setdefault(item, {})[value] = None


class Search:
    """The recipes for one reader, which is at the position `before`."""

    def __init__(self, recipes: Recipes, before: int) -> None:
        self.recipes, self.before = recipes, before
        self._found: dict[tuple[Fact, bool], Recipe | None] = {}
        self._depth = 0

    def best(self, value: Fact, may_join: bool = True) -> Recipe | None:
        if is_fixed(value.value):
            return Recipe(value)
        if (held := self.recipes.held.get(value)) and held.ready < self.before:
            return held
        key = (value, may_join and len(value.value or ()) > 1)
        if key not in self._found and self._depth < MAX_DEPTH:
            # No recipe for a value may rest on that value.
            self._found[key] = None
            self._depth += 1
            self._found[key] = _shortest(filter(None, self._options(*key)))
            self._depth -= 1
        return self._found.get(key)

    def _options(self, value: Any, may_join: bool) -> Iterator[Recipe | None]:
        yield from self.recipes.originals(value, self)
        items = value.value
        if len(value.shape) > 1 or len(items) > MAX_LENGTH or not self.recipes.kinds:
            return
        if value.dtype == "int32":
            yield self._step(value, "cast", self.best(value._replace(dtype="int64")), of="int32")
        if value.dtype != "int64":
            return
        yield from self._picks(value)
        if may_join:
            yield self._joined(value)
        if len(items) == 1:
            other = self.best(scalar(items[0]) if value.shape else vector(items))
            kind: Kind = "reshape" if value.shape else "pick"
            yield self._step(value, kind, other, Recipe(vector([1]) if value.shape else scalar(0)))
            for kind, *operands in _operations(items[0]):
                found = [self.best(value._replace(value=(operand,))) for operand in operands]
                yield self._step(value, kind, *found)

    def _picks(self, value: Any) -> Iterator[Recipe | None]:
        """From a vector that has all the elements."""
        items, shapes, held = value.value, self.recipes.shapes, self.recipes.held
        rare = next(item for item in items if not isinstance(item, int))
        holders: Any = self.recipes.holders.get(rare, ())
        wholes = [whole for whole in holders if {*items} <= {*whole.value}]
        readable = [w for w in wholes if w in shapes and shapes[w].ready < self.before]
        if value in readable:
            yield self._step(value, "shape", shapes[value])
        for whole in readable if value.shape else ():
            for start in range(len(whole.value)):
                if whole.value[start : start + len(items)] == items:
                    yield self._step(value, "axes", shapes[whole], of=(start, start + len(items)))
        at_hand = [w for w in wholes if w in held and held[w].ready < self.before]
        for whole in (*at_hand[:1], *readable[:MAX_OPTIONS]):
            if whole != value:
                places = value._replace(value=tuple(map(whole.value.index, items)))
                yield self._step(value, "pick", self.best(whole, False), Recipe(places))

    def _joined(self, value: Any) -> Recipe | None:
        items = value.value
        cuts: list[Sequence[Recipe] | None] = [()]
        for stop in range(1, len(items) + 1):
            options = [
                (*head, piece)
                for start, head in enumerate(cuts)
                if head is not None
                and stop - start < len(items)
                and (piece := self.best(vector(items[start:stop]), False))
            ]
            cuts.append(min(options, key=lambda o: (len(_work(o)), len(o)), default=None))
        return self._step(value, "join", *cuts[-1]) if cuts[-1] else None

    def _step(self, value: Fact, kind: Kind, *operands: Any, of: Any = None) -> Recipe | None:
        if kind not in self.recipes.kinds or None in operands:
            return None
        step = Step(kind, tuple([operand.source for operand in operands]), of)
        ready = max(operand.ready for operand in operands)
        self.recipes.steps[step] = (value, ready)
        return Recipe(step, _work(operands) | {step}, ready)


def _shortest(options: Iterable[Recipe]) -> Recipe | None:
    """What is not paid for takes at least one step, so the search ends at the first such."""
    best = None
    for option in options:
        if len(option.work) <= 1:
            return option
        if best is None or len(option.work) < len(best.work):
            best = option
    return best


def _work(recipes: Iterable[Recipe]) -> frozenset[Step | str]:
    return frozenset(itertools.chain.from_iterable(recipe.work for recipe in recipes))


def _operations(size: Any) -> Iterator[tuple[Kind, Size, Size]]:
    """The ways to get a size from two simpler ones."""
    if not isinstance(size, Expr):
        return
    if isinstance(size, Quotient):
        top, bottom = size.parts
        if sizes.bounds(top)[0] >= 0 and sizes.bounds(bottom)[0] >= 1:
            yield "//", top, bottom
    elif isinstance(size, Steps):
        if size.lo >= 0:
            yield "//", size.whole, size.whole.step
    elif size.constant:
        yield "+", size - size.constant, size.constant
    else:
        atoms, factor = size.terms[-1]
        rest: Size = 1
        for atom in atoms[1:]:
            rest *= atom
        if len(size.terms) > 1:
            term = atoms[0] * rest * abs(factor)
            yield ("+", size - term, term) if factor > 0 else ("-", size + term, term)
        elif factor != 1:
            yield "*", atoms[0] * rest, factor
        elif atoms[1:]:
            yield "*", atoms[0], rest
