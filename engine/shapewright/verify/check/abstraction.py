"""Partial facts that are true of concrete tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Final, NamedTuple, TypeAlias

from shapewright import sizes
from shapewright.facts import ANY_LIST, UNKNOWN, Cells, Fact, Open, Record, lists
from shapewright.facts.dtypes import INTEGER_RANGES
from shapewright.facts.origins import Origin
from shapewright.verify.cases import sequence, stored, variable
from shapewright.verify.choices import Choices

_MOST_ELEMENTS: Final = 16

Summarizer: TypeAlias = Callable[[Fact], Record | None]


class Abstraction(NamedTuple):
    inputs: tuple[Fact | None, ...]
    numbers: dict[Any, int]
    """The real value of each symbol, by name."""


def abstracted(
    choose: Choices, inputs: Sequence[Fact | None], summary: Summarizer = lambda _: None
) -> Abstraction:
    """Often only one input is abstracted, as where the others are a graph's constants."""
    present = [i for i, fact in enumerate(inputs) if fact]
    chosen = [choose.one(present)] if len(present) > 1 and choose.chance(0.4) else present
    rate = choose.one((0.15, 0.4, 0.8) if chosen is present else (0.8,))
    abstractor = _Abstractor(choose, rate, summary)
    facts = [abstractor.fact(fact) if i in chosen else fact for i, fact in enumerate(inputs)]
    return Abstraction(tuple(facts), abstractor.numbers)


def vaguer(choose: Choices, view: Abstraction) -> Abstraction:
    """A view that tells no more than this one, in the same symbols."""
    inputs = [fact and choose.one((fact, _vaguer(choose, fact))) for fact in view.inputs]
    return Abstraction(tuple(inputs), view.numbers)


def _vaguer(choose: Choices, fact: Fact) -> Fact:
    def some_of(items: tuple[Any, ...]) -> tuple[Any, ...]:
        kept = choose.several((True, False), len(items))
        return tuple([x if keep else UNKNOWN for x, keep in zip(items, kept, strict=True)])

    if type(fact.contents) is Cells:
        return variable(fact.contents.members[0].key, _vaguer(choose, stored(fact)))
    match choose.below(4):
        case 0:
            return Fact(fact.dtype, ANY_LIST)
        case 1 if type(fact.shape) is tuple:
            return Fact(fact.dtype, some_of(fact.shape))
        case 2 if type(fact.value) is tuple:
            return fact._replace(value=lists.informative(some_of(fact.value)))
    return Fact(fact.dtype, fact.shape)


class _Abstractor:
    def __init__(self, choose: Choices, rate: float, summary: Summarizer) -> None:
        self.choose, self.rate, self._summary = choose, rate, summary
        self.numbers: dict[Any, int] = {}
        self._symbols: dict[int, sizes.Size] = {}

    def _chance(self, scale: float = 1) -> bool:
        return self.choose.chance(self.rate * scale)

    def fact(self, fact: Any) -> Fact:
        if type(fact.contents) is Cells:
            # A variable outlives a run, so its sizes are never symbols.
            return _vaguer(self.choose, fact) if self._chance() else Fact(*fact)
        if fact.contents is not UNKNOWN:
            return Fact(fact.dtype, (), None, self._sequence(fact.contents))
        dtype = UNKNOWN if self._chance(0.15) else fact.dtype
        value = fact.value
        if value is None or dtype is UNKNOWN or len(value) > _MOST_ELEMENTS or self._chance(0.4):
            held = UNKNOWN if dtype is UNKNOWN else self._summarized(fact)
            return Fact(dtype, self._shape(fact.shape), None, held)
        value = tuple(self._element(dtype, x) if self._chance() else x for x in value)
        if len(fact.shape) == 1 and dtype in ("int32", "int64") and self._chance(0.2):
            opened = self._opened(value)
            return Fact(dtype, (opened.length,), lists.informative(opened))
        return Fact(dtype, fact.shape, lists.informative(value))

    def _summarized(self, fact: Any) -> Any:
        if not (summary := self._summary(fact)) or self.choose.chance(0.3):
            return UNKNOWN

        def field(x: Any) -> Any:
            if x is None:
                return UNKNOWN
            return self._element(fact.dtype, x) if type(x) is int and self._chance(0.5) else x

        return Record({name: field(x) for name, x in summary.items()})

    def _sequence(self, held: Record) -> Any:
        if self._chance(0.2):
            return UNKNOWN
        if not held["length"]:
            return held
        listed = sequence(tuple(map(self.fact, held["item"].contents))).contents
        if self.choose.chance(0.3):
            return listed
        item = listed["item"]._replace(contents=UNKNOWN)
        return Record({**listed, "length": self._leaf(held["length"]), "item": item})

    def _leaf(self, leaf: Any) -> Any:
        # A 0 behind a name is what a rule forgets most easily.
        is_hidden = type(leaf) is int and self._chance(1 if leaf else 2)
        return self._size(leaf) if is_hidden else leaf

    def _shape(self, shape: tuple[int, ...]) -> Any:
        axes = tuple(map(self._leaf, shape))
        return self._opened(axes) if self._chance(0.5) else axes

    def _opened(self, items: tuple[Any, ...]) -> Open:
        head, tail = (self.choose.one((0, self.choose.below(len(items) + 1))) for _ in "ht")
        length = self._symbol(len(items), 0) if self.choose.chance(0.3) else UNKNOWN
        return Open(items[:head], items[len(items) - tail :], length)

    def _size(self, size: int) -> Any:
        roll = self.choose.below(12)
        if roll < 3:
            return UNKNOWN
        if roll < 7 and size in self._symbols:
            return self._symbols[size]
        if roll == 11:
            return self._symbol(size // 2, 0) * 2 + size % 2
        self._symbols[size] = self._symbol(size, min(size, self.choose.one((0, 0, 1))))
        return self._symbols[size]

    def _element(self, dtype: str, x: Any) -> Any:
        if dtype not in ("int32", "int64") or abs(x) > sizes.MAX_AXIS:
            return UNKNOWN
        if x >= 0 and self.choose.chance(0.6):
            return self._size(x)
        if self.choose.chance(0.4):
            return UNKNOWN
        name = Origin("", f"v{len(self.numbers)}", 0, "element", 0)
        self.numbers[name] = x
        return sizes.symbol(name, *INTEGER_RANGES[dtype])

    def _symbol(self, value: int, least: int) -> sizes.Size:
        name = f"{'n' if least else 'z'}{len(self.numbers)}"
        self.numbers[name] = value
        return sizes.symbol(name, least)
