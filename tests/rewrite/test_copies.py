"""What a rewritten model keeps, the forms that it comes in, and the commands that write it."""

import json
import subprocess
import sys
import warnings
from contextlib import suppress
from random import Random

import numpy as np
import onnx
import onnx_ir as ir
import pytest
from onnx import helper, numpy_helper

import shapewright
from damaging import damaged
from shapewright import InputError
from small_models import assert_same, floats, ops, outputs, parsed

REWRITES = {
    "simplify": shapewright.simplify,
    "resize": lambda model, **more: shapewright.resize(model, {"x": "[batch, 80]"}, **more),
}
FEED = {"x": floats(1, 80)}


@pytest.fixture
def model():
    model = parsed("""g (float[1, 80] x) => (float[1, 90] y) {
        s = Shape(x)  a = Reshape(x, s)  [product] y = MatMul(a, w) }""")
    model.graph.initializer.append(numpy_helper.from_array(floats(80, 90), "w"))
    model.doc_string = model.graph.doc_string = model.graph.node[2].doc_string = "kept"
    helper.set_model_props(model, {"author": "kept"})
    model.graph.node[2].metadata_props.add(key="scope", value="kept")
    model.graph.output[0].doc_string = "kept"
    return model


@pytest.mark.parametrize("name", REWRITES)
@pytest.mark.parametrize("kind", [lambda m: m, lambda m: m.SerializeToString(), ir.from_proto])
def test_a_model_in_memory_gives_its_own_kind_and_keeps_all_else(model, name, kind):
    def proto(each):
        each = ir.to_proto(each) if isinstance(each, ir.Model) else each
        return onnx.load_from_string(each if isinstance(each, bytes) else each.SerializeToString())

    source = kind(model)
    before, copy = proto(source), REWRITES[name](source)
    assert type(copy) is type(source)
    assert proto(source) == before
    copy = proto(copy)
    assert ops(copy) == ["MatMul"]
    assert copy.graph.initializer == model.graph.initializer
    assert str(copy).count("kept") == str(model).count("kept")
    assert_same(model, copy, FEED)


@pytest.mark.parametrize("name", REWRITES)
@pytest.mark.parametrize("linked", [False, True])
def test_external_data_stays_reachable(model, name, linked, tmp_path):
    source, expected = tmp_path / "snapshot/in.onnx", outputs(model, **FEED)
    for folder in ("snapshot", "blobs", "out"):
        (tmp_path / folder).mkdir()
    onnx.save(model, source, save_as_external_data=True, location="weights")
    for path in list(source.parent.iterdir()) if linked else ():
        path.symlink_to(path.rename(tmp_path / "blobs" / f"{path.name}.blob"))
    for target in (source.with_name("beside.onnx"), tmp_path / "out/away.onnx"):
        assert REWRITES[name](source, output=target) == target
        assert target.stat().st_size < 1000
        onnx.checker.check_model(target, full_check=True)
        np.testing.assert_array_equal(outputs(target, **FEED), expected)


def test_sparse_tensors_and_maps_are_kept():
    model = parsed("""g (float[n, 2] x, map(int64, float) m)
        => (float[n, 2] y, map(int64, float) m) { a = Identity(x)  y = Add(a, w) }""")
    values, at = numpy_helper.from_array(floats(1), "w"), numpy_helper.from_array(np.array([1]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, at, [2]))
    copy = shapewright.simplify(model)
    assert ops(copy) == ["Add"]
    assert copy.graph.sparse_initializer == model.graph.sparse_initializer
    assert copy.graph.output == model.graph.output


def test_unusable_calls(model, tmp_path):
    with pytest.raises(InputError, match="needs an `output`"):
        shapewright.simplify(tmp_path / "in.onnx")
    with pytest.raises(InputError, match="takes no `output`"):
        shapewright.simplify(model, output=tmp_path / "out.onnx")
    with pytest.raises(InputError, match="not a valid"):
        shapewright.simplify(model.SerializeToString()[:-2000])
    model.training_info.add()
    with pytest.raises(InputError, match="training graphs"):
        shapewright.simplify(model)


def test_a_graph_that_is_passed_to_a_function_is_refused():
    model = parsed("""g (float[2] x, bool c) => (float[2] y) {
        a = Neg(x)  y = local.Either <arm = f () => (float[2] r) { r = Relu(a) }> (c) }
        <domain: "local", opset_import: ["" : 18]>
        Either <arm> (c) => (r) {
            r = If <then_branch: graph = @arm, else_branch: graph = @arm> (c) }""")
    with pytest.raises(InputError, match="take graphs as attributes"):
        shapewright.simplify(model)


@pytest.mark.parametrize("name", REWRITES)
def test_damage_gives_a_copy_or_our_own_error(model, name):
    for seed in range(40):
        with suppress(shapewright.ShapewrightError), warnings.catch_warnings(action="ignore"):
            assert onnx.load_from_string(REWRITES[name](damaged(model, Random(seed)))).graph.output


@pytest.fixture
def source(model, tmp_path):
    onnx.save(model, tmp_path / "in.onnx")
    return tmp_path / "in.onnx"


def test_the_command_says_what_went(run, source):
    answer = json.loads(run("simplify", source, "-o", source.with_name("a.onnx"), "--json").stdout)
    assert answer["ops"]["Shape"] == {"before": 1, "after": 0}
    done = run("simplify", source, "-o", source)
    assert (done.exit_code, done.stderr) == (0, "")
    assert [line.split()[:4] for line in done.stdout.splitlines()[1:3]] == [
        ["Reshape", "1", "->", "0"],
        ["Shape", "1", "->", "0"],
    ]
    assert ops(onnx.load(source)) == ["MatMul"]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["resize", "--input", "x=[1, 70]"], 1, "fixed to a size of 80"),
        (["resize"], 2, "nothing to resize"),
        (["simplify", "--input", "x=[2, 80]"], 1, "cannot be"),
        (["simplify", "--value", "z=1"], 2, "'z'"),
    ],
)
def test_a_refusal_leaves_the_target_as_it_was(run, source, words, status, message):
    target = source.with_name("out.onnx")
    target.write_bytes(b"older")
    done = run(*words, source, "-o", target)
    assert done.exit_code == status
    assert message in done.stderr
    assert target.read_bytes() == b"older"
    assert sorted(source.parent.iterdir()) == [source, target]


def test_only_onnx_is_rewritten(run, tmp_path):
    done = run("simplify", "examples/classifier.pb", "-o", tmp_path / "out.pb")
    assert done.exit_code == 2
    assert "cannot be rewritten" in done.stderr


def test_simplify_loads_no_large_package(source):
    script = """import sys, shapewright
shapewright.simplify(sys.argv[1], output=sys.argv[1])
assert not {"numpy", "onnx", "onnx_ir"} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script, source], check=True)
