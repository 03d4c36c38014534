"""Solves an edited model by evaluating only what lies downstream of the edit.

That equals a fresh solve as long as nothing downstream acts on the rest of the graph, by
teaching something or by writing to a cell. Otherwise the caller solves afresh.
"""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence

from shapewright.facts import DEAD, variants
from shapewright.graph import Model, Node
from shapewright.language.runtime.trial import Write
from shapewright.solver.claims import Claims
from shapewright.solver.layered import Layered
from shapewright.solver.outcome import Outcome
from shapewright.solver.plan import Plan, sources
from shapewright.solver.scope import MainScope


def revise(
    old: MainScope, model: Model, claims: Claims, name: str
) -> tuple[MainScope, list[str]] | None:
    """The scope once the node `name` or its claims have changed, and the nodes evaluated again."""
    node, before = model.graph.nodes[name], old.plan.graph.nodes.get(name)
    if old.plan.has_loops or old.context.role(node.op) in ("enter", "next"):
        return None
    if old.context.generation != variants.generation():
        return None
    reached = _downstream(old.plan, name)
    if not reached.isdisjoint(sources(node)) or not reached.isdisjoint(old.knowledge.constraining):
        return None
    # How many outputs an op without a rule has depends on which are used.
    refs = [ref for ref in (*node.inputs, *(before.inputs if before else ())) if ref and ref[1]]
    if not all(old.results[source].complete for source, _ in refs):
        return None

    order = [name, *sorted(reached - {name}, key=old.plan.depths.__getitem__)]
    scope = _fork(old, model, claims, _replanned(old.plan, model, order))
    for other in order:
        step = model.graph.nodes[other]
        outcome = scope.results[other] = scope.evaluate(step)
        if any(map(_acts_elsewhere, (outcome, old.results.get(other, outcome)))):
            return None
        if not outcome.guard and scope.knowledge.would_learn(outcome.conditions):
            return None
        if outcome.conditions or outcome.effects:
            scope.noted[other] = step
    return scope, order


def _downstream(plan: Plan, name: str) -> set[str]:
    found, pending = set(), [name]
    while pending:
        if (other := pending.pop()) not in found:
            found.add(other)
            pending += plan.consumers.get(other, ())
    return found


def _acts_elsewhere(outcome: Outcome) -> bool:
    """An error counts, since a fresh solve may blame another node for it."""
    writes = any(type(effect) is Write for effect in outcome.effects)
    return writes or outcome.failed() or any(held is DEAD for _, held in outcome.reads)


def _replanned(plan: Plan, model: Model, order: Sequence[str]) -> Plan:
    nodes: Mapping[str, Node] = model.graph.nodes
    name, depths, consumers = order[0], Layered(plan.depths), Layered(plan.consumers)
    before = set(sources(plan.graph.nodes[name]) if name in plan.graph.nodes else ())
    after = set(sources(nodes[name]))
    for source in sorted(before - after):
        consumers[source] = [user for user in consumers[source] if user != name]
    for source in sorted(after - before):
        consumers[source] = [*consumers.get(source, ()), name]
    for other in order:
        depths[other] = max([depths[source] for source in sources(nodes[other])], default=-1) + 1
    return plan.edited(model.graph, depths, consumers)


def _fork(old: MainScope, model: Model, claims: Claims, plan: Plan) -> MainScope:
    """Shares what was learned and written, which the revision only reads."""
    scope = copy.copy(old)
    scope.context = old.context.successor(model)
    scope.context.cells = old.context.cells
    scope.plan, scope.assumed, scope.births, scope.reads = plan, claims, set(), {}
    scope.results, scope.noted = Layered(old.results), Layered(old.noted)
    return scope
