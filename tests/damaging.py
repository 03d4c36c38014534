"""Damages a parsed GraphDef or ONNX model, and takes it through inference and the reports."""

import json

from google.protobuf import text_format

import shapewright
from shapewright.api.views import analysis_of
from shapewright.formats import read_bytes
from shapewright.report import inference
from shapewright.report.table import Table

NUMBERS = (0, 1, 2, 3, 5, 7, 9, 64, 300, -1, -2, -7, 2**31 - 1, -(2**31), 2**40, 2**63 - 1)
FLOATS = (0.0, 0.5, -1.0, 1e30, float("inf"), float("nan"))
ODD_VALUES = {
    "AttrValue": (
        *("", "i: -3", "i: 4000000000", "f: nan", "f: 2.5", "b: true", "s: ''", "s: 'a,->\\377'"),
        *("type: 0", "type: DT_VARIANT", "type: DT_RESOURCE", "placeholder: 'T'", "list {}"),
        *("shape { unknown_rank: true }", "shape { dim { size: -1 } }", "func { name: 'f0' }"),
        *("tensor { dtype: DT_STRING }", "list { i: [0, -9, 7] }", "list { s: ['', 'b'] }"),
        *("list { f: inf }", "list { type: [1, 20] }", "list { shape {} }", "list { func {} }"),
    ),
    "AttributeProto": (
        *("", "type: INT i: -3", "type: INT i: 4000000000", "type: FLOAT f: nan", "type: INTS"),
        *("type: STRING s: 'a,->\\377'", "type: INTS ints: [0, -9, 7]", "type: GRAPH g {}"),
        *("type: FLOATS floats: inf", "type: STRINGS strings: ''", "type: GRAPHS graphs {}"),
        *(
            "type: TENSOR t { data_type: 7 dims: 0 }",
            "type: TYPE_PROTO tp {}",
            "ref_attr_name: 'a'",
        ),
    ),
}


def nodes_of(model):
    """The lists of nodes in the main graph, the functions and the subgraphs."""
    if model.DESCRIPTOR.name == "GraphDef":
        return [model.node, *[function.node_def for function in model.library.function]]
    lists = [model.graph.node, *[function.node for function in model.functions]]
    for nodes in lists:
        lists += [each.g.node for node in nodes for each in node.attribute if each.HasField("g")]
    return lists


def _attributes(node):
    if node.DESCRIPTOR.name == "NodeDef":
        return [node.attr[name] for name in sorted(node.attr)]
    return list(node.attribute)


def drop_attribute(random, node, other):
    if node.DESCRIPTOR.name == "NodeDef" and node.attr:
        del node.attr[random.choice(sorted(node.attr))]
    elif _attributes(node):
        del node.attribute[random.randrange(len(node.attribute))]


def mistype_attribute(random, node, other):
    if _attributes(node):
        target = random.choice(_attributes(node))
        name = getattr(target, "name", None)
        target.Clear()
        text_format.Parse(random.choice(ODD_VALUES[target.DESCRIPTOR.name]), target)
        if name is not None:
            target.name = name


def change_number(random, message, other):
    """One number, anywhere inside the message."""
    places, pending = [], [message]
    for part in pending:
        for field, value in part.ListFields():
            if hasattr(value, "items"):
                pending += [value[key] for key in sorted(value) if hasattr(value[key], "Clear")]
            elif field.message_type:
                pending += [value] if hasattr(value, "ListFields") else value
            elif field.type != field.TYPE_STRING:
                places.append((part, field, value))
    if not places:
        return
    part, field, value = random.choice(places)
    if type(value) is bytes:
        number = random.choice(NUMBERS).to_bytes(8, "little", signed=True)[: random.choice((4, 8))]
        at = random.randrange(0, len(value) + 1, len(number))
        setattr(part, field.name, (value[:at] + number + value[at + len(number) :])[: len(value)])
        return
    new = random.choice(FLOATS if field.type == field.TYPE_FLOAT else NUMBERS)
    try:
        if isinstance(value, int | float):
            setattr(part, field.name, new)
        else:
            at = random.randrange(len(value) + 1)
            value[at : at + 1] = random.choice(([], [new], [new], [new, new]))
    except (TypeError, ValueError):
        return  # The field cannot hold this number.


def change_inputs(random, node, other):
    at, taken = random.randrange(len(node.input) + 1), list(other.input[:1])
    node.input[at : at + 1] = random.choice(([], taken, taken, [*node.input[at : at + 1], *taken]))


def swap_inputs(random, node, other):
    node.input[:] = random.sample(list(node.input), len(node.input))


def change_op(random, node, other):
    is_tf = node.DESCRIPTOR.name == "NodeDef"
    ops = [op for op in shapewright.load_rules("tf" if is_tf else "onnx") if "." not in op]
    setattr(node, "op" if is_tf else "op_type", random.choice(ops))


def duplicate_name(random, node, other):
    node.name = other.name
    if node.DESCRIPTOR.name == "NodeProto":
        node.output[:] = random.choice((other.output[:], [], [*node.output, "more"]))


ON_NODES = (
    *(drop_attribute, mistype_attribute, change_number, change_inputs) * 2,
    *(swap_inputs, change_op, duplicate_name),
)


def damaged(model, random):
    """The bytes of a copy of the model, with a few faults."""
    model = type(model).FromString(model.SerializeToString())
    for _ in range(random.randint(1, 3)):
        nodes = random.choice([each for each in nodes_of(model) if each])
        if random.random() < 0.2:
            change_number(random, model, None)
        else:
            random.choice(ON_NODES)(random, random.choice(nodes), random.choice(nodes))
    data = bytearray(model.SerializeToString(deterministic=True))
    if (chance := random.random()) < 0.05:
        del data[random.randrange(len(data)) :]
    elif chance < 0.15:
        data[random.randrange(len(data))] = random.randrange(256)
    return bytes(data)


def reported(data, dialect):
    """All that `shapewright infer` can print of a model."""
    result = shapewright.infer(read_bytes(data, dialect))
    analysis = analysis_of(result)
    calls = map(inference.call_json, inference.nested_calls(analysis))
    table = Table(analysis)
    table.add_tensors("tensors", analysis, result)
    return json.dumps([inference.as_json(result), *calls, *table.lines(True)])
