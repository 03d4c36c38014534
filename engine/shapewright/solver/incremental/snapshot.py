"""A task and its solution, as one persistent value."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from shapewright.graph import Graph, Node
from shapewright.sizes import Condition
from shapewright.solver.claims import Claims
from shapewright.solver.incremental.revision import revise
from shapewright.solver.layered import Layered
from shapewright.solver.scope import MainScope
from shapewright.solver.task import Task


class Snapshot(NamedTuple):
    """An edit gives a new snapshot, which shares with this one all that the edit leaves alone."""

    task: Task
    scope: MainScope
    revised: Collection[str] | None = None
    """The nodes that the last edit evaluated, none of which failed. None after a whole solve."""

    @classmethod
    def of(cls, task: Task) -> Snapshot:
        return cls(task, task.solve())

    def with_nodes(self, nodes: Sequence[Node], claims: Claims) -> Snapshot:
        """Each node is added, or replaces the one of its name. So do its claims."""
        all_nodes, all_claims = Layered(self.task.model.graph.nodes), Layered(self.task.claims)
        for node in nodes:
            all_nodes[node.name] = node
            if claims.get(node.name) or node.name in all_claims:
                all_claims[node.name] = claims.get(node.name, {})
        task = self._with_graph(nodes=all_nodes)._replace(claims=all_claims)
        return self._solved(task, [node.name for node in nodes])

    def without_node(self, name: str) -> Snapshot:
        graph = self.task.model.graph
        nodes, claims = Layered(graph.nodes), Layered(self.task.claims)
        del nodes[name]
        claims.pop(name, None)
        task = self._with_graph(
            nodes=nodes, returns=tuple(r for r in graph.returns if r[0] != name)
        )
        aliases = {alias: ref for alias, ref in task.model.aliases.items() if ref[0] != name}
        model = dataclasses.replace(task.model, aliases=aliases)
        return self._solved(task._replace(model=model, claims=claims), [name])

    def with_functions(self, functions: Mapping[str, Graph]) -> Snapshot:
        """They must be new, so only a node that lacked a function can change."""
        every = Layered(self.task.model.functions)
        every.update(functions)
        task = self.task._replace(model=dataclasses.replace(self.task.model, functions=every))
        awaited = any(
            getattr(e, "kind", "") in ("no rule", "not applied") for e in self.scope.effects()
        )
        return Snapshot.of(task) if awaited else self._solved(task, [])

    def assuming(self, conditions: Sequence[Condition]) -> Snapshot:
        return Snapshot.of(self.task._replace(conditions=(*self.task.conditions, *conditions)))

    def _with_graph(self, **parts: Any) -> Task:
        model = self.task.model
        graph = dataclasses.replace(model.graph, **parts)
        return self.task._replace(model=dataclasses.replace(model, graph=graph))

    def _solved(self, task: Task, names: Sequence[str]) -> Snapshot:
        if revision := revise(self.scope, task, names):
            return Snapshot(task, revision, revision.evaluated)
        return Snapshot(task, task.solve(self.scope.context))
