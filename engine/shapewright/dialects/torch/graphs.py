"""The graphs of a program, with the subgraphs of its higher-order ops as functions."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, Final

from shapewright.dialects.torch.archive import unpacked
from shapewright.dialects.torch.arguments import (
    Subgraph,
    Value,
    by_name,
    decoded,
    flattened,
    mapped,
    op_name,
)
from shapewright.dialects.torch.records import Formulas, text
from shapewright.errors import InputError, suggestion
from shapewright.facts import ANY_TENSOR, Fact, Record
from shapewright.formats.elements import check_nesting
from shapewright.formats.lazy import Annotations
from shapewright.graph import CONSTANT, INPUT, FunctionRef, Graph, Node, Operand, Ref

MALFORMED: Final = (LookupError, TypeError, AttributeError, ValueError, OverflowError)
"""What reading JSON of another form than the schema's raises."""

_AUTOCAST: Final = "higher_order.wrap_with_autocast"
_UNDECLARED: Final = Record({"fact": ANY_TENSOR})
_LITERAL_TYPES: Final = {bool: "bool", int: "int64", float: "float64"}
_READS_ONLY: Final = re.compile(
    r"aten\.(detach_|requires_grad_|(?!__i)\w*(__|[^\W_])(\.(?!\w*out$)\w+)?)"
    r"|(operator|math|builtins|torch|functorch|higher_order|export)\.\w+"
)
"""The ops that write to no tensor. A file does not say which custom ops do."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Turns what a malformed part of the JSON raises into an error that names the part."""
    try:
        yield
    except InputError as error:
        raise InputError(f"in {place}: {error}") from None
    except (*MALFORMED, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{place} is malformed: {cause}") from None


class Program:
    """What the graphs of one program share. `devices` are those of its inputs."""

    def __init__(self, formulas: Formulas, devices: set[str]) -> None:
        self.formulas, self.devices = formulas, devices
        self.functions: dict[str, Graph] = {}
        self.records: dict[Record, Record] = {}
        """Nodes with equal attributes share them."""
        self.writes = 0
        """How many of the nodes so far may have written to a tensor."""


class GraphBuilder:
    """`autocast` is the dtype to which the CPU's autocast lowers the ops of this graph."""

    def __init__(
        self, program: Program, body: Any, name: str = "", depth: int = 0, autocast: Any = None
    ) -> None:
        self.nodes: dict[str, Node] = {}
        self._program, self._body, self._name = program, body, name
        self._depth, self._autocast = depth, autocast
        self._scope = ""
        """The path of the module that made the present node."""
        self._scopes: dict[str, str] = {}
        self._values: dict[str, tuple[Ref, str, int]] = {}
        """With the kind of each, and the number of writes before it."""

    def declare(self, value: Value, op: str, **attrs: Any) -> None:
        self._add(Node(value.name, op, attrs=Record(attrs)), [value])

    def add(self, name: str, op: str, arguments: Mapping[str, Any], results: list[Any]) -> Ref:
        inputs: list[Ref] = []

        def attribute(item: Any) -> Any:
            if type(item) is not Value:
                return item
            ref, _, writes = self._value(item.name)
            inputs.append(ref)
            is_number = item.kind.startswith("as_sym")
            # Any tensor may be a view of the one that was written to, but a literal is only copied.
            is_stale = writes < self._program.writes and op != "aten.lift_fresh_copy"
            return Operand(len(inputs) - 1, is_number, is_stale)

        attrs = Record({key: mapped(attribute, item) for key, item in arguments.items()})
        attrs = self._program.records.setdefault(attrs, attrs)
        self._program.writes += not _READS_ONLY.fullmatch(op)
        return self._add(Node(name, sys.intern(op), tuple(inputs), attrs), results)

    def add_nodes(self, scope: str = "") -> None:
        """`scope` is that of the caller, for the nodes that have none of their own."""
        for i, node in enumerate(map(unpacked, self._body["nodes"])):
            with located(f"node {i}"):
                op = op_name(node["target"])
                results = list(flattened(tuple(map(decoded, node["outputs"]))))
                names = [each.name for each in results if type(each) is Value]
                name = text(node.get("name") or next(iter(names), op))
            with located(f"node {name!r}"):
                self._scope = _module_path(node["metadata"].get("nn_module_stack", "")) or scope
                self.add(name, *self._call(name, op, by_name(op, node["inputs"])), results)

    def graph(self, returns: list[Ref], **fields: Any) -> Graph:
        # The rest of the JSON is the larger part, and need not outlive the reading.
        tables = {key: self._body.get(key) for key in ("tensor_values", "sym_int_values")}
        annotations = Annotations(partial(_records, self._program.formulas, tables, self._values))
        fields |= {"annotations": annotations, "name_scopes": self._scopes}
        return Graph(self.nodes, self._name, returns=tuple(returns), **fields)

    def ref(self, name: str) -> Ref:
        return self._value(name)[0]

    def _call(self, name: str, op: str, arguments: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        autocast = self._autocast
        if op == _AUTOCAST and arguments["device_type"] == "cpu":
            autocast = arguments.get("dtype", "bfloat16") if arguments["enabled"] else None
        elif op == _AUTOCAST and arguments["enabled"]:
            # Each device casts other ops. Only the CPU's have rules, so the records stand in.
            device = arguments["device_type"]
            op = f"{op}.{device}" if device in self._program.devices else op

        def lifted(item: Any) -> Any:
            if type(item) is Subgraph:
                return self._function(f"{name}/{item.name}", item.graph, autocast)
            return item

        found = {key: mapped(lifted, item) for key, item in arguments.items()}
        return op, found | {"autocast": autocast} if self._autocast and autocast else found

    def _function(self, name: str, body: Any, autocast: Any) -> FunctionRef:
        check_nesting(self._depth + 1, "subgraphs")
        name = _fresh(f"{self._name}/{name}" if self._name else name, self._program.functions)
        inner = GraphBuilder(self._program, body, name, self._depth + 1, autocast)
        parameters = []
        for item in map(decoded, body["inputs"]):
            node = Node(item.name if type(item) is Value else "literal", INPUT, attrs=_UNDECLARED)
            parameters.append(inner._add(node, [item])[0])
        inner.add_nodes(self._scope)
        returns = list(map(inner._result, flattened(tuple(map(decoded, body["outputs"])))))
        # Every node of a subgraph runs, whether or not a result needs it.
        self._program.functions[name] = inner.graph(
            returns, parameters=tuple(parameters), effects=tuple(inner.nodes)
        )
        return FunctionRef(name)

    def _result(self, item: Any) -> Ref:
        if type(item) is not Value:
            dtype = _LITERAL_TYPES.get(type(item))
            attrs = Record({"fact": Fact(dtype, (), (item,))}) if dtype else _UNDECLARED
            return self._add(Node("literal", CONSTANT, attrs=attrs), [None])
        ref, kind, writes = self._value(item.name)
        if kind == "as_tensor" and writes < self._program.writes:
            return self.add(item.name, "aten.alias", {"self": item}, [None])
        return ref

    def _add(self, node: Node, results: list[Any]) -> Ref:
        name = _fresh(node.name, self.nodes)
        for port, value in enumerate(results):
            if type(value) is Value:
                if value.name in self._values:
                    raise InputError(f"the value {value.name!r} is defined twice")
                self._values[value.name] = (name, port), value.kind, self._program.writes
        outputs = tuple([each.name if type(each) is Value else "" for each in results])
        self.nodes[name] = node._replace(name=name, outputs=outputs)
        self._scopes[name] = self._scope
        return name, 0

    def _value(self, name: str) -> tuple[Ref, str, int]:
        if name not in self._values:
            raise InputError(f"nothing defines {name!r}{suggestion(name, self._values)}")
        return self._values[name]


def _module_path(stack: str) -> str:
    """The stack has `key,path,class` for each module. A path may have commas, as its key has."""
    key_and_path = stack.rpartition(";")[2].rpartition(",")[0].split(",")
    path = ",".join(key_and_path[len(key_and_path) // 2 :])
    return "" if path.startswith("_empty_nn_module_stack") else path.replace(".", "/")


def _fresh(name: str, taken: Mapping[str, Any]) -> str:
    while name in taken:
        name = f"{name}#{len(taken)}"
    return name


def _records(
    formulas: Formulas, body: Any, values: Mapping[str, tuple[Ref, str, int]]
) -> dict[Ref, Fact]:
    facts, shared = {}, dict[Fact, Fact]()
    for name, (ref, kind, _) in values.items():
        try:
            fact = formulas.fact(body, kind, name)
        except MALFORMED:
            continue  # A damaged record is as good as none.
        if fact != ANY_TENSOR:
            facts[ref] = shared.setdefault(fact, fact)
    return facts
