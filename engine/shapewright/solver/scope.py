"""Solves one graph: evaluates its steps, learns, and evaluates again what that changes."""

from __future__ import annotations

import functools
import heapq
from collections.abc import Hashable, Iterable, Iterator, Mapping, MutableMapping
from typing import Any, Final

from shapewright.facts import DEAD, UNKNOWN, Cell, Fact
from shapewright.language.runtime.trial import Write
from shapewright.sizes import Condition
from shapewright.solver.claims import Claims
from shapewright.solver.context import Context
from shapewright.solver.evaluation import Evaluator
from shapewright.solver.outcome import Outcome, excused, under
from shapewright.solver.plan import Frame, Plan, Step
from shapewright.solver.writers import last_writer

# Each round only narrows what the last left true, so stopping early is sound.
MAX_ROUNDS: Final = 32
MAX_EAGER_NODES: Final = 3


class Scope(Evaluator):
    """A function's body at one call. Its writes are left to the caller."""

    def __init__(
        self, context: Context, plan: Plan, arguments: Mapping[str, Fact | None], assumed: Claims
    ) -> None:
        super().__init__(context, plan, arguments, assumed)
        self.noted: MutableMapping[str, Step] = {}
        """The steps whose outcomes have conditions or effects."""
        self._unlearned: dict[str, Step] = {}
        """Those whose conditions are new since the last round."""
        self._pending: list[tuple[int, str]] = []
        self._queued: set[str] = set()
        self._calm_until = 0

    def solve(self) -> None:
        results, evaluate = self.results, self.evaluate
        untried: dict[str, Step] = {}
        for step in self.plan.steps:
            outcome = results[step.name] = evaluate(step)
            if not outcome.plain:
                self._note(step, outcome)
                if outcome.conditions:
                    untried[step.name] = step
            if untried and self._learn_early(untried, self.plan.depths.get(step.name, 0)):
                untried = {}
        self.settle()

    def _learn_early(self, steps: Mapping[str, Step], depth: int) -> bool:
        """Most constraints come in the first layers, and the rest then needs only one pass.

        Past a few, each puts the next off until twice its depth, which keeps the work linear.
        False if these are put off.
        """
        if depth < self._calm_until or not self._settle_cells():
            return False
        if self.knowledge.learn(self._conditions(steps)):
            if len(self.knowledge.constraining) >= MAX_EAGER_NODES:
                self._calm_until = 2 * depth + 1
            self._learn()
            self._next_round()
            self._propagate()
        return True

    def _settle_cells(self) -> bool:
        """Brings the readers of cells up to date. False if a writer may still be to come."""
        return True

    def settle(self) -> None:
        self._propagate()
        for _ in range(MAX_ROUNDS):
            learned = self._learn()
            if not (self._relate() or learned):
                return
            self._next_round()
            self._propagate()

    def _learn(self) -> bool:
        """One constraint unlocks another: `h // 2` being even says more once `h` is known to be."""
        conditions, rounds = list(self._conditions(self._unlearned)), 0
        self._unlearned = {}
        while rounds < MAX_ROUNDS and self.knowledge.learn(conditions):
            rounds += 1
        return rounds > 0

    def _relate(self) -> bool:
        """Schedules the nodes whose outputs new relations simplify. Whether there are any."""
        if not self.knowledge.relate():
            return False
        simplified, results = self.knowledge.simplified, self.results
        facts = {fact for outcome in results.values() for fact in outcome.outputs}
        stale = {fact for fact in facts if simplified(fact) != fact}
        changed = [n for n in results if not stale.isdisjoint(results[n].outputs)] if stale else []
        self._schedule([name for name in changed if name in self.plan.graph.nodes])
        return bool(stale)

    def conditions(self) -> Iterator[tuple[Condition, str]]:
        """What every successful run meets, each with the node that requires it."""
        return self._conditions(self.noted)

    def _conditions(self, steps: Mapping[str, Step]) -> Iterator[tuple[Condition, str]]:
        for step, outcome in self._in_order(steps):
            if not outcome.guard and self.plan.always_runs(step):
                for condition in outcome.conditions:
                    yield condition, step.name

    def effects(self) -> Iterator[Any]:
        for step, outcome in self._in_order(self.noted):
            effects = outcome.effects if self.plan.always_runs(step) else excused(outcome.effects)
            yield from effects if type(step) is Frame else under(step.name, effects)

    def _in_order(self, steps: Mapping[str, Step]) -> Iterator[tuple[Step, Outcome]]:
        depths = self.plan.depths
        for name in sorted(steps, key=lambda name: (depths.get(name, 0), name)):
            yield steps[name], self.results[name]

    def _note(self, step: Step, outcome: Outcome) -> None:
        if outcome.conditions:
            self._unlearned[step.name] = step
        if outcome.conditions or outcome.effects:
            self.noted[step.name] = step
        else:
            self.noted.pop(step.name, None)

    def _next_round(self) -> None:
        narrowed, self.knowledge.narrowed = self.knowledge.narrowed, []
        for name in narrowed:
            if nodes := self.births.get(name):
                self.births[name] = ()
                self._schedule(node for node in nodes if node in self.results)

    def _schedule(self, names: Iterable[str]) -> None:
        queued, results = self._queued, self.results
        for name in names:
            if name not in queued:
                rank = self.plan.rank(name)
                if rank[1] not in queued and rank[1] in results:
                    queued.add(rank[1])
                    heapq.heappush(self._pending, rank)

    def _propagate(self) -> None:
        while self._pending:
            self._reevaluate(self.plan.step(heapq.heappop(self._pending)[1]))

    def _reevaluate(self, step: Step) -> None:
        name = step.name
        old = self.results[name]
        new = self.results[name] = self.evaluate(step)
        if type(step) is Frame:
            for inner in step.nodes:
                self._schedule(self.plan.consumers.get(inner, ()))
        elif new.outputs != old.outputs or (new is not old and _guards(new) != _guards(old)):
            self._schedule(self.plan.consumers.get(name, ()))
        self._queued.discard(name)
        if not (old.plain and new.plain):
            self._note(step, new)


def _guards(outcome: Outcome) -> tuple[Any, ...]:
    """What a consumer sees of an outcome besides its outputs."""
    return outcome.dead, outcome.guard, outcome.port_guards


class MainScope(Scope):
    """The model's own graph, where all nodes run and writes reach their readers."""

    def __init__(
        self, context: Context, plan: Plan, arguments: Mapping[str, Fact | None], assumed: Claims
    ) -> None:
        super().__init__(context, plan, arguments, assumed)
        self.readers: dict[Hashable, dict[str, None]] = {}
        self.writers: dict[str, None] = {}
        self.unwritten: dict[Cell, None] = {}
        self._reads_undeclared = False
        self._is_widened = False
        """Whether a write has made some cell hold more than it declares."""

    def _settle_cells(self) -> bool:
        if not self.readers:
            return True
        # Any node may let a handle escape, which counts as a write unless the cell is declared.
        if self._reads_undeclared:
            return False
        if self._last_writer is not None and self._last_writer not in self.results:
            return False
        self._propagate()
        return True

    @functools.cached_property
    def _last_writer(self) -> str | None:
        return last_writer(self.context, self.plan)

    def _note(self, step: Step, outcome: Outcome) -> None:
        super()._note(step, outcome)
        self.context.calls.refill()
        for cell, held in self.reads.items():
            self.readers.setdefault(cell.key, {})[step.name] = None
            self._reads_undeclared |= cell.initial is DEAD
            if held is DEAD:
                self.unwritten[cell] = None
        self.reads.clear()
        for effect in outcome.effects:
            if type(effect) is Write:
                self.writers[step.name] = None
                self._write(effect)

    def _write(self, write: Write) -> None:
        cells = self.context.cells
        if cells.write(*write):
            self._is_widened |= cells.read(write.cell) != write.cell.initial
            self._schedule(self.readers.get(write.cell.key, ()))

    def _propagate(self) -> None:
        """Then opens each cell that nothing in the graph writes: something outside must."""
        super()._propagate()
        while self.unwritten:
            cells, self.unwritten = self.unwritten, {}
            for cell in cells:
                if self.context.cells.read(cell) is DEAD:
                    self._write(Write(cell, UNKNOWN))
                    super()._propagate()

    def _next_round(self) -> None:
        """Cells start again, since `[a]` and `[b]` relax to less than `[a]` once `b` is `a`."""
        super()._next_round()
        if self._is_widened:
            self.context.cells.written.clear()
            self._schedule([*self.writers, *[n for names in self.readers.values() for n in names]])
