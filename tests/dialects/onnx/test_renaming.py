"""The file's annotations follow the sizes that the user puts in the place of its names."""

import onnx.parser
import pytest

import shapewright

HEAD = '<ir_version: 9, opset_import: ["": 18, "my": 1]>'
INPUTS = "float[h, w] x, float[h] other, bool flag"
RELU = f"g ({INPUTS}) => (float[h, w] y) {{ y = Relu (x) }}"
ODD = f"g ({INPUTS}) => (float[h, w] y) {{ y = my.Odd (x) }}"
IN_A_BRANCH = f"""g ({INPUTS}) => (float[] y) {{ y = If (flag) <
  then_branch = a () => (float[h, w] z) {{ z = my.Odd (x) }},
  else_branch = b () => (float[h, w] z) {{ z = my.Odd (x) }}> }}"""
SHAPES = {
    "[rows, 4]": ("[rows]", "(rows, 4)"),
    "[w, h]": ("[w]", "(w, h)"),
    "[2 * n, ?]": ("[2 * n]", "(2 * n, w)"),
}


def infer(text, x, other, **options):
    model = onnx.parser.parse_model(HEAD + text)
    return shapewright.infer(model, {"x": x, "other": other}, **options)


@pytest.mark.parametrize("trust", [False, True])
@pytest.mark.parametrize("given", SHAPES)
def test_a_true_annotation_stays_true(given, trust):
    other, expected = SHAPES[given]
    result = infer(RELU, given, other, trust_annotations=trust)
    assert (str(result["y"].shape), result.warnings, result.requires) == (expected, (), ())


@pytest.mark.parametrize("text", [ODD, IN_A_BRANCH], ids=["main", "branch"])
@pytest.mark.parametrize("given", SHAPES)
def test_an_op_without_a_rule_gets_the_users_sizes(given, text):
    other, expected = SHAPES[given]
    assert str(infer(text, given, other)["y"].shape) == expected


def test_a_name_that_the_inputs_differ_on_says_nothing():
    assert str(infer(ODD, "[2, 4]", "[3]")["y"].shape) == "(_n1, 4)"


def test_a_false_annotation_is_still_found():
    (warning,) = infer(RELU.replace("[h, w] y", "[w, h] y"), "[2, 4]", "[2]").warnings
    assert warning.message == "ignored the file's annotation float32[4, 2] of float32[2, 4]"
