"""Multiply-adds, weights and live memory, against counts by hand."""

import json

import onnx.parser
import pytest

import shapewright
from building import call, constant, function, model, node, placeholder, weights
from shapewright import InputError, ShapeError, load_rules
from shapewright.graph import FunctionRef

HEAD = '<ir_version: 9, opset_import: ["": 18, "my": 1]>'
W = "float[2, 2] w = {1, 2, 3, 4}"
UNET = "examples/unet.onnx"


def cost_of(text, **options):
    return shapewright.infer(onnx.parser.parse_model(HEAD + text), **options).cost()


def at(size, **sizes):
    return size if isinstance(size, int) else size.evaluate(sizes)


def test_a_weight_that_two_nodes_share_counts_once():
    cost = cost_of(
        f"g (float[n, 2] x) => (float[] z) <{W}, int64[1] flat = {{-1}}>"
        "{ t = Transpose (w)  [y] y = MatMul (x, t)  u = MatMul (y, w)"
        " z = Reshape (u, flat) }"
    )
    assert cost.at(n=10).total == (80, 4, 24, 160)
    assert cost.at(n=10).by_op["MatMul"][:3] == (80, 4, 16)
    assert str(cost.nodes["y"].macs) == "4 * n"
    assert not cost.not_counted


def test_the_peak_follows_the_order_of_the_file():
    steps = {"a": "a = Concat <axis = 0> (x, x)  c = ReduceSum (a)", "b": "b = Relu (x)"}
    peaks = [
        cost_of(f"g (float[n] x) => (float[] y) {{ {steps[i]} {steps[j]} y = Add (b, c) }}")
        .at(n=100)
        .total.peak_bytes
        for i, j in ("ab", "ba")
    ]
    assert peaks == [1204, 1600]


def test_a_loop_counts_its_body_once_for_each_trip():
    cost = cost_of(
        f"g (float[n, 2] x, float[t] steps) => (float[] y) <{W}> {{ trips = Size (steps)"
        " y = Loop (trips, , x) <body = b (int64 i, bool go, float[] s) => (bool on, float[] r)"
        " { on = Identity (go)  r = MatMul (s, w) }> }"
    )
    assert [at(cost.total.macs, n=3, t=t) for t in (0, 1, 7)] == [0, 12, 84]


def test_a_branch_counts_where_it_is_taken():
    text = (
        f"g (float[n, 2] x, bool flag) => (float[] y) <{W}> {{ y = If (flag) <"
        "then_branch = a () => (float[] p) { p = MatMul (x, w) },"
        "else_branch = b () => (float[] q) { q = Relu (x) }> }"
    )
    assert [at(cost_of(text).total.macs, n=3, flag=flag) for flag in (0, 1)] == [0, 12]
    assert cost_of(text, values={"flag": False}).total.macs == 0


def test_functions_and_their_loops():
    step = [weights("w", 4, 4), node("y", "MatMul", "x", "w"), constant("one", 1)]
    graph = model(
        function("more", ["i", "x"], ["on"], constant("n", 5), node("on", "Less", "i", "n")),
        function("step", ["i", "x"], ["j", "y"], *step, node("j", "AddV2", "i", "one")),
        placeholder("x", [3, 4]),
        constant("zero", 0),
        node("loop", "While", "zero", "x", cond=FunctionRef("more"), body=FunctionRef("step")),
        call("again", "step", "zero", "x"),
    )
    cost = shapewright.infer(graph).cost()
    assert (cost.nodes["loop"].macs, cost.nodes["again"].macs) == (5 * 48, 48)
    assert cost.total.parameters == 16


def test_a_dataflow_loop():
    def carried(name, start, following):
        return (
            node(f"{name}/in", "Enter", start, frame_name="f"),
            node(name, "Merge", f"{name}/in", f"{name}/next"),
            node(f"{name}/fork", "Switch", name, "on"),
            node(f"{name}/next", "NextIteration", following),
            node(f"{name}/out", "Exit", f"{name}/fork:0"),
        )

    graph = model(
        placeholder("x", [3, 3]),
        *[constant(name, n) for name, n in (("zero", 0), ("one", 1), ("six", 6))],
        *carried("i", "zero", "j"),
        *carried("s", "x", "y"),
        node("on", "Less", "i", "six"),
        node("j", "AddV2", "i/fork:1", "one"),
        node("y", "MatMul", "s/fork:1", "s/fork:1"),
    )
    assert shapewright.infer(graph).cost().total.macs == 6 * 27


@pytest.mark.parametrize(
    ("body", "macs", "reasons"),
    [
        (None, 0, ["the op has no rule"]),
        ("", 0, ["its rule declares no `macs`"]),
        ("declare macs = some(0)", 0, ["the count does not follow from the input sizes"]),
        ("declare macs = 3 * n", 15, []),
    ],
)
def test_a_custom_op_is_counted_by_its_rule_or_listed(body, macs, reasons):
    rule = f'dialect onnx\ndomain "my"\nop Odd(x: T[n]) -> (y: T[n]) {{ {body} }}'
    rules = load_rules("onnx", text=None if body is None else rule)
    cost = cost_of("g (float[5] x) => (float[] y) { y = my.Odd (x) }", rules=rules)
    assert cost.total.macs == macs
    assert [each.reason for each in cost.not_counted if each.what == "macs"] == reasons


def test_a_budget_gives_the_largest_valid_size():
    cost = shapewright.infer(UNET).cost({"batch": 2, "h": 64})
    name, width = cost.largest(2**22)
    needs = [sum(cost.at(w=w).total[2:]) for w in (width, width + 16)]
    assert (name, width % 16) == ("w", 0)
    assert needs[0] <= 2**22 < needs[1]
    with pytest.raises(ShapeError, match="no valid w"):
        cost.largest(100)
    with pytest.raises(InputError, match="batch, h, w are"):
        shapewright.infer(UNET).cost().largest(2**22)


def test_the_command(run, golden):
    golden("cost.txt", run("cost", UNET, "--at", "h=256,w=256", "--budget", "1GiB").output)
    answer = json.loads(run("cost", UNET, "--json").stdout)
    sizes = {"batch": 2, "h": 32, "w": 48}
    each = [eval(str(figures["macs"]), dict(sizes)) for figures in answer["nodes"].values()]
    assert sum(each) == eval(answer["total"]["macs"], dict(sizes)) > 0


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--at", "h=250"], 1, "which h=250 does not meet"),
        (["--at", "hh=16"], 2, "no input size named 'hh'"),
        (["--budget", "lots"], 2, "must look like 8GiB"),
    ],
)
def test_refusals(run, words, status, message):
    result = run("cost", UNET, *words)
    assert (result.exit_code, message in result.output) == (status, True)
