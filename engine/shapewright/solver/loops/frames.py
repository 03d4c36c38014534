"""Evaluates a dataflow loop as one step."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, MutableMapping
from typing import Any, Protocol

from shapewright import sizes
from shapewright.facts import ANY_TENSOR, DEAD, UNKNOWN, Fact, elements, lattice
from shapewright.facts.elements import Maybe
from shapewright.facts.origins import Origin
from shapewright.graph import Ref
from shapewright.language.runtime.trial import MAX_NUMBER
from shapewright.sizes import Condition, Size, Symbol
from shapewright.solver.cells import escapes, loses_handle
from shapewright.solver.loops.fixpoint import Loop, LoopSolver, Trip
from shapewright.solver.outcome import Guard, Outcome, Trips, excused, once_each, under
from shapewright.solver.plan import Frame, Plan, Step, members, needed_by, sources

TRIP_PORT = -1
"""The port in the origin of a symbol that changes from trip to trip, or is what one ended as."""

MAX_PASSES = 1_000
"""Passes multiply with nesting. After so many in one outer loop, an inner one keeps only dtypes."""


class Host(Protocol):
    """The evaluator of the graph that the loop is in."""

    plan: Plan
    function: str
    results: MutableMapping[str, Outcome]
    loop_passes: int

    def tensor(self, ref: Ref) -> Fact: ...
    def evaluate(self, step: Step, in_loop: bool, head: Fact | None) -> Outcome: ...


class FrameRun:
    """Leaves the outcomes of the loop's nodes in the evaluator, and gives a summary of them."""

    def __init__(self, evaluator: Host, frame: Frame, nested: bool) -> None:
        self.evaluator, self.frame, self.nested = evaluator, frame, nested
        self.results = evaluator.results
        self.numbers = itertools.count()
        entries = {name for node in frame.nodes.values() for name in sources(node)}
        self.outer = [self.results[name] for name in sorted(entries - frame.nodes.keys())]
        self.guard: Guard = frozenset().union(*[outcome.guard for outcome in self.outer])

    def run(self) -> Outcome:
        entry = tuple([self._entry(name) for name in self.frame.back_edges])
        if not self.nested:
            self.evaluator.loop_passes = 0
        elif self.evaluator.loop_passes > MAX_PASSES:
            entry = tuple([fact if fact is DEAD else Fact(fact.dtype) for fact in entry])
        loop = LoopSolver(self._trip, self._fresh, self._varies).solve(entry)
        first: dict[str, Outcome] = loop.first.detail
        needed = [step for step in self.frame.steps if self.evaluator.plan.always_runs(step)]
        failed = any(first[step.name].failed() for step in needed)
        left = self._leave((ANY_TENSOR,) * len(entry) if failed else loop.last)
        every = first if failed else self._every_trip(loop)
        self.results.update(every)
        self.results.update(left)
        effects: list[Any] = []
        for step in self.frame.steps:
            own = _effects(step, every[step.name])
            effects += own if failed and self.evaluator.plan.always_runs(step) else excused(own)
        if any(loses_handle(every[name].outputs) for name in self.frame.back_edges):
            effects += escapes([x for each in self.outer for x in each.outputs], declared_too=False)
        conditions = [
            condition
            for step in needed
            if not first[step.name].guard
            for condition in first[step.name].conditions
            if not any(map(self._varies, condition.symbols))
        ]
        tests = frozenset({loop.any_test.condition, loop.any_body.condition})
        guarded = [n for n, o in loop.any_test.detail.items() if not tests.isdisjoint(o.guard)]
        kept, trips = once_each(effects), Trips(loop.trips, frozenset(guarded), tests)
        return Outcome(
            conditions=tuple(conditions),
            effects=tuple(kept),
            guard=self.guard,
            trips=trips,
        )

    def _every_trip(self, loop: Loop) -> dict[str, Outcome]:
        """Nodes under the loop's condition run only in its body, of which more is known."""
        tests, bodies = loop.any_test.detail, loop.any_body.detail
        condition = loop.any_test.condition
        return {
            name: bodies[name] if condition in outcome.guard else outcome
            for name, outcome in tests.items()
        }

    def _entry(self, name: str) -> Fact:
        entry: Fact = DEAD
        for ref in filter(None, self.frame.nodes[name].inputs):
            # A head that is also fed from inside the loop can be anything.
            inside = ref[0] in self.frame.nodes
            entry = lattice.relax(entry, ANY_TENSOR if inside else self.evaluator.tensor(ref))
        return entry

    def _pass(self, state: tuple[Fact, ...], steps: Iterable[Step]) -> None:
        heads = dict(zip(self.frame.back_edges, state, strict=True))
        for step in steps:
            self.results[step.name] = self.evaluator.evaluate(step, True, heads.get(step.name))

    def _trip(self, state: tuple[Fact, ...]) -> Trip:
        self.evaluator.loop_passes += 1
        self._pass(state, self.frame.steps)
        names = [*self.frame.nodes, *[step.name for step in self.frame.steps]]
        following = tuple([self._fed_back(backs) for backs in self.frame.back_edges.values()])
        goes_on = any(fact is not DEAD for fact in following)
        detail = {name: self.results[name] for name in names}
        return Trip(self._condition(), following if goes_on else None, detail)

    def _fed_back(self, names: list[str]) -> Fact:
        fact: Fact = DEAD
        for name in names:
            fact = lattice.relax(fact, self.evaluator.tensor((name, 0)))
        return fact

    def _condition(self) -> Maybe:
        """The loop goes on exactly when its exits do not fire."""
        exits = [self.results[name] for name in self.frame.exits]
        guards = {outcome.guard - self.guard for outcome in exits if not outcome.dead}
        if not guards:
            return True if exits else UNKNOWN
        ends = guards.pop()
        if guards or not all(isinstance(end, Condition) for end in ends):
            return UNKNOWN
        return elements.negate(elements.all_of(e for e in ends if isinstance(e, Condition)))

    def _leave(self, last: tuple[Fact, ...]) -> dict[str, Outcome]:
        needed = needed_by(self.frame.nodes, self.frame.exits)
        steps = [s for s in self.frame.steps if any(node.name in needed for node in members(s))]
        self._pass(last, steps)
        renamed: dict[Symbol, Size] = {}

        def rename(symbol: Symbol) -> Size:
            if self._varies(symbol) and symbol not in renamed:
                place = (self.frame.exits[0], TRIP_PORT, "inner", len(renamed), self.nested)
                origin = Origin(self.evaluator.function, *place)  # type: ignore[arg-type]
                renamed[symbol] = sizes.symbol(origin, symbol.lo, symbol.hi)
            return renamed.get(symbol, symbol)

        def outside(name: str, outcome: Outcome) -> Outcome:
            outputs = lattice.substitute(outcome.outputs, rename)
            # An exit may or may not depend on an input that only the body uses.
            guard = self.guard & outcome.guard
            guard = guard if guard == self.guard else guard | {(name,)}
            return outcome if outcome.dead else Outcome(outputs, outcome.ports, guard=guard)

        return {name: outside(name, self.results[name]) for name in self.frame.exits}

    def _fresh(self, lo: float, hi: float) -> Size:
        function, number = self.evaluator.function, next(self.numbers)
        origin = Origin(function, self.frame.name, TRIP_PORT, "inner", number, True)
        return sizes.symbol(origin, max(lo, -MAX_NUMBER), min(hi, MAX_NUMBER))

    def _varies(self, symbol: Symbol) -> bool:
        name = symbol.name
        if type(name) is not Origin or name.function != self.evaluator.function:
            return False
        return name.node == self.frame.name or name.node in self.frame.nodes


def _effects(step: Step, outcome: Outcome) -> Iterable[Any]:
    return outcome.effects if type(step) is Frame else under(step.name, outcome.effects)
