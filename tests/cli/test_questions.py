import json
import shutil
import xml.etree.ElementTree as ET

import pytest

import shapewright
from shapewright.api import drawing

CLASSIFIER, UNET = "examples/classifier.pb", "examples/unet.onnx"
IMAGE = ("--input", "image=[batch, h, w, 3]")
BROKEN = (UNET, "--input", "image=[1, 3, 250, 250]")

LOSSY = """
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "some" op: "Unique" input: "x" }
node { name: "more" op: "Relu" input: "some" }
node { name: "%s" op: "Mystery" input: "x" }
"""

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


@pytest.fixture
def lossy(tmp_path):
    def write(name="odd"):
        (tmp_path / "lossy.pbtxt").write_text(LOSSY % name, "utf-8")
        return tmp_path / "lossy.pbtxt", "--input", "x=[n]"

    return write


def without_line_numbers(text):
    return "".join(
        line.rpartition(":")[0] + "\n" if line.startswith("  rule:") else line
        for line in text.splitlines(keepends=True)
    )


@pytest.mark.parametrize(
    ("name", "words", "status"),
    [
        ("error.txt", ["infer", *BROKEN], 1),
        ("explain.txt", ["explain", UNET, "up4/upsample", "--input", "image=[1, 3, 48, w]"], 0),
        ("explain_tf.txt", ["explain", CLASSIFIER, "Identity", *IMAGE], 0),
        ("requires.txt", ["requires", UNET, "--near", "h=250,w=250", "--assume", "h <= 255"], 0),
    ],
)
def test_output(run, golden, name, words, status):
    result = run(*words)
    assert result.exit_code == status
    golden(name, without_line_numbers(result.output))


def test_causes(run, golden, lossy):
    golden("explain_causes.txt", run("explain", *lossy()).stdout)
    causes = json.loads(run("explain", *lossy(), "--json").stdout)["causes"]
    assert [(c["kind"], c["node"], len(c["tensors"])) for c in causes] == [
        ("data", "some", 2),
        ("no rule", "odd", 1),
    ]


def test_explain_as_json(run):
    answer = json.loads(run("explain", *BROKEN, "down2/pool", "--axis", -1, "--json").stdout)
    (axis,) = answer["axes"]
    assert (answer["shape"], axis["axis"]) == ([1, 4, 62, 62], 3)
    assert [step.get("formula") for step in axis["steps"]] == ["125 // 2", "250 // 2", None]
    assert "from 31 to 15" in answer["errors"][0]["trace"][1]


@pytest.mark.parametrize(
    ("size", "near"),
    [
        (250, {"met": False, "below": {"h": 240}, "above": {"h": 256}}),
        (32, {"met": True, "below": {"h": 32}, "above": {"h": 32}}),
        (3, {"met": False, "below": None, "above": {"h": 16}}),
    ],
)
def test_requires_as_json(run, size, near):
    answer = json.loads(run("requires", UNET, "--near", f"h = {size}", "--json").stdout)
    assert (answer["requires"][:2], answer["near"]) == (["h >= 16", "h % 16 == 0"], near)
    assert answer["requirements"][1]["op"] == "Concat"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["explain", UNET, "maks"], "did you mean 'mask'?"),
        (["explain", UNET, "--axis", "1"], "--axis needs a TENSOR"),
        (["explain", UNET, "mask", "--axis", "4"], "has no axis 4"),
        (["requires", UNET, "--near", "250"], "must look like"),
        (["requires", UNET, "--near", "h=1,h=2"], "twice"),
        (["requires", UNET, "--near", "size=3"], "it has batch, h, w"),
        (["requires", UNET, "--near", "h=9999999999"], "must be a size"),
        (["requires", UNET, "--assume", "h > 9", "--assume", "h < 5"], "no sizes meet"),
        (["annotate", UNET, "-o", "absent/out.onnx"], "absent/out.onnx"),
        (["draw", UNET, "-o", "absent/out.dot"], "absent/out.dot"),
        (["draw", UNET, "-o", "graph.txt"], "must end in one of .svg"),
        (["draw", UNET, "-o", "graph.dot", "--around", "maks"], "did you mean 'mask'?"),
    ],
)
def test_unusable_input_gets_one_message_and_status_2(run, words, message):
    result = run(*words)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_an_annotated_model_is_valid_and_computes_the_same(run, golden, tmp_path):
    import numpy as np
    import onnx

    target = tmp_path / "shaped.onnx"
    result = run("annotate", UNET, "-o", target, "--input", "image=[1, 3, h, 32]")
    golden("annotate.txt", result.output.replace(str(target), "OUT"))
    model = onnx.load(target)
    onnx.checker.check_model(model, full_check=True)
    (pooled,) = [info for info in model.graph.value_info if info.name == "down4/pool"]
    axes = [axis.dim_param or axis.dim_value for axis in pooled.type.tensor_type.shape.dim]
    assert axes == [1, 4, "h // 16", 2]
    runtime = pytest.importorskip("onnxruntime")
    feed = {"image": np.random.default_rng(0).random((1, 3, 16, 32), np.float32)}
    before, after = (runtime.InferenceSession(path).run(None, feed) for path in (UNET, target))
    assert np.array_equal(before, after)


def test_an_annotated_graph_def_imports(run, tmp_path):
    tf = pytest.importorskip("tensorflow")
    target = tmp_path / "shaped.pb"
    run("annotate", CLASSIFIER, "-o", target, "--input", "image=[2, 64, 64, 3]")
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(target.read_bytes()), name="")
    assert graph.get_tensor_by_name("Identity:0").shape == [2, 64, 16]


def test_an_annotated_tensor_array_imports(run, tmp_path):
    tf = pytest.importorskip("tensorflow")
    with tf.Graph().as_default() as graph:
        tf.raw_ops.TensorArrayV3(size=2, dtype=tf.float32)
    path = tmp_path / "array.pb"
    path.write_bytes(graph.as_graph_def().SerializeToString())
    assert run("annotate", path, "-o", path).exit_code == 0
    annotated = tf.compat.v1.GraphDef.FromString(path.read_bytes())
    assert len(annotated.node[-1].attr["_output_shapes"].list.shape) == 2
    with tf.Graph().as_default():
        tf.import_graph_def(annotated)


def test_a_model_with_an_error_is_not_annotated(run, tmp_path):
    result = run("annotate", *BROKEN, "-o", tmp_path / "shaped.onnx", "--json")
    assert (result.exit_code, json.loads(result.stdout)["output"]) == (1, None)
    assert not list(tmp_path.iterdir())


def test_an_edited_graph_cannot_be_annotated(run, tmp_path):
    with pytest.raises(shapewright.InputError, match="read from a path"):
        shapewright.Refiner.from_model(UNET).annotate(tmp_path / "shaped.onnx")


def test_a_picture_marks_the_error_and_the_rounding(run, golden, tmp_path):
    result = run("draw", *BROKEN, "--around", "up4/join", "--radius", 2, "-o", tmp_path / "g.dot")
    assert result.exit_code == 1
    golden("draw.dot", (tmp_path / "g.dot").read_text("utf-8"))


@needs_graphviz
def test_names_stay_text_in_a_picture(run, lossy, tmp_path):
    assert run("draw", *lossy(r"<b>\"é&amp;\\N\033"), "-o", tmp_path / "g.svg").exit_code == 0
    texts = [element.text for element in ET.parse(tmp_path / "g.svg").iter()]
    assert r'<b>"é&amp;\N\x1b' in texts
    assert {"the op has no rule", "a size depends on the data"} <= set(texts)


def test_without_graphviz_the_picture_is_dot_text(run, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = run("draw", UNET, "-o", tmp_path / "g.svg", "--json")
    assert json.loads(result.stdout)["output"] == str(tmp_path / "g.dot")
    assert "Graphviz is not installed" in result.stderr
    assert [path.read_text("utf-8")[:7] for path in tmp_path.iterdir()] == ["digraph"]


def test_a_large_graph_is_drawn_only_in_part(run, monkeypatch, tmp_path):
    monkeypatch.setattr(drawing, "MAX_NODES", 20)
    assert "use --around TENSOR" in run("draw", UNET, "-o", tmp_path / "g.dot").stderr
    assert run("draw", UNET, "-o", tmp_path / "g.dot", "--around", "mask").exit_code == 0
