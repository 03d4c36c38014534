"""What ONNX's rules declare of their ops."""

import onnx.parser
import pytest

import shapewright
from shapewright import load_rules, sizes


def declared(name, inputs, call, constants=""):
    text = f'<ir_version: 10, opset_import: ["": 21]> g ({inputs}) => (y) <{constants}>'
    model = onnx.parser.parse_model(f"{text} {{ [it] y = {call} }}")
    scope = shapewright.infer(model)._analysis.scope
    return scope.declared(scope.plan.graph.nodes["it"], name)


@pytest.mark.parametrize(
    ("inputs", "call", "macs"),
    [
        ("float[n, 5, 8] a, float[8, 3] b", "MatMul(a, b)", "120 * n"),
        ("float[8] a, float[8] b", "MatMul(a, b)", "8"),
        ("float[8, n] a, float[8, 3] b, float[3] c", "Gemm<transA = 1>(a, b, c)", "24 * n"),
        ("float[n, 4, 7] a, float[6, 2, 3] b", "Conv<group = 2>(a, b)", "180 * n"),
        ("float[n, 4, 7] a, float[4, 2, 3] b", "ConvTranspose<strides = [2]>(a, b)", "168 * n"),
        ("float[n, 2, 3] a, float[3, 5] b", 'Einsum<equation = "...ij,jk">(a, b)', "30 * n"),
        ("float[n, 2] a", 'Einsum<equation = "ij->ji">(a)', "0"),
        (
            "float[n, 2, 3] x, float[1, 16, 3] w, float[1, 16, 4] r",
            "LSTM<hidden_size = 4>(x, w, r)",
            "224 * n",
        ),
    ],
)
def test_multiply_adds(inputs, call, macs):
    assert sizes.to_text(declared("macs", inputs, call)) == macs


@pytest.mark.parametrize(
    ("call", "constants", "relabels"),
    [
        ("Slice(x, a, b)", "int64[1] a = {0}, int64[1] b = {9}", True),
        ("Slice(x, a, b, , a)", "int64[1] a = {-1}, int64[1] b = {-9}", False),
        ("Pad(x, a)", "int64[2] a = {0, 0}", True),
        ("Pad(x, a)", "int64[2] a = {1, -1}", False),
        ("Dropout(x, , a)", "bool a = {0}", True),
        ("Dropout(x, , a)", "bool a = {1}", False),
    ],
)
def test_only_what_moves_nothing_relabels(call, constants, relabels):
    assert (declared("relabels", "float[4] x", call, constants) is not None) == relabels


def test_ops_that_draw_are_not_pure():
    rules = load_rules("onnx")
    for op in ("RandomUniformLike", "Bernoulli", "Multinomial"):
        assert "pure" not in rules.find(op).declarations
    assert declared("pure", "float[4] x", "Relu(x)") is True
    assert declared("pure", "float[4] x", "Dropout(x, , a)", "bool a = {1}") is False
    assert declared("pure", "float[4] x, bool a", "Dropout(x, , a)") is not True
