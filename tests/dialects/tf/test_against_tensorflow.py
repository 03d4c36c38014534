"""What TensorFlow writes we read, and what we write it reads."""

import warnings
from pathlib import Path

import numpy as np
import pytest

import shapewright
from building import write_annotated
from shapewright.dialects.tf.handles import decode_handle_data, encode_handle_data
from shapewright.dialects.tf.reader import load
from shapewright.dialects.tf.tensors import DTYPE_CODES, read_shape
from shapewright.errors import InputError
from shapewright.facts import Fact
from shapewright.formats import read_model
from shapewright.formats.weights import Weights
from shapewright.sizes import symbol


@pytest.fixture(scope="module")
def tf():
    return pytest.importorskip("tensorflow")


def test_dtype_codes(tf):
    for name, code in DTYPE_CODES.items():
        assert tf.as_dtype(code).name == name


@pytest.mark.parametrize("items", [[0], [3], [0, 0, 0], [1, 1, 1], [0, 1, 5]])
def test_constants(tf, items):
    dtypes = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
    dtypes += ["float16", "bfloat16", "float32", "float64"]
    arrays = {name: np.array(items, tf.as_dtype(name).as_numpy_dtype) for name in dtypes}
    with tf.Graph().as_default() as graph:
        for name, array in arrays.items():
            tf.constant(array, name=name)
    nodes = read_model(graph.as_graph_def()).graph.nodes
    for name, array in arrays.items():
        assert nodes[name].attrs["value"] == Fact(name, array.shape, tuple(array.tolist()))


def holders(tf):
    rows = tf.compat.v1.placeholder(tf.float32, [None, 3])
    others = [tf.compat.v1.placeholder(*part) for part in [(tf.int64, []), (tf.string, None)]]
    return [
        tf.raw_ops.OptionalFromValue(components=[rows, *others]),
        tf.raw_ops.TensorListFromTensor(tensor=tf.cast(rows, tf.half), element_shape=[3]),
        tf.raw_ops.VarHandleOp(dtype=tf.int32, shape=[None, 2]),
    ]


def test_handle_data_is_what_tensorflow_writes(tf):
    from tensorflow.python.ops.handle_data_util import get_resource_handle_data

    with tf.Graph().as_default() as graph:
        written = {each.name: get_resource_handle_data(each) for each in holders(tf)}
    result = shapewright.infer(graph.as_graph_def())
    for name, data in written.items():
        ours = type(data).FromString(result.handle_data(name))
        for entry in data.shape_and_type:
            entry.type.SetInParent()
        assert ours == data
        assert encode_handle_data(
            *decode_handle_data(result.handle_data(name))
        ) == result.handle_data(name)


def test_handle_data_empty_or_bad():
    assert (encode_handle_data([]), decode_handle_data(b"")) == (b"", ((), None))
    with pytest.raises(InputError, match="not a valid HandleData"):
        decode_handle_data(b"\x12\x7f")


def test_annotated_graph_imports(tf, tmp_path):
    with tf.Graph().as_default() as graph:
        tf.unique(tf.compat.v1.placeholder(tf.float32, name="x"), name="u")
    path = tmp_path / "graph.pb"
    path.write_bytes(graph.as_graph_def(add_shapes=True).SerializeToString())
    five = Fact("float32", (5,))
    write_annotated(path, path, {"x:0": five, "u:0": Fact("float32", (symbol("n"),))}, str)
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
    assert graph.get_tensor_by_name("x:0").shape == [5]


def test_annotated_saved_model_loads(tf, tmp_path):
    module = tf.Module()
    module.weight = tf.Variable([1.0, 2.0])
    scale = tf.function(lambda x: {"y": x * module.weight}, [tf.TensorSpec([None, 2], name="x")])
    tf.saved_model.save(module, str(tmp_path / "model"), signatures=scale)
    model = read_model(tmp_path / "model", signature="serving_default")
    assert "saver_filename" not in model.graph.nodes
    facts = {f"{node}:{port}": Fact("float32", (1, 2)) for node, port in model.aliases.values()}
    write_annotated(tmp_path / "model", tmp_path / "copy", facts, str)
    loaded = tf.saved_model.load(str(tmp_path / "copy"))
    result = loaded.signatures["serving_default"](x=tf.constant([[3.0, 4.0]]))
    assert result["y"].numpy().tolist() == [[3.0, 8.0]]


def test_annotated_saved_model_keeps_the_shapes_of_its_signature(tf, tmp_path):
    def serve(x):
        y = tf.function(lambda x: tf.boolean_mask(x, x[:, 0] > 0))(x)
        y.set_shape([2, 4])
        return {"y": y}

    module = tf.Module()
    module.serve = tf.function(serve, [tf.TensorSpec([None, 4], name="x")], autograph=False)
    tf.saved_model.save(module, str(tmp_path / "model"), signatures=module.serve)
    shapewright.infer(tmp_path / "model").annotate(tmp_path / "copy")
    loaded = tf.saved_model.load(str(tmp_path / "copy")).signatures["serving_default"]
    assert loaded.outputs[0].shape == loaded.structured_outputs["y"].shape == [2, 4]
    recorded = load(tmp_path / "copy/saved_model.pb", Weights()).meta_graphs[0].signature_def
    assert read_shape(recorded["serving_default"].outputs["y"].tensor_shape) == (2, 4)


def annotation_warnings(path, inputs=None):
    with warnings.catch_warnings(record=True, action="always") as caught:
        shapewright.infer(path, inputs).annotate(path.with_stem("copy"))
    return [str(each.message) for each in caught if each.category is shapewright.CopyWarning]


def test_a_copy_that_refuses_feeds_says_so(tf, tmp_path):
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [None, None], "x")
        tf.matmul(x, tf.ones([4, 2]))
        path = Path(tf.io.write_graph(graph, str(tmp_path), "one.pb"))
        assert annotation_warnings(path) == []
        tf.nn.relu(x)
        path = Path(tf.io.write_graph(graph, str(tmp_path), "two.pb"))
    (warning,) = annotation_warnings(path)
    assert "takes 'x:0' only as [?, 4]" in warning
    assert annotation_warnings(path, {"x": "[batch, 4]"}) == []


def test_no_shape_rests_on_a_default(tf, tmp_path):
    with tf.Graph().as_default() as graph:
        sizes = tf.compat.v1.placeholder_with_default([3, 4], [2], "sizes")
        tf.shape(tf.reshape(tf.range(12), sizes), name="y")
    path = Path(tf.io.write_graph(graph, str(tmp_path), "graph.pb", as_text=False))
    assert annotation_warnings(path) == []
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        copy = tf.compat.v1.GraphDef.FromString((tmp_path / "copy.pb").read_bytes())
        tf.import_graph_def(copy, name="")
        assert session.run("y:0", {"sizes:0": [2, 6]}).tolist() == [2, 6]


@pytest.mark.parametrize("name", ["graph.pb", "model.meta", "model.pbtxt", "saved_model.pbtxt"])
def test_text_as_tensorflow_writes_it(tf, tmp_path, name):
    from google.protobuf import text_format
    from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2

    with tf.Graph().as_default() as graph:
        tf.nn.relu(tf.compat.v1.placeholder(tf.float32, [None, 3], "x"), "y")
        message = tf.compat.v1.train.export_meta_graph()
    asset = meta_graph_pb2.AssetFileDef(filename="wörter.txt")
    message.collection_def["saved_model_assets"].any_list.value.add().Pack(asset)
    if name == "saved_model.pbtxt":
        message = saved_model_pb2.SavedModel(saved_model_schema_version=1, meta_graphs=[message])
    message = graph.as_graph_def() if name == "graph.pb" else message
    path = Path(tf.io.write_graph(message, str(tmp_path), name))
    assert str(shapewright.infer(path.read_bytes(), {"x": "[n, 3]"})["y"]) == "float32[n, 3]"
    shapewright.infer(path, {"x": [5, 3]}).annotate(path)
    assert shapewright.infer(path)["y"].shape == (5, 3)
    copy = text_format.Parse(path.read_text("utf-8"), type(message)())
    if name != "graph.pb":
        meta_graph = copy.meta_graphs[0] if name == "saved_model.pbtxt" else copy
        (packed,) = meta_graph.collection_def["saved_model_assets"].any_list.value
        assert packed.Unpack(found := meta_graph_pb2.AssetFileDef()) and found == asset
