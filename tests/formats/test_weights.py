"""Large tensors stay in their file: they change no answer, and reach a copy as they are."""

import io
import random
import tracemalloc

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import shapewright
import synthetic
from shapewright.dialects.onnx.schema import TENSOR_FIELDS
from shapewright.dialects.onnx.writing.traversal import stored_tensors
from shapewright.dialects.tf.schema import schema
from shapewright.errors import InputError
from shapewright.formats import read_model, weights, wire

SIDE = 512
LAYER_BYTES = 4 * SIDE * SIDE


def kernel(seed, name=""):
    return numpy_helper.from_array(np.random.default_rng(seed).random((SIDE, SIDE), "f"), name)


def value(name):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", SIDE])


@pytest.fixture(scope="module")
def onnx_model():
    """Five layers, each with its kernel in another place."""

    def product(x, w, y):
        return helper.make_node("MatMul", [x, w], [y])

    def constant(seed, name):
        return helper.make_node("Constant", [], [name], value=kernel(seed))

    typed = TensorProto(name="typed", data_type=1, dims=[SIDE, SIDE], doc_string="after the floats")
    typed.float_data.extend(range(SIDE * SIDE))
    then = helper.make_graph([product("c", "own", "t")], "t", [], [value("t")], [kernel(1, "own")])
    other = helper.make_graph([helper.make_node("Relu", ["c"], ["e"])], "e", [], [value("e")])
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    body = [constant(2, "w"), product("x", "w", "y")]
    nodes = [
        *(product("x", "raw", "a"), product("a", "typed", "b")),
        *(constant(3, "constant"), product("b", "constant", "c")),
        helper.make_node("If", ["test"], ["d"], then_branch=then, else_branch=other),
        helper.make_node("Layer", ["d"], ["y"], domain="local"),
    ]
    inputs = [value("x"), helper.make_tensor_value_info("test", TensorProto.BOOL, [])]
    graph = helper.make_graph(nodes, "g", inputs, [value("y")], [kernel(4, "raw"), typed])
    function = helper.make_function("local", "Layer", ["x"], ["y"], body, opsets)
    return helper.make_model(graph, opset_imports=opsets, functions=[function])


@pytest.fixture(scope="module")
def graph_def():
    graph = schema("GraphDef")(versions={"producer": 2000})
    synthetic.placeholder(nodes := graph.node, "x", [-1, SIDE])
    body = synthetic.function(graph, "f", {"x": 1}, {"y:product:0": 1})
    synthetic.constant(body, "w", [SIDE, SIDE]).tensor_content = kernel(0).raw_data
    synthetic.add(body, "y", "MatMul", "x", "w:output:0")
    synthetic.call(nodes, "x0", "f", "x")
    synthetic.constant(nodes, "w0", [SIDE, SIDE]).float_val.extend(range(SIDE * SIDE))
    for i in range(4):
        if i:
            synthetic.constant(nodes, f"w{i}", [SIDE, SIDE]).tensor_content = kernel(i).raw_data
        synthetic.add(nodes, f"x{i + 1}", "MatMul", f"x{i}", f"w{i}")
    return graph


@pytest.fixture(params=["m.onnx", "m.pb", "m.meta", "saved_model.pb"])
def saved(request, tmp_path, onnx_model, graph_def):
    messages = {
        "m.onnx": lambda: onnx_model,
        "m.pb": lambda: graph_def,
        "m.meta": lambda: schema("MetaGraphDef")(graph_def=graph_def),
        "saved_model.pb": lambda: schema("SavedModel")(
            saved_model_schema_version=1, meta_graphs=[{"graph_def": graph_def}]
        ),
    }
    path, message = tmp_path / "model" / request.param, messages[request.param]()
    path.parent.mkdir()
    path.write_bytes(message.SerializeToString())
    return path, message


def contents(message):
    """Each stored tensor, serialized."""
    if message.DESCRIPTOR.name == "ModelProto":
        return sorted(tensor.SerializeToString() for tensor in stored_tensors(message))
    message = getattr(message, "meta_graphs", [message])[0]
    graph = getattr(message, "graph_def", message)
    nodes = [*graph.node, *graph.library.function[0].node_def]
    return [node.attr["value"].SerializeToString() for node in nodes if node.op == "Const"]


def peak_of(work):
    work()
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_weights_are_counted_and_not_read(saved):
    path, message = saved
    assert peak_of(lambda: read_model(path)) < LAYER_BYTES // 4
    assert read_model(path).graph.nodes == read_model(message).graph.nodes
    assert shapewright.infer(path).cost().total.weight_bytes == 5 * LAYER_BYTES


@pytest.mark.parametrize("place", ["beside", "in place", "folder"])
def test_weights_reach_a_copy_unchanged(saved, place):
    path, message = saved
    source = path.parent if place == "folder" and path.name == "saved_model.pb" else path
    target = source if place == "in place" else source.with_stem("copy")
    shapewright.infer(source).annotate(target)
    copy = type(message).FromString(
        (target / path.name if target.is_dir() else target).read_bytes()
    )
    assert copy != message
    assert len(contents(copy)) == 5
    assert contents(copy) == contents(message)


@pytest.mark.parametrize("command", [("simplify",), ("resize", "--input", f"x=[7, {SIDE}]")])
def test_weights_come_through_a_rewrite(run, tmp_path, onnx_model, command):
    onnx.save(onnx_model, tmp_path / "m.onnx")
    assert run(*command, tmp_path / "m.onnx", "-o", tmp_path / "copy.onnx").exit_code == 0
    assert contents(onnx.load(tmp_path / "copy.onnx")) == contents(onnx_model)


def test_copying_holds_no_whole_tensor(saved):
    result = shapewright.infer(saved[0])
    assert peak_of(lambda: result.annotate(saved[0].with_stem("copy"))) < LAYER_BYTES


def test_a_copy_as_text_has_the_weights(tmp_path, onnx_model, monkeypatch):
    monkeypatch.setattr(weights, "SMALL_FILE", 0)
    graph = schema("GraphDef")()
    synthetic.constant(graph.node, "w", [2000]).tensor_content = content = b"abcd" * 2000
    (tmp_path / "m.pb").write_bytes(graph.SerializeToString())
    shapewright.infer(tmp_path / "m.pb").annotate(tmp_path / "m.pbtxt")
    assert content in (tmp_path / "m.pbtxt").read_bytes()
    model = helper.make_model(helper.make_graph([], "g", [], [], [kernel(0, "w")]))
    onnx.save(model, tmp_path / "m.onnx")
    shapewright.infer(tmp_path / "m.onnx").annotate(tmp_path / "m.json")
    assert contents(onnx.load(tmp_path / "m.json")) == contents(model)


def test_tensors_whose_elements_matter_keep_them(tmp_path):
    """In TensorFlow no content means zeros, so these would read as something else."""
    graph = schema("GraphDef")()
    text = synthetic.constant(graph.node, "text", [])
    text.dtype, text.string_val[:] = 7, [b"x" * weights.SMALL_FILE]
    synthetic.constant(graph.node, "surplus", [2], *range(1, 9000))
    synthetic.constant(graph.node, "sizes", [5000], *range(5000))
    holder = synthetic.constant(graph.node, "variant", [])
    holder.dtype = 21
    held = holder.variant_val.add(type_name="list").tensors.add(dtype=1)
    synthetic.set_shape(held.tensor_shape, [SIDE, SIDE])
    held.tensor_content = bytes(LAYER_BYTES)
    (tmp_path / "m.pb").write_bytes(graph.SerializeToString())
    for limit in (0, 256, 5000):
        nodes = read_model(tmp_path / "m.pb", value_limit=limit).graph.nodes
        assert nodes == read_model(graph, value_limit=limit).graph.nodes
    assert nodes["sizes"].attrs["value"].value == tuple(range(5000))
    assert nodes["text"].attrs["value"].value is None


@pytest.mark.parametrize("count", [300, 200_000])
def test_lists_of_strings_and_unknown_fields_come_through(tmp_path, count):
    strings = [b"%d" % i * (2**20 // count) for i in range(count)]
    words = TensorProto(name="words", data_type=8, dims=[count, 99], string_data=strings)
    grouped = kernel(0, "grouped")
    grouped.MergeFromString(b"\xa3\x06" + wire.header(9, 5000) + bytes(5000) + b"\xa4\x06")
    model = helper.make_model(helper.make_graph([], "g", [], [], [words, grouped, kernel(1, "w")]))
    model.MergeFromString(b"\xa3\x06\x08\x01\xa4\x06" + wire.header(77, 5000) + bytes(5000))
    onnx.save(model, path := tmp_path / "m.onnx")
    left = weights.Weights()
    message = left.load(path, onnx.ModelProto, TENSOR_FIELDS, 256)
    assert message.ByteSize() < model.ByteSize() - LAYER_BYTES + 100
    assert left.restored(message) == model


def test_a_file_that_changes_is_not_copied(tmp_path, onnx_model):
    onnx.save(onnx_model, path := tmp_path / "m.onnx")
    left = weights.Weights()
    message = left.load(path, onnx.ModelProto, TENSOR_FIELDS, 256)
    path.write_bytes(b"shorter")
    with pytest.raises(InputError, match=r"m\.onnx changed"):
        list(left.dump(message))


def test_a_file_that_is_cut_short(saved):
    path, _ = saved
    data = path.read_bytes()
    for length in (len(data) // 2, len(data) - 99):
        path.write_bytes(data[:length])
        with pytest.raises(InputError, match=f"{path.name}: not a valid .*: truncated"):
            read_model(path)


@pytest.mark.parametrize("dialect", ["tf", "onnx"])
def test_damage_reads_as_it_does_in_a_whole_parse(dialect, monkeypatch, tmp_path):
    graph = schema("GraphDef")()
    synthetic.constant(graph.node, "w", [5, 4]).tensor_content = bytes(80)
    synthetic.constant(graph.node, "k", [2], 7, 8)
    stored = [numpy_helper.from_array(np.arange(n, dtype="i1"), f"w{n}") for n in (2, 20)]
    constant = helper.make_node("Constant", [], ["c"], value=stored[1])
    model = helper.make_model(helper.make_graph([constant], "g", [], [], stored))
    path, original = (tmp_path / "m.pb", graph) if dialect == "tf" else (tmp_path / "m.onnx", model)
    monkeypatch.setattr(weights, "LARGE", 1)

    def outcome(small_file):
        monkeypatch.setattr(weights, "SMALL_FILE", small_file)
        try:
            return read_model(path, value_limit=16).graph.nodes
        except InputError:
            return None

    chance, read = random.Random(0), 0
    for _ in range(400):
        data = bytearray(original.SerializeToString())
        data[chance.randrange(len(data))] = chance.randrange(256)
        path.write_bytes(data)
        stepped, whole = outcome(0), outcome(2**20)
        # Elements that are stepped over are not checked.
        assert whole is None or stepped == whole, data
        read += whole is not None
    assert 100 < read < 400


def test_fields_are_found_across_windows():
    chance = random.Random(1)
    sizes = [chance.choice([0, 1, 127, 128, 1000, 1020, 20_000]) for _ in range(300)]
    data = b"".join(wire.header(i + 1, size) + bytes(size) for i, size in enumerate(sizes))
    found = list(wire.fields(io.BytesIO(data), 0, len(data)))
    assert [(f.number, f.stop - f.body) for f in found] == list(enumerate(sizes, 1))
    for broken in (data + b"\x0a", data + b"\x0f", data + b"\0\0", b"\x08" + b"\x80" * 30):
        with pytest.raises(wire.WireError):
            list(wire.fields(io.BytesIO(broken), 0, len(broken)))
