import pytest

from building import call, constant, function, node, placeholder, solved, weights
from shapewright import InputError, ShapeError
from shapewright.api.results import MAX_TRACED_ERRORS


def test_both_sides_are_traced_and_an_equal_bystander_is_not():
    (error,) = solved(
        placeholder("x", [512, 16]),
        weights("first", 16, 512),
        node("hidden", "MatMul", "x", "first"),
        node("active", "Relu", "hidden"),
        weights("second", 768, 10),
        node("y", "MatMul", "active", "second"),
    ).errors
    assert error.trace == (
        "512 is axis 1 of 'active:0', from axis 1 of the constant 'first:0',"
        " through MatMul 'hidden'",
        "768 is axis 0 of the constant 'second:0'",
    )


def test_an_error_inside_a_function_is_traced_out_through_its_own_call():
    (error,) = solved(
        function("dense", ["a"], ["b"], weights("w", 4, 2), node("b", "MatMul", "a", "w")),
        function("outer", ["a"], ["inner"], call("inner", "dense", "a")),
        placeholder("good", [1, 4]),
        placeholder("bad", [1, 5]),
        call("first", "outer", "good"),
        call("second", "outer", "bad"),
    ).errors
    assert error.path == ("second", "inner", "b")
    assert error.trace[0] == "5 is axis 1 of 'a:0', from axis 1 of the input 'bad:0'"


def test_a_size_that_another_node_fixed_names_that_node():
    (error,) = solved(
        placeholder("x"),
        weights("four", 4, 2),
        weights("five", 5, 2),
        node("early", "MatMul", "x", "four"),
        node("same", "Relu", "x"),
        node("late", "MatMul", "same", "five"),
        x="[batch, k]",
    ).errors
    assert (error.node, error.trace[1]) == ("late", "  MatMul 'early' requires k == 4")


def test_an_error_about_no_size_lists_the_inputs():
    parts = (placeholder("x", [2]), weights("w", 2, 2), node("y", "MatMul", "x", "w"))
    assert solved(*parts).errors[0].trace == ("'x:0' is float32[2]", "'w:0' is float32[2, 2]")


def test_only_the_first_errors_are_traced():
    failing = [node(f"y{i}", "MatMul", "x", "x") for i in range(100)]
    errors = solved(placeholder("x", [2, 3]), *failing).errors
    assert (len(errors), sum(bool(error.trace) for error in errors)) == (100, MAX_TRACED_ERRORS)


def test_a_requirement_names_the_node_inside_a_call():
    halves = (constant("axis", 0), node("cut", "Split", "axis", "a", num_split=2))
    parts = (function("f", ["a"], ["cut"], *halves), placeholder("x"), call("y", "f", "x"))
    assert solved(*parts, x="[n]").requirements == (("n % 2 == 0", "y", "Split", ("y", "cut")),)


def test_the_nearest_sizes_include_those_that_are_tied_to_the_given_ones():
    parts = (placeholder("x"), constant("target", [12]), node("y", "Reshape", "x", "target"))
    result = solved(*parts, placeholder("z"), x="[h, w]", z="[n]")
    assert result.nearest({"h": 4}).above == {"h": 4, "w": 3}
    assert result.nearest({"h": 13}).above is None
    assert result.nearest({"n": 0}) == ({"n": 0}, {"n": 0})
    with pytest.raises(InputError, match="must be a size"):
        result.nearest({"h": -1})
    with pytest.raises(ShapeError):
        solved(*parts, placeholder("z"), x="[5]", z="[n]").nearest({"n": 1})
