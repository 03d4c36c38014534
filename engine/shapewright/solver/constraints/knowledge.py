"""What a scope has learned of its symbols, from the conditions of the nodes that always run.

It is applied where a symbol is born. The consumers then follow by being evaluated again.
A relation between symbols, which replaces none of them, is applied to each node's outputs.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, MutableMapping
from typing import Any

from shapewright import sizes
from shapewright.facts import UNKNOWN, Fact, elements, lattice
from shapewright.facts.limits import is_axis_limit
from shapewright.facts.origins import Origin
from shapewright.sizes import Condition, Expr, Size, Symbol, Truth
from shapewright.solver.layered import Layered


class Knowledge:
    def __init__(self, function: str, depths: Mapping[str, int]) -> None:
        self.function, self.depths = function, depths
        self.known: MutableMapping[Hashable, Size] = {}
        """By a symbol's name: what it equals, or its own narrower self."""
        self._constraints: MutableMapping[int, tuple[Condition, str]] = {}
        self.constraining: MutableMapping[str, None] = {}
        """The nodes of the constraints."""
        self.narrowed: list[Hashable] = []
        """The names of which more is known since the list was last emptied."""
        self.relations = sizes.Relations()
        """Inequalities that no replacement can express. They simplify the outputs of nodes."""
        self._unsolved: MutableMapping[Condition, None] = {}
        """Conditions that replace no symbol, which every round would otherwise try again."""
        self._candidates: dict[Condition, str] = {}
        """Those of them that are to become relations."""
        self._cases: MutableMapping[tuple[Hashable, Truth], int] = {}
        """By an unknown's name and a test: what its rule says it is where that test holds."""
        self._simplified: dict[Fact, Fact] = {}

    def forked(self, depths: Mapping[str, int]) -> Knowledge:
        """One that goes on from here, and leaves this one as it is."""
        fork = Knowledge(self.function, depths)
        fork.known, fork._unsolved = Layered(self.known), Layered(self._unsolved)
        fork._constraints, fork.constraining = (
            Layered(self._constraints),
            Layered(self.constraining),
        )
        fork.relations, fork._cases = self.relations, Layered(self._cases)
        return fork

    @property
    def constraints(self) -> Iterable[tuple[Condition, str]]:
        """What nodes require that was solved or became a relation, each with its node."""
        return [each for each in self._constraints.values() if not is_axis_limit(each[0])]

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
        """Whether the conditions replace or narrow any symbol.

        One that contradicts what came before is left out: its node fails when it runs again.
        """
        before = len(self._constraints)
        settled: set[Condition] = set()
        for condition, node in conditions:
            if condition not in settled:
                settled.add(condition)
                self._learn(condition, node)
        return len(self._constraints) > before

    def relate(self, inherited: Iterable[Condition] = ()) -> bool:
        """Makes relations of the inequalities that were left unsolved. Whether that changed any."""
        held = [self.applied(c) for c in (*self.relations.conditions, *inherited)]
        for condition, node in self._candidates.items():
            if isinstance(current := self.applied(condition), Condition):
                self._record(current, node)
                held.append(current)
        self._candidates.clear()
        parts = {part for truth in held if truth is not False for part in sizes.conjuncts(truth)}
        if parts == self.relations.conditions:
            return False
        self.relations, self._simplified = sizes.Relations(parts), {}
        return True

    def simplified(self, fact: Fact) -> Fact:
        """The fact less the choices that the relations settle."""
        if fact not in self._simplified:
            self._simplified[fact] = lattice.map_terms(fact, self._simplified_leaf)
        return self._simplified[fact]

    def _simplified_leaf(self, leaf: Any) -> Any:
        return self.relations.simplify(leaf) if isinstance(leaf, Expr | Condition) else leaf

    def _record(self, condition: Condition, node: str) -> None:
        self._constraints[len(self._constraints)] = (condition, node)
        self.constraining[node] = None

    def _learn(self, condition: Truth, node: str) -> None:
        current = self.applied(condition)
        if isinstance(current, Condition):
            current = sizes.split_at_zero(current)
        if isinstance(current, bool) or current in self._unsolved:
            return
        if any(map(self._is_unsteady, current.symbols)):
            return
        parts = sizes.conjuncts(current)
        if len(parts) > 1:
            for part in parts:
                self._learn(part, node)
            return
        solved = sizes.solve(current, self._order) or self._by_cases(current)
        solved = {s: size for s, size in solved.items() if elements.tracked(size) is not UNKNOWN}
        if solved:
            self._record(current, node)
            self.known.update({symbol.name: size for symbol, size in solved.items()})
            self.narrowed += [symbol.name for symbol in solved]
        else:
            self._unsolved[current] = None
            if sizes.settles_choices(current):
                self._candidates[current] = node
        for symbol, size in solved.items():
            if not (type(size) is Symbol and size.name == symbol.name):
                self._learn(sizes.fits(size, symbol), node)

    def define(self, condition: Truth) -> None:
        """Notes what a rule says of an unknown that it made, as in `n >= 1 or unknown == 0`."""
        for test, symbol, number in self._unless(condition):
            self._cases[symbol.name, sizes.negate(test)] = number

    def _by_cases(self, condition: Condition) -> dict[Symbol, Size]:
        """`test or unknown == 5` solves an unknown that is defined where the test holds."""
        for test, symbol, number in self._unless(condition) if self._cases else ():
            if (defined := self._cases.get((symbol.name, test))) is not None:
                return {symbol: sizes.select(test, defined, number)}
        return {}

    def _unless(self, condition: Truth) -> Iterator[tuple[Condition, Symbol, int]]:
        """The ways to read the condition as `test or symbol == number`."""
        broken = (
            sizes.conjuncts(sizes.negate(condition)) if isinstance(condition, Condition) else ()
        )
        for other, unequal in (broken, broken[::-1]) if len(broken) == 2 else ():
            test = sizes.negate(other)
            if isinstance(test, Condition) and test.symbols.isdisjoint(unequal.symbols):
                for symbol, size in sizes.solve(sizes.negate(unequal), self._order).items():
                    if type(size) is int and type(symbol.name) is Origin:
                        yield test, symbol, size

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
