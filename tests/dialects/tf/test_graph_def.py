"""GraphDefs: nodes, attributes, constants and functions."""

import struct

import pytest
from google.protobuf import text_format
from tensorboard.compat.proto.graph_pb2 import GraphDef

from shapewright.errors import InputError
from shapewright.facts import ANY_LIST, UNKNOWN, Fact, Record
from shapewright.formats import read_bytes, read_model
from shapewright.graph import INPUT, AttrRef, FunctionRef


@pytest.fixture(params=["message", "bytes"])
def read(request):
    """Messages and bytes take different paths through the reader."""

    def read(text):
        message = text_format.Parse(text, GraphDef())
        if request.param == "message":
            return read_model(message)
        return read_bytes(message.SerializeToString(), "tf")

    return read


def with_attribute(value):
    return f'node {{ name: "n" op: "Op" attr {{ key: "a" value {{ {value} }} }} }}'


def tensor(dtype, shape, content=""):
    dims = " ".join(f"dim {{ size: {size} }}" for size in shape)
    return f"tensor {{ dtype: {dtype} tensor_shape {{ {dims} }} {content} }}"


def raw(layout, *numbers):
    escaped = "".join(f"\\{byte:03o}" for byte in struct.pack(layout, *numbers))
    return f'tensor_content: "{escaped}"'


def test_inputs_ports_controls_and_version(read):
    model = read("""
        node { name: "y" op: "Add" input: "x:1" input: "x" input: "^z" }
        versions { producer: 27 }""")
    node = model.graph.nodes["y"]
    assert (node.inputs, node.controls, node.version) == ((("x", 1), ("x", 0)), ("z",), 27)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("i: -3", -3),
        ("b: false", False),
        ("f: 0.5", 0.5),
        (r's: "a\377"', "a\ufffd"),
        ("type: DT_HALF_REF", "float16"),
        ("type: 77", UNKNOWN),
        ("", UNKNOWN),
        ("shape { dim { size: -1 } dim { size: 0 } }", (UNKNOWN, 0)),
        ("shape { unknown_rank: true }", ANY_LIST),
        ("list { }", ()),
        ("list { type: [DT_BOOL, DT_INT64] }", ("bool", "int64")),
        ("list { shape { } shape { dim { size: 2 } } }", ((), (2,))),
        ('placeholder: "T"', AttrRef("T")),
        ('func { name: "f" attr { key: "n" value { i: 2 } } }', FunctionRef("f", Record({"n": 2}))),
    ],
)
def test_attributes(read, text, expected):
    value = read(with_attribute(text)).graph.nodes["n"].attrs["a"]
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (tensor("DT_INT32", [2], raw("<2i", -1, 7)), (-1, 7)),
        (tensor("DT_INT32", [2], raw("<3i", 1, 2, 3)), None),
        (tensor("DT_INT64", [4], "int64_val: [1, 2]"), (1, 2, 2, 2)),
        (tensor("DT_INT64", [1], "int64_val: [1, 2]"), (1,)),
        (tensor("DT_INT32", [256], "int_val: 5"), (5,) * 256),
        (tensor("DT_INT32", [257], "int_val: 5"), None),
        (tensor("DT_INT32", [10**12, 10**6], "int_val: 5"), None),
        (tensor("DT_INT32", [10**12, 0]), ()),
        (tensor("DT_INT32", [3]), (0, 0, 0)),
        (tensor("DT_INT32", [17]), None),
        (tensor("DT_INT8", [2], "int_val: [-1, 200]"), (-1, -56)),
        (tensor("DT_UINT64", [], f"uint64_val: {2**64 - 1}"), (2**64 - 1,)),
        (tensor("DT_BOOL", [2], "bool_val: true"), (True, True)),
        (tensor("DT_FLOAT", [], ""), (0.0,)),
        (tensor("DT_FLOAT", [2], "float_val: [nan, 1.5]"), (UNKNOWN, 1.5)),
        (tensor("DT_FLOAT", [17], "float_val: 1"), None),
        (tensor("DT_HALF", [], "half_val: 15872"), (1.5,)),
        (tensor("DT_BFLOAT16", [], raw("<H", 0x3FC0)), (1.5,)),
        (tensor("DT_STRING", [2], 'string_val: "é"'), ("é", "é")),
        (tensor("DT_STRING", [], f'string_val: "{"x" * 257}"'), None),
        (tensor("DT_COMPLEX64", [], "scomplex_val: [1, 2]"), None),
    ],
    ids=lambda each: str(each)[:70],
)
def test_constant_values(read, text, value):
    assert read(with_attribute(text)).graph.nodes["n"].attrs["a"].value == value


def test_variant_constant(read):
    part = tensor("DT_INT32", [], "int_val: 4").replace("tensor {", "tensors {")
    text = tensor("DT_VARIANT", [], f'variant_val {{ type_name: "k" metadata: "m" {part} }}')
    contents = Record({"kind": "k", "encoded": (b"m", (Fact("int32", (), (4,)),))})
    fact = read(with_attribute(text)).graph.nodes["n"].attrs["a"]
    assert fact == Fact("variant", (), None, contents)


def test_private_attributes_do_not_tell_nodes_apart(read):
    graph = read("""
        node { name: "a" op: "Op" attr { key: "T" value { type: DT_FLOAT } }
               attr { key: "_output_shapes" value { list { shape { } shape { dim { size: 3 } } } } }
        }
        node { name: "b" op: "Op" attr { key: "T" value { type: DT_FLOAT } } }""").graph
    assert graph.nodes["a"].attrs is graph.nodes["b"].attrs
    assert graph.annotations == {("a", 0): Fact(UNKNOWN, ()), ("a", 1): Fact(UNKNOWN, (3,))}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('node { name: "a" op: "A" } node { name: "a" op: "B" }', "2 nodes are named 'a'"),
        ('node { name: "a" }', "has no op"),
        ("versions { producer: 1 }", "no nodes"),
        (with_attribute(tensor("DT_FLOAT", [-2])), "node 'n'.*negative size"),
        (with_attribute(tensor("DT_FLOAT", [1] * 255)), "255 axes"),
    ],
    ids=["duplicate", "no op", "no nodes", "negative", "rank"],
)
def test_refusals(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_attributes_nested_too_deep():
    message = GraphDef()
    value = message.node.add(name="n", op="Op").attr["a"]
    for _ in range(2000):
        value = value.func.attr["a"]
    with pytest.raises(InputError, match="nested more than"):
        read_model(message)


LIBRARY = """
    node { name: "call" op: "f" }
    library { function {
      signature {
        name: "f"
        input_arg { name: "x" type_attr: "T" }
        input_arg { name: "i" type: DT_INT32 }
        output_arg { name: "y" type_attr: "T" }
        attr { name: "T" type: "type" default_value { type: DT_FLOAT } }
      }
      node_def { name: "parts" op: "Split" input: "i" input: "x" }
      node_def { name: "sum" op: "Add" input: "parts:output:1" input: "x" input: "^parts" }
      ret { key: "y" value: "sum:z:0" }
      control_ret { key: "must" value: "parts" }
    } }"""


def test_function(read):
    functions = read(LIBRARY).functions
    body = functions["f"]
    assert body is functions["f"]
    assert (body.name, body.parameters, body.effects) == ("f", ("x", "i"), ("parts",))
    assert (body.returns, body.return_names) == ((("sum", ("z", 0)),), ("y",))
    assert body.defaults == Record({"T": "float32"})
    assert body.nodes["sum"].inputs == (("parts", ("output", 1)), ("x", 0))
    parameters = [(body.nodes[name].op, body.nodes[name].attrs["fact"]) for name in body.parameters]
    assert parameters == [(INPUT, Fact()), (INPUT, Fact("int32"))]


def test_function_without_its_result(read):
    with pytest.raises(InputError, match=r"function 'f'.*result 'y'"):
        read(LIBRARY.replace('key: "y"', 'key: "z"')).functions["f"]


def test_a_message_has_the_name_that_users_know(tmp_path):
    (tmp_path / "graph.pbtxt").write_text('node { name: "a" op: "A" } nodes { }')
    with pytest.raises(InputError, match='type "GraphDef" has no field named "nodes"'):
        read_model(tmp_path / "graph.pbtxt")
