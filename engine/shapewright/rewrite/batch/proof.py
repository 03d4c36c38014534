"""Follows the rows from the inputs to the outputs, and gives every node its mode."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Final

from shapewright.graph import Node
from shapewright.rewrite.batch.layouts import Choice, Layout, Obstacle, Option, Tensor, decide
from shapewright.rewrite.batch.links import Link, links, reads_only_sizes, varying
from shapewright.rewrite.batch.modes import Batch, Mode, Modes
from shapewright.rewrite.bodies import Bodies, Body, subgraphs

MIXES: Final = "it is not known to treat each row of the batch by itself"


class Proof:
    """Raises Obstacle if there is none. `axes` has the axis of the batch in each input."""

    def __init__(self, bodies: Bodies, batch: Batch, axes: Mapping[str, int]) -> None:
        self.bodies, self.batch, main = bodies, batch, bodies[""]
        self._possible = {("", name): [Layout(axis)] for name, axis in axes.items()}
        self.varying = varying(bodies, self._possible)
        self._choices: list[Choice] = []
        self._modes: dict[Tensor, Choice] = {}
        self.links: list[tuple[Body, Node, Link]] = []
        self._follow(main)
        ends = {name: self._end(main, name) for name in main.results}
        decide(self._choices)
        self.guessed = [name for name, end in ends.items() if end.had_rivals]
        """The outputs whose rows could as well be on another axis of size 1."""
        self.layouts = {("", name): Layout(axis) for name, axis in axes.items()}
        for choice in self._choices:
            self.layouts |= choice.options[0].layouts

    def mode(self, body: Body, node: Node) -> Mode | None:
        choice = self._modes.get((body.name, node.name))
        return choice.options[0].detail if choice else None

    def _follow(self, body: Body) -> None:
        for node in body.nodes:
            passed = links(self.bodies, body, node)
            if passed is not None:
                self._enter(body, node, passed)
            elif not self.bodies.is_pure(body, node):
                raise Obstacle(node, "no rule says that its outputs depend on its inputs alone")
            elif not any((body.name, name) in self.varying for name in body.reads(node)):
                continue
            elif any(subgraphs(node)):
                raise Obstacle(node, "the rows cannot be followed through its body")
            elif not reads_only_sizes(body, node):
                self._visit(body, node)

    def _visit(self, body: Body, node: Node) -> None:
        inputs = [(body.name, name) for name in body.names(node.inputs)]
        given = {i: self._layouts(node, x) for i, x in enumerate(inputs) if x in self.varying}
        outputs = [(body.name, name) for name in node.outputs or ()]
        needed = [i for i, (_, name) in enumerate(outputs) if name in body.used]
        options = []
        for mode in Modes(self.batch, body, node, given):
            layouts = {inputs[i]: mode.inputs[i] for i in given}
            is_consistent = all(layouts[inputs[i]] == mode.inputs[i] for i in given)
            if is_consistent and mode.outputs.keys() >= set(needed):
                options.append(
                    Option(layouts | {outputs[i]: mode.outputs[i] for i in needed}, mode)
                )
        choice = self._modes[body.name, node.name] = self._choose(node, options, MIXES)
        self._possible.update({outputs[i]: choice.layouts(outputs[i]) for i in needed})

    def _enter(self, body: Body, node: Node, passed: Sequence[Link]) -> None:
        inner = [self.bodies[name] for _, name in subgraphs(node)]
        steering = [(body.name, name) for name in body.names(node.inputs)]
        steering = [x for i, x in enumerate(steering) if all(k.input != i for k in passed)]
        for each in inner:
            linked = {link.result for link in passed if link.source[0] == each.name}
            steering += [
                (each.name, name) for i, name in enumerate(each.results) if i not in linked
            ]
        if not self.varying.isdisjoint(steering):
            raise Obstacle(node, "which way it goes depends on the rows")
        passed = [link for link in passed if link.target in self.varying]
        self._reach([link for link in passed if link.target[0] != body.name])
        for each in inner:
            self._follow(each)
        self._reach([link for link in passed if link.target[0] == body.name])
        for link in passed:
            # An output that has no layout may be passed to a body that does not read it.
            if link.source in self._possible or link.source not in self.varying:
                self.links.append((body, node, link))
                self._choose(node, self._passing(link), "its parts hold the rows on different axes")

    def _reach(self, arriving: Sequence[Link]) -> None:
        for target in dict.fromkeys(link.target for link in arriving):
            own = [link for link in arriving if link.target == target]
            found = [k.passed(layout) for k in own for layout in self._possible.get(k.source, ())]
            self._possible[target] = list(dict.fromkeys(filter(None, found))) or (
                self.batch.own_axes(self.bodies[target[0]], target[1])
            )

    def _passing(self, link: Link) -> list[Option]:
        options, (owner, name) = [], link.source
        is_shared = link.source not in self.varying
        for layout in self._possible[link.target]:
            origin = link.origin(layout)
            if origin and link.source == link.target:
                options.append(Option({link.target: layout}))
            elif origin and origin in self._possible.get(link.source, ()):
                options.append(Option({link.source: origin, link.target: layout}))
            elif origin and is_shared and self.batch.can_repeat(self.bodies[owner], name, origin):
                options.append(Option({link.target: layout}))
        return options

    def _end(self, main: Body, name: str) -> Choice:
        node, tensor = main.producer(name), ("", name)
        if tensor not in self.varying:
            raise Obstacle(node, f"the output {name!r} does not depend on the rows, so it has none")
        rows = [*self.batch.own_axes(main, name), Layout(0)]
        rows = [] if main.fact(name).dtype == "variant" else rows
        options = [Option({tensor: each}) for each in self._layouts(node, tensor) if each in rows]
        return self._choose(node, options, f"the output {name!r} has no axis for the rows")

    def _layouts(self, node: Node, tensor: Tensor) -> list[Layout]:
        if not self._possible.get(tensor):
            raise Obstacle(node, MIXES)
        return self._possible[tensor]

    def _choose(self, node: Node, options: Sequence[Option], reason: str) -> Choice:
        self._choices.append(Choice(node, options, reason))
        return self._choices[-1]
