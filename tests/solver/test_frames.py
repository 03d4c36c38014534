"""Branches and loops that are made of Switch, Merge, Enter and Exit."""

import pytest

from building import call, constant, function, node, placeholder, shape, solved, weights
from looping import appending, dataflow, rows
from shapewright.solver.loops import frames

INPUTS = [placeholder("x"), placeholder("y"), placeholder("fed", [], "bool")]
GROW = [weights("row", 1, 3), *appending("row")]


def run(*parts):
    return solved(*INPUTS, *parts, x="[n, 3]", y="[m, 3]")


def branches(predicate, *operand):
    return [
        weights("w", *operand),
        node("switch", "Switch", "x", predicate),
        node("product", "MatMul", "w", "switch:1"),
        node("out", "Merge", "switch:0", "product"),
    ]


def nested(depth, trips):
    """Loops within loops, of which the innermost adds a row."""
    body = GROW
    for level in range(depth):
        body = [constant("trips", trips), *dataflow(f"loop{level}", "state", "trips", body)]
    return [node("state", "Identity", "x"), *body]


def test_a_dead_branch_raises_no_error():
    result = run(constant("never", False, "bool"), *branches("never", 2, 2, 2))
    assert result["product"].dead and not result.errors + result.warnings
    assert shape(result, "out") == "[n, 3]" and result["out:1"].value == (0,)


def test_a_failure_under_an_undecided_branch_is_a_warning():
    result = run(*branches("fed", 2, 2, 2))
    assert not result.errors and [warning.node for warning in result.warnings] == ["product"]
    assert shape(result, "out") == "[n, 3]"


def test_an_undecided_branch_teaches_nothing():
    result = run(*branches("fed", 5, 7))
    assert result.requires == () and shape(result, "out") == "[5 if fed else n, 3]"


def test_a_decided_branch_teaches():
    result = run(constant("always", True, "bool"), *branches("always", 5, 7))
    assert result.requires == ("n == 7",) and shape(result, "out") == "[5, 3]"


def test_what_follows_both_branches_runs_for_certain():
    after = [weights("v", 2, 7), node("after", "MatMul", "out", "v")]
    assert [error.node for error in run(*branches("fed", 5, 7), *after).errors] == ["after"]


def test_each_output_of_a_switch_of_many_ways_is_a_branch():
    parts = [placeholder("way", [], "int32"), node("switch", "_SwitchN", "x", "way", num_outs=3)]
    result = run(*parts, weights("w", 5, 7), node("product", "MatMul", "w", "switch:2"))
    assert result.requires == () and shape(result, "product") == "[5, 3]"


@pytest.mark.parametrize("depth", [2, 3])
def test_nested_loops_multiply(depth):
    assert shape(run(*nested(depth, 2)), f"loop{depth - 1}") == f"[n + {2**depth}, 3]"


def test_nesting_past_the_limit_on_passes_keeps_the_dtype(monkeypatch):
    monkeypatch.setattr(frames, "MAX_PASSES", 20)
    result = run(*nested(8, 2))
    assert not result.errors and str(result["loop7"]) == "float32[*?]"


def test_a_loop_in_a_dead_branch_is_dead():
    gate = [constant("never", False, "bool"), node("gate", "Switch", "x", "never")]
    parts = dataflow("out", "gate:1", "count", GROW)
    parts[0] = parts[0]._replace(controls=("count",))
    result = run(*gate, *rows("count", "gate:1"), *parts)
    assert result["out"].dead and not result.errors + result.warnings


def test_a_tensor_in_the_body_is_described_for_every_trip():
    result = run(*rows("count", "y"), *dataflow("out", "x", "count", GROW))
    before, after = (result[name].shape[0] for name in ("out/state", "out/body/grown"))
    assert after - before == 1 and before != result["x"].shape[0]


@pytest.mark.parametrize("inner", ["y", "narrow"])
def test_a_loop_in_a_function_skips_the_nodes_that_no_result_needs(inner):
    body = [weights("w", 5, 2), node("unused", "MatMul", "other", "w"), *GROW]
    loop = dataflow("out", "start", "count", body, uses=["other"])
    f = function("f", ["start", "other"], ["out"], constant("count", 2), *loop)
    parts = [f, weights("narrow", 2, 4), call("result", "f", "x", inner)]
    result = solved(*INPUTS, *parts, x="[n, 3]", y="[m, k]")
    assert (result.errors, result.requires, shape(result, "result")) == ((), (), "[n + 2, 3]")


def test_a_loop_may_end_though_an_input_of_its_body_is_dead():
    gate = [node("gate", "Switch", "y", "fed"), node("gated", "Identity", "gate:1")]
    loop = dataflow("out", "x", "count", [node("side", "Neg", "gated"), *GROW], uses=["gated"])
    result = run(*gate, constant("count", 2), *loop, node("again", "Switch", "out", "fed"))
    assert [shape(result, f"again:{port}") for port in (0, 1)] == ["[n + 2, 3]"] * 2


def test_a_fed_flag_picks_between_the_sides_of_a_merge():
    result = solved(
        placeholder("flag", [], "bool"),
        placeholder("x", [2, 3]),
        constant("axis", 0),
        node("switch", "Switch", "x", "flag"),
        node("twice", "ConcatV2", "switch:1", "switch:1", "axis"),
        node("y", "Merge", "switch:0", "twice"),
    )
    assert [result["y"].shape.evaluate(flag=flag) for flag in (0, 1)] == [(2, 3), (4, 3)]
    assert str(result["y:1"].value[0]) == "flag"
