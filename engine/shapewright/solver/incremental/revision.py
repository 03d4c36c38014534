"""Evaluates only what an edit reaches: what lies downstream, and what its constraints narrow.

That equals a whole solve as long as the edit takes back no constraint and touches no cell.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from shapewright.facts import DEAD, variants
from shapewright.graph import Graph
from shapewright.language.runtime.trial import Write
from shapewright.solver.calls import Calls
from shapewright.solver.context import Context
from shapewright.solver.layered import Layered
from shapewright.solver.outcome import Outcome
from shapewright.solver.plan import Plan, Step, sources
from shapewright.solver.scope import MainScope, Scope
from shapewright.solver.task import Task


class _NotLocalError(Exception):
    """The edit acts on parts of the graph that only a whole solve finds."""


def revise(old: MainScope, task: Task, names: Sequence[str]) -> Revision | None:
    """The solution once these nodes are added, changed or removed. None asks for a whole solve."""
    before, after = old.plan.graph.nodes, task.model.graph.nodes
    edited = [nodes[name] for name in names for nodes in (before, after) if name in nodes]
    if old.plan.has_loops or any(old.context.role(n.op) in ("enter", "next") for n in edited):
        return None
    if old.context.generation != variants.generation() or len(names) > max(len(before), 16):
        return None
    # How many outputs an op without a rule has depends on which are used.
    used = [ref[0] for node in edited for ref in node.inputs if ref and ref[1]]
    if not all(name in before and old.results[name].complete for name in used):
        return None
    reached = _downstream(old.plan, [name for name in names if name in before])
    if any(n in old.knowledge.constraining or _acts_elsewhere(old.results[n]) for n in reached):
        return None
    later = sorted(reached.difference(names), key=old.plan.depths.__getitem__)
    try:
        order = [name for name in (*names, *later) if name in after]
        revision = Revision(old, task, _replanned(old.plan, task.model.graph, names, order))
        revision.run(order, [name for name in names if name not in after])
    except _NotLocalError:
        return None
    return revision


class Revision(MainScope):
    """Starts from the state of an earlier scope, which it never changes."""

    def __init__(self, old: MainScope, task: Task, plan: Plan) -> None:
        context = Context(task.model, task.rules, task.value_limit, Calls())
        context.inherit(old.context)
        context.cells = old.context.cells
        super().__init__(context, plan, {}, task.claims)
        self.knowledge = old.knowledge.forked(plan.depths)
        self.results, self.noted = Layered(old.results), Layered(old.noted)
        self.births, self.writers = Layered(old.births), old.writers
        self.evaluated: dict[str, None] = {}

    def run(self, names: Iterable[str], removed: Iterable[str]) -> None:
        for name in removed:
            del self.results[name]
            self.noted.pop(name, None)
        for step in map(self.plan.step, names):
            outcome = self.results[step.name] = self.evaluate(step)
            self._note(step, outcome)
        self.settle()

    def _reevaluate(self, step: Step) -> None:
        self.evaluated[step.name] = None
        super()._reevaluate(step)

    def _note(self, step: Step, outcome: Outcome) -> None:
        if _acts_elsewhere(outcome):
            raise _NotLocalError
        self.evaluated[step.name] = None
        self.context.calls.refill()
        Scope._note(self, step, outcome)

    def _next_round(self) -> None:
        if self.writers:
            raise _NotLocalError
        super()._next_round()


def _downstream(plan: Plan, names: Iterable[str]) -> set[str]:
    found, pending = set(), list(names)
    while pending:
        if (other := pending.pop()) not in found:
            found.add(other)
            pending += plan.consumers.get(other, ())
    return found


def _acts_elsewhere(outcome: Outcome) -> bool:
    """An error counts, since a whole solve may blame another node for it."""
    writes = any(type(effect) is Write for effect in outcome.effects)
    return writes or outcome.failed() or any(held is DEAD for _, held in outcome.reads)


def _replanned(plan: Plan, graph: Graph, edited: Sequence[str], order: Sequence[str]) -> Plan:
    """`order` has the nodes whose depths may change. Each must come after its sources."""
    depths, consumers = Layered(plan.depths), Layered(plan.consumers)
    for name in edited:
        before, after = (
            set(sources(nodes[name]) if name in nodes else ())
            for nodes in (plan.graph.nodes, graph.nodes)
        )
        for source in sorted(before - after):
            consumers[source] = [user for user in consumers[source] if user != name]
        for source in sorted(after - before):
            consumers[source] = [*consumers.get(source, ()), name]
    pending = set(order)
    for name in order:
        if not pending.isdisjoint(earlier := sources(graph.nodes[name])):
            raise _NotLocalError
        pending.remove(name)
        depths[name] = max([depths[source] for source in earlier], default=-1) + 1
    return plan.edited(graph, depths, consumers)
