"""Turns the arguments of a Refiner's edits into nodes, claims and functions."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from shapewright.api import attributes
from shapewright.api.analysis import Analysis
from shapewright.api.names import imported
from shapewright.api.shapes import ShapeLike, SizeNames
from shapewright.errors import InputError, ShapeError, suggestion
from shapewright.facts import ANY_LIST, Fact, Record, Shape, lattice
from shapewright.graph import CONSTANT, INPUT, Graph, Node, Ref
from shapewright.solver import Claim
from shapewright.solver.layered import Layered


class NewNode(NamedTuple):
    """The arguments of `Refiner.add_node`."""

    name: str
    op: str
    inputs: Sequence[str | None] = ()
    attrs: Mapping[str, Any] | None = None
    outputs: Sequence[str] | None = None
    device: str = ""

    @classmethod
    def of(cls, given: Sequence[Any] | Mapping[str, Any]) -> NewNode:
        try:
            return cls(**given) if isinstance(given, Mapping) else cls(*given)
        except TypeError:
            raise InputError(f"a node is ({', '.join(cls._fields)}), not {given!r}") from None


def read_shape(written: ShapeLike) -> Shape:
    shape: Shape = imported(SizeNames().shape(written))
    return shape


class Edit:
    """The nodes that one edit adds or changes, each with all its claims."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._context = analysis, analysis.scope.context
        self._graph_nodes = Layered(analysis.graph.nodes)
        graph = dataclasses.replace(analysis.graph, nodes=self._graph_nodes)
        self._names = analysis.names.extended(dataclasses.replace(analysis.model, graph=graph), ())
        self.nodes: dict[str, Node] = {}
        self.claims: dict[str, Mapping[int, Claim]] = {}

    def add(self, node: Node) -> None:
        for new in (node.name, *filter(None, node.outputs or ())):
            if new in self._graph_nodes or self._names.find(new):
                raise InputError(f"the graph already has a node or tensor named {new!r}")
        self._check_op(node)
        self._graph_nodes[node.name] = self.nodes[node.name] = node
        self._names = self._names.extended(self._names.model, [node])

    def take(self, name: str) -> Node:
        """Makes a node that the graph has part of the edit."""
        nodes = self._analysis.graph.nodes
        if name not in nodes:
            raise InputError(f"there is no node {name!r}{suggestion(name, nodes)}")
        self.claims[name] = self._analysis.scope.assumed.get(name, {})
        return self.nodes.setdefault(name, nodes[name])

    def set_op(self, name: str, op: str) -> None:
        if self.nodes[name].op in (INPUT, CONSTANT):
            raise InputError(f"{name!r} is an input or a stored tensor, and has no op to change")
        self.nodes[name] = self.nodes[name]._replace(op=op)
        self._check_op(self.nodes[name])

    def wire(self, name: str, inputs: Sequence[str | None]) -> None:
        if isinstance(inputs, str):
            raise InputError(f"the inputs of {name!r} must be a list of names")
        refs: list[Ref | None] = []
        controls = []
        for text in inputs:
            if text and text.startswith("^"):
                known = text[1:] in self._graph_nodes
                controls.append(text[1:] if known else self._names.require(text[1:])[0])
            else:
                refs.append(self._names.require(text) if text else None)
        self.nodes[name] = self.nodes[name]._replace(inputs=tuple(refs), controls=tuple(controls))

    def set_attrs(self, name: str, attrs: Mapping[str, Any]) -> None:
        node = self.nodes[name]
        entry = self._context.rules.find(node.op, node.version)
        given = dict(imported(Record(attributes.converted(attrs, entry, SizeNames()))))
        # Names in an input's shape become a claim, which is where constraints can reach them.
        if self.is_input(node) and lattice.symbols_in(shape := given.get("shape", ANY_LIST)):
            self.claim(name, 0, Fact(shape=shape))
            given["shape"] = lattice.forget(shape, lambda _symbol: True)
        self.nodes[name] = node._replace(attrs=Record({**node.attrs, **given}))

    def claim(self, name: str, port: int, fact: Fact) -> None:
        """Earlier claims stay, so that two names for one axis are found to be equal."""
        claims = self.claims.get(name, {})
        old = claims.get(port, Claim())
        self.claims[name] = {**claims, port: old._replace(holds=(*old.holds, fact))}

    def is_input(self, node: Node) -> bool:
        return self._context.role(node.op) == "input"

    def _check_op(self, node: Node) -> None:
        has_rule = node.op == INPUT or node.op in self._context.rules
        if self._analysis.strict and not has_rule and node.op not in self._analysis.model.functions:
            raise ShapeError(f"{node.op} {node.name!r}: the op has no rule", node.name)


def new_functions(
    into: Analysis, name: str, body: Analysis, outputs: Sequence[str]
) -> dict[str, Graph]:
    """`body` as a function, and those of its own functions that `into` lacks."""
    if not name or isinstance(outputs, str):
        raise InputError("a function needs a name, and a list of the tensors that it returns")
    if body.model.dialect != into.model.dialect:
        raise InputError(
            f"{name!r} is of the dialect {body.model.dialect}, not {into.model.dialect}"
        )
    nodes = dict(body.graph.nodes)
    for node in body.input_nodes:
        fact = Fact(body.outputs_of(node.name)[0].dtype)
        nodes[node.name] = Node(
            node.name, INPUT, attrs=Record({"fact": fact}), outputs=node.outputs
        )
    parameters = tuple(node.name for node in body.input_nodes)
    returns = tuple(body.names.require(body.require(tensor)[0]) for tensor in outputs)
    # Nodes that no result needs run too, as they do in the graph that they come from.
    function = Graph(nodes, name, parameters, returns, effects=tuple(nodes))
    known = into.model.functions
    new = {key: graph for key, graph in body.model.functions.items() if known.get(key) is not graph}
    for taken in [key for key in (name, *new) if key in known or (key == name and key in new)]:
        raise InputError(f"the graph already has a function named {taken!r}")
    return new | {name: function}
