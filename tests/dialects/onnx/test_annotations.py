"""How the shapes that a file records are checked, and follow the sizes that the user gives."""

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


@pytest.mark.parametrize(("stated", "is_stale"), [("1", False), ("h", True)])
def test_an_annotation_need_not_hold_for_an_empty_input(stated, is_stale):
    ends = "<int64[1] zero = {0}, int64[1] one = {1}>"
    text = f"g ({INPUTS}) => (float[{stated}, w] y) {ends} {{ y = Slice (x, zero, one) }}"
    result = infer(text, "[h, w]", "[h]")
    assert (str(result["y"].shape), bool(result.warnings)) == ("(min(h, 1), w)", is_stale)
