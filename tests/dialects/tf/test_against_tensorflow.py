"""What TensorFlow writes we read, and what we write it reads."""

import numpy as np
import pytest

from building import write_annotated
from shapewright.dialects.tf.handles import decode_handle_data, encode_handle_data
from shapewright.dialects.tf.tensors import DTYPE_CODES
from shapewright.errors import InputError
from shapewright.facts import ANY_LIST, UNKNOWN, Fact
from shapewright.formats import read_model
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


def test_handle_data_round_trip(tf):
    from tensorflow.python.ops.handle_data_util import get_resource_handle_data

    with tf.Graph().as_default():
        parts = [(tf.float32, [None, 3]), (tf.int64, []), (tf.string, None)]
        components = [tf.compat.v1.placeholder(*part) for part in parts]
        optional = tf.raw_ops.OptionalFromValue(components=components)
        written = get_resource_handle_data(optional)
    entries = decode_handle_data(written.SerializeToString())
    assert entries == (Fact("float32", (UNKNOWN, 3)), Fact("int64", ()), Fact("string", ANY_LIST))
    for entry in written.shape_and_type:
        entry.ClearField("type")
    assert encode_handle_data(entries) == written.SerializeToString()


def test_handle_data_empty_or_bad():
    assert (encode_handle_data([]), decode_handle_data(b"")) == (b"", ())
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
