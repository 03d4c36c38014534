"""Builds small TensorFlow-dialect models in the engine's own terms."""

import shapewright
from shapewright.facts import ANY_LIST, UNKNOWN, Fact, Record
from shapewright.formats import dialect_of
from shapewright.graph import INPUT, FunctionRef, Graph, Model, Node
from shapewright.graph.dialect import Shapes


def ref(text):
    name, *port = text.split(":")
    return name, (port[0], int(port[1])) if len(port) == 2 else int(port[0]) if port else 0


def node(name, op, *inputs, **attrs):
    data = tuple(ref(text) for text in inputs if not text.startswith("^"))
    controls = tuple(text[1:] for text in inputs if text.startswith("^"))
    frozen = {key: tuple(v) if isinstance(v, list) else v for key, v in attrs.items()}
    return Node(name, op, data, Record(frozen), controls)


def placeholder(name, shape=None, dtype="float32"):
    axes = ANY_LIST if shape is None else tuple(UNKNOWN if n is None else n for n in shape)
    return node(name, "Placeholder", dtype=dtype, shape=axes)


def constant(name, value, dtype="int32"):
    shape, items = ((len(value),), value) if isinstance(value, list) else ((), [value])
    return node(name, "Const", value=Fact(dtype, shape, tuple(items) or None))


def weights(name, *shape):
    return node(name, "Const", value=Fact("float32", shape))


def function(name, parameters, returns, *body):
    nodes = [Node(p, INPUT, attrs=Record({"fact": Fact()})) for p in parameters] + list(body)
    by_name = {n.name: n for n in nodes}
    return Graph(by_name, name, tuple(parameters), tuple(map(ref, returns)))


def call(name, callee, *inputs, **attrs):
    return node(name, "PartitionedCall", *inputs, f=FunctionRef(callee, Record(attrs)))


def model(*parts):
    nodes = {part.name: part for part in parts if isinstance(part, Node)}
    functions = {part.name: part for part in parts if isinstance(part, Graph)}
    return Model("tf", Graph(nodes), functions)


def solved(*parts, **inputs):
    return shapewright.infer(model(*parts), inputs)


def shape(result, name):
    """The shape as it is printed."""
    return result._analysis.shape_text(result[name]._fact.shape)


def write_annotated(source, target, facts, name_of):
    return dialect_of(source).annotate(source, target, Shapes(facts, name_of))
