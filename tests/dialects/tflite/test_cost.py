"""Multiply-adds through branches, loops and calls, against counts by hand."""

import numpy as np
import pytest

import shapewright
from dialects.tflite.models import classifier, step
from shapewright.dialects.tflite.building import ModelBuilder


def scalar(number):
    return np.array(number, "int32")


def dense(graph, x, units=4):
    return step(graph, "FULLY_CONNECTED", [x, np.ones((units, 4), "float32")])


def layer(builder, units):
    """A subgraph that takes `4 * units` multiply-adds for each row."""
    graph = builder.subgraph()
    graph.table.outputs = [dense(graph, graph.input("float32", [-1, 4]), units)]
    return graph.index


@pytest.fixture
def start():
    """A model so far, its main graph, the input `x` and its number of rows."""
    builder = ModelBuilder()
    main = builder.subgraph()
    x = main.input("float32", [-1, 4], "x")
    shape = step(main, "SHAPE", [x], dtype="int32", out_type="int32")
    return builder, main, x, step(main, "GATHER", [shape, scalar(0)], dtype="int32")


def macs(builder, *rows):
    cost = shapewright.infer(builder.serialized(), {"x": "[n, 4]"}).cost()
    assert not [each for each in cost.not_counted if each.what == "macs"]
    return [cost.at(n=n).total.macs for n in rows]


def test_a_resized_classifier():
    cost = shapewright.infer(classifier().serialized(), {"image": "[n, 8, 8, 3]"}).cost()
    assert cost.at(n=2).total[:2] == (2 * (4 * 4 * 4 * 27 + 5 * 64), 4 * 27 + 4 + 5 * 64)


def test_only_the_branch_that_is_taken_counts(start):
    builder, main, x, rows = start
    few = step(main, "LESS", [rows, scalar(3)], dtype="bool")
    branches = {"then_subgraph_index": layer(builder, 1), "else_subgraph_index": layer(builder, 5)}
    step(main, "IF", [few, x], **branches)
    assert macs(builder, 2, 3) == [2 * 4, 3 * 20]


def test_only_the_case_that_is_picked_counts(start):
    builder, main, x, rows = start
    branches = [layer(builder, units) for units in (1, 2, 5)]
    step(main, "STABLEHLO_CASE", [rows, x], branch_subgraph_indices=branches)
    assert macs(builder, 1, 2, 9) == [8, 2 * 20, 9 * 20]


def test_a_loop_counts_its_trips(start):
    builder, main, x, rows = start
    cond, body = builder.subgraph(), builder.subgraph()
    state = [("int32", []), ("int32", []), ("float32", [-1, 4])]
    i, limit, y = (cond.input(*each) for each in state)
    dense(cond, y, units=1)
    cond.table.outputs = [step(cond, "LESS", [i, limit], dtype="bool")]
    i, limit, y = (body.input(*each) for each in state)
    body.table.outputs = [step(body, "ADD", [i, scalar(1)], dtype="int32"), limit, dense(body, y)]
    calls = {"cond_subgraph_index": cond.index, "body_subgraph_index": body.index}
    main.table.outputs = [main.tensor(*each) for each in state]
    main.add("WHILE", [main.constant(scalar(0)), rows, x], main.table.outputs, **calls)
    assert macs(builder, 5) == [6 * 5 * 4 + 5 * 5 * 16]


def test_a_composite_runs_once_and_an_initializer_only_before(start):
    builder, main, x, _ = start
    init = builder.subgraph()
    dense(init, np.ones((1, 4), "float32"))
    main.add("CALL_ONCE", [], [], init_subgraph_index=init.index)
    step(main, "STABLEHLO_COMPOSITE", [x], decomposition_subgraph_index=layer(builder, 2))
    assert macs(builder, 3) == [3 * 8]
