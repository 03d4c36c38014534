from building import call, constant, function, node, placeholder, shape, solved, weights
from shapewright.graph import AttrRef

DOUBLE = function(
    "double", ["x"], ["y:output:0"], constant("axis", 0), node("y", "ConcatV2", "x", "x", "axis")
)


def test_two_calls_get_their_own_results_which_can_be_browsed():
    result = solved(
        DOUBLE, placeholder("x"), call("a", "double", "x"), node("b", "double", "a"), x="[n]"
    )
    assert (shape(result, "a"), shape(result, "b")) == ("[2 * n]", "[4 * n]")
    inside = [result.calls(site)[0] for site in "ab"]
    assert [(c.function, c.path, shape(c, "x")) for c in inside] == [
        ("double", ("a",), "[n]"),
        ("double", ("b",), "[2 * n]"),
    ]


def test_attributes_are_filled_in_per_call_and_values_cross():
    size = function("size", ["x"], ["s"], node("s", "Shape", "x", out_type=AttrRef("T")))
    calls = call("a", "size", "x", T="int32"), call("b", "size", "x", T="int64")
    result = solved(size, placeholder("x", [2, 3]), *calls)
    assert [(result[n].dtype, result[n].value) for n in "ab"] == [
        ("int32", (2, 3)),
        ("int64", (2, 3)),
    ]


def test_equal_calls_do_not_share_an_unknown():
    unique = function("unique", ["x"], ["u"], node("u", "Unique", "x"))
    result = solved(
        unique, placeholder("x", [5]), call("a", "unique", "x"), call("b", "unique", "x")
    )
    assert result["a"].shape != result["b"].shape
    assert shape(result.calls("a")[0], "u") != shape(result.calls("b")[0], "u")


def test_only_nodes_that_a_result_needs_teach_or_fail():
    body = weights("w", 4, 2), node("product", "MatMul", "x", "w")
    used, unused = (function("f", ["x"], [ret], *body) for ret in ("product", "x"))
    main = placeholder("x"), call("y", "f", "x")
    assert solved(used, *main, x="[1, k]").requires == ("k == 4",)
    assert solved(unused, *main, x="[1, k]").requires == ()
    assert [e.path for e in solved(used, *main, x="[1, 3]").errors] == [("y", "product")]
    excused = solved(unused, *main, x="[1, 3]")
    assert (excused.errors, excused.warnings[0].path) == ((), ("y", "product"))


def test_recursion_gives_a_sound_answer():
    again = function("f", ["x"], ["x", "y"], call("d", "double", "x"), call("y", "f", "d"))
    result = solved(DOUBLE, again, placeholder("x", [3]), call("y", "f", "x"))
    assert (result["y:0"].shape, result["y:1"].shape, result.errors) == ((3,), None, ())
    assert "calls itself" in result.warnings[0].message


def doubling_calls(leaf):
    levels = [
        function(f"f{i}", ["x"], ["b"], call("a", f"f{i + 1}", "x"), call("b", f"f{i + 1}", "a"))
        for i in range(30)
    ]
    return solved(
        *levels, function("f30", ["x"], ["y"], *leaf), placeholder("x", [3]), call("y", "f0", "x")
    )


def test_functions_that_call_the_next_one_twice_are_solved_once_each():
    assert doubling_calls([node("y", "Relu", "x")])["y"].shape == (3,)
    assert doubling_calls([node("y", "Unique", "x")])["y"].shape[0].hi == 3


def test_too_many_different_calls_give_unknown(monkeypatch):
    monkeypatch.setattr("shapewright.solver.calls.MAX_CALLS", 200)
    grow = weights("row", 1), constant("axis", 0), node("y", "ConcatV2", "x", "row", "axis")
    result = doubling_calls(grow)
    assert result["y"].shape is None
    assert "more than 200 different calls" in result.warnings[0].message
