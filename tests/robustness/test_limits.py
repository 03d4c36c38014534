"""Models that are small as files, and would be huge if they were worked out in full."""

import pytest

import shapewright
import synthetic
from building import constant, node, placeholder, solved, weights
from shapewright.report.inference import as_json


def test_a_constant_with_a_huge_declared_shape_is_not_filled():
    graph, nodes = synthetic.start()
    synthetic.constant(nodes, "c", [2**30, 2**30], 7)
    synthetic.add(nodes, "y", "AddV2", "c", "c")
    synthetic.add(nodes, "z", "Transpose", "y", "order")
    synthetic.constant(nodes, "order", [2], 1, 0)
    result = shapewright.infer(graph)
    assert (result["z"].shape, result["z"].value) == ((2**30, 2**30), None)


@pytest.mark.parametrize("op", ["Unpack", "Shape", "Reshape", "Fill", "Tile", "Pad", "Sum"])
def test_a_huge_vector_is_not_listed_where_a_small_one_is_expected(op):
    huge = node("huge", "Placeholder", dtype="int32", shape=(2**31 - 1,))
    inputs = {"Unpack": ["huge"], "Shape": ["huge"], "Fill": ["huge", "x"]}.get(op, ["x", "huge"])
    result = solved(huge, placeholder("x"), node("y", op, *inputs, num=2**31 - 1))
    assert len(str(as_json(result))) < 10_000


@pytest.mark.parametrize("start", [[3], [None], [None, None]], ids=str)
def test_a_size_that_squares_itself(start):
    parts = [placeholder("x0", start), constant("flat", [-1]), constant("column", [-1, 1])]
    for i in range(100):
        parts += [
            node(f"rows{i}", "Reshape", f"x{i}", "column"),
            node(f"square{i}", "MatMul", f"rows{i}", f"rows{i}", transpose_b=True),
            node(f"x{i + 1}", "Reshape", f"square{i}", "flat"),
        ]
    result = solved(*parts)
    assert len(result["x1"].shape) == 1
    assert len(str(as_json(result))) < 200_000


@pytest.mark.parametrize("rows", [3, None])
def test_a_value_that_squares_itself(rows):
    parts = [placeholder("x", [rows]), node("v0", "Shape", "x"), weights("zero")]
    for i in range(100):
        parts.append(node(f"sum{i}", "AddV2", f"v{i}", "v0"))
        parts.append(node(f"v{i + 1}", "Mul", f"sum{i}", f"sum{i}"))
    result = solved(*parts, node("y", "Fill", "v100", "zero"))
    assert len(result["y"].shape) == 1
    assert len(str(as_json(result))) < 200_000


def test_a_name_is_suggested_among_very_many():
    graph = synthetic.chain(5000)
    for slip in ("y4321", "x4321_"):
        with pytest.raises(shapewright.InputError, match="did you mean 'x4321'"):
            shapewright.infer(graph, {slip: [1, 8]})
