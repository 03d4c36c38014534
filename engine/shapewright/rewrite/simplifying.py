"""What can go from a graph without changing any output of a successful run.

Every edit puts in a tensor's place one that is equal to it in all such runs.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator
from typing import Any

from shapewright.facts import Fact
from shapewright.graph import Node
from shapewright.graph.edits import Edits, Kind, Source
from shapewright.rewrite import targets
from shapewright.rewrite.bodies import (
    Bodies,
    Body,
    called,
    is_fixed,
    is_source,
    is_unsolved,
    is_whole,
    subgraphs,
)
from shapewright.rewrite.equals import Equals
from shapewright.rewrite.recipes import MAX_OPTIONS, Recipe, Recipes, Search


def decided_branches(bodies: Bodies) -> dict[str, Edits]:
    """Inlines each branch that all successful runs take. Empty if there is none."""
    edits: dict[str, Edits] = {}
    for name, body in bodies.items():
        for node in body.nodes:
            if any(subgraphs(node)) and body.declared(node, "branches") is True:
                taken = {call.function for scope in body.scopes for call in called(scope, node)}
                if len(taken) == 1 and not any(is_unsolved(s, node) for s in body.scopes):
                    (attribute,) = (a for a, function in subgraphs(node) if function in taken)
                    edits.setdefault(name, Edits()).inlined[node.name] = attribute
    return edits


def simplified(bodies: Bodies, kinds: Collection[Kind]) -> dict[str, Edits]:
    whole = _Model(bodies, kinds)
    return {name: whole.plan(name).edits for name in bodies}


class _Model:
    def __init__(self, bodies: Bodies, kinds: Collection[Kind]) -> None:
        self.bodies, self.kinds = bodies, kinds
        self.plan = functools.cache(self._plan)

    def captured(self, body: Body, node: Node) -> list[str]:
        """The outer tensors that the node's bodies still read once they are simplified."""
        outer, read = body.names(node.captures), set[int]()
        for _, name in subgraphs(node) if outer else ():
            if name not in self.bodies:
                return outer
            parameters, live = self.bodies[name].graph.parameters, self.plan(name).live
            read.update(i for i, each in enumerate(parameters[-len(outer) :]) if each in live)
        return [outer[i] for i in sorted(read)]

    def _plan(self, name: str) -> _Plan:
        """New steps are chosen one at a time, so in all they may be more than the graph's own."""
        equals = Equals(self.bodies, self.bodies[name], self.kinds)
        bold = _Plan(self, equals, self.kinds)
        if not bold.recipes.paid:
            return bold
        return min(_Plan(self, equals, ()), bold, key=lambda plan: plan.size)


class _Plan:
    """Keeps what the results need, and gives each formula that it reads its shortest recipe."""

    def __init__(self, model: _Model, equals: Equals, kinds: Collection[Kind]) -> None:
        self.model, self.equals, self.body = model, equals, equals.body
        self.edits, self.recipes = Edits(), Recipes(kinds, self._originals)
        self.live: set[str] = set()
        self._pending: list[Node] = []
        self._formulas: list[tuple[int, str, Node | None]] = []
        self._resolved: set[str] = set()
        body = self.body
        for node in body.nodes if not body.graph.name else ():
            if is_source(node):
                self._keep(node)
        for tensor in body.results:
            self._need(tensor)
        self._settle()
        for node in reversed(body.nodes):
            if node.name not in self.live and not model.bodies.is_pure(body, node):
                self._keep(node)
                self._settle()
        self.edits.removed = {n.name for n in body.nodes if not is_source(n)} - self.live
        kept = [body.graph.nodes[name] for name in self.live]
        self.size = len(self.recipes.paid) + sum(bool(node.inputs) for node in kept)

    def _keep(self, node: Node) -> None:
        if node.name in self.live:
            return
        self.live.add(node.name)
        self._pending.append(node)
        position = self.body.position[node.name]
        for tensor in self.body.made(node):
            if value := self.equals.formula(tensor):
                self.recipes.offer_value(tensor, value, position)
            elif tensor not in self.equals.same and self.body.fact(tensor).dtype != "variant":
                self.recipes.offer_shape(tensor, self.body.fact(tensor).shape, position)

    def _need(self, tensor: str, reader: Node | None = None) -> None:
        """A formula waits until all else is kept, as any of that may have its sizes."""
        if self.equals.formula(tensor) or tensor in self.equals.unfolded:
            position = self.body.position[reader.name] if reader else len(self.body.nodes)
            self._formulas.append((position, tensor, reader))
        else:
            self._use(tensor, self.equals.same.get(tensor, tensor))

    def _use(self, tensor: str, source: Source) -> None:
        if source != tensor:
            self.edits.replaced[tensor] = source
        self._pay(source)

    def _pay(self, source: Source) -> None:
        for tensor in self.recipes.pay(source):
            self._keep(self.body.producer(tensor))

    def _drain(self) -> None:
        while self._pending:
            node = self._pending.pop()
            for tensor in (*self.body.names(node.inputs), *self.model.captured(self.body, node)):
                if tensor:
                    self._need(tensor, node)

    def _settle(self) -> None:
        self._drain()
        self._formulas.sort(key=lambda each: -each[0])
        while self._formulas:
            _, tensor, reader = self._formulas.pop()
            if not (reader and self._retargeted(reader, tensor)) and tensor not in self._resolved:
                self._resolved.add(tensor)
                recipe = self._recipe(tensor)
                self._use(tensor, recipe.source if recipe else tensor)
            self._drain()

    def _recipe(self, tensor: str) -> Recipe | None:
        if tensor in self.body.results and self.body.producer(tensor).name in self.live:
            return Recipe(tensor)
        before = self.equals.first_reader.get(tensor, len(self.body.nodes))
        value = self.equals.formula(tensor)
        return self.recipes.find(value, before) if value else None

    def _retargeted(self, node: Node, tensor: str) -> bool:
        """Gives a node a target that is less work than `tensor`, if one means the same to it."""
        body, inputs = self.body, self.body.names(node.inputs)
        at = body.declared(node, "shaped_by")
        if type(at) is not int or inputs[at : at + 1] != [tensor] or inputs.count(tensor) > 1:
            return False
        result: Any = (
            body.fact((node.outputs or ("",))[0]).shape if all(node.outputs or ()) else None
        )
        if not is_whole(result) or body.fact(tensor).dtype != "int64":
            return False
        own = self._recipe(tensor)
        best, least = None, len(own.work) if own else len(body.nodes)
        may_be_bare = bool(node.attrs) and body.declared(node, "reshapes") is True
        search = Search(self.recipes, body.position[node.name])
        for target in targets.candidates(body.fact(inputs[0]).shape, result, may_be_bare):
            recipe = search.best(target.value)
            # A constant is better than a formula, even than one that is paid for.
            work = -1 if is_fixed(target.value.value) else len(recipe.work) if recipe else least
            if recipe and work < least and targets.gives_the_same(body, node, at, target):
                best, least = (recipe, target), work
        if best is None:
            return False
        self.edits.rewired[node.name, at] = best[0].source
        self.edits.bare.update([node.name] * best[1].bare)
        self._pay(best[0].source)
        return True

    def _originals(self, value: Fact, search: Search) -> Iterator[Recipe]:
        """The work of each is an estimate: its inputs get their recipes once it is kept."""
        for tensor in self.equals.makers.get(value, [])[:MAX_OPTIONS]:
            if (ready := self.body.ready(tensor)) < search.before:
                work = self._work(self.body.producer(tensor), search, MAX_OPTIONS)
                yield Recipe(tensor, work, ready)

    def _work(self, node: Node, search: Search, depth: int) -> frozenset[Any]:
        if node.name in self.live or not (node.inputs or node.captures):
            return frozenset()
        work: set[Any] = {node.name}
        for tensor in self.body.reads(node):
            source = self.equals.same.get(tensor, tensor)
            if (value := self.equals.formula(tensor)) and (recipe := search.best(value)):
                work |= recipe.work
            elif isinstance(source, str) and depth:
                work |= self._work(self.body.producer(source), search, depth - 1)
        return frozenset(work)
