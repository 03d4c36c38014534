"""The dialect in examples/toy, installed as a stranger's would be, under every command."""

import ast
import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from shapewright import extend

TOY = Path(__file__).parents[2] / "examples" / "toy"
MODEL = TOY / "speech.toy"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    source = shutil.copytree(TOY, folder / "source")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    install = [sys.executable, "-m", "pip", "install", "-q", *offline]
    subprocess.run([*install, "--target", folder / "site", source], check=True)
    return folder / "site"


@pytest.fixture
def run(site, tmp_path):
    def shapewright(*words, status=0):
        command = [sys.executable, "-c", "from shapewright.cli import main; main()", *words]
        env = {**os.environ, "PYTHONPATH": str(site)}
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status == 2 else done.stdout

    return shapewright


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (["explain", MODEL, "loud"], "positive 'loud'"),
        (["requires", MODEL], "samples >= 400"),
        (["cost", MODEL], "25600 * batch"),
        (["draw", MODEL, "-o", "graph.dot"], "wrote graph.dot"),
        (["verify", "--dialect", "toy", "--examples", "20"], "6 passed, 0 failed, 0 unverified"),
        (["verify", TOY, "--op", "frame", "--examples", "5"], "1 passed"),
        (["check", TOY], "6 rules, 7 examples, 0 failed"),
        (["fmt", "--check", TOY], "0 would change"),
        (["try", "frame", "[b, 10]", "--attr", "size=4", "--attr", "hop=2"], "[b, 4, 4]"),
        (["rules", "--dialect", "toy"], "positive"),
        (["new", "frame", "--from", MODEL], "hop is 160"),
    ],
    ids=lambda each: each[0] if isinstance(each, list) else "",
)
def test_command(run, words, shown):
    assert shown in run(*words)


def test_what_is_inferred_is_what_numpy_computes(run):
    tensors = json.loads(run("infer", MODEL, "--json"))["tensors"]
    arrays = {"audio": np.ones((2, 1000)), "weights": np.ones((400, 64)), "bias": np.ones(64)}
    steps = [each for each in ast.parse(MODEL.read_text()).body if isinstance(each, ast.Assign)]
    ops = runpy.run_path(str(TOY / "toy_ir" / "ops.py"))["OPS"]
    for step in steps:
        arrays[step.targets[0].id] = np.array(eval(ast.unparse(step.value), ops, arrays))
    sizes = {"batch": 2, "samples": 1000, "_n1": 8}
    assert {name: array.shape for name, array in arrays.items()} == {
        name: tuple(eval(str(axis), sizes) for axis in tensor["shape"])
        for name, tensor in tensors.items()
    }


def test_an_annotated_copy_records_shapes_that_are_read_back(run, tmp_path):
    (tmp_path / "dos.toy").write_text(MODEL.read_text(), "utf-8-sig", newline="\r\n")
    run("annotate", "dos.toy", "-o", "shaped.toy")
    text = (tmp_path / "shaped.toy").read_text()
    assert "scores: float32[batch, (samples - 240) // 160] = mean(biased, axis=-1)" in text
    (tmp_path / "shaped.toy").write_text(text.replace("= mean(", "= unheard_of("))
    tensors = json.loads(run("infer", "shaped.toy", "--json"))["tensors"]
    assert tensors["scores"]["shape"] == ["batch", "(samples - 240) // 160"]


def test_a_wrong_rule_fails_against_the_dialect_s_oracle(run, tmp_path):
    (tmp_path / "my.shp").write_text("dialect toy\noverride op positive(x: T[*s]) -> (y: T[*s])\n")
    assert "the shape of output 0 is wrong" in run("verify", "my.shp", "--examples", "5", status=1)


def test_a_bad_program_is_refused_by_its_line(run, tmp_path):
    (tmp_path / "bad.toy").write_text("x: float32[n]\ny = mean(z)\n")
    assert "bad.toy: line 2: 'z' is not a tensor" in run("infer", "bad.toy", status=2)


def test_the_page_names_all_that_the_module_has():
    page = (TOY.parents[1] / "docs" / "dialects.md").read_text("utf-8")
    for name in extend.__all__:
        assert getattr(extend, name) is not None
        assert f"`{name}" in page


def test_a_dialect_loads_nothing_heavy():
    code = "import sys, toy_ir; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-B", "-c", code], cwd=TOY, capture_output=True)
    loaded = set(done.stdout.decode().split())
    assert "toy_ir" in loaded
    assert not loaded & {"numpy", "hypothesis", "lark", "shapewright.verify"}
