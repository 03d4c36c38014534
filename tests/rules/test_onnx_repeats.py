"""Rows repeated by equal counts, as PyTorch exports `repeat_interleave`, against onnxruntime."""

import numpy as np
import onnx.parser
import pytest

import shapewright

REPEAT = """
<ir_version: 9, opset_import: ["": 18]>
g (float[batch, n, 4] x, int64[n] given) => (float[?, ?, ?] y)
  <int64[1] one = {1}, int64[1] three = {3}, bool yes = {1}> {
  length = Shape <start = 1, end = 2> (x)
  trips = Squeeze (length)
  units = ConstantOfShape <value = int64[1] {1}> (length)
  %s
  rows = SplitToSequence <axis = 1> (x, units)
  repeats = SplitToSequence (counts, units)
  empty = SequenceEmpty ()
  pieces = Loop (trips, yes, empty) <body = step (int64 i, bool go, seq(float[?, ?, ?]) before)
      => (bool again, seq(float[?, ?, ?]) after) {
    again = Identity (go)
    row = SequenceAt (rows, i)
    %s
    target = Concat <axis = 0> (one, times, one)
    copies = Expand (row, target)
    after = SequenceInsert (before, copies)
  }>
  y = ConcatFromSequence <axis = 1> (pieces)
}"""
SPLIT = "times = SequenceAt (repeats, i)"
GATHERED = "picked = Gather (counts, i)  times = Reshape (picked, one)"
THREES = "threes = Expand (three, length) "


def repeating(counts, read=SPLIT):
    return onnx.parser.parse_model(REPEAT % (counts, read))


@pytest.mark.parametrize("read", [SPLIT, GATHERED], ids=["split", "gathered"])
@pytest.mark.parametrize(
    ("counts", "rows"),
    [
        ("counts = Expand (three, length)", "3 * n"),
        ("counts = Tile (three, length)", "3 * n"),
        ("counts = ConstantOfShape <value = int64[1] {2}> (length)", "2 * n"),
        ("lead = Shape <end = 1> (x)  counts = Expand (lead, length)", "batch * n"),
        (THREES + "counts = Where (yes, threes, three)", "3 * n"),
    ],
)
def test_equal_counts_give_a_formula(counts, rows, read):
    runtime = pytest.importorskip("onnxruntime")
    model = repeating(counts, read)
    result = shapewright.infer(model)
    assert str(result["y"].shape) == f"(batch, {rows}, 4)"
    session = runtime.InferenceSession(model.SerializeToString())
    for n in (1, 5):
        fed = {"x": np.zeros((2, n, 4), "float32"), "given": np.zeros(n, "int64")}
        assert session.run(None, fed)[0].shape == result.at(batch=2, n=n)["y"]


@pytest.mark.parametrize(
    "counts",
    [
        "counts = Identity (given)",
        "counts = Expand (given, length)",
        THREES + "counts = Add (threes, given)",
        THREES + "many = Greater (given, one)  counts = Where (many, threes, units)",
    ],
)
def test_counts_that_may_differ_give_none(counts):
    result = shapewright.infer(repeating(counts))
    assert result.at(batch=2, n=5)["y"] == (2, None, 4)


def test_a_filled_tensor_can_be_put_in_a_sequence():
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18]>
    g (float[n] x, int64 at) => (int64[?] y) {
      length = Shape (x)
      units = ConstantOfShape <value = int64[1] {1}> (length)
      empty = SequenceEmpty <dtype = 7> ()
      single = SequenceInsert (empty, units, at)
      y = ConcatFromSequence <axis = 0> (single)
    }""")
    result = shapewright.infer(model)
    assert (str(result["y"].shape), result.warnings) == ("(n,)", ())
