from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from building import model, node, placeholder
from shapewright import InputError, Refiner, ShapeError, load_rules
from shapewright.solver.evaluation import Evaluator


def matrix(**options):
    graph = Refiner(load_rules("tf"), **options)
    return graph.add_node("x", "Placeholder", attrs={"dtype": np.float32, "shape": [2, 3]})


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda g: g.add_node("y", "Relu", ["z"]), "has no tensor 'z'"),
        (lambda g: g.add_node("y", "Relu", ["x:1"]), "uses output 1 of 'x'"),
        (lambda g: g.add_node("y", "Relu", ["x", "^z"]), "has no tensor 'z'"),
        (lambda g: g.add_node("x", "NoOp"), "already has"),
        (lambda g: g.add_node("y", "Cast", ["x"], {"DstT": "flaot32"}), "did you mean 'float32'"),
        (lambda g: g.set_shape("x:1", [2]), "has no output 1"),
        (lambda g: g.update_node("z"), "no node 'z'"),
        (lambda g: g.update_node("x", mode="other"), "the mode must be"),
        (lambda g: g.add_node("y", "Relu", ["x"]).update_node("y", ["y"]), "a cycle"),
        (lambda g: g.set_handle_data("x", b"\xff\xff"), "andle"),
    ],
)
def test_edits_that_make_no_sense(edit, message):
    with pytest.raises(InputError, match=message):
        edit(matrix())


def test_an_impossible_node_is_refused():
    with pytest.raises(ShapeError, match="cannot multiply") as caught:
        matrix().add_node("y", "MatMul", ["x", "x"])
    assert caught.value.node == "y"


def test_merge_mode_refuses_a_contradiction_and_replace_mode_forgets():
    graph = matrix().add_node("y", "Relu", ["x"]).add_node("rank", "Rank", ["y"])
    with pytest.raises(ShapeError):
        graph.update_node("x", attrs={"shape": [4, 3]}, mode="merge")
    replaced = graph.update_node("x", attrs={"shape": [4, 3]})
    assert (replaced["y"].shape, replaced.changed) == ((4, 3), ("x:0", "y:0"))


def test_what_an_edit_no_longer_supports_is_unlearned():
    graph = matrix().add_input("u", "float32", [None, 4]).add_input("v", "float32", [None, 4])
    graph = graph.add_node("r", "Relu", ["u"]).add_node("y", "MatMul", ["x", "r"])
    rewired = graph.update_node("r", ["v"])
    assert [str(g[name]) for g in (graph, rewired) for name in "uv"] == [
        "float32[3, 4]",
        "float32[v_0, 4]",
        "float32[u_0, 4]",
        "float32[3, 4]",
    ]


def test_strict_needs_a_rule_for_every_op():
    assert matrix().add_node("y", "Mystery", ["x"])["y"].shape is None
    with pytest.raises(ShapeError, match="no rule"):
        matrix(strict=True).add_node("y", "Mystery", ["x"])


@pytest.mark.parametrize(
    ("options", "value"),
    [({}, (2, 3)), ({"propagate_constants": False}, None), ({"value_limit": 1}, None)],
)
def test_options_on_values(options, value):
    graph = matrix(**options).add_node("s", "Shape", ["x"])
    graph = graph.add_node("c", "Const", attrs={"value": np.array([3, 2], np.int32)})
    assert graph.add_node("y", "Reshape", ["x", "c"])["y"].shape == (3, 2)
    assert (graph["s"].value == (2, 3)) == (value is not None)


def test_rules_read_the_producer_version():
    scalar = {"dtype": "float32", "shape": []}
    graphs = [matrix(version=v).add_node("p", "Placeholder", attrs=scalar) for v in (21, 22)]
    assert [graph["p"].shape for graph in graphs] == [None, ()]


def test_a_loaded_model_can_be_edited():
    graph = Refiner.from_model("examples/unet.onnx")
    graph = graph.add_node("top", "GlobalMaxPool", ["mask"], outputs=["peak"])
    assert graph.set_shape("image", [5, 3, 32, 32])["peak"].shape == (5, 1, 1, 1)
    with pytest.raises(ShapeError, match="join"):
        graph.set_shape("image", [5, 3, 32, 33])


def test_an_edit_near_the_end_evaluates_only_what_follows(monkeypatch):
    chain = [node(f"n{i + 1}", "Relu", f"n{i}") for i in range(500)]
    graph = Refiner.from_model(model(placeholder("n0", [2]), placeholder("other", [7]), *chain))
    evaluated, evaluate = [], Evaluator.evaluate
    monkeypatch.setattr(Evaluator, "evaluate", lambda s, n: evaluated.append(n) or evaluate(s, n))
    assert graph.update_node("n498", ["other"])["n500"].shape == (7,)
    assert len(evaluated) == 3


def test_threads_share_a_snapshot():
    graph = Refiner.from_model("examples/unet.onnx")
    with ThreadPoolExecutor(4) as pool:
        edits = pool.map(lambda n: graph.set_shape("image", [n, 3, 16 * n, 16]), range(1, 9))
        assert [g["mask"].shape for g in edits] == [(n, 1, 16 * n, 16) for n in range(1, 9)]


def test_a_layout_applies_to_inputs_outputs_and_variables():
    graph = matrix().add_node("v", "VarHandleOp", attrs={"dtype": "int8", "shape": [3, 5]})
    graph = graph.add_node("inner", "Relu", ["x"]).add_node("y", "Shape", ["inner"])
    assert graph.stored("flat") == {
        "x:0": ("float32", (6,), 24),
        "v:0": ("int8", (15,), 15),
        "y:0": ("int32", (2,), 8),
    }
