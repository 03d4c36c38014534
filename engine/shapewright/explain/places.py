"""Nodes, tensors and their parts, each at one call site, with the ways between them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from shapewright.explain.parts import Part, part_of, parts_of
from shapewright.facts import DEAD, UNKNOWN, Fact, Open
from shapewright.graph import INPUT, Node, Ref
from shapewright.solver.calls import SolvedCall
from shapewright.solver.outcome import Outcome
from shapewright.solver.scope import Scope


class Site(NamedTuple):
    """The main graph, or a function's body as `caller` calls it."""

    scope: Scope
    caller: Visit | None = None

    @property
    def path(self) -> tuple[str, ...]:
        return self.caller.path if self.caller else ()

    def outwards(self) -> Iterator[Site]:
        site: Site | None = self
        while site:
            yield site
            site = site.caller and site.caller.site

    def place(self, ref: Ref | None) -> Place | None:
        port = ref and self.scope.position(ref)
        if ref is None or port is None:
            return None
        fact = self.scope.results[ref[0]].outputs[port]
        return None if fact is None or fact is DEAD else Place(Visit(self, ref[0]), port)


class Visit(NamedTuple):
    """A node at one call site."""

    site: Site
    name: str

    @property
    def node(self) -> Node:
        return self.site.scope.plan.graph.nodes[self.name]

    @property
    def path(self) -> tuple[str, ...]:
        return (*self.site.path, self.name)

    @property
    def outcome(self) -> Outcome:
        return self.site.scope.results[self.name]

    @property
    def role(self) -> str:
        if (op := self.node.op) == INPUT:
            return "parameter" if self.site.caller else "input"
        return self.site.scope.context.role(op)

    def inputs(self) -> list[Place | None]:
        """With None for each that is left out or dead. Captures come last."""
        node = self.node
        return list(map(self.site.place, node.inputs + node.captures))

    def outputs(self) -> list[Place]:
        return [Place(self, port) for port, fact in enumerate(self.outcome.outputs) if fact]

    def bodies(self) -> list[Site]:
        calls = [effect for effect in self.outcome.effects if type(effect) is SolvedCall]
        return [Site(call.scope, self) for call in dict.fromkeys(calls)]


class Place(NamedTuple):
    """A tensor at one call site."""

    visit: Visit
    port: int

    @property
    def fact(self) -> Fact:
        return self.visit.outcome.outputs[self.port]

    def spots(self) -> list[tuple[Spot, Any]]:
        return [(Spot(self, part), value) for part, value in parts_of(self.fact).items()]


class Spot(NamedTuple):
    """One part of a tensor."""

    place: Place
    part: Part

    @property
    def visit(self) -> Visit:
        return self.place.visit

    @property
    def value(self) -> Any:
        return part_of(self.place.fact, self.part)

    def within(self, other: Place | None) -> Spot | None:
        """The same part of another tensor. Axes are paired from the last, as a loop stacks them."""
        if other is None:
            return None
        (kind, position), own, theirs = self.part, self.place.fact.shape, other.fact.shape
        if kind != "axis" or position is None or isinstance(own, Open) or isinstance(theirs, Open):
            return Spot(other, self.part)
        position += len(theirs) - len(own)
        return Spot(other, Part(kind, position)) if position >= 0 else None

    def argument(self) -> Spot | None:
        """For a parameter: the input of the calling node that it stands for.

        A node's own leading inputs, such as a condition, are not passed on, so they are paired
        from the last.
        """
        site = self.visit.site
        names, given = site.scope.plan.graph.parameters, site.caller.inputs() if site.caller else []
        position = names.index(self.visit.name) if self.visit.name in names else len(names)
        if len(given) > len(names):
            position += len(given) - len(names)
        return self.within(given[position]) if position < len(given) else None

    def results(self) -> list[Spot]:
        """For the output of a calling node: what each of its functions returns for it."""
        found, count = [], len(self.visit.outcome.outputs)
        for body in self.visit.bodies():
            returns = body.scope.plan.graph.returns
            position = len(returns) - count + self.place.port
            place = body.place(returns[position]) if len(returns) >= count else None
            dtypes = {place.fact.dtype, self.place.fact.dtype} if place else set()
            if len(dtypes - {UNKNOWN}) < 2 and (spot := self.within(place)):
                found.append(spot)
        return found
