"""What readers of shared state see of its writers."""

import pytest

from building import call, constant, function, node, placeholder, shape, solved, weights
from looping import dataflow

ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"


def run(*parts):
    return solved(placeholder("x"), placeholder("any"), *parts, x="[n, 3]")


def variable(name="v", **attrs):
    return node(name, "VarHandleOp", **{"dtype": "float32", "shape": (2, 3), **attrs})


def read(handle="v"):
    return node("out", "ReadVariableOp", handle, dtype="float32")


def queue(*items, **attrs):
    return [
        node("q", "FIFOQueueV2", component_types=["float32"], **attrs),
        *[node(f"put_{item}", "QueueEnqueueV2", "q", item) for item in items],
        node("out", "QueueDequeueV2", "q", component_types=["float32"]),
    ]


@pytest.mark.parametrize(
    ("value", "checked", "expected"),
    [("x", False, "[_n1, 3]"), ("x", True, "[2, 3]"), ("any", False, "[2, 3]")],
)
def test_a_variable_holds_what_it_declares_unless_a_writer_says_otherwise(value, checked, expected):
    put = node("put", "AssignVariableOp", "v", value, validate_shape=checked)
    result = run(variable(), put, read())
    assert shape(result, "out") == expected and result.requires == ()


@pytest.mark.parametrize(
    ("name", "expected"), [("one", "[_n1, 3]"), ("", "[_n1, 3]"), (ANONYMOUS, "[2, 3]")]
)
def test_handles_with_one_shared_name_alias_unless_it_is_the_anonymous_one(name, expected):
    handles = [variable(each, shared_name=name) for each in ("v", "twin")]
    result = run(*handles, node("put", "AssignVariableOp", "twin", "x"), read())
    assert shape(result, "out") == expected


def test_a_write_in_a_function_reaches_a_reader_outside():
    body = function("f", ["h", "a"], ["a"], node("put", "AssignVariableOp", "h", "a"))
    result = run(variable(), body, call("z", "f", "v", "x"), read())
    assert shape(result, "out") == "[_n1, 3]"


def test_a_variable_that_grows_from_itself_comes_to_rest():
    grow = [constant("axis", 0), node("twice", "ConcatV2", "out", "out", "axis")]
    result = run(variable(), read(), *grow, node("put", "AssignVariableOp", "v", "twice"))
    assert (shape(result, "out"), shape(result, "twice")) == ("[_n1, 3]", "[2 * _n1, 3]")


def test_each_use_of_a_resized_reference_may_see_another_size():
    result = run(
        node("v", "VariableV2", dtype="float32", shape=(2, 3)),
        weights("start", 2, 3),
        node("first", "Assign", "v", "start"),
        node("second", "Assign", "v", "x", validate_shape=False),
        node("out", "Neg", "v"),
    )
    assert [shape(result, name) for name in ("first", "second")] == ["[_n2, 3]", "[n, 3]"]
    assert result["out"].shape[0] not in (2, result["v"].shape[0], result["x"].shape[0])


def test_the_reference_that_an_op_gives_back_may_be_resized_before_it_is_used():
    result = run(
        node("v", "VariableV2", dtype="float32", shape=(2, 3)),
        weights("other", 7, 3),
        node("first", "Assign", "v", "x", validate_shape=False),
        node("added", "AssignAdd", "first", "x"),
        node("second", "Assign", "v", "other", "^added", validate_shape=False),
        node("a", "Neg", "first", "^second"),
        node("b", "Neg", "added", "^second"),
    )
    assert result["x"].shape[0] not in (result["a"].shape[0], result["b"].shape[0])


def test_a_queue_holds_what_its_enqueues_share():
    result = run(weights("a", 2, 3), weights("b", 4, 3), *queue("a", "b"))
    assert shape(result, "out") == "[_n1, 3]"


def test_a_queue_may_hold_the_sizes_of_an_earlier_run():
    assert shape(run(*queue("x")), "out") == "[_n1, 3]"


def test_a_queue_that_nothing_fills_is_filled_from_outside():
    result = run(*queue())
    assert result["out"].dtype == "float32" and result["out"].shape is None


def test_an_op_without_a_rule_may_fill_a_queue():
    result = run(weights("a", 2, 3), *queue("a"), node("mystery", "Mystery", "q"))
    assert result["out"].shape is None


def test_a_queue_refuses_another_dtype():
    (error,) = run(constant("a", 1), *queue("a")).errors
    assert error.node == "put_a" and "cannot take [int32[]]" in error.message


def test_a_queue_with_shapes_teaches_its_enqueues():
    assert run(*queue("x", shapes=[(5, 3)])).requires == ("n == 5",)


def test_a_stack_keeps_the_sizes_of_its_run():
    result = run(
        constant("limit", -1),
        node("s", "StackV2", "limit"),
        node("push", "StackPushV2", "s", "x"),
        node("out", "StackPopV2", "s", elem_type="float32"),
    )
    assert shape(result, "out") == "[n, 3]"


def test_lists_that_nest_through_a_queue_come_to_rest():
    result = run(
        constant("none", -1),
        node("empty", "EmptyTensorList", "none", "none", element_dtype="variant"),
        node("q", "FIFOQueueV2", component_types=["variant"]),
        node("first", "QueueEnqueueV2", "q", "empty"),
        node("out", "QueueDequeueV2", "q", component_types=["variant"]),
        node("deeper", "TensorListPushBack", "empty", "out"),
        node("again", "QueueEnqueueV2", "q", "deeper"),
    )
    assert shape(result, "out") == "[]" and not result.errors + result.warnings


def test_a_sent_tensor_arrives():
    route = {"tensor_name": "t", "send_device": "/cpu:0", "recv_device": "/gpu:0"}
    result = run(
        node("send", "_Send", "x", **route), node("out", "_Recv", tensor_type="float32", **route)
    )
    assert shape(result, "out") == "[n, 3]"


ALIASES = {
    "merged": [node("alias", "Merge", "s", "handle")],
    "gathered": [node("both", "Pack", "s", "s"), node("alias", "Gather", "both", "zero")],
    "carried": dataflow(
        "alias", "s", "count", [node("other", "Identity", "handle")], uses=["handle"]
    ),
}


@pytest.mark.parametrize("way", ALIASES)
def test_a_write_through_a_handle_that_is_no_longer_followed_counts(way):
    result = run(
        placeholder("handle", [], "resource"),
        placeholder("count", [], "int32"),
        constant("zero", 0),
        weights("w", 7, 3),
        node("s", "StackV2", "count"),
        *ALIASES[way],
        node("seen", "StackPushV2", "s", "x"),
        node("unseen", "StackPushV2", "alias", "w"),
        node("out", "StackPopV2", "s", elem_type="float32"),
    )
    assert result["out"].shape is None
