"""Whether a caller of one model could break on another."""

import json

import onnx
import onnx.parser
import pytest

import shapewright
from building import model, node, placeholder

HEAD = '<ir_version: 9, opset_import: ["": 18, "my": 1]>'
CONSTANTS = "<int64[2] by4 = {-1, 4}, int64[2] by8 = {-1, 8}, int64[1] flat = {-1}>"


def graph(inputs, body="y = Relu (x)", outputs="float[] y"):
    return onnx.parser.parse_model(f"{HEAD} g ({inputs}) => ({outputs}) {CONSTANTS} {{ {body} }}")


def cut(by):
    return f"t = Reshape (x, by{by})  y = Reshape (t, flat)"


PAIR = "y = Identity (x)  z = Identity (m)", "float[] y, float[] z"
CASES = {
    "renamed": (graph("float[n, c] x"), graph("float[c, n] x"), []),
    "freed": (graph("float[1, 4] x"), graph("float[n, 4] x"), ["was 1 and is n"]),
    "fixed": (graph("float[n, 4] x"), graph("float[1, 4] x"), ["!was n and is 1 (breaks at n=2)"]),
    "tied": (
        graph("float[a] x, float[b] m", *PAIR),
        graph("float[a] x, float[a] m", *PAIR),
        ["!axis 0 of the input 'm' was b and is a"],
    ),
    "untied": (
        graph("float[a] x, float[a] m", *PAIR),
        graph("float[a] x, float[b] m", *PAIR),
        ["more sizes work"],
    ),
    "stricter": (
        graph("float[n] x", cut(4)),
        graph("float[k] x", cut(8)),
        ["!requires n % 8 == 0 (breaks at n=4)"],
    ),
    "laxer": (graph("float[n] x", cut(8)), graph("float[k] x", cut(4)), ["required k % 8 == 0"]),
    "longer output": (
        graph("float[n] x"),
        graph("float[n] x", "y = Concat <axis = 0> (x, x)"),
        ["!output 'y' was n and is 2 * n (breaks at n=1)"],
    ),
    "data decides": (
        graph("float[n] x"),
        graph("float[n] x", "y = Unique (x)"),
        ["!was n and is unknown"],
    ),
    "data decided": (
        graph("float[n] x", "y = Unique (x)"),
        graph("float[k] x", "y = Unique (x)"),
        [],
    ),
    "dtype": (
        graph("float[n] x"),
        graph("float[n] x", "y = Cast <to = 10> (x)", "float16[] y"),
        ["!was float32 and is float16"],
    ),
    "rank": (graph("float[n] x"), graph("float[n, 1] x"), ["!rank of the input", "!of the output"]),
    "new input": (graph("float[n] x"), graph("float[n] x, float[k] m"), ["!input 'm' is new"]),
    "lost input": (graph("float[n] x, float[k] m"), graph("float[n] x"), ["!input 'm' is gone"]),
    "new output": (
        graph("float[n] x, float[k] m"),
        graph("float[n] x, float[k] m", *PAIR),
        ["output 'z' is new"],
    ),
    "moved": (
        graph("float[n] x, float[k] m", *PAIR),
        graph("float[n] x, float[k] m", PAIR[0], "float[] z, float[] y"),
        ["!'y' moved", "!'z' moved"],
    ),
    "broken": (graph("float[3] x"), graph("float[3] x", cut(4)), ["!cannot run"]),
    "mended": (graph("float[3] x", cut(4)), graph("float[3] x"), ["could not run"]),
}


@pytest.mark.parametrize("saved", [False, True], ids=["model", "saved"])
@pytest.mark.parametrize(("old", "new", "expected"), CASES.values(), ids=CASES)
def test_changes(run, tmp_path, old, new, expected, saved):
    """A `!` marks a change that breaks."""
    onnx.save(old, before := tmp_path / "old.onnx")
    onnx.save(new, tmp_path / "new.onnx")
    if saved:
        before = tmp_path / "old.json"
        before.write_text(run("infer", tmp_path / "old.onnx", "--json").stdout, "utf-8")
    changes = shapewright.diff(before, new)
    assert len(changes) == len(expected), changes
    for change, text in zip(changes, expected, strict=True):
        assert text.lstrip("!") in str(change)
        assert change.breaking == text.startswith("!")
    result = run("diff", before, tmp_path / "new.onnx", "--json")
    assert result.exit_code == json.loads(result.stdout)["breaking"] == ("!" in "".join(expected))


def test_a_size_that_only_an_equation_has_is_no_change():
    body = "c = Concat <axis = 1> (x, x)  t = Transpose (m)  y = MatMul (c, t)"
    old, new = (graph(f"float[1, {a}] x, float[1, {b}] m", body) for a, b in ("ab", "zy"))
    assert shapewright.diff(old, new) == ()


def test_any_tensor_of_a_graph_without_declared_outputs_can_be_fetched():
    start = placeholder("x", [None, 2]), node("y", "Relu", "x")
    (change,) = shapewright.diff(model(*start), model(*start, node("z", "Relu", "y")))
    assert (change.breaking, change.tensor) == (False, "z:0")


def test_a_model_with_long_formulas_equals_its_saved_output(run):
    path = "examples/classifier.pb"
    assert shapewright.diff(json.loads(run("infer", path, "--json").stdout), path) == ()


FORMAT_1 = {
    "tensors": dict.fromkeys("xy", {"dtype": "float32", "shape": ["n"]}),  # noqa: RUF024
    "inputs": ["x"],
    "outputs": ["y"],
    "requires": [],
    "errors": [],
}


def test_the_first_format_means_sizes_of_at_least_1():
    new = shapewright.infer(graph("float[n] x"), assume=["n >= 1"])
    assert shapewright.diff(FORMAT_1, new) == ()
    assert shapewright.diff(FORMAT_1 | {"format": 2}, new)[0].example == {"n": 0}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_saved_output_as_a_windows_shell_writes_it(tmp_path, encoding):
    path = tmp_path / "saved.txt"
    path.write_text(json.dumps(FORMAT_1, indent=2), encoding, newline="\r\n")
    assert not any(change.breaking for change in shapewright.diff(path, graph("float[n] x")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(FORMAT_1)[:40], "not valid JSON"),
        (json.dumps(FORMAT_1 | {"format": 9}), "its format is 9"),
        (json.dumps(FORMAT_1 | {"inputs": 3}), "'inputs' must be a list"),
        (json.dumps(FORMAT_1 | {"tensors": {}}), "lacks the dtype and shape of 'x'"),
        (json.dumps(FORMAT_1 | {"requires": ["open('f')"]}), "is not a condition"),
    ],
)
def test_damaged_saved_output(run, tmp_path, text, message):
    (tmp_path / "old.json").write_text(text, "utf-8")
    result = run("diff", tmp_path / "old.json", "examples/unet.onnx")
    assert result.exit_code == 2
    assert "old.json: " in result.stderr
    assert message in result.stderr
