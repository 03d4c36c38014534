import pytest

from building import call, constant, function, node, placeholder, solved, weights
from shapewright import InputError
from shapewright.graph import FunctionRef


def story(result, tensor, axis):
    (explanation,) = result.explain(tensor, axis)
    return [(step.size, step.formula, step.path or step.node) for step in explanation.steps]


def pool(name, x):
    return node(name, "MaxPool", x, ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="VALID")


def test_an_axis_is_followed_through_a_transpose_although_another_is_as_long():
    result = solved(
        placeholder("x", [5, 5]),
        constant("order", [1, 0]),
        node("y", "Transpose", "x", "order"),
        node("z", "Relu", "y"),
    )
    (step,) = result.explain("z", 0)[0].steps
    assert step.message == "axis 1 of the input 'x:0'"


def test_an_axis_is_followed_through_a_shape_that_the_graph_computes():
    result = solved(
        placeholder("x", [6, 8]),
        node("dims", "Shape", "x"),
        node("each", "Unpack", "dims", num=2),
        constant("two", 2),
        node("half", "FloorDiv", "each:1", "two"),
        node("target", "Pack", "half", "each:0", "two"),
        node("y", "Reshape", "x", "target"),
    )
    assert story(result, "y", 0) == [("4", "8 // 2", "half"), ("8", "", "x")]
    assert story(result, "y", 1) == [("6", "", "x")]
    assert story(result, "y", -1) == [("2", "", "two")]


def test_a_size_that_cancels_is_no_part_of_the_story():
    result = solved(
        placeholder("x", [2, 3, 5]),
        node("dims", "Shape", "x"),
        node("each", "Unpack", "dims", num=3),
        constant("rest", -1),
        node("target", "Pack", "each:0", "rest"),
        node("y", "Reshape", "x", "target"),
    )
    assert story(result, "y", 1) == [("15", "3 * 5", "y"), ("3", "", "x"), ("5", "", "x")]


@pytest.mark.parametrize(("size", "words"), [(125, " rounds down, from 125 to 62"), (124, "")])
def test_a_division_says_when_it_rounds(size, words):
    result = solved(placeholder("x", [1, size, 8, 3]), pool("y", "x"))
    assert result.explain("y", 1)[0].steps[0].message == f"MaxPool 'y'{words}"


def test_each_call_site_has_its_own_story():
    result = solved(
        function("shrink", ["a"], ["inner"], pool("inner", "a")),
        placeholder("x", [1, 12, 8, 3]),
        call("first", "shrink", "x"),
        call("second", "shrink", "first"),
    )
    assert story(result, "second", 1) == [
        ("3", "6 // 2", ("second", "inner")),
        ("6", "12 // 2", ("first", "inner")),
        ("12", "", "x"),
    ]


def test_a_loop_is_entered_only_for_an_axis_that_it_changes():
    more = (constant("five", 5), node("more", "Less", "i", "five"))
    step = (
        constant("one", 1),
        constant("axis", 0),
        weights("row", 1, 3),
        node("next", "AddV2", "i", "one"),
        node("longer", "ConcatV2", "rows", "row", "axis"),
    )
    result = solved(
        function("test", ["i", "rows"], ["more"], *more),
        function("body", ["i", "rows"], ["next", "longer"], *step),
        placeholder("x"),
        constant("zero", 0),
        node("loop", "While", "zero", "x", cond=FunctionRef("test"), body=FunctionRef("body")),
        x="[n, 3]",
    )
    steps = story(result, "loop:1", 0)
    assert [steps[0], steps[-1]] == [("n + 5", "", "loop"), ("n", "", "x")]
    assert steps[1][2] == ("loop", "longer")
    assert story(result, "loop:1", 1) == [("3", "", "x")]


def test_a_size_read_from_a_variable_is_the_declared_one():
    result = solved(
        node("v", "VarHandleOp", dtype="float32", shape=(4, 2), shared_name="v"),
        node("y", "ReadVariableOp", "v", dtype="float32"),
    )
    assert result.explain("y", 0)[0].steps[0].message == "the shape that VarHandleOp 'v' declares"


def test_a_learned_size_names_the_node_that_required_it():
    parts = (placeholder("x"), weights("w", 4, 2), node("y", "MatMul", "x", "w"))
    (step,) = solved(*parts, x="[batch, k]").explain("x", 1)[0].steps
    assert step.message == "axis 1 of the input 'x:0'; MatMul 'y' requires k == 4"


def test_a_deep_graph_needs_no_deep_stack():
    chain = [node(f"n{i + 1}", "Relu", f"n{i}") for i in range(3000)]
    assert story(solved(placeholder("n0", [7]), *chain), "n3000", 0) == [("7", "", "n0")]
    assert [cause.node for cause in solved(placeholder("n0"), *chain).causes] == ["n0"]


def test_an_axis_that_does_not_exist_is_refused():
    with pytest.raises(InputError, match="has no axis 2; its rank is 2"):
        solved(placeholder("x", [1, 2])).explain("x", 2)
