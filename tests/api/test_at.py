"""Concrete shapes at new sizes, and a result in a notebook."""

import pickle
import xml.etree.ElementTree as ET

import numpy as np
import onnx.parser
import pytest

import shapewright
from building import model, node, placeholder
from shapewright import InputError, ShapeError

HEAD = '<ir_version: 9, opset_import: ["": 18, "my": 1]>'
UNET = "examples/unet.onnx"


def infer(text):
    return shapewright.infer(onnx.parser.parse_model(HEAD + text))


@pytest.mark.parametrize(("batch", "h", "w"), [(1, 16, 16), (0, 32, 48), (np.int64(8), 256, 64)])
def test_the_shapes_are_those_of_inferring_at_the_sizes(batch, h, w):
    fixed = shapewright.infer(UNET, {"image": [batch, 3, h, w]})
    shapes = shapewright.infer(UNET).at(w=w, batch=batch, h=h)
    assert shapes == {name: tensor.shape for name, tensor in fixed.items()}


def test_what_is_unknown_is_none():
    result = infer(
        "g (float[n] x) => (float[] y) { k = NonZero (x)  s = Size (x)  y = my.Odd (x) }"
    )
    assert result.at({"n": 5}) == {"x": (5,), "k": (1, None), "s": (), "y": None}


def test_either_side_of_an_equation_decides_the_other():
    result = infer(
        "g (float[1, n] a, float[1, m] b) => (float[] y)"
        " { c = Concat <axis = 1> (a, a)  t = Transpose (b)  y = MatMul (c, t) }"
    )
    assert result.at(n=3)["t"] == result.at(m=6)["t"] == result.at(n=3, m=6)["t"] == (6, 1)
    for sizes in ({"m": 5}, {"n": 3, "m": 8}):
        with pytest.raises(ShapeError):
            result.at(sizes)


def test_a_fed_flag_may_be_given():
    result = infer(
        "g (float[n] x, bool flag) => (float[] y) { y = If (flag) <"
        " then_branch = t () => (float[] a) { a = Concat <axis = 0> (x, x) },"
        " else_branch = e () => (float[] b) { b = Identity (x) }> }"
    )
    assert [result.at(n=3, flag=flag)["y"] for flag in (True, False)] == [(6,), (3,)]
    assert result.at(n=3)["y"] == (None,)


@pytest.mark.parametrize(
    ("sizes", "error", "message"),
    [
        ({"batch": 1, "h": 250, "w": 16}, ShapeError, "requires h % 16 == 0"),
        ({"batch": 1, "h": 16}, InputError, "no number is given for w"),
        ({"batch": -1, "h": 16, "w": 16}, InputError, "batch must be a size"),
        ({"batch": 1.5, "h": 16, "w": 16}, InputError, "batch must be a size"),
        ({"bacth": 1, "h": 16, "w": 16}, InputError, "did you mean 'batch'"),
    ],
)
def test_sizes_that_cannot_be_used(sizes, error, message):
    with pytest.raises(error, match=message):
        shapewright.infer(UNET).at(sizes)


def test_a_result_can_be_pickled_after_use():
    result = shapewright.infer(UNET)
    shapes = result.at(batch=1, h=16, w=16)
    assert pickle.loads(pickle.dumps(result)).at(batch=1, h=16, w=16) == shapes


def test_a_notebook_shows_names_as_text():
    name = "<img src=x>&amp;"
    result = shapewright.infer(model(placeholder("x"), node(name, "Relu", "x")), {"x": "[n, 2]"})
    page = ET.fromstring(result._repr_html_())
    rows = [["".join(cell.itertext()) for cell in row] for row in page.iter("tr")]
    assert [f"{name}:0", "float32", "[n, 2]"] in rows
    assert not list(page.iter("img"))
