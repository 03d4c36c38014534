"""However a model is damaged, inferring it ends in a report or in one of our own errors."""

from contextlib import suppress
from pathlib import Path
from random import Random

import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import synthetic
from damaging import damaged, reported
from shapewright import ShapewrightError
from shapewright.dialects.tf.schema import schema
from shapewright.formats import read_model

EXAMPLES = Path(__file__).parents[2] / "examples"

CONTROL_FLOW = """<ir_version: 10, opset_import: ["" : 18, "local" : 1]>
g (float[n, 4] x, bool c) => (float[] y) <int64 trips = {3}, int64[2] flat = {-1, 2}> {
    grown, each = Loop(trips, c, x) <body = b (int64 i, bool go, float[] s)
        => (bool on, float[] t, float[] u) {
        on = Identity(go)
        t = Concat <axis = 0> (s, x)
        u = local.Turned <order = [1, 0]> (x)
    }>
    picked = If(c) <then_branch = p () => (float[] r) { r = Reshape(grown, flat) },
                    else_branch = q () => (float[] r) { r = Softmax <axis = 1> (grown) }>
    y = Scan(picked) <num_scan_inputs = 1, body = k (float[] row) => (float[] z) { z = Neg(row) }>
}
<domain: "local", opset_import: ["" : 18]>
Turned <order> (a) => (r) { r = Transpose <perm: ints = @order> (a) }"""

MODELS = {
    "classifier": schema("GraphDef").FromString((EXAMPLES / "classifier.pb").read_bytes()),
    "blocks": synthetic.blocks(16),
    "functional loops": synthetic.functional_loops(2),
    "dataflow loops": synthetic.dataflow_loops(2),
    "calls": synthetic.doubling_calls(2),
    "queues": synthetic.queues(2),
    "branches": synthetic.branches(2),
    "unet": onnx.load(EXAMPLES / "unet.onnx"),
    "control flow": onnx.parser.parse_model(CONTROL_FLOW),
}


def dialect(model):
    return "tf" if model.DESCRIPTOR.name == "GraphDef" else "onnx"


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_the_model_is_sound_before_it_is_damaged(model):
    assert '"errors": [], "warnings": []' in reported(model.SerializeToString(), dialect(model))


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(seed=st.integers(0, 2**32))
def test_damage_gives_a_report_or_our_own_error(model, seed):
    with suppress(ShapewrightError):
        assert reported(damaged(model, Random(seed)), dialect(model))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_comment_in_a_text_model_ends_with_its_line(line_end, tmp_path):
    lines = ['node { name: "a" op: "Placeholder" }', "# Next", 'node { name: "é" op: "NoOp" }']
    path = tmp_path / "model.pbtxt"
    path.write_bytes(line_end.join(lines).encode("utf-8-sig"))
    assert list(read_model(path).graph.nodes) == ["a", "é"]
