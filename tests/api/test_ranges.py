"""`requires --range`, against every size in small ranges."""

import itertools
import json
import shlex

import onnx.parser
import pytest

import shapewright
from building import model, node, placeholder
from shapewright import InputError

HEAD = '<ir_version: 9, opset_import: ["": 18, "my": 1]>'
UNET = "examples/unet.onnx"

TABLE = """g (float[past] a, float[seq] b, float[12] table) => (float[] y) <int64[1] zero = {0}> {
  x = Concat <axis = 0> (a, b)  n = Shape (x)  rows = Slice (table, zero, n)  y = Add (x, rows) }"""
AREA = """g (float[h, w] x) => (float[] y) <int64[2] to = {6, -1}> { [cut] y = Reshape (x, to) }"""
TWICE = """g (float[1, n] a, float[1, m] b) => (float[] y) {
  c = Concat <axis = 1> (a, a)  t = Transpose (b)  y = MatMul (c, t) }"""


def infer(text, **options):
    return shapewright.infer(onnx.parser.parse_model(HEAD + text), **options)


@pytest.mark.parametrize("text", [TABLE, AREA, TWICE], ids=["table", "area", "twice"])
@pytest.mark.parametrize(
    "ranges",
    [
        (range(1, 5), range(1, 9)),
        (range(2, 16), range(3, 14)),
        (range(6, 19, 6), range(1, 4)),
        (range(5, 6), range(10, 11)),
        (range(13, 14), range(1, 6, 2)),
    ],
)
def test_the_answer_is_that_of_trying_every_size(text, ranges):
    result = infer(text)
    names = ["past", "seq"] if text is TABLE else ["h", "w"] if text is AREA else ["n", "m"]
    points = [dict(zip(names, point, strict=True)) for point in itertools.product(*ranges)]
    good = [
        point
        for point in points
        if not infer(text, assume=[f"{name} == {n}" for name, n in point.items()]).errors
    ]
    check = result.check_range(dict(zip(names, ranges, strict=True)))
    assert check.works is (good == points)
    assert check.works or (check.example in points and check.example not in good and check.error)
    assert bool(check.valid) == bool(good)
    for name, (lo, hi, step) in check.valid.items():
        values = {point[name] for point in good}
        assert (lo, hi) == (min(values), max(values))
        assert values <= set(range(lo, hi + 1, step))
    assert not good or (check.least in good and check.greatest in good)


def test_the_error_is_that_of_the_node_that_fails_at_the_example(run):
    words = ("requires", UNET, "--range", "batch=1..8", "--range", "h=16..500,w=32..64:32")
    result = run(*words, "--json")
    answer = json.loads(result.stdout)
    assert result.exit_code == 1
    assert answer["range"]["example"] == {"batch": 1, "h": 17, "w": 32}
    assert [error["node"] for error in answer["errors"]] == ["up1/join"]
    assert answer["range"]["valid"]["h"] == {"min": 16, "max": 496, "step": 16}
    assert "--minShapes=image:1x3x16x32" in run(*words).stdout
    assert "--maxShapes=image:8x3x496x64" in run(*words).stdout


def test_a_step_or_an_assumption_narrows_the_range(run):
    assert run("requires", UNET, "--range", "h=16..512:16,w=32").exit_code == 0
    assumed = ("--assume", "h % 32 == 0", "--range", "h=1..512,w=32")
    assert "every size in the range works" in run("requires", UNET, *assumed).stdout


def test_a_size_that_an_equation_decides_needs_no_range():
    assert infer(TWICE).check_range({"n": (1, 9)}).works
    check = infer(TWICE).check_range({"m": (1, 9)})
    assert (check.example, check.valid) == ({"m": 1}, {"m": (2, 8, 2)})


def test_a_size_without_a_range_leaves_the_answer_open_unless_no_value_of_it_helps():
    check = infer(TABLE).check_range({"seq": (1, 8)})
    assert check.works is None
    assert "no range is given for past" in check.open[0].message
    assert infer(TABLE).check_range({"seq": (1, 20)}).example == {"seq": 20}


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("[odd] y = my.Odd (x)", "the op has no rule"),
        ("[odd] k = NonZero (x)  y = Cast <to = 1> (k)", "depends on the data"),
        (
            "y = If (flag) <then_branch = t () => (float[] a) { [odd] a = Reshape (x, two) },"
            " else_branch = e () => (float[] b) { b = Identity (x) }>",
            "if it runs",
        ),
    ],
)
def test_what_requires_cannot_see_leaves_the_answer_open(body, reason):
    text = f"g (float[n] x, bool flag) => (float[] y) <int64[2] two = {{2, -1}}> {{ {body} }}"
    check = infer(text).check_range({"n": (1, 8)})
    assert check.works is None
    assert any(reason in each.message and "odd" in str(each) for each in check.open)


def test_names_are_quoted_for_trtexec_and_for_the_shell(run, tmp_path):
    text = """node { name: "x $(y)" op: "Placeholder"
      attr { key: "dtype" value { type: DT_FLOAT } } }"""
    (tmp_path / "m.pbtxt").write_text(text, "utf-8")
    output = run("requires", tmp_path / "m.pbtxt", "--input", "x $(y)=[n, 2]", "--range", "n=1..4")
    line = next(line for line in output.stdout.splitlines() if line.startswith("trtexec"))
    assert shlex.split(line)[1] == "--minShapes='x $(y):0':1x2"


def test_an_axis_without_a_name_takes_a_range():
    graph = model(placeholder("x", [None, 2]), node("y", "Unpack", "x", num=3))
    check = shapewright.infer(graph).check_range({"x_0": (1, 5)})
    assert (check.example, check.error.node, check.valid) == ({"x_0": 1}, "y", {"x_0": (3, 3, 1)})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("h=8..1", "must run upwards"),
        ("h=1-8", "must look like"),
        ("h=1..8:0", "must look like"),
        ("h=1..2,h=3", "twice"),
        ("hh=1..2", "did you mean 'h'"),
        ("h=1..99999999999", "from 0 to 2^31 - 1"),
    ],
)
def test_a_bad_range_is_refused(run, text, message):
    result = run("requires", UNET, "--range", text)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_range_outside_the_assumptions_is_refused():
    with pytest.raises(InputError, match="meet the assumptions"):
        infer(AREA, assume=["h >= 9"]).check_range({"h": (1, 8)})
