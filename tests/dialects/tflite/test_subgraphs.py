"""The ops that no kernel runs alone, in small graphs that LiteRT runs."""

import numpy as np
import pytest

import shapewright
from dialects.tflite.models import ints, shapes_in_run, stateful, step
from shapewright.dialects.tflite.building import ModelBuilder


def inferred_and_real(builder, shape, *names):
    model = builder.serialized()
    result, real = shapewright.infer(model, {"x": shape}), shapes_in_run(model, {"x": shape})
    return [result[name].shape for name in names], [real[name] for name in names]


def tiling():
    """A model, its main graph and its input. Subgraph `i` repeats a vector `i` times."""
    builder = ModelBuilder()
    main, *others = (builder.subgraph() for _ in range(3))
    for graph in others:
        x = graph.input("float32", [-1])
        graph.table.outputs = [step(graph, "TILE", [x, ints(graph.index)])]
    return builder, main, main.input("float32", [-1], "x")


def test_a_loop_after_an_initializer():
    inferred, real = inferred_and_real(stateful(), (2, 4), "grown", "unread", "value")
    assert inferred[:2] == real[:2] == [(5, 4), (9,)]
    assert inferred[2][1] == real[2][1] == 4


@pytest.mark.parametrize(("flag", "size"), [(True, 3), (False, 6)])
def test_a_branch(flag, size):
    builder, main, x = tiling()
    branches = {"then_subgraph_index": 1, "else_subgraph_index": 2}
    main.table.outputs = [step(main, "IF", [np.array(flag), x], "y", **branches)]
    assert inferred_and_real(builder, (3,), "y") == ([(size,)], [(size,)])


@pytest.mark.parametrize(("index", "size"), [(0, 3), (1, 6), (7, 6), (-1, 6)])
def test_a_case_out_of_range_takes_the_last_branch(index, size):
    builder, main, x = tiling()
    inputs = [np.array(index, "int32"), x]
    main.table.outputs = [step(main, "STABLEHLO_CASE", inputs, "y", branch_subgraph_indices=[1, 2])]
    assert inferred_and_real(builder, (3,), "y") == ([(size,)], [(size,)])


def test_a_composite_is_its_decomposition():
    builder, main, x = tiling()
    main.table.outputs = [main.tensor("float32", None, "y")]
    options = {"name": "twice", "composite_attributes": [0], "decomposition_subgraph_index": 2}
    main.add("STABLEHLO_COMPOSITE", [x], main.table.outputs, **options)
    assert inferred_and_real(builder, (3,), "y") == ([(6,)], [(6,)])


def test_a_read_may_keep_the_shape_that_the_file_gives_it():
    builder = ModelBuilder()
    main = builder.subgraph()
    handle = step(main, "VAR_HANDLE", [], "handle", [], "resource", shared_name="v")
    main.add("ASSIGN_VARIABLE", [handle, main.input("float32", [1, 4], "x")], [])
    main.table.outputs = [step(main, "READ_VARIABLE", [handle], "y", [1, 4])]
    assert inferred_and_real(builder, (1, 4), "y") == ([(1, 4)], [(1, 4)])
    [(rows, columns)], real = inferred_and_real(builder, (3, 4), "y")
    assert real == [(1, 4)]
    assert (type(rows) is not int, columns) == (True, 4)
