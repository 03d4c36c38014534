"""An element that becomes an axis is as short as the promise says that an axis is."""

import onnx.parser
import pytest

import shapewright

HEAD = '<ir_version: 9, opset_import: ["": 18]>'
CONSTANTS = "<int64[1] two = {2}, float[1] twice = {2}, int64[1] four = {4}>"
DOUBLED = "s = Shape (a)  m = Mul (s, two)  y = ConstantOfShape (m)"
AT_LEAST_TWO = "most = Max (n, two)  y = ConstantOfShape (most)"
IN_A_BRANCH = f"""y = If (flag) <
  then_branch = a () => (float[] z) {{ {AT_LEAST_TWO.replace("y =", "z =")} }},
  else_branch = b () => (float[] same) {{ same = Identity (x) }}>"""


def infer(nodes):
    text = f"g (int64[1] n, bool flag, float[k] x) => (float[] y) {CONSTANTS} {{ {nodes} }}"
    return shapewright.infer(onnx.parser.parse_model(HEAD + text))


@pytest.mark.parametrize("made", ["a = ConstantOfShape (n)", "a, places = TopK (x, n)"])
@pytest.mark.parametrize("used", [DOUBLED, "y = Resize (a, , twice)"], ids=["Mul", "Resize"])
def test_what_is_computed_from_such_an_axis_has_a_formula(made, used):
    result = infer(f"{made}  {used}")
    assert (str(result["y"].shape), result.requires) == ("(2 * n,)", ())


def test_an_element_that_is_no_axis_may_overflow():
    assert str(infer("m = Mul (n, two)  y = ConstantOfShape (m)")["y"].shape) == "(_n1,)"


def test_an_axis_that_is_shorter_than_the_element_does_not_limit_it():
    result = infer("q = Div (n, four)  y = ConstantOfShape (q)")
    assert result["n"].value[0].hi == 2**63 - 1


def test_a_branch_that_need_not_run_does_not_limit_it():
    assert infer(IN_A_BRANCH)["n"].value[0].hi == 2**63 - 1


@pytest.mark.parametrize("nodes", [AT_LEAST_TWO, IN_A_BRANCH], ids=["always", "in a branch"])
def test_the_limit_is_no_reason_for_a_node_to_fail(nodes):
    assert not any("2147483647" in each.message for each in infer(nodes).check_range({}).open)


def test_the_page_does_not_check_the_limit(tmp_path):
    assert "= 2147483647" not in infer(AT_LEAST_TWO).draw(tmp_path / "page.html").read_text()


def test_an_element_that_may_overflow_is_blamed_rather_than_the_formula():
    result = infer("a = Slice (x, n, four)  y = Resize (a, , twice)")
    assert [cause.kind for cause in result.causes] == ["fed value"]
