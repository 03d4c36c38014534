"""What a result says of inputs that are not empty, which is shorter and what people read."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterable
from typing import cast

from shapewright import sizes
from shapewright.api.analysis import Analysis
from shapewright.sizes import Condition, Size, Symbol, Truth
from shapewright.solver import ASSUMED
from shapewright.solver.constraints.knowledge import Knowledge
from shapewright.solver.scope import MAX_ROUNDS


def needing_empty_inputs(analysis: Analysis) -> list[tuple[Condition, str]]:
    """The conditions that only an empty input meets, each with its node."""
    return [
        (condition, node)
        for condition, node in analysis.scope.knowledge.constraints
        if node != ASSUMED
        and all(map(analysis.symbols.is_input_size, condition.symbols))
        and unless_empty(condition) is False
    ]


def unless_empty(condition: Condition) -> Truth:
    """The condition, where all of its sizes are at least 1."""
    return _given(condition, {symbol.name for symbol in condition.symbols})


def _given(condition: Condition, positive: set[Hashable]) -> Truth:
    """The condition, where the symbols of these names are at least 1."""

    def raised(symbol: Symbol) -> Size:
        return (sizes.narrow(symbol, 1) if symbol.name in positive else None) or symbol

    return sizes.substitute(condition, raised)


class NonEmpty:
    """Takes every input size to be at least 1, but for those that a requirement ties to 0."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._positive = {symbol.name for symbol in analysis.input_sizes.values()}
        for condition, _ in analysis.requirements:
            if _given(condition, self._positive) is False:
                self._positive -= {symbol.name for symbol in condition.symbols}

    @functools.cached_property
    def may_be_zero(self) -> list[str]:
        """The names of the sizes that are taken to be positive, though no requirement says so."""
        conditions = [condition for condition, _ in self._analysis.requirements]
        never = {symbol.name for condition in conditions for symbol in _never_zero(condition)}
        known, free = self._analysis.input_sizes, self._positive - never
        return [name for name, symbol in known.items() if symbol.name in free and symbol.lo == 0]

    @functools.cached_property
    def requirements(self) -> list[tuple[Condition, tuple[Condition, str]]]:
        exact = self._analysis.requirements
        truths = [(_given(condition, self._positive), source) for condition, source in exact]
        left = [(truth, source) for truth, source in truths if isinstance(truth, Condition)]
        return sizes.simplest(left)

    def lower_bounds(self, symbols: Iterable[Symbol]) -> list[Condition]:
        truths = [sizes.symbol(s.name) >= 1 for s in symbols if s.name in self._positive]
        return [truth for truth in truths if isinstance(truth, Condition)]

    def size(self, size: Size) -> Size:
        return self._knowledge.relations.simplify(cast(Size, self._knowledge.applied(size)))

    @functools.cached_property
    def _knowledge(self) -> Knowledge:
        knowledge = Knowledge("", self._analysis.scope.plan.depths)
        conditions = self.lower_bounds(self._analysis.input_sizes.values())
        conditions += [condition for condition, _ in self.requirements]
        for _ in range(MAX_ROUNDS):
            if not knowledge.learn((condition, "") for condition in conditions):
                break
        knowledge.relate()
        return knowledge


def _never_zero(condition: Condition) -> list[Symbol]:
    """One test of all the symbols together spares a long condition a test of each."""
    free = {symbol for symbol in condition.symbols if symbol.lo <= 0}
    if not _allows_zero(condition, free):
        free = {symbol for symbol in free if _allows_zero(condition, [symbol])}
    return list(condition.symbols - free)


def _allows_zero(condition: Condition, symbols: Iterable[Symbol]) -> bool:
    try:
        return condition.substitute(dict.fromkeys(symbols, 0)) is not False
    except ZeroDivisionError:
        return False
