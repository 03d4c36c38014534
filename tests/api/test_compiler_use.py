"""The engine as a compiler drives it: many edits, questions, and other processes."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import pytest

import shapewright
import synthetic
from shapewright import InputError, Refiner, ShapeError, load_rules
from shapewright.report.inference import as_json
from shapewright.solver.evaluation import Evaluator

TWICE = "dialect tf\nop Twice(x: T[n, *rest]) -> (y: T[2 * n, *rest])"


def start(**options):
    return Refiner(load_rules("tf", text=TWICE), **options).add_input("x", "float32", "[n, k]")


def shape(graph, name):
    return str(graph[name]).removeprefix("float32")


@pytest.mark.parametrize("op", ["Placeholder", "VarHandleOp"])
def test_a_node_that_constrains_costs_the_same_however_long_the_graph(monkeypatch, op):
    evaluated, evaluate = [], Evaluator.evaluate
    monkeypatch.setattr(Evaluator, "evaluate", lambda s, n: evaluated.append(n) or evaluate(s, n))
    graph, last = start(), "x"
    for i in range(100):
        attrs = {"dtype": "float32", "shape": [None, None]}
        graph = graph.add_node(weights := f"w{i}", op, attrs=attrs)
        if op == "VarHandleOp":
            graph = graph.add_node(weights := f"r{i}", "ReadVariableOp", [f"w{i}"], attrs)
        graph = graph.add_node(f"y{i}", "MatMul", [last, weights])
        last = f"y{i}"
    assert graph["y98"].shape[1] == graph[weights].shape[0]
    assert len(evaluated) < 1000


def test_removing_a_node_takes_back_what_it_required():
    graph = start().add_input("w", "float32", [4, 2]).add_node("y", "MatMul", ["x", "w"])
    assert shape(graph, "x") == "[n, 4]"
    smaller = graph.remove_node("y")
    assert (shape(smaller, "x"), "y" in smaller, smaller.changed) == ("[n, k]", False, ("x",))
    assert shape(smaller.remove_node("w").add_node("w", "Twice", ["x"]), "w") == "[2 * n, k]"
    with pytest.raises(InputError, match="'y' uses it"):
        graph.remove_node("w")


def test_a_change_of_op():
    graph = start().add_node("y", "Relu", ["x"]).add_node("z", "Relu", ["y"])
    assert shape(graph.update_node("y", op="Twice"), "z") == "[2 * n, k]"
    with pytest.raises(ShapeError):
        graph.update_node("y", op="MatMul")


def test_many_nodes_in_any_order():
    nodes = [("c", "Twice", ["b"]), {"name": "b", "op": "Twice", "inputs": ["x"]}]
    for order in (nodes, nodes[::-1]):
        graph = start().add_nodes(order)
        assert (shape(graph, "c"), graph.changed) == ("[4 * n, k]", ("b:0", "c:0"))
    with pytest.raises(InputError, match="cycle"):
        start().add_nodes([("a", "Relu", ["b"]), ("b", "Relu", ["a"])])
    with pytest.raises(InputError, match="a node is"):
        start().add_nodes([("a",)])


def test_snapshots_keep_their_own_functions():
    base = start().add_node("early", "f", ["x"])
    for op, expected in (("Twice", "[2 * n, k]"), ("Relu", "[n, k]")):
        body = start().add_node("out", op, ["x"])
        for graph in (base, start()):
            graph = graph.add_function("f", body, ["out"])
            graph = graph.add_node("y", "PartitionedCall", ["x"], {"f": "f"})
            assert {shape(graph, name) for name in ("y", *graph.keys() & {"early:0"})} == {expected}
    with pytest.raises(InputError, match="already has a function"):
        graph.add_function("f", body, ["out"])


def test_decide():
    graph = start(assume="n <= k").add_node("y", "Twice", ["x"]).add_node("at", "Where", ["x"])
    texts = ["n < k + 1", "n > k", "n == k", "_n1 >= 0"]
    assert [graph.decide(text) for text in texts] == [True, False, None, True]
    assert graph.decide(graph["y"].shape[0] <= 2 * graph["y"].shape[1]) is True
    assert graph.assume("k <= n").decide("n == k") is True
    with pytest.raises(ShapeError):
        graph.assume("n > k")
    with pytest.raises(InputError, match="'m'"):
        graph.decide("m == 1")


def test_the_payload_of_a_variant():
    graph = start().add_input("s", "int32", [1])
    graph = graph.add_node("list", "TensorListFromTensor", ["x", "s"])
    assert graph.payload("x") is None
    assert graph["x"].shape[0] in graph.payload("list").values()


def test_a_graph_goes_to_another_process_and_back():
    graph = start().add_node("y", "Twice", ["x"])
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        longer = pool.submit(Refiner.add_node, graph, "z", "Twice", ["y"]).result()
    assert (shape(longer, "z"), longer["y"].shape) == ("[4 * n, k]", graph["y"].shape)


@pytest.mark.parametrize(
    "build",
    [synthetic.functional_loops, synthetic.dataflow_loops, synthetic.branches, synthetic.queues],
)
def test_a_copy_of_a_result_says_the_same(build):
    result = shapewright.infer(build(2))
    said = as_json(result), result.causes
    for twin in (pickle.loads(pickle.dumps(result)), copy.copy(result), copy.deepcopy(result)):
        assert (as_json(twin), twin.causes, dict(twin)) == (*said, dict(result))


@pytest.mark.parametrize("path", ["examples/unet.onnx", "examples/classifier.pb"])
def test_the_result_for_a_file_can_be_pickled(path):
    result = shapewright.infer(path)
    assert as_json(pickle.loads(pickle.dumps(result))) == as_json(result)
