"""Writing shapes into an ONNX model."""

import shutil

import numpy as np
import onnx
import onnx_ir as ir
import pytest
from onnx import numpy_helper, parser

import shapewright
from building import write_annotated
from shapewright.errors import InputError
from shapewright.facts import DEAD, UNKNOWN, Fact
from shapewright.formats import read_model
from shapewright.sizes import symbol
from small_models import assert_same, axes, floats, parsed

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


def test_external_data_is_copied_unless_its_equal_is_there(external, tmp_path):
    target = tmp_path / "other/out.onnx"
    target.parent.mkdir()
    shutil.copy(external.with_name("weights"), target.parent)
    write_annotated(external, target, FACTS, name_of)
    assert len(list(target.parent.iterdir())) == 2
    target.with_name("weights").write_bytes(b"another model's")
    write_annotated(external, target, FACTS, name_of)
    assert numpy_helper.to_array(onnx.load(target).graph.initializer[0]).tolist() == [2, -3]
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


def test_linked_weights_are_copied(external, tmp_path):
    """A Hugging Face cache holds links to files of other names."""
    blobs, snapshot = tmp_path / "blobs", external.parent
    blobs.mkdir()
    for i, path in enumerate(list(snapshot.iterdir())):
        path.symlink_to(path.rename(blobs / str(i)))
    for target in (snapshot / "out.onnx", tmp_path / "out.onnx"):
        assert write_annotated(external, target, FACTS, name_of) == []
        onnx.checker.check_model(target)
        assert numpy_helper.to_array(onnx.load(target).graph.initializer[0]).tolist() == [2, -3]


def test_data_from_elsewhere_is_named(external, tmp_path):
    weights = external.with_name("weights")
    weights.symlink_to(weights.rename(tmp_path / "elsewhere"))
    (warning,) = write_annotated(external, external.with_name("out.onnx"), FACTS, name_of)
    assert "elsewhere" in warning


@pytest.mark.parametrize("kind", [lambda m: m, lambda m: m.SerializeToString(), ir.from_proto])
def test_a_model_in_memory_gives_its_own_kind(kind):
    model = parsed("g (float[n, 80] x) => (float[?, ?] y) { y = MatMul(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(np.ones((80, 90), "float32"), "w"))
    before, source = model.SerializeToString(), kind(model)
    copy = shapewright.annotate(source)
    assert type(copy) is type(source)
    assert model.SerializeToString() == before
    proto = ir.to_proto(copy) if isinstance(copy, ir.Model) else copy
    proto = onnx.load_from_string(proto) if isinstance(proto, bytes) else proto
    assert axes(proto.graph.output[0]) == ["n", 90]
    assert proto.graph.initializer == model.graph.initializer


@pytest.mark.parametrize(("ir_version", "expected"), [(10, ["p", "q"]), (3, [3, 4])])
def test_no_shape_rests_on_a_default_that_can_be_overridden(ir_version, expected):
    graph = "g (float[12] x, int64[2] s = {3, 4}) => (float[p, q] y) { y = Reshape(x, s) }"
    assert axes(shapewright.annotate(parsed(graph, 9, ir_version)).graph.output[0]) == expected


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"inputs": {"x": "[2, k]"}}, None),
        ({"inputs": {"x": "[b, k]", "z": "[b]"}}, None),
        ({"inputs": {"x": "[b, b]"}}, "the shape [b, b] of 'x'"),
        ({"inputs": {"x": "[n, 2 * k]"}}, "the shape [n, 2 * k] of 'x'"),
        ({"inputs": {"y": "[2, 2]"}}, "the shape [2, 2] of 'y'"),
        ({"assume": ["m >= 2"]}, "the assumption 'm >= 2'"),
        ({"values": {"flag": True}}, "the value of 'flag'"),
    ],
)
def test_what_the_file_cannot_enforce_is_named(options, named, recwarn):
    graph = "g (float[n, m] x, float[n] z, bool flag) => (float[?, ?] y) { y = Relu(x) }"
    shapewright.annotate(parsed(graph), **options)
    texts = [str(each.message) for each in recwarn if each.category is shapewright.CopyWarning]
    assert [named in text for text in texts] == ([True] if named else [])


def test_an_output_keeps_the_names_that_we_cannot_better():
    model = parsed("""g (float[n, 3] x, bool cached) => (float[rows, length] y) {
        y = If(cached) <
            then_branch = yes () => (float[?, ?] a) { a = Concat <axis = 1> (x, x) },
            else_branch = no () => (float[?, ?] b) { b = Relu(x) }>
    }""")
    assert axes(shapewright.annotate(model).graph.output[0]) == ["n", "length"]


def test_a_copy_that_the_full_check_refuses_is_warned_of():
    pool = "MaxPool <kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1>"
    model = parsed(f"g (float[1, 1, 5] x) => (float[?, ?, ?] y) {{ y = {pool} (x) }}", 17)
    with pytest.warns(shapewright.CopyWarning, match="full check will refuse.*MaxPool"):
        copy = shapewright.annotate(model)
    assert axes(copy.graph.output[0]) == [1, 1, 3]


def test_a_shape_whose_size_onnxruntime_would_misjudge_is_left_out():
    model = parsed("""g (float[2, 3] x) => (float[?, ?] y, int64[?, ?] at) <int64[1] zero = {0}> {
        stated = Shape (x)  hidden = Abs (stated)  same = Reshape (x, hidden)
        shape = Shape (same)  rank = Size (shape)  k = Unsqueeze (rank, zero)
        y, at = TopK (x, k)
    }""")
    with pytest.warns(shapewright.CopyWarning, match="leaves out 4 shapes.*Size of a shape"):
        copy = shapewright.annotate(model)
    assert axes(copy.graph.output[0]) == [2, 2]
    assert_same(model, copy, {"x": floats(2, 3)})


def test_given_shapes_that_onnxruntime_would_misjudge_are_written_with_a_warning():
    model = parsed("""g (float[n, 3] x) => (float[?] y) <int64[1] zero = {0}> {
        shape = Shape (x)  rank = Size (shape)  k = Unsqueeze (rank, zero)  y = ConstantOfShape (k)
    }""")
    with pytest.warns(shapewright.CopyWarning) as caught:
        copy = shapewright.annotate(model, inputs={"x": [2, 3]})
    assert "with the given input shapes, onnxruntime may infer" in str(caught[-1].message)
    assert axes(copy.graph.input[0]) == [2, 3]


@pytest.mark.filterwarnings("error")
def test_a_rank_that_is_only_compared_withholds_nothing():
    model = parsed("""g (float[2, 3] x) => (bool y) <int64 two = {2}> {
        same = Relu (x)  shape = Shape (same)  rank = Size (shape)  y = Equal (rank, two)
    }""")
    assert axes(shapewright.annotate(model).graph.value_info[0]) == [2, 3]
