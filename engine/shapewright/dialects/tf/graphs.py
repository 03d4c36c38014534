"""A GraphDef and the functions of its library, as graphs."""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from functools import lru_cache, partial
from sys import intern
from typing import Any, Final

from shapewright.dialects.tf.attributes import Attributes, entries
from shapewright.dialects.tf.tensors import read_dtype, read_shape
from shapewright.errors import InputError
from shapewright.facts import UNKNOWN, Fact, Record
from shapewright.formats.elements import MAX_RANK
from shapewright.formats.lazy import Annotations, Functions
from shapewright.formats.protobuf import unpacked
from shapewright.graph import INPUT, WHOLE, Graph, Model, Node, Ref

OUTPUT_SHAPES: Final = "_output_shapes"


def tensor_ref(name: str) -> Ref:
    """The tensor that `node` or `node:1` names in a main graph."""
    node, colon, port = name.rpartition(":")
    return (node, int(port)) if colon and _is_index(port) else (name, 0)


class _BodyRefs:
    """Reads `parameter`, `parameter:1`, `node:output` and `node:output:1` in one function."""

    def __init__(self, arguments: Sequence[Any]) -> None:
        lengths = {each.name: each.number_attr or each.type_list_attr for each in arguments}
        self.lists = {name: attr for name, attr in lengths.items() if attr}
        self.has_whole = bool(self.lists)

    def __call__(self, name: str) -> Ref:
        source, index = tensor_ref(name)
        node, colon, output = source.partition(":")
        if source == name and (colon or name in self.lists):
            self.has_whole = True
            return node, (output, WHOLE)
        assert isinstance(index, int)
        return (node, (output, index)) if colon else (node, index)


def _is_index(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 10


class GraphReader:
    """Converts one GraphDef. It lives on in the model, to convert functions on demand."""

    def __init__(self, graph_def: Any, source: str, value_limit: int) -> None:
        self._graph_def: Any = graph_def
        self._source = source
        self._version: int = graph_def.versions.producer
        self._attributes = Attributes(value_limit)
        self._library = {each.signature.name: each for each in graph_def.library.function}

    def model(self) -> Model:
        """Lets go of the message, which is freed unless functions or annotations are in it."""
        node_defs, self._graph_def = unpacked(self._graph_def, "node", "NodeDef"), None
        if not node_defs and not self._library:
            raise InputError("the graph has no nodes: it is empty, or of another format")
        graph = Graph(self._nodes(node_defs, tensor_ref), annotations=self._annotations(node_defs))
        functions = Functions(self._library, self._function)
        return Model("tf", graph, functions, source=self._source)

    def _nodes(
        self, node_defs: Any, ref: Callable[[str], Ref], lists: Container[str] = ()
    ) -> dict[str, Node]:
        """The hot loop: it reads each field once."""
        nodes: dict[str, Node] = {}
        if not node_defs:
            return nodes
        is_parsed = hasattr(node_defs[0].attr, "items")
        attrs_of = self._attributes.of_parsed if is_parsed else self._attributes.of_packed
        version = self._version
        for node_def in node_defs:
            name, op = node_def.name, intern(node_def.op)
            if not name or not op:
                raise InputError(f"node number {len(nodes) + 1} has no {'op' if name else 'name'}")
            inputs = []
            controls = []
            for source in node_def.input[:]:
                if "^" in source and source[0] == "^":
                    controls.append(source[1:])
                else:
                    inputs.append(ref(source) if ":" in source or source in lists else (source, 0))
            try:
                attrs = attrs_of(node_def.attr)
            except InputError as error:
                raise InputError(f"in an attribute of node {name!r}: {error}") from None
            device = node_def.device
            nodes[name] = Node(
                name, op, tuple(inputs), attrs, tuple(controls), version, None, (), device
            )
        if len(nodes) < len(node_defs):
            ((name, count),) = Counter(each.name for each in node_defs).most_common(1)
            raise InputError(f"{count} nodes are named {name!r}")
        return nodes

    def _function(self, name: str) -> Graph | None:
        function = self._library.get(name)
        try:
            return None if function is None else self._body(function)
        except InputError as error:
            raise InputError(f"{self._source}: in function {name!r}: {error}") from None

    def _body(self, function: Any) -> Graph:
        signature = function.signature
        arguments, results = signature.input_arg[:], signature.output_arg[:]
        ref = _BodyRefs(arguments)
        nodes = {each.name: self._parameter(each) for each in arguments}
        parameters = tuple(nodes)
        nodes |= self._nodes(function.node_def, ref, ref.lists)
        if len(nodes) < len(arguments) + len(function.node_def):
            raise InputError("a parameter has the name of another parameter or of a node")
        return_names = tuple(each.name for each in results)
        for name in return_names:
            if name not in function.ret:
                raise InputError(f"nothing is returned for the result {name!r}")
        defaults = {
            each.name: self._attributes.value(each.default_value)
            for each in signature.attr
            if each.HasField("default_value")
        }
        returns = tuple(ref(function.ret[name]) for name in return_names)
        return Graph(
            nodes,
            name=signature.name,
            parameters=parameters,
            returns=returns,
            return_names=return_names,
            effects=tuple(sorted(set(function.control_ret.values()))),
            defaults=Record(defaults),
            annotations=self._annotations(function.node_def),
            lists=ref.lists if ref.has_whole else None,
        )

    def _parameter(self, argument: Any) -> Node:
        return Node(argument.name, INPUT, (), _declared(argument.type), (), self._version)

    def _annotations(self, node_defs: Any) -> Annotations:
        """For nodes that have been converted."""
        annotated = node_defs if self._attributes.has_private else ()
        return Annotations(partial(_output_shapes, annotated))


@lru_cache
def _declared(dtype: int) -> Record:
    return Record({"fact": Fact(read_dtype(dtype))})


def _output_shapes(node_defs: Any) -> dict[Ref, Fact]:
    facts: dict[Ref, Fact] = {}
    for node_def in node_defs:
        for name, value in entries(node_def):
            if name == OUTPUT_SHAPES:
                for port, shape in enumerate(value.list.shape):
                    if len(shape.dim) <= MAX_RANK:
                        facts[node_def.name, port] = Fact(UNKNOWN, read_shape(shape))
    return facts
