"""The values of small inputs: given by the user, or left open."""

import json

import numpy as np
import onnx.parser
import pytest

import shapewright
from building import model, node, placeholder, shape
from shapewright import InputError

DECODER = """
<ir_version: 9, opset_import: ["": 18]>
decoder (float[batch, n, 4] x, float[batch, past, 4] cache, bool[1] cached) => (float[] y) {
  y = If (cached) <
    then_branch = warm () => (float[] joined) { joined = Concat <axis = 1> (cache, x) },
    else_branch = cold () => (float[] same) { same = Identity (x) }
  >
}
"""
RESHAPE = """
<ir_version: 9, opset_import: ["": 18]>
flat (float[batch, 6] x, int64[2] target, float[2] scales) => (float[] y, float[] z)
<int64[2] target = {0, 6}> {
  y = Reshape <allowzero = 1> (x, target)
  z = Resize (x, , scales)
}
"""


def inferred(text, **options):
    return shapewright.infer(onnx.parser.parse_model(text), **options)


@pytest.mark.parametrize("given", [True, "true", "[True]", 1, np.array([True])])
def test_a_flag_decides_a_branch(given):
    result = inferred(DECODER, values={"cached": given})
    assert shape(result, "y") == "[batch, n + past, 4]"
    assert len(result.calls("y")) == 1


def test_an_open_flag_gives_both_branches():
    result = inferred(DECODER)
    axis = shape(result, "y").removeprefix("[batch, ").removesuffix(", 4]")
    assert [eval(axis, {"n": 2, "past": 5, "cached": flag}) for flag in (True, False)] == [7, 2]
    assert len(result.calls("y")) == 2


def test_a_formula_replaces_a_default():
    result = inferred(RESHAPE, assume="batch >= 1", values={"target": "[2 * batch, -1]"})
    assert shape(result, "y") == "[2 * batch, 3]"
    assert "target" in result.inputs


def test_floats():
    assert (
        shape(inferred(RESHAPE, values={"scales": [2, 0.5], "target": [-1, 6]}), "z")
        == "[2 * batch, 3]"
    )


def test_a_placeholder_of_unknown_rank_takes_the_shape_of_its_value():
    graph = model(placeholder("dims", dtype="int32"), placeholder("one", ()))
    graph.graph.nodes["y"] = node("y", "Fill", "dims", "one")
    result = shapewright.infer(graph, values={"dims": "[n, 3]"})
    assert (shape(result, "dims"), shape(result, "y")) == ("[2]", "[n, 3]")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"target": "[1, 2, 3]"}, r"has the shape \[3\], and the tensor is int64\[2\]"),
        ({"target": 3}, "has the shape"),
        ({"target": "[1.5, 2]"}, "1.5 is not of its dtype, int64"),
        ({"target": [2**70, 1]}, "is not of its dtype"),
        ({"target": "[[1], 2]"}, "rows differ"),
        ({"target": "[1, 2"}, "is not a number"),
        ({"target": "[open('x'), 2]"}, "cannot read"),
        ({"target": [0] * 300}, "at most 256"),
        ({"targt": 1}, "did you mean 'target'"),
    ],
)
def test_refusals(values, message):
    with pytest.raises(InputError, match=message):
        inferred(RESHAPE, values=values)


def test_an_assumption_on_a_name_that_no_input_has_is_refused_even_if_it_says_nothing():
    with pytest.raises(InputError, match="no input has a size named 'pst'; did you mean 'past'"):
        inferred(DECODER, assume="pst >= 0")


@pytest.mark.parametrize("flags", [["--json"], ["--all"]])
def test_the_command_takes_values_and_patterns(run, tmp_path, flags):
    onnx.save(onnx.parser.parse_model(DECODER), tmp_path / "m.onnx")
    result = run("infer", tmp_path / "m.onnx", "--value", "cached=false", "y", *flags)
    assert "cache" not in result.stdout.partition('"inputs"')[0]
    if flags == ["--json"]:
        assert json.loads(result.stdout)["tensors"]["y"]["shape"] == ["batch", "n", 4]


def test_an_unknown_has_one_name_in_the_command_and_the_api():
    graph = model(placeholder("x", [None, 3]), node("found", "Where", "x"))
    result = shapewright.infer(graph)
    assert (str(result["x"].shape[0]), str(result["found"].shape[0])) == ("x_0", "_n1")
    assert shape(result, "found") == "[_n1, 2]"
    assert result["x"].shape.evaluate(x_0=5) == (5, 3)
    with pytest.raises(InputError, match="_n1"):
        result["found"].shape.evaluate(x_0=5)
