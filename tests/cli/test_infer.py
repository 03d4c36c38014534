import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

CLASSIFIER, UNET = "examples/classifier.pb", "examples/unet.onnx"
IMAGE = "image=[batch, h, w, 3]"

GRAPH = """
node { name: "y" op: "%s" input: "x" }
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
"""


@pytest.fixture
def graph(tmp_path):
    def write(text=GRAPH % "Relu"):
        path = tmp_path / "graph.pbtxt"
        path.write_bytes(text.encode())
        return path

    return write


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("infer.txt", [CLASSIFIER, "--input", IMAGE]),
        ("infer_pattern.txt", [UNET, "*/pool", "join"]),
        ("infer_layout.txt", [UNET, "--input", "image=1,3,32,w", "--layout", "tiled"]),
    ],
)
def test_tables(run, golden, name, words):
    result = run("infer", *words)
    assert result.exit_code == 0
    golden(name, result.output)


def test_json(run, graph):
    answer = json.loads(run("infer", graph(), "--input", "x:0=[n + 1, ?, 3]", "--json").stdout)
    assert answer["tensors"]["y:0"] == {"dtype": "float32", "shape": ["n + 1", "x_1", 3]}
    assert (answer["requires"], answer["errors"]) == ([], [])


def test_a_shape_error_has_status_1_and_still_prints_json(run):
    result = run("infer", UNET, "--input", "image=[1, 3, 256, 250]", "--json")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["errors"][0]["node"].endswith("/join")


def test_a_missing_rule_warns_on_standard_error_or_fails_with_strict(run, graph):
    path = graph(GRAPH % "Mystery")
    result = run("infer", path, "--json")
    assert json.loads(result.stdout)["tensors"]["y:0"] == {"dtype": None, "shape": None}
    assert (result.exit_code, result.stderr[:20]) == (0, "warning: Mystery 'y'")
    assert run("infer", path, "--strict").exit_code == 1


@pytest.mark.parametrize(
    "typed",
    ["x=[?, 224, 3]", "x=-1,224,3", "x=(None, 224, 3)", " x:0 = [ -1 ,224, 3, ]", "x=?,2*112,(3)"],
)
def test_shapes_as_people_type_them(run, graph, typed):
    answer = json.loads(run("infer", graph(), "--input", typed, "--json").stdout)
    assert answer["tensors"]["y:0"]["shape"] == ["x_0", 224, 3]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.pb"], "absent.pb"),
        (["README.md"], "README.md"),
        ([UNET, "--input", "imgae=[1]"], "has no tensor 'imgae'; did you mean 'image'?"),
        ([UNET, "--input", "image"], "must look like"),
        ([UNET, "--input", "image=[1, 3 h]"], "cannot read the shape"),
        ([UNET, "--input", "image=[-2]"], "is not a size"),
        ([UNET, "--input", "image=[1]", "--input", "image=[2]"], "given twice"),
        ([CLASSIFIER, "--input", "image:1=[1]"], "has no output 1"),
        ([UNET, "--assume", "hh > 3"], "no input has a size named 'hh'; did you mean 'h'?"),
        ([UNET, "--assume", "h > 9", "--assume", "h < 5"], "no sizes meet"),
        ([UNET, "--assume", "h >"], "cannot read the assumption"),
        ([UNET, "--rules", "absent.shp"], "absent.shp"),
        ([UNET, "--layout", "tield"], "did you mean 'tiled'?"),
        ([UNET, "maks"], "did you mean 'mask'?"),
    ],
)
def test_unusable_input_gets_one_message_and_status_2(run, words, message):
    result = run("infer", *words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.count("\n") == 1
    assert message in result.stderr


def test_a_layout_that_fails_names_the_tensor_and_the_reason(run, graph):
    path = graph((GRAPH % "Identity").replace("DT_FLOAT", "DT_STRING"))
    result = run("infer", path, "--input", "x=[2]", "--layout", "tiled")
    assert result.exit_code == 1
    assert "cannot store 'x:0', string[2]: a tile cannot hold string elements" in result.stderr


def test_names_from_a_model_stay_text(run, graph):
    text = (GRAPH % r"\033[2J").replace('"y"', r'"[red]\033]0;y\007"')
    output = run("infer", graph(text), "--all").output
    assert r"[red]\x1b]0;y\x07:0" in output
    assert "\x1b" not in output


def test_output_is_the_same_under_any_hash_seed_and_needs_no_framework():
    code = (
        "import sys; from shapewright.cli import main;"
        f"main(['infer', {CLASSIFIER!r}, '--json'], standalone_mode=False);"
        "assert not {'tensorflow', 'numpy', 'onnx', 'hypothesis'} & set(sys.modules)"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", code],
            cwd=Path(__file__).parents[2],
            env={**os.environ, "PYTHONHASHSEED": seed},
        )
        for seed in "123"
    }
    assert len(outputs) == 1
