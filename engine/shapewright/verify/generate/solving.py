"""Runs a rule on symbols, and finds numbers for them that it accepts."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, Final

from shapewright import sizes
from shapewright.facts import Fact, lattice
from shapewright.verify.cases import Case, Place
from shapewright.verify.choices import Choices
from shapewright.verify.generate import data
from shapewright.verify.generate.numbers import MOST_ELEMENTS
from shapewright.verify.generate.sampling import Sampler

_MAX_REPAIRS: Final = 14
_LARGEST: Final = 64


def solved(sampler: Sampler, case: Case, places: Collection[Place] | None = None) -> Case | None:
    """Finds numbers near the case's that take the rule down one way through its forks.

    With `places`, only the sizes of those tensors may change.
    """
    choose = sampler.choose
    start: dict[Any, int] = {}
    free_values = choose.chance(0.6)

    def unknown(number: int, lo: int) -> sizes.Size:
        name = ("draw", len(start))
        start[name] = number
        return sizes.symbol(name, min(lo, number), max(number, _LARGEST))

    def opened(place: Place, fact: Any) -> Fact:
        dtype, shape, value, _ = fact
        is_setting = "int" in dtype and len(value or ()) <= MOST_ELEMENTS and len(shape) < 3
        if (place in places) if places else not is_setting:
            return Fact(dtype, tuple(unknown(n, 1) for n in shape))
        if free_values and value and not places:
            value = tuple(unknown(x, -8) for x in value)
        return Fact(dtype, shape, value)

    def number(symbol: sizes.Symbol) -> int:
        return (numbers or start)[symbol.name]

    def closed(place: Place, fact: Any) -> Fact:
        shape, value = lattice.substitute((fact.shape, fact.value), number)
        if value:
            return data.holding(fact.dtype, shape, value)
        old = case.groups[place[0]][place[1]]
        if old.value:
            return data.resized(choose, old, shape)
        return sampler.tensor(fact.dtype, shape)

    symbolic = case.mapped(opened)
    answer = sampler.subject.screen(symbolic, choose)
    if not answer.outputs or not (answer.trial.conditions or places):
        return None
    conditions = [c for c in answer.trial.conditions if all(x.name in start for x in c.symbols)]
    numbers = _satisfying(choose, conditions, start)
    return None if numbers is None else symbolic.mapped(closed)


def _satisfying(
    choose: Choices, conditions: Sequence[sizes.Condition], start: dict[Any, int]
) -> dict[Any, int] | None:
    """Small numbers that meet all conditions, found by repairing one condition at a time."""
    numbers = dict(start)

    def holds(condition: sizes.Condition) -> bool:
        try:
            return sizes.evaluate(condition, numbers)
        except (ArithmeticError, ValueError):
            return False

    for _ in range(_MAX_REPAIRS):
        broken = [condition for condition in conditions if not holds(condition)]
        if not broken:
            return numbers
        condition = choose.one(broken)
        symbol = choose.one(sorted(condition.symbols, key=lambda x: str(x.name)))
        old = numbers[symbol.name]
        related = [other for other in conditions if symbol in other.symbols]
        fits: list[tuple[int, int, int]] = []
        likely = {*range(-1, 10), 12, 16, *numbers.values(), old + 1, 2 * old}
        for new in (*likely, *range(10, _LARGEST + 1)):
            if fits and new not in likely:
                break
            numbers[symbol.name] = new
            if symbol.lo <= new <= symbol.hi and holds(condition):
                fits.append((-sum(map(holds, related)), abs(new - old), new))
        best = [new for score, _, new in sorted(set(fits)) if score == min(fits)[0]]
        nearest = best[: choose.one((1, 2, 4, 8))]
        numbers[symbol.name] = choose.one(nearest or range(max(int(symbol.lo), 1), 5))
    return None
