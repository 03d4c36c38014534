"""GraphProtos and FunctionProtos as graphs, with their subgraphs lifted into functions."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Final

from shapewright.dialects.onnx.attributes import Attributes, Converted, Subgraphs
from shapewright.dialects.onnx.dimensions import Dimensions
from shapewright.dialects.onnx.namespace import UNDECLARED, Names, Namespace, redefinition
from shapewright.dialects.onnx.operators import Operators
from shapewright.dialects.onnx.schema import checked_text
from shapewright.dialects.onnx.tensors import Tensors, read_dtype, read_sparse_tensor, read_type
from shapewright.errors import InputError, suggestion
from shapewright.facts import ANY_TENSOR, UNKNOWN, Fact, Record, lattice
from shapewright.facts.text import show
from shapewright.formats.elements import check_nesting
from shapewright.formats.lazy import Annotations
from shapewright.formats.protobuf import unpacked
from shapewright.graph import CONSTANT, INPUT, NO_ATTRS, AttrRef, FunctionRef, Graph, Node, Ref

_NO_ATTRIBUTES: Final = Converted(NO_ATTRS, {})


class GraphReader:
    """Converts the graphs of one model. Functions and subgraphs gather in `functions`."""

    def __init__(self, tensors: Tensors, dimensions: Dimensions, reserved: Iterable[str]) -> None:
        self.functions: dict[str, Graph] = {}
        self._tensors = tensors
        self._dimensions = dimensions
        self._attributes = Attributes(tensors)
        self._constants: dict[Fact, Record] = {}
        self._local = frozenset(reserved)
        self._taken = set(self._local)
        self._names = Names(self._taken)

    def main(self, proto: Any, operators: Operators, overridable: bool) -> Graph:
        """Since IR version 4, an input that has an initializer is `overridable`."""
        scope = Namespace("", 0)
        stored = self._initializers(proto)
        for each in proto.input:
            fact = read_type(each.type, self._dimensions.declared)
            if each.name in stored:
                _check_default(each.name, stored[each.name], fact)
                attrs = {"fact": stored.pop(each.name), "declared": fact}
                scope.declare(each.name, CONSTANT, Record({**attrs, "overridable": overridable}))
            else:
                scope.declare(each.name, INPUT, Record({"fact": fact}))
        self._add_constants(scope, stored)
        self._add_nodes(scope, unpacked(proto, "node", "NodeProto"), operators)
        names = tuple(each.name for each in proto.output)
        returns = scope.refs(names)
        _refuse_captures(scope)
        claimed = list(filter(self._dimensions.has_formula, proto.input))
        annotations = self._annotations(scope, claimed, proto.value_info, proto.output)
        return Graph(scope.nodes, returns=returns, return_names=names, annotations=annotations)

    def add_function(
        self, name: str, proto: Any, operators: Operators, defaults: list[Any]
    ) -> Graph:
        scope = Namespace(name, 0)
        for parameter in proto.input:
            scope.declare(parameter, INPUT, UNDECLARED)
        self._add_nodes(scope, proto.node, operators)
        returns = scope.refs(proto.output)
        _refuse_captures(scope)
        plain, graphs = self._attributes.convert(defaults)
        graph = self.functions[name] = Graph(
            scope.nodes,
            name=name,
            parameters=tuple(proto.input),
            returns=returns,
            return_names=tuple(proto.output),
            defaults=Record({**plain, **dict.fromkeys(graphs, UNKNOWN)}),
            annotations=self._annotations(scope, proto.value_info),
        )
        return graph

    def _initializers(self, proto: Any) -> dict[str, Fact]:
        stored: dict[str, Fact] = {}
        read_dense: Callable[[Any], Fact] = self._tensors.read
        sparse = proto.sparse_initializer[:]
        listed = [(each.name, each, read_dense) for each in proto.initializer[:]]
        listed += [(each.values.name, each, read_sparse_tensor) for each in sparse]
        for name, tensor, read in listed:
            if name in stored:
                raise redefinition(name)
            try:
                stored[name] = read(tensor)
            except InputError as error:
                raise InputError(f"in the initializer {name!r}: {error}") from None
        return stored

    def _add_constants(self, scope: Namespace, stored: Mapping[str, Fact]) -> None:
        for name, fact in stored.items():
            attrs = self._constants.get(fact)
            if attrs is None:
                attrs = self._constants[fact] = Record({"fact": fact})
            scope.declare(name, CONSTANT, attrs)

    def _add_nodes(self, scope: Namespace, protos: Any, operators: Operators) -> None:
        """The hot loop: it reads each field once."""
        nodes, convert = scope.nodes, self._attributes.convert
        defined = scope.get
        unfinished = []
        for proto in protos:
            op, version = operators[proto.domain, proto.op_type, proto.overload]
            name, inputs, outputs = proto.name, proto.input[:], tuple(proto.output[:])
            if not name or name in nodes or type(name) is not str:
                name = scope.names.fresh(checked_text(name) or _made_up_name(op, outputs))
            for port, tensor in enumerate(outputs):
                if tensor not in scope and type(tensor) is str:
                    scope[tensor] = (name, port)
                elif checked_text(tensor):
                    raise redefinition(tensor)
            try:
                attributes = proto.attribute
                attrs, subgraphs = convert(attributes[:]) if attributes else _NO_ATTRIBUTES
            except InputError as error:
                raise InputError(f"in node {name!r}: {error}") from None
            refs = tuple(map(defined, inputs))
            nodes[name] = Node(name, op, refs, attrs, (), version, outputs)
            if subgraphs or None in refs:
                unfinished.append((name, inputs, subgraphs))
        # Only now can a tensor that a later node defines be told from one of an outer graph.
        for name, inputs, subgraphs in unfinished:
            node = nodes[name]._replace(inputs=tuple([scope[tensor] for tensor in inputs]))
            try:
                nodes[name] = self._lift(scope, node, subgraphs, operators) if subgraphs else node
            except InputError as error:
                raise InputError(f"in node {name!r}: {error}") from None

    def _lift(
        self, outer: Namespace, node: Node, subgraphs: Mapping[str, Subgraphs], operators: Operators
    ) -> Node:
        """Make functions of a node's subgraphs, and give the node that refers to them."""
        check_nesting(outer.depth + 1, "subgraphs")
        fields = dict(node.attrs)
        bodies = []
        for attribute, (protos, is_list) in subgraphs.items():
            refs = []
            for proto in protos:
                name = self._names.fresh("/".join(filter(None, (outer.name, node.name, attribute))))
                self._taken.add(name)
                scope = Namespace(name, outer.depth + 1)
                bodies.append((scope, proto, *self._add_subgraph(scope, proto, operators)))
                passed = {each: AttrRef(each) for each in _attribute_references(scope)}
                refs.append(FunctionRef(name, Record(passed), _stated_types(proto)))
            fields[attribute] = tuple(refs) if is_list else refs[0]
        captured = dict.fromkeys(tensor for scope, *_ in bodies for tensor in scope.captured)
        # Only the node that holds a subgraph can hand it the tensors that it captures.
        if captured and node.op in self._local:
            return node._replace(attrs=Record({**fields, **dict.fromkeys(subgraphs, UNKNOWN)}))
        if captured and node.op == "If":
            fields = {name: UNKNOWN if type(x) is AttrRef else x for name, x in fields.items()}
        for scope, proto, parameters, returns in bodies:
            self.functions[scope.name] = Graph(
                scope.nodes,
                name=scope.name,
                parameters=parameters + scope.parameters_for(captured),
                returns=returns,
                return_names=tuple(each.name for each in proto.output),
                annotations=self._annotations(scope, proto.value_info, proto.output),
            )
        return node._replace(attrs=Record(fields), captures=outer.refs(captured))

    def _add_subgraph(
        self, scope: Namespace, proto: Any, operators: Operators
    ) -> tuple[tuple[str, ...], tuple[Ref, ...]]:
        """Fill `scope`, and give the subgraph's own parameters and its results."""
        stored = self._initializers(proto)
        # Before IR version 4 every initializer had to be listed as an input too.
        parameters = [each for each in proto.input if each.name not in stored]
        for each in parameters:
            fact = Fact(read_dtype(each.type.tensor_type.elem_type))
            scope.declare(each.name, INPUT, Record({"fact": fact}))
        self._add_constants(scope, stored)
        self._add_nodes(scope, proto.node, operators)
        returns = scope.refs(each.name for each in proto.output)
        return tuple(each.name for each in parameters), returns

    def _annotations(self, scope: Namespace, *lists: Any) -> Annotations:
        return Annotations(partial(_read_annotations, scope, lists, self._dimensions))


def _check_default(name: str, default: Fact, declared: Fact) -> None:
    """onnxruntime does not load a model whose initializer contradicts its input."""
    numbers = lattice.map_leaves(declared, lambda axis: axis if type(axis) is int else UNKNOWN)
    try:
        lattice.merge(numbers, default, lambda _: None)
    except lattice.Contradiction:
        raise InputError(
            f"the input {name!r} is declared {show(declared)}, but its initializer is"
            f" {show(Fact(default.dtype, default.shape))}"
        ) from None


def _made_up_name(op: str, outputs: tuple[str, ...]) -> str:
    first = checked_text(next(filter(None, outputs), ""))
    return f"{op}_{first}" if first else op


def _stated_types(proto: Any) -> Record:
    ports = {"inputs": proto.input, "outputs": proto.output}
    types = {side: tuple([read_type(p.type) for p in each]) for side, each in ports.items()}
    return Record({**types, "more": bool(proto.value_info) or any(map(_has_body, proto.node))})


def _has_body(node: Any) -> bool:
    """Whether a node may lead to a subgraph or a function, with records of its own."""
    return bool(node.domain) or node.op_type in ("If", "Loop", "Scan", "SequenceMap")


def _attribute_references(scope: Namespace) -> Iterator[str]:
    """The attributes of the enclosing function that a subgraph uses, at any depth."""
    for node in scope.nodes.values():
        for value in node.attrs.fields.values():
            for item in value if type(value) is tuple else (value,):
                if type(item) is AttrRef:
                    yield item.name
                elif type(item) is FunctionRef:
                    yield from item.attrs


def _refuse_captures(scope: Namespace) -> None:
    """A main graph or a function has nothing around it to capture from."""
    for tensor in scope.captured:
        ref = scope[tensor]
        users = (each for each in scope.nodes.values() if ref in (*each.inputs, *each.captures))
        user = next((f"node {each.name!r} reads" for each in users), "the graph returns")
        defined = (name for name in scope if name not in scope.captured)
        raise InputError(f"{user} {tensor!r}, which nothing defines{suggestion(tensor, defined)}")


def _read_annotations(
    scope: Namespace, lists: Iterable[Iterable[Any]], dimensions: Dimensions
) -> dict[Ref, Fact]:
    facts: dict[Ref, Fact] = {}
    for each in (each for infos in lists for each in infos):
        try:
            fact = read_type(each.type, dimensions.size)
        except InputError:
            continue  # A claim past our limits is as good as none.
        ref = scope.get(each.name)
        # An output that is declared without a shape does not hide the shape in `value_info`.
        if ref and fact != ANY_TENSOR and (ref not in facts or type(fact.shape) is tuple):
            facts[ref] = fact
    return facts
