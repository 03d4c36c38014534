"""Functions that take, pass on or return a list of tensors under one name."""

import pytest
from google.protobuf import text_format
from tensorboard.compat.proto.graph_pb2 import GraphDef

import shapewright

LIBRARY = """
function {
  signature { name: "Join"
    input_arg { name: "parts" type_attr: "T" number_attr: "N" }
    input_arg { name: "axis" type: DT_INT32 }
    output_arg { name: "whole" type_attr: "T" } output_arg { name: "second" type_attr: "T" } }
  node_def { name: "join" op: "ConcatV2" input: ["parts", "axis"] }
  ret { key: "whole" value: "join:output" } ret { key: "second" value: "parts:1" }
}
function {
  signature { name: "Cut"
    input_arg { name: "x" type: DT_FLOAT } input_arg { name: "axis" type: DT_INT32 }
    output_arg { name: "parts" type: DT_FLOAT number_attr: "N" }
    output_arg { name: "stacked" type: DT_FLOAT } }
  node_def { name: "cut" op: "Split" input: ["axis", "x"]
             attr { key: "num_split" value { placeholder: "N" } } }
  node_def { name: "same" op: "Pass" input: "cut:output"
             attr { key: "T" value { list { type: [DT_FLOAT, DT_FLOAT, DT_FLOAT] } } } }
  node_def { name: "stack" op: "Pack" input: "same:ys" }
  ret { key: "parts" value: "cut:output" } ret { key: "stacked" value: "stack:output:0" }
}
function {
  signature { name: "Pass" input_arg { name: "xs" type_list_attr: "T" }
              output_arg { name: "ys" type_list_attr: "T" } }
  ret { key: "ys" value: "xs" }
}
function {
  signature { name: "Stacked"
    input_arg { name: "x" type: DT_FLOAT } input_arg { name: "axis" type: DT_INT32 }
    output_arg { name: "y" type: DT_FLOAT } }
  node_def { name: "cut" op: "Cut" input: ["x", "axis"] attr { key: "N" value { i: 3 } } }
  ret { key: "y" value: "cut:stacked:0" }
}
function {
  signature { name: "Opaque" input_arg { name: "x" type: DT_FLOAT }
              output_arg { name: "y" type: DT_FLOAT } }
  node_def { name: "some" op: "NoSuchOp" input: "x" }
  node_def { name: "stack" op: "Pack" input: "some:out" }
  ret { key: "y" value: "stack:output:0" }
}
"""


def called(op, inputs, attrs=""):
    text = f"""
        node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }} }}
        node {{ name: "y" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }} }}
        node {{ name: "one" op: "Const"
                attr {{ key: "value" value {{ tensor {{ dtype: DT_INT32 int_val: 1 }} }} }} }}
        node {{ name: "call" op: "{op}" input: {inputs.split()} {attrs} }}
        library {{ {LIBRARY} }}"""
    return shapewright.infer(text_format.Parse(text, GraphDef()), {"x": "[n, 6]", "y": "[n, k]"})


def length(n):
    return f'attr {{ key: "N" value {{ i: {n} }} }}'


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "shapes"),
    [
        ("Join", "x y one", length(2), ["[n, k + 6]", "[n, k]"]),
        ("Join", "y x x one", length(3), ["[n, k + 12]", "[n, 6]"]),
        ("Cut", "x one", length(3), ["[n, 2]"] * 3 + ["[3, n, 2]"]),
        ("Stacked", "x one", "", ["[3, n, 2]"]),
        (
            "PartitionedCall",
            "x y one",
            f'attr {{ key: "f" value {{ func {{ name: "Join" {length(2)} }} }} }}',
            ["[n, k + 6]", "[n, k]"],
        ),
    ],
)
def test_each_member_keeps_its_shape(op, inputs, attrs, shapes):
    result = called(op, inputs, attrs)
    assert not result.errors and not result.warnings
    found = [str(result[name]) for name in result if name.startswith("call:")]
    assert found == [f"float32{shape}" for shape in shapes]


def test_members_are_named_by_their_place():
    (inside,) = called("Join", "x y one", length(2)).calls("call")
    assert str(inside["parts[1]"]) == "float32[n, k]"


def test_a_shape_error_inside_is_reported():
    (error,) = called("Cut", "one one", length(3)).errors
    assert (error.op, error.path) == ("Split", ("call", "cut"))


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "message"),
    [
        ("Join", "x y one", "", "`N` must give the length"),
        ("Join", "x y one", length(10**12), "`N` must give the length"),
        ("Opaque", "x", "", "how many tensors 'some' gives"),
    ],
)
def test_a_list_of_unknown_length_gives_unknown_results(op, inputs, attrs, message):
    result = called(op, inputs, attrs)
    assert result["call"].shape is None and not result.errors
    assert message in result.warnings[0].message
