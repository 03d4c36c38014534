"""What a scope has learned of its symbols, from the conditions of the nodes that always run.

It is applied where a symbol is born. The consumers then follow by being evaluated again.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from shapewright import sizes
from shapewright.facts import UNKNOWN, elements
from shapewright.facts.origins import Origin
from shapewright.sizes import Condition, Size, Symbol, Truth


class Knowledge:
    def __init__(self, function: str, depths: Mapping[str, int]) -> None:
        self.function, self.depths = function, depths
        self.known: dict[Hashable, Size] = {}
        """By a symbol's name: what it equals, or its own narrower self."""
        self.lessons: list[tuple[Condition, str]] = []
        """The conditions that taught something, each with its node."""
        self.teachers: set[str] = set()
        self._barren: set[Condition] = set()
        """Conditions that teach nothing, which every round would otherwise try to solve again."""

    def resolve(self, symbol: Symbol) -> Size:
        current, passed = symbol, []
        size = self.known.get(current.name, current)
        while type(size) is Symbol and size.name != current.name:
            passed.append(current.name)
            current = size
            size = self.known.get(current.name, current)
        if type(size) is not Symbol:
            size = self.applied(size)
        elif size is not current:
            both = sizes.narrow(current, size.lo, size.hi, size.step)
            size = size if both is None else both
        self.known.update(dict.fromkeys(passed, size))
        return size

    def applied(self, term: Any) -> Any:
        """A size or condition, in terms of what remains unknown."""
        if isinstance(term, int) or not self.known:
            return term
        try:
            return sizes.substitute(term, self.resolve)
        except ZeroDivisionError:
            return term

    def learn(self, conditions: Iterable[tuple[Condition, str]]) -> bool:
        """Whether the conditions taught anything new.

        One that contradicts what came before teaches nothing: its node fails when it runs again.
        """
        before = len(self.lessons)
        settled: set[Condition] = set()
        for condition, node in conditions:
            if condition not in settled:
                settled.add(condition)
                self._learn(condition, node)
        return len(self.lessons) > before

    def would_learn(self, conditions: Iterable[Condition]) -> bool:
        trial = Knowledge(self.function, self.depths)
        return trial.learn([(self.applied(condition), "") for condition in conditions])

    def _learn(self, condition: Truth, node: str) -> None:
        current = self.applied(condition)
        if isinstance(current, bool) or current in self._barren:
            return
        if any(map(self._is_unsteady, current.symbols)):
            return
        parts = sizes.conjuncts(current)
        if len(parts) > 1:
            for part in parts:
                self._learn(part, node)
            return
        taught = sizes.solve(current, self._order)
        taught = {s: size for s, size in taught.items() if elements.tracked(size) is not UNKNOWN}
        if taught:
            self.lessons.append((current, node))
            self.teachers.add(node)
            self.known.update({symbol.name: size for symbol, size in taught.items()})
        else:
            self._barren.add(current)
        for symbol, size in taught.items():
            if not (type(size) is Symbol and size.name == symbol.name):
                self._learn(sizes.fits(size, symbol), node)

    def _is_unsteady(self, symbol: Symbol) -> bool:
        """Whether the symbol's name may stand for another quantity in the next round or trip."""
        name = symbol.name
        own = type(name) is Origin and name.function == self.function
        return own and (name.varies or name.part == "inner")  # type: ignore[attr-defined]

    def _order(self, symbol: Symbol) -> tuple[Any, ...] | None:
        """The user's names come first, then symbols in the order of their birth."""
        name = symbol.name
        if type(name) is Origin and name.function == self.function:
            return (self.depths.get(name.node, 0), name.node, name.port, name.part, name.position)
        return (-1, name) if type(name) is str and not self.function else None
