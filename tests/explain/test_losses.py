import pytest

from building import call, constant, function, node, placeholder, solved, weights
from shapewright.graph import FunctionRef

X = placeholder("x", [4, 3])
FLAG = placeholder("flag", [], "bool")


def filled(count):
    """`y` is as long as the scalar `count` says."""
    return node("dims", "Pack", count), weights("one"), node("y", "Fill", "dims", "one")


GRAPHS = {
    ("no rule", "odd"): [X, node("odd", "Mystery", "x"), node("y", "Relu", "odd")],
    ("no rule", ("outer", "odd")): [
        function("f", ["a"], ["b"], node("odd", "Mystery", "a"), node("b", "Relu", "odd")),
        X,
        call("outer", "f", "x"),
        node("y", "Relu", "outer"),
    ],
    ("input", "x"): [
        function("f", ["a"], ["b"], node("b", "MatrixDiag", "a")),
        placeholder("x"),
        call("y", "f", "x"),
    ],
    ("data", "some"): [
        placeholder("x", [9]),
        node("some", "Unique", "x"),
        node("count", "Size", "some"),
        *filled("count"),
    ],
    ("data", "most"): [
        placeholder("x", [None], "int32"),
        constant("axis", 0),
        node("most", "Max", "x", "axis"),
        *filled("most"),
    ],
    ("fed value", "x"): [
        placeholder("x", []),
        node("count", "Cast", "x", DstT="int32"),
        *filled("count"),
    ],
    ("error", "bad"): [X, node("bad", "MatMul", "x", "x"), node("y", "Relu", "bad")],
    ("branches", "y"): [
        function("short", [], ["w"], weights("w", 2)),
        function("long", [], ["w"], weights("w", 5)),
        placeholder("x", []),
        node("y", "If", "x", then_branch=FunctionRef("short"), else_branch=FunctionRef("long")),
    ],
    ("fed value", "flag"): [
        function("short", [], ["w"], weights("w", 2)),
        function("long", [], ["w"], weights("w", 5)),
        FLAG,
        node("y", "If", "flag", then_branch=FunctionRef("short"), else_branch=FunctionRef("long")),
    ],
    ("branches", "join"): [
        X,
        placeholder("score", []),
        node("flag", "IsNan", "score"),
        node("fork", "Switch", "x", "flag"),
        node("turned", "MatMul", "fork:1", "fork:1", transpose_a=True),
        node("join", "Merge", "fork:0", "turned"),
        node("y", "Relu", "join"),
    ],
    ("loop", "y"): [
        function("test", ["a", "go"], ["go"]),
        function(
            "body", ["a", "go"], ["b", "go"], constant("i", 0), node("b", "ConcatV2", "a", "a", "i")
        ),
        X,
        FLAG,
        node("y", "While", "x", "flag", cond=FunctionRef("test"), body=FunctionRef("body")),
    ],
    ("state", "y"): [
        node("v", "VarHandleOp", dtype="float32", shape=placeholder("", [None]).attrs["shape"]),
        node("y", "ReadVariableOp", "v", dtype="float32"),
    ],
}


@pytest.mark.parametrize("blamed", GRAPHS, ids=str)
def test_the_cause_is_the_node_that_lost_the_size(blamed):
    causes = [cause for axis in solved(*GRAPHS[blamed]).explain("y") for cause in axis.causes]
    assert {(cause.kind, cause.path or cause.node) for cause in causes} == {blamed}
    assert "y:0" in causes[0].tensors


def test_a_formula_that_outgrows_the_limit():
    parts = [placeholder("n0"), node("s0", "Size", "n0"), constant("three", 3)]
    for i in range(12):
        parts.append(node(f"t{i}", "Mul", f"s{i}", f"s{i}"))
        parts.append(node(f"s{i + 1}", "FloorMod", f"t{i}", "s0" if i else "three"))
    (cause,) = solved(*parts, *filled("s12"), n0="[n]").causes
    assert cause.kind == "too large"


def test_causes_are_ranked_by_the_tensors_that_they_cost():
    result = solved(
        X,
        node("cheap", "Mystery", "x"),
        node("dear", "Enigma", "x"),
        node("after", "Relu", "dear"),
    )
    ranking = [(cause.node, cause.tensors) for cause in result.causes]
    assert ranking == [("dear", ("dear:0", "after:0")), ("cheap", ("cheap:0",))]


def test_an_input_size_is_no_unknown():
    assert solved(placeholder("x", [None, 3]), node("y", "Relu", "x")).causes == ()
