"""What a model shows of an op that nothing else describes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from shapewright.errors import InputError
from shapewright.facts import UNKNOWN, Fact, Open
from shapewright.facts.dtypes import DTYPES
from shapewright.graph import AttrRef, FunctionRef, Model, Node, Port, registry
from shapewright.graph.dialect import Dialect
from shapewright.verify.definitions import Attribute, Definition, Parameter

_MAX_PORTS = 64
"""More inputs or outputs than this are taken for a list."""


class Usage(NamedTuple):
    op: str
    dialect: Dialect
    nodes: Sequence[Node]
    ports: Sequence[Port]
    """The outputs that the nodes declare, or that anything reads."""

    @property
    def version(self) -> int | None:
        """The opset. Any other kind of version says nothing of one op."""
        return self.nodes[0].version if self.dialect.has_opsets else None

    def values(self, attribute: str) -> list[Any]:
        found = [node.attrs[attribute] for node in self.nodes if attribute in node.attrs]
        return [value for value in found if type(value) is not AttrRef and value is not UNKNOWN]

    def definition(self) -> Definition:
        """A signature that fits every node. No attribute is required, as none is known to be."""
        names = sorted({name for node in self.nodes for name in node.attrs})
        attributes = {name: self._attribute(name) for name in names}
        return Definition(self.op, None, self._inputs(), self._outputs(), attributes, {})

    def _inputs(self) -> tuple[Parameter, ...]:
        most = max(len(node.inputs) for node in self.nodes)
        uneven = any(len(node.inputs) < most for node in self.nodes)
        if most > _MAX_PORTS or (uneven and not self.dialect.has_optional_inputs):
            return (Parameter("inputs", "", "..."),)
        always = [all(n.inputs[i:] and n.inputs[i] for n in self.nodes) for i in range(most)]
        names = _numbered("x", most)
        return tuple(Parameter(names[i], "", "" if always[i] else "?") for i in range(most))

    def _outputs(self) -> tuple[Parameter, ...]:
        named = [port for port in self.ports if isinstance(port, tuple)]
        count = 1 + max((port for port in self.ports if isinstance(port, int)), default=0)
        if not named:
            if count > _MAX_PORTS:
                return (Parameter("outputs", "", "..."),)
            return tuple(Parameter(name, "") for name in _numbered("y", count))
        lists = {name for name, position in named if position}
        names = list(dict.fromkeys(name for name, _ in named))
        if count > len(names) and not lists:
            names += [f"y{i + 1}" for i in range(len(names), min(count, _MAX_PORTS))]
        return tuple(Parameter(name, "", "..." if name in lists else "") for name in names)

    def _attribute(self, name: str) -> Attribute:
        values = self.values(name)
        is_list = bool(values) and all(type(value) is tuple for value in values)
        items = [item for value in values for item in value] if is_list else values
        kinds = {self._kind(item) for item in items}
        # A shape and a list of integers read alike.
        if len(kinds) != 1 or (is_list and kinds == {"int"} and self.dialect.has_type_attributes):
            return Attribute(name, "")
        return Attribute(name, kinds.pop(), is_list)

    def _kind(self, value: Any) -> str:
        if type(value) is str:
            return "type" if self.dialect.has_type_attributes and value in DTYPES else "string"
        kinds = {Fact: "tensor", FunctionRef: "function", Open: "shape", tuple: "shape"}
        return {int: "int", float: "float", bool: "bool", **kinds}.get(type(value), "")


def uses_of(op: str, model: Model) -> Usage:
    nodes: list[Node] = []
    ports: list[Port] = []
    for graph in (model.graph, *model.functions.values()):
        own = {name: node for name, node in graph.nodes.items() if node.op == op}
        read = [ref for node in graph.nodes.values() for ref in node.inputs if ref]
        read += [*graph.returns, *(model.aliases.values() if graph is model.graph else ())]
        nodes += own.values()
        ports += [len(node.outputs) - 1 for node in own.values() if node.outputs]
        ports += [port for name, port in read if name in own]
    if not nodes:
        raise InputError(f"{model.source}: no node has the op {op!r}")
    return Usage(op, registry.named(model.dialect), nodes, list(dict.fromkeys(ports)))


def _numbered(stem: str, count: int) -> list[str]:
    return [stem] if count == 1 else [f"{stem}{i + 1}" for i in range(count)]
