"""Empty inputs, relations and floats in whole models, against their runtimes."""

import itertools
import re
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from click.testing import CliRunner

import shapewright
from shapewright.cli.main import main
from shapewright.report.abbreviation import abbreviate

EXAMPLES = Path(__file__).parents[2] / "examples"
HEADER = '<ir_version: 9, opset_import: ["": 18]>'

LAYER = """
  keys{i} = Concat <axis = 1> (cache, h{i})
  turned{i} = Transpose <perm = [0, 2, 1]> (keys{i})
  scores{i} = MatMul (h{i}, turned{i})
  masked{i} = Add (scores{i}, mask)
  mixed{i} = MatMul (masked{i}, keys{i})
  h{next} = Add (mixed{i}, h{i})
"""
DECODER = f"""
decoder (float[batch, seq, 4] x, float[batch, past, 4] cache, float[448, 4] table,
    float[448, 448] causal) => (float[] h3)
<int64[1] zero = {{0}}, int64[2] both = {{0, 1}}> {{
  new = Shape <start = 1, end = 2> (x)
  old = Shape <start = 1, end = 2> (cache)
  total = Add (old, new)
  positions = Slice (table, old, total, zero)
  h0 = Add (x, positions)
  starts = Concat <axis = 0> (old, zero)
  ends = Concat <axis = 0> (total, total)
  mask = Slice (causal, starts, ends, both)
  {"".join(LAYER.format(i=i, next=i + 1) for i in range(3))}
}}
"""
SIDES = """
  dims = Shape <start = 2> (x)
  real = Cast <to = 1> (dims)
"""
RESIZED = """
  whole = Cast <to = 7> (new)
  lead = Shape <end = 2> (x)
  target = Concat <axis = 0> (lead, whole)
  y = Resize (x, , , target)
"""
FLOATS = {
    "scales": "scales = Constant <value = float[4] {1, 1, 0.7, 1.5}> () y = Resize (x, , scales)",
    "computed_scales": f"""{SIDES}
        box = Constant <value = float[2] {{12, 20}}> ()  ratios = Div (box, real)
        y = Resize <axes = [2, 3]> (x, , ratios)
    """,
    "policy": """
        box = Constant <value = int64[2] {12, 20}> ()
        y = Resize <axes = [2, 3], keep_aspect_ratio_policy = "not_larger"> (x, , , box)
    """,
    "bins": f"""{SIDES}
        two = Constant <value = float {{2}}> ()  one = Constant <value = float {{1}}> ()
        half = Div (real, two)  more = Add (half, one)  new = Ceil (more) {RESIZED}
    """,
    "root": f"{SIDES} half = Constant <value = float {{0.5}}> () new = Pow (real, half) {RESIZED}",
    "aspect_ratio": f"""{SIDES}
        least = Constant <value = float {{16}}> ()  most = Constant <value = float {{27}}> ()
        short = ReduceMin (real)  long = ReduceMax (real)
        up = Div (least, short)  inverse = Reciprocal (long)  down = Mul (inverse, most)
        scale = Min (up, down)  scaled = Mul (real, scale)  new = Floor (scaled) {RESIZED}
    """,
}


def parsed(text):
    return onnx.parser.parse_model(HEADER + text)


def at(shape, values):
    return tuple(size if isinstance(size, int) else size.evaluate(values) for size in shape)


def session(model):
    runtime = pytest.importorskip("onnxruntime")
    options = runtime.SessionOptions()
    options.log_severity_level = 4
    model.graph.output[0].type.tensor_type.ClearField("shape")
    return runtime.InferenceSession(model.SerializeToString(), options)


def table(tmp_path, text, *words):
    onnx.save(parsed(text), tmp_path / "model.onnx")
    ran = CliRunner().invoke(main, ["infer", str(tmp_path / "model.onnx"), *words])
    assert ran.exit_code == 0
    return ran.output


def test_an_assumed_relation_leaves_a_decoder_short_formulas():
    def longest(result):
        return max(len(str(size)) for tensor in result.values() for size in tensor.shape)

    result = shapewright.infer(parsed(DECODER), assume=["past + seq <= 448"])
    assert longest(result) <= 40 < longest(shapewright.infer(parsed(DECODER)))
    assert str(result["masked2"].shape) == "(batch, seq, past + seq)"
    assert (result.requires, result.warnings) == (("past + seq <= 448",), ())


def test_a_relation_reaches_into_branches():
    text = """g (float[a] x, float[b] y, bool flag) => (float[] z) <int64[1] zero = {0}> {
        z = If (flag) <
          then_branch = t () => (float[] u) { n = Shape (y)  u = Slice (x, zero, n) },
          else_branch = e () => (float[] v) { v = Identity (y) }>
    }"""
    assert str(shapewright.infer(parsed(text), assume="b <= a")["z"].shape) == "(b,)"


def test_a_required_relation_simplifies_what_came_before_it():
    text = """g (float[a] x, int64[b] y) => (float[] z) <int64[1] zero = {0}> {
        n = Shape (y)  m = Shape (x)  z = Slice (x, zero, n)
        rest = Sub (m, n)  filled = ConstantOfShape (rest)
    }"""
    result = shapewright.infer(parsed(text))
    assert (str(result["z"].shape), result.requires) == ("(b,)", ("a >= b",))


LAST_ROW = """g (float[batch, past, 4] cache) => (float[] y)
    <int64[1] last = {-1}, int64[1] end = {9999999999}, int64[1] axis = {1}> {
    y = Slice (cache, last, end, axis)
}"""


def test_the_api_covers_an_empty_cache_and_the_table_says_that_it_does_not(tmp_path):
    assert str(shapewright.infer(parsed(LAST_ROW))["y"].shape) == "(batch, min(past, 1), 4)"
    assert "[batch, 1, 4]\nbatch and past may also be 0" in table(tmp_path, LAST_ROW)
    assert "[batch, 0, 4]" in table(tmp_path, LAST_ROW, "--assume", "past == 0")


def test_sizes_that_agree_only_when_empty_are_a_warning():
    text = "g (float[n, 3] x) => (float[] y) <int64[2] to = {0, 4}> { y = Reshape (x, to) }"
    result = shapewright.infer(parsed(text))
    assert (result.errors, result.requires) == ((), ("n == 0",))
    assert [(w.op, "only on an empty input" in w.message) for w in result.warnings] == [
        ("Reshape", True)
    ]


def test_a_formula_on_an_input_is_checked_and_not_believed():
    text = """g (float[past] cache, float[seq] x, float["past + 1"] mask) => (bool[] y) {
        keys = Concat <axis = 0> (cache, x)  y = %s (keys, mask)
    }"""
    assert "past + 1" not in str(shapewright.infer(parsed(text % "Equal"))["mask"].shape)
    result = shapewright.infer(parsed(text % "MatMul"))
    assert (str(result["mask"].shape), result.requires) == (
        "(past + seq,)",
        ("past + seq == mask_0",),
    )
    assert "annotation float32[past + 1]" in result.warnings[0].message


def test_the_table_shows_the_bounds_of_an_unknown(tmp_path):
    text = "g (float[10, 10] x) => (int64[] y) { y = NonZero (x) }"
    assert "[2, _n1]\nwhere\n  0 <= _n1 <= 100\n" in table(tmp_path, text)


def test_the_table_names_a_long_repeated_part_once(tmp_path):
    printed = table(tmp_path, DECODER, "--all")
    assert "_s1 = " in printed
    assert max(len(line) for line in printed.splitlines()) < 200


@pytest.mark.parametrize(
    ("file", "words", "count"),
    [("unet.onnx", [], 0), ("classifier.pb", ["--input", "image=[batch, h, w, 3]"], 4)],
)
def test_the_demo_prints_no_needless_max(file, words, count):
    """Each part of a printed `max` is the greater at some size that `requires` allows."""
    command = ["infer", str(EXAMPLES / file), *words]
    assert "max(" not in CliRunner().invoke(main, command).output
    listed, _, rest = CliRunner().invoke(main, [*command, "--all"]).output.partition("requires\n")
    requires = " and ".join(re.findall(r"^  (.+)", rest, re.MULTILINE))
    valid = [{"h": n, "w": n} for n in range(1, 33) if eval(requires, {"h": n, "w": n})]
    pairs = set(re.findall(r"max\(([^,]+), (\d+)\)", listed))
    assert (len(pairs), "max(" in listed) == (count, count > 0)
    for a, b in pairs:
        assert any(eval(f"{a} < {b}", sizes) for sizes in valid)
        assert any(eval(f"{a} > {b}", sizes) for sizes in valid)


def test_abbreviated_formulas_keep_their_values():
    part = "min(größe + seq, 448) - min(größe, 448)"
    formulas = [f"2 * ({part}) + max({part}, 7)", f"floor({part}) * ({part}) // 3", "größe + 1"]
    short, parts = abbreviate(formulas, taken=["_s1"])
    assert list(short.values()) == ["2 * _s2 + max(_s2, 7)", "floor(_s2) * _s2 // 3", "größe + 1"]
    assert parts == {"_s2": part}


@pytest.mark.parametrize("kernel", [2, 3])
def test_a_chain_of_pools_keeps_a_short_formula(kernel):
    pool = f"MaxPool <kernel_shape = [{kernel}], strides = [2]>"
    pools = " ".join(f"x{i + 1} = {pool} (x{i})" for i in range(12))
    model = parsed(f"g (float[batch, 1, h] x0) => (float[] x12) {{ {pools} }}")
    shape, run = shapewright.infer(model)["x12"].shape, session(model).run
    assert len(str(shape[2])) <= 50
    for h in (4096, 8191, 8192, 12287):
        (y,) = run(None, {"x0": np.zeros((1, 1, h), "float32")})
        assert at(shape, {"batch": 1, "h": h}) == y.shape


@pytest.mark.parametrize("name", FLOATS)
def test_sizes_through_floats_in_onnx(name):
    model = parsed(f"g (float[1, 1, h, w] x) => (float[] y) {{ {FLOATS[name]} }}")
    result, run = shapewright.infer(model), session(model).run
    assert not result.causes
    for h, w in itertools.product((5, 10, 24, 25, 90), (7, 30, 49)):
        (y,) = run(None, {"x": np.zeros((1, 1, h, w), "float32")})
        assert at(result["y"].shape, {"h": h, "w": w}) == y.shape


@pytest.mark.parametrize(
    "build",
    [
        lambda tf, x: tf.image.resize(x, (32, 24), preserve_aspect_ratio=True),
        lambda tf, x: tf.image.resize_with_pad(x, 32, 24),
        lambda tf, x: tf.image.central_crop(x, 0.7),
        lambda tf, x: tf.image.central_crop(x, 0.875),
    ],
)
def test_sizes_through_floats_in_tensorflow(build):
    tf = pytest.importorskip("tensorflow")
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder("float32", (1, None, None, 1), "x")
        build(tf, x)
    result = shapewright.infer(graph.as_graph_def(), {"x": "[1, h, w, 1]"})
    assert not result.causes
    images = [name for name, tensor in result.items() if len(tensor.shape) == 4]
    # Grappler would multiply by a constant's reciprocal, which rounds otherwise than a division.
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.compat.v1.Session(graph=graph, config=config) as running:
        for h, w in itertools.product((5, 10, 20, 33, 90), (7, 30, 49)):
            ran = running.run(images, {x: np.zeros((1, h, w, 1))})
            assert [at(result[n].shape, {"h": h, "w": w}) for n in images] == [y.shape for y in ran]
