"""Learning, errors and constant partial shapes."""

import pytest

import shapewright
from building import constant, model, node, placeholder, shape, solved, weights
from shapewright import InputError


def test_a_matmul_fixes_an_input_size_upstream():
    result = solved(
        placeholder("x"),
        node("relu", "Relu", "x"),
        weights("w", 4, 2),
        node("y", "MatMul", "relu", "w"),
    )
    assert (shape(result, "x"), shape(result, "y")) == ("[x_0, 4]", "[x_0, 2]")


def test_what_is_learned_of_a_named_size_is_required():
    result = solved(
        placeholder("x"), weights("w", 4, 2), node("y", "MatMul", "x", "w"), x="[batch, k]"
    )
    assert (shape(result, "x"), result.requires) == ("[batch, 4]", ("k == 4",))


def test_the_users_name_represents_equal_sizes():
    parts = placeholder("a", [3, None]), placeholder("z"), node("y", "MatMul", "a", "z")
    assert shape(solved(*parts, z="[k, 2]"), "a") == "[3, k]"


def test_broadcasting_does_not_make_sizes_equal():
    result = solved(placeholder("a"), placeholder("b"), node("y", "AddV2", "a", "b"), a="n", b="m")
    assert (shape(result, "a"), shape(result, "b")) == ("[n]", "[m]")
    allowed = [(n, m) for n in (1, 2, 3) for m in (1, 2) if eval(result.requires[0])]
    assert allowed == [(1, 1), (1, 2), (2, 1), (2, 2), (3, 1)]


def test_a_named_size_may_be_zero_unless_assumed_not():
    parts = placeholder("x"), node("s", "Shape", "x"), constant("zero", 0)
    graph = model(*parts, node("y", "Greater", "s", "zero"))
    assert shapewright.infer(graph, {"x": "[n]"}, assume=["n >= 1"])["y"].value == (True,)
    assert str(shapewright.infer(graph, {"x": "[n]"})["y"].value[0]) == "n >= 1"


def test_two_nodes_never_share_an_unknown():
    result = solved(placeholder("x", [5]), node("a", "Unique", "x"), node("b", "Unique", "x"))
    assert result["a"].shape != result["b"].shape
    assert (result["a"].shape[0].lo <= 1, result["a"].shape[0].hi) == (True, 5)


def test_independent_errors_are_all_reported_and_consequences_are_not():
    result = solved(
        placeholder("x", [2, 3]),
        weights("w", 4, 5),
        node("first", "MatMul", "x", "w"),
        node("after", "MatMul", "first", "w"),
        node("second", "AddV2", "x", "w"),
        node("fine", "Relu", "x"),
    )
    assert [error.node for error in result.errors] == ["first", "second"]
    assert result["fine"].shape == (2, 3)


def test_contradicting_constraints_blame_the_later_node():
    parts = placeholder("x", [1, None]), weights("u", 3, 1), weights("v", 4, 1)
    result = solved(*parts, node("a", "MatMul", "x", "u"), node("b", "MatMul", "x", "v"))
    assert [error.node for error in result.errors] == ["b"]


def test_an_op_without_a_rule_warns_once_or_is_an_error():
    parts = placeholder("x"), node("a", "Mystery", "x"), node("b", "Mystery", "a:2")
    result = solved(*parts)
    assert list(result) == ["x:0", "a:0", "a:1", "a:2", "b:0"]
    assert (result["b"].shape, result.errors) == (None, ())
    assert [str(w) for w in result.warnings] == [
        "Mystery 'a': the op has no rule, so nothing is inferred for this node and 1 more"
    ]
    assert [e.node for e in shapewright.infer(model(*parts), strict=True).errors] == ["a"]


def test_a_concat_with_an_unknown_part_keeps_the_parts_it_knows():
    result = solved(
        constant("two", [2]),
        placeholder("fed", [1], "int32"),
        placeholder("x"),
        node("s", "Shape", "x"),
        constant("axis", 0),
        node("dims", "ConcatV2", "two", "fed", "s", "axis"),
        constant("one", 1.0, "float32"),
        node("y", "Fill", "dims", "one"),
        x="[n]",
    )
    assert shape(result, "y") == "[2, fed, n]"


def test_a_long_chain_needs_no_recursion():
    chain = [node(f"n{i}", "Relu", f"n{i + 1}") for i in range(5000)]
    assert solved(*chain, placeholder("n5000", [3]))["n0"].shape == (3,)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([placeholder("image"), node("y", "Relu", "imge")], "did you mean 'image'"),
        ([placeholder("x"), node("y", "Relu", "x", "^gone")], "'gone', which does not exist"),
        ([placeholder("x"), node("y", "Relu", "x:1")], "uses output 1 of 'x', which has 1"),
        ([node("a", "Relu", "b"), node("b", "Relu", "a")], "a cycle without a loop node"),
    ],
)
def test_a_malformed_graph_is_refused(parts, message):
    with pytest.raises(InputError, match=message):
        solved(*parts)


def test_an_unknown_that_is_0_for_an_empty_batch_is_solved_for_the_others():
    result = solved(
        placeholder("x", [None], "string"),
        node("raw", "DecodeRaw", "x", out_type="uint8"),
        node("rows", "Size", "x"),
        constant("width", 12),
        node("target", "Pack", "rows", "width"),
        node("y", "Reshape", "raw", "target"),
        x="[batch]",
    )
    assert [result["raw"].shape.evaluate(batch=n) for n in (0, 5)] == [(0, 0), (5, 12)]
    assert result.requires == ()
