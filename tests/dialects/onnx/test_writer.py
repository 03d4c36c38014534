"""Writing shapes into an ONNX model."""

import shutil

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

from building import write_annotated
from shapewright.errors import InputError
from shapewright.facts import DEAD, UNKNOWN, Fact
from shapewright.formats import read_model
from shapewright.sizes import symbol

BATCH = symbol("batch_size")
FACTS = {
    "x": Fact("float32", (BATCH, 2)),
    "a": Fact("float32", (BATCH, 2)),
    "b": Fact("float32", (2 * BATCH, 2)),
    "c": DEAD,
    "y": Fact("float32", (2 * BATCH, UNKNOWN)),
}
UNKNOWN_FIELD = b"\xc2\x3e\x04mine"


def name_of(each):
    return each.name


@pytest.fixture
def model():
    model = parser.parse_model("""<ir_version: 10, opset_import: ["" : 18]>
        g (float["batch size", ?] x) => (float[7, 7] y) <float[9] a, float[9] c, float[9] gone> {
            a = Mul(x, w)
            b = Concat <axis = 0> (a, a)
            c = Neg(b)
            y = Relu(c)
        }""")
    model.graph.initializer.append(numpy_helper.from_array(np.float32([2, -3]), "w"))
    model.graph.value_info[0].doc_string = "scaled"
    return model


@pytest.fixture
def source(tmp_path, model):
    (tmp_path / "in.onnx").write_bytes(model.SerializeToString() + UNKNOWN_FIELD)
    return tmp_path / "in.onnx"


@pytest.fixture
def external(tmp_path, model):
    path = tmp_path / "inner/in.onnx"
    path.parent.mkdir()
    onnx.save(model, path, save_as_external_data=True, location="weights", size_threshold=0)
    return path


def test_stale_shapes_are_replaced_and_all_else_is_kept(source, tmp_path):
    before, target = source.read_bytes(), tmp_path / "out.onnx"
    write_annotated(source, target, FACTS, name_of)
    onnx.checker.check_model(target, full_check=True)
    graph = read_model(target).graph
    assert graph.nodes["x"].attrs["fact"] == FACTS["x"]
    assert graph.annotations == {
        ("Mul_a", 0): FACTS["a"],
        ("Concat_b", 0): FACTS["b"],
        ("Neg_c", 0): Fact("float32"),
        ("Relu_y", 0): FACTS["y"],
    }
    written = onnx.load(target).graph
    assert written.input[0].type.tensor_type.shape.dim[0].dim_param == "batch size"
    assert written.value_info[0].doc_string == "scaled"
    assert target.read_bytes().endswith(UNKNOWN_FIELD)
    assert source.read_bytes() == before


def test_formula_in_an_input_reads_back_as_an_annotation(source):
    fact = Fact("float32", (BATCH, BATCH + 1))
    write_annotated(source, source, {"x": fact}, name_of)
    assert read_model(source).graph.annotations["x", 0] == fact
    onnx.checker.check_model(source)


def test_runs_identically(source, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    write_annotated(source, tmp_path / "out.onnx", FACTS, name_of)
    feed = {"x": np.float32([[1, 2], [-3, 4], [5, -6]])}
    runs = [runtime.InferenceSession(p).run(None, feed) for p in (source, tmp_path / "out.onnx")]
    np.testing.assert_array_equal(*runs)


@pytest.mark.parametrize("name", ["inner/out.onnx", "out.onnx"])
def test_external_data_stays_reachable(external, tmp_path, name):
    write_annotated(external, tmp_path / name, FACTS, name_of)
    weights = onnx.load(tmp_path / name).graph.initializer[0]
    assert numpy_helper.to_array(weights).tolist() == [2, -3]


def test_external_data_out_of_reach(external, tmp_path):
    target = tmp_path / "other/out.onnx"
    target.parent.mkdir()
    with pytest.raises(InputError, match="first copy that file"):
        write_annotated(external, target, FACTS, name_of)
    assert not any(target.parent.iterdir())
    shutil.copy(external.with_name("weights"), target.parent)
    write_annotated(external, target, FACTS, name_of)
    onnx.checker.check_model(target)


def test_weights_are_not_overwritten(external):
    with pytest.raises(InputError, match="holds the model's weights"):
        write_annotated(external, external.with_name("weights"), FACTS, name_of)


@pytest.mark.parametrize(
    ("name", "message"),
    [("out.pbtxt", "text cannot hold"), ("absent/out.onnx", "no such file"), (".", "regular file")],
)
def test_refused_targets_leave_nothing(source, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_annotated(source, tmp_path / name, FACTS, name_of)
    assert list(tmp_path.iterdir()) == [source]
