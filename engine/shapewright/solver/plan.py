"""The order in which a graph is evaluated, with each dataflow loop gathered into one step.

The order is by depth and then by name, so it does not depend on the order of the file.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias, final

from shapewright.errors import InputError, suggestion
from shapewright.graph import Graph, Node, Port

MAX_LOOP_NESTING = 8


@final
@dataclass(frozen=True, eq=False)
class Frame:
    """A loop made of nodes with the roles enter, merge, next and leave."""

    name: str
    steps: list[Step]
    nodes: dict[str, Node]
    """All of its nodes, those of inner loops too."""
    back_edges: dict[str, list[str]]
    """For each node that heads the loop, the nodes that feed it the next trip's tensor."""
    exits: list[str]


Step: TypeAlias = Node | Frame
Path: TypeAlias = tuple[str, ...]


def sources(node: Node) -> list[str]:
    """The names of the nodes that must be evaluated first."""
    names = []
    for ref in node.inputs:
        if ref:
            names.append(ref[0])
    if node.controls or node.captures:
        names += [*node.controls, *[ref[0] for ref in node.captures]]
    return names


def members(step: Step) -> Collection[Node]:
    return step.nodes.values() if isinstance(step, Frame) else (step,)


def needed_by(nodes: Mapping[str, Node], roots: Iterable[str]) -> set[str]:
    """The roots and all of `nodes` that they depend on."""
    found, pending = set(), list(roots)
    while pending:
        name = pending.pop()
        if name not in found and name in nodes:
            found.add(name)
            pending += sources(nodes[name])
    return found


class Plan:
    """`roles` has the role of each op, and `loop_of` names the loop that a node enters."""

    def __init__(
        self,
        graph: Graph,
        roles: Mapping[str, str],
        loop_of: Callable[[Node], str],
        source: str,
        depths: Mapping[str, int] | None = None,
    ) -> None:
        self.graph, self._roles, self._loop_of, self._source = graph, roles, loop_of, source
        self._back_edges: dict[str, list[str]] = {}
        self._nodes = self._without_back_edges() if "next" in roles.values() else graph.nodes
        self.depths: Mapping[str, int] = (
            self._node_depths(self._nodes) if depths is None else depths
        )

    @functools.cached_property
    def has_loops(self) -> bool:
        return not {"enter", "next"}.isdisjoint(self._roles.values())

    @functools.cached_property
    def steps(self) -> Sequence[Step]:
        nodes = self._nodes
        ordered = [nodes[name] for name in sorted(sorted(nodes), key=self.depths.__getitem__)]
        return self._gathered(ordered, self._frame_paths(ordered), 0) if self.has_loops else ordered

    def nodes(self) -> Iterator[Node]:
        """Those of all the steps, in order."""
        steps: Sequence[Any] = self.steps
        return itertools.chain.from_iterable(map(members, steps)) if self.has_loops else iter(steps)

    def edited(
        self, graph: Graph, depths: Mapping[str, int], consumers: Mapping[str, Sequence[str]]
    ) -> Plan:
        """The plan of an edited graph that has no loops, from what the edit has kept up."""
        plan = Plan(graph, {}, self._loop_of, self._source, depths)
        plan.consumers = consumers
        return plan

    def refuse(self, cause: str) -> NoReturn:
        function = f", function {self.graph.name!r}" if self.graph.name else ""
        raise InputError(f"{self._source}{function}: {cause}")

    def rank(self, name: str) -> tuple[int, str]:
        """What sorts the step that a node belongs to among all steps, and ends in its name."""
        return self._ranks[name] if self.has_loops else (self.depths[name], name)

    def step(self, name: str) -> Step:
        """The step that a node belongs to."""
        return self.steps[self._ranks[name][0]] if self.has_loops else self.graph.nodes[name]

    @functools.cached_property
    def _ranks(self) -> dict[str, tuple[int, str]]:
        steps = enumerate(self.steps)
        return {each.name: (i, step.name) for i, step in steps for each in (step, *members(step))}

    @functools.cached_property
    def consumers(self) -> Mapping[str, Sequence[str]]:
        found: dict[str, list[str]] = {}
        for name, node in self.graph.nodes.items():
            for source in sources(node):
                found.setdefault(source, []).append(name)
        return found

    @functools.cached_property
    def needed(self) -> set[str]:
        """The nodes of a function that every call runs."""
        graph = self.graph
        return needed_by(graph.nodes, [*[ref[0] for ref in graph.returns], *graph.effects])

    def always_runs(self, step: Step) -> bool:
        """Whether every run reaches the step. A function skips what its results do not need."""
        return not self.graph.name or any(node.name in self.needed for node in members(step))

    def ports_used(self, name: str) -> set[Port]:
        users = [self.graph.nodes[user] for user in set(self.consumers.get(name, ()))]
        refs = [ref for node in users for ref in node.inputs if ref and ref[0] == name]
        return {port for _, port in refs} | self._ports_returned.get(name, set())

    @functools.cached_property
    def _ports_returned(self) -> dict[str, set[Port]]:
        found: dict[str, set[Port]] = {}
        for name, port in self.graph.returns:
            found.setdefault(name, set()).add(port)
        return found

    def _without_back_edges(self) -> dict[str, Node]:
        nodes = dict(self.graph.nodes)
        nexts = {name for name, node in nodes.items() if self._roles[node.op] == "next"}
        for name, node in self.graph.nodes.items():
            back = [ref[0] for ref in node.inputs if ref and ref[0] in nexts]
            if back and self._roles[node.op] == "merge":
                self._back_edges[name] = back
                inputs = tuple(None if ref and ref[0] in nexts else ref for ref in node.inputs)
                nodes[name] = node._replace(inputs=inputs)
        return nodes

    def _node_depths(self, nodes: Mapping[str, Node]) -> dict[str, int]:
        """`_depths`, without a call for a node that has only inputs and comes after them."""
        depths: dict[str, int] = {}
        for name, node in nodes.items():
            deepest = -1
            try:
                for ref in node.inputs:
                    if ref and depths[ref[0]] > deepest:
                        deepest = depths[ref[0]]
                if node.controls or node.captures:
                    deepest = max(map(depths.__getitem__, sources(node)))
                depths[name] = deepest + 1
            except KeyError:
                self._search(name, nodes, lambda other: sources(nodes[other]), depths)
        return depths

    def _depths(self, names: Collection[str], before: Callable[[str], list[str]]) -> dict[str, int]:
        depths: dict[str, int] = {}
        depth_of = depths.__getitem__
        for name in names:
            try:
                depths[name] = max(map(depth_of, before(name)), default=-1) + 1
            except KeyError:
                self._search(name, names, before, depths)
        return depths

    def _search(
        self,
        start: str,
        names: Collection[str],
        before: Callable[[str], list[str]],
        depths: dict[str, int],
    ) -> None:
        """Finds the depth of a node that comes ahead of its inputs, without recursion."""
        trail = {start: iter(before(start))}
        stack = [start]
        while stack:
            name = stack[-1]
            source = next((other for other in trail[name] if other not in depths), None)
            if source is None:
                depths[name] = max([depths[other] for other in before(name)], default=-1) + 1
                del trail[stack.pop()]
            elif source in trail:
                cycle = [*stack[stack.index(source) :], source][::-1]
                shown = cycle if len(cycle) <= 8 else [*cycle[:6], "...", cycle[-1]]
                self.refuse(f"a cycle without a loop node: {' -> '.join(shown)}")
            elif source not in names:
                hint = suggestion(source, [other for other in names if other != name])
                self.refuse(f"node {name!r} has the input {source!r}, which does not exist{hint}")
            else:
                trail[source] = iter(before(source))
                stack.append(source)

    def _frame_paths(self, ordered: list[Node]) -> dict[str, Path]:
        """The loops that each node runs in, from the outermost."""
        paths: dict[str, Path] = {}
        passed_on: dict[str, Path] = {}
        for node in ordered:
            path = max([passed_on[name] for name in sources(node)], key=len, default=())
            paths[node.name] = passed_on[node.name] = path
            if self._roles[node.op] == "enter":
                if len(path) == MAX_LOOP_NESTING:
                    self.refuse(f"loops nest more than {MAX_LOOP_NESTING} deep at {node.name!r}")
                passed_on[node.name] = (*path, self._loop_of(node))
            elif self._roles[node.op] == "leave":
                passed_on[node.name] = path[:-1]
        return paths

    def _gathered(self, nodes: list[Node], paths: Mapping[str, Path], level: int) -> list[Step]:
        """The steps of one level of nesting."""
        steps: dict[str, Step] = {}
        inner: dict[Path, list[Node]] = {}
        for node in nodes:
            if len(paths[node.name]) == level:
                steps[node.name] = node
            else:
                inner.setdefault(paths[node.name][: level + 1], []).append(node)
        for path, inside in inner.items():
            frame = self._frame(path, inside, paths)
            steps[frame.name] = frame
        owner = {node.name: name for name, step in steps.items() for node in members(step)}

        def before(name: str) -> list[str]:
            found = [owner.get(other) for node in members(steps[name]) for other in sources(node)]
            return [other for other in found if other and other != name]

        depths = self._depths(steps, before)
        return [steps[name] for name in sorted(sorted(steps), key=depths.__getitem__)]

    def _frame(self, path: Path, nodes: list[Node], paths: Mapping[str, Path]) -> Frame:
        own = {node.name: node for node in nodes if paths[node.name] == path}
        back_edges = {
            name: self._back_edges[name]
            for name in own
            if name in self._back_edges and all(back in own for back in self._back_edges[name])
        }
        return Frame(
            name=f"<loop {' '.join(path)}>",
            steps=self._gathered(nodes, paths, len(path)),
            nodes={node.name: node for node in nodes},
            back_edges=back_edges,
            exits=[name for name, node in own.items() if self._roles[node.op] == "leave"],
        )
