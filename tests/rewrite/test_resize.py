"""`resize`, to fixed sizes and to a free batch."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import shapewright
from shapewright import InputError, ShapeError, resize
from small_models import assert_same, axes, floats, ops, outputs, parsed

HALVES = """g (float[n, w] x, float[n] gain) => (float[?, ?, ?] y) <int64[1] two = {2}> {
    n = Shape <end = 1> (x)  w = Shape <start = 1> (x)  half = Div(w, two)
    target = Concat <axis = 0> (half, two, n)  t = Transpose(x)
    pairs = Reshape <allowzero = 1> (t, target)  y = Mul(pairs, gain) }"""


def test_fixed_sizes_leave_no_arithmetic_on_sizes():
    model = parsed(HALVES)
    copy = resize(model, {"x": [3, 8]})
    assert ops(copy) == ["Transpose", "Reshape", "Mul"]
    assert list(map(axes, (*copy.graph.input, *copy.graph.output))) == [[3, 8], [3], [4, 2, 3]]
    assert_same(model, copy, {"x": floats(3, 8), "gain": floats(3)})


def test_a_formula_of_the_fixed_sizes_is_fixed_too():
    model = parsed("""g (float[past] old, float[seq] new, float["past + seq"] mask)
        => (float[?] y) { all = Concat <axis = 0> (old, new)  y = Mul(all, mask) }""")
    assert list(map(axes, resize(model, {"old": [3], "new": [2]}).graph.input)) == [[3], [2], [5]]


def test_no_size_is_left_over_beside_an_empty_cache():
    model = parsed("""g (float[n, 2, past] x) => (float[?, ?] y) <int64[1] rest = {-1}> {
        past = Shape <start = 2> (x)  target = Concat <axis = 0> (rest, past)
        y = Reshape <allowzero = 1> (x, target) }""")
    copy = resize(model, {"x": [3, 2, 0]})
    assert ops(copy) == ["Reshape"]
    assert_same(model, copy, {"x": floats(3, 2, 0)})


def test_sizes_that_cannot_work_are_refused_with_the_nearest():
    with pytest.raises(ShapeError, match=r"nearest that can are x=\[3, 6\].* and x=\[3, 8\]"):
        resize(parsed(HALVES), {"x": [3, 7]})


def test_a_size_that_stays_open_is_named():
    model = parsed("g (float[n] x) => (int64[?, ?] y) { y = NonZero(x) }")
    with pytest.warns(shapewright.CopyWarning, match="do not fix the shape of 'y'"):
        resize(model, {"x": [3]})


def traced(shape, nodes, rank, **constants):
    """A model of `x`. A constant is an array, or a list of integers."""
    model = parsed(f"g (float{shape} x) => (float[{', '.join('?' * rank)}] y) {{ {nodes} }}")
    for name, value in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return model


BODY = "b (int64 i, bool go, float[1, 4] h) => (bool on, float[1, 4] next)"
FREED = {
    "heads in the batch": traced(
        [1, 3, 8],
        """a = Reshape(x, apart)  b = Transpose <perm = [0, 2, 1, 3]> (a)  q = Reshape(b, folded)
        k = Transpose <perm = [0, 2, 1]> (q)  s = MatMul(q, k)  t = Add(s, bias)
        p = Softmax(t)  o = MatMul(p, q)  y = Reshape(o, whole)""",
        2,
        apart=[1, 3, 2, 4],
        folded=[2, 3, 4],
        bias=floats(2, 3, 3),
        whole=[1, -1],
    ),
    "steps outside the batch": traced(
        [1, 3, 4],
        """t = Transpose <perm = [1, 0, 2]> (x)  rows = Reshape(t, flat)  a = Gemm(rows, w, bias)
        b = Reshape(a, back)  y = Transpose <perm = [1, 0, 2]> (b)""",
        3,
        flat=[3, 4],
        w=floats(4, 2),
        bias=floats(3, 2),
        back=[3, 1, 2],
    ),
    "a class token": traced(
        [1, 3, 4], "y = Concat <axis = 1> (token, x)", 3, token=floats(1, 1, 4)
    ),
    "a state": traced(
        [1, 3, 4],
        """t = Transpose <perm = [1, 0, 2]> (x)
        all, h = LSTM <hidden_size = 2> (t, w, r, , , state, state)  y = Squeeze(h, zero)""",
        2,
        w=floats(1, 8, 4),
        r=floats(1, 8, 2),
        state=floats(1, 1, 2),
        zero=[0],
    ),
    "the sizes of a Resize": traced([1, 2, 3, 3], "y = Resize(x, , , to)", 4, to=[1, 2, 5, 4]),
    "the end of a Slice": traced([1, 4], "y = Slice(x, a, b)", 2, a=[0, 1], b=[1, 3]),
    "the index of a row": traced([1, 4], "y = GatherND(x, at)", 2, at=[[[0, 2], [-1, -1]]]),
    "its own size": traced([1, 4], "n = Size(x)  f = Cast <to = 1> (n)  y = Div(x, f)", 2),
    "a loop": traced(
        [1, 4],
        f"y = Loop(trips, , h0) <body = {BODY} {{ on = Identity(go)  next = Add(h, x) }}>",
        2,
        trips=3,
        h0=floats(1, 4),
    ),
}


def assert_row_by_row(model, copy, x):
    onnx.checker.check_model(copy, full_check=True)
    expected = np.concatenate([outputs(model, x=row[None])[0] for row in x])
    np.testing.assert_allclose(outputs(copy, x=x)[0], expected, 1e-5, 1e-6, strict=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FREED)
def test_each_row_gets_what_the_original_gives_it(name):
    model = FREED[name]
    rest = axes(model.graph.input[0])[1:]
    copy = resize(model, {"x": ["batch", *rest]})
    assert axes(copy.graph.input[0])[0] == axes(copy.graph.output[0])[0] == "batch"
    assert ops(copy).count("Loop") == ops(model).count("Loop")
    for batch in (1, 2, 3):
        assert_row_by_row(model, copy, floats(batch, *rest))


@pytest.mark.parametrize(
    ("nodes", "obstacle"),
    [
        ("[it] m = ReduceMean(x, zero)  y = Sub(x, m)", "ReduceMean"),
        ("[it] m = ReduceMax(x)  y = Div(x, m)", "ReduceMax"),
        ("[it] y = Softmax <axis = 0> (x)", "Softmax"),
        ("t = Transpose(x)  [it] y = MatMul(x, t)", "MatMul"),
        ("[it] y = Concat <axis = 0> (x, x)", "Concat"),
        ("[it] a = Squeeze(x)  y = Unsqueeze(a, zero)", "Squeeze"),
        ("[it] q, s, z = DynamicQuantizeLinear(x)  y = Cast <to = 1> (q)", "DynamicQuantizeLinear"),
        ("[it] r = RandomUniform <shape = [1, 4]> ()  y = Add(x, r)", "RandomUniform"),
        ("[it] y = local.Opaque(x)", "local.Opaque"),
    ],
)
def test_the_node_in_the_way_is_named(nodes, obstacle):
    with pytest.raises(ShapeError, match=f"^{obstacle} 'it': ") as caught:
        resize(traced([1, 4], nodes, 2, zero=[0]), {"x": "[batch, 4]"})
    assert caught.value.node == "it"


def test_other_sizes_may_stay_free():
    nodes = """length = Shape <start = 1, end = 2> (x)
        target = Concat <axis = 0> (heads, length, two)
        t = Transpose <perm = [0, 2, 1]> (x)  y = Reshape <allowzero = 1> (t, target)"""
    model = traced("[1, seq, 4]", nodes, 3, heads=[1, 2], two=[2])
    copy = resize(model, {"x": "[batch, ?, 4]"})
    assert axes(copy.graph.output[0]) == ["batch", 2, "seq", 2]
    for length in (0, 1, 5):
        assert_row_by_row(model, copy, floats(3, length, 4))


def test_a_batch_that_only_the_file_calls_free():
    model = traced("[batch, 2, 2]", "y = Reshape(x, flat)", 2, flat=[1, 4])
    assert_row_by_row(model, resize(model, {"x": "[batch, 2, 2]"}), floats(3, 2, 2))


def test_an_axis_that_is_a_guess_is_named():
    model = traced([1, 4], "y = Reshape(x, to)", 3, to=[1, 1, 4])
    with pytest.warns(shapewright.CopyWarning, match="'y' has its rows on axis 0"):
        assert axes(resize(model, {"x": "[batch, 4]"}).graph.output[0]) == ["batch", 1, 4]


def test_another_fixed_batch():
    model = FREED["heads in the batch"]
    copy = resize(model, {"x": [5, 3, 8]})
    assert "Shape" not in ops(copy)
    assert_row_by_row(model, copy, floats(5, 3, 8))


def test_functions_are_followed():
    model = parsed("""g (float[1, 2, 2] x) => (float[1, 4] y) { y = local.Flat(x) }
        <domain: "local", opset_import: ["" : 18]>
        Flat <to: ints = [1, 4]> (v) => (r) {
            s = Constant <value_ints: ints = @to> ()  r = Reshape(v, s) }""")
    assert_row_by_row(model, resize(model, {"x": "[batch, 2, 2]"}), floats(3, 2, 2))


@pytest.mark.parametrize("width", [4, 300_000])
@pytest.mark.parametrize("external", [False, True])
def test_in_a_larger_batch_a_stored_tensor_must_treat_the_rows_alike(width, external, tmp_path):
    def resized(stored):
        model = traced([2, width], "y = Add(x, w)", 2, w=stored)
        onnx.save(model, tmp_path / "in.onnx", save_as_external_data=external, size_threshold=0)
        return resize(tmp_path / "in.onnx", {"x": ["batch", width]}, output=tmp_path / "out.onnx")

    row, x = floats(1, width), floats(3, width)
    np.testing.assert_array_equal(outputs(resized(row.repeat(2, 0)), x=x)[0], x + row)
    with pytest.raises(ShapeError, match="Add"):
        resized(floats(2, width))


def test_only_a_batch_can_be_freed():
    with pytest.raises(ShapeError, match="fixed to a size of 4 on its axis 1"):
        resize(traced([1, 4], "y = Relu(x)", 2), {"x": "[batch, width]"})


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "nothing to resize"),
        ({"z": "[1]"}, "'z'"),
        ({"y": "[2, 4]"}, "'y' must be an input"),
        ({"x": "[batch, 4"}, "cannot read the shape"),
    ],
)
def test_unusable_shapes(inputs, message):
    with pytest.raises(InputError, match=message):
        resize(traced([1, 4], "y = Relu(x)", 2), inputs)
