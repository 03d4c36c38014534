"""A scope learns from its first layers before the pass has ended."""

import pytest

from building import call, function, node, placeholder, shape, solved, weights


def test_nothing_is_learned_from_a_cell_whose_writers_are_still_to_come():
    result = solved(
        placeholder("x"),
        node("q", "FIFOQueueV2", component_types=["float32"]),
        weights("two", 2, 3),
        node("a_put", "QueueEnqueueV2", "q", "two"),
        node("out", "QueueDequeueV2", "q", component_types=["float32"]),
        node("sum", "AddN", "out", "x", N=2),
        weights("late0", 5, 3),
        *[node(f"late{i + 1}", "Relu", f"late{i}") for i in range(4)],
        node("late_put", "QueueEnqueueV2", "q", "late4"),
        x="[n, 3]",
    )
    assert (shape(result, "x"), result.requires) == ("[n, 3]", ())


def test_constraints_at_every_depth_are_all_learned():
    parts = [weights("h0", 4, 4)]
    for i in range(40):
        parts += [placeholder(f"x{i}", [None, 4]), node(f"h{i + 1}", "MatMul", f"h{i}", f"x{i}")]
    result = solved(*parts)
    assert {shape(result, f"x{i}") for i in range(40)} == {"[4, 4]"}


def resized_later(*writer):
    return solved(
        placeholder("x"),
        node("v", "VarHandleOp", dtype="float32", shape=[2, 3]),
        node("read", "ReadVariableOp", "v", dtype="float32"),
        node("sum", "AddN", "read", "x", N=2),
        weights("late0", 5, 3),
        *[node(f"late{i + 1}", "Relu", f"late{i}") for i in range(4)],
        *writer,
        x="[n, 3]",
    )


def test_a_variable_that_nothing_writes_teaches_its_shape():
    assert shape(resized_later(), "x") == "[2, 3]"


@pytest.mark.parametrize(
    "writer",
    [
        [node("put", "AssignVariableOp", "v", "late4")],
        [
            call("z", "outer", "v", "late4"),
            function("outer", ["h", "a"], ["z"], call("z", "inner", "h", "a")),
            function("inner", ["h", "a"], ["a"], node("put", "AssignVariableOp", "h", "a")),
        ],
    ],
)
def test_nothing_is_learned_from_a_variable_that_a_later_node_resizes(writer):
    result = resized_later(*writer)
    assert (shape(result, "x"), result.requires) == ("[n, 3]", ())
