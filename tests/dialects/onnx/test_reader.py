"""ONNX models: names, tensors, dimensions, subgraphs and functions."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper, parser

from shapewright.dialects.onnx.tensors import DTYPE_CODES
from shapewright.errors import InputError
from shapewright.facts import UNKNOWN, Fact, Record
from shapewright.facts.dtypes import DTYPES
from shapewright.formats import read_bytes, read_model
from shapewright.graph import CONSTANT, INPUT, AttrRef
from shapewright.sizes import symbol

HEADER = '<ir_version: 10, opset_import: ["" : 18, "com.microsoft" : 1, "local" : 1]>'


def parse(text):
    return parser.parse_model(HEADER + text)


@pytest.fixture(params=["message", "bytes"])
def read(request):
    """Messages and bytes take different paths through the reader."""

    def read(model):
        model = parse(model) if isinstance(model, str) else model
        if request.param == "message":
            return read_model(model)
        return read_bytes(model.SerializeToString(), "onnx")

    return read


def model_of(nodes=(), inputs=(), initializers=(), **more):
    return helper.make_model(helper.make_graph(nodes, "g", inputs, [], initializers, **more))


def size(name):
    return symbol(name)


def test_dtype_codes():
    assert set(DTYPE_CODES) <= DTYPES
    for name, code in DTYPE_CODES.items():
        if name != "string" and code in TensorProto.DataType.values():
            assert helper.tensor_dtype_to_np_dtype(code).name == name


def test_nodes(read):
    graph = read("""g (float[2] x) => (float[2] z) {
        z = com.microsoft.Gelu(y)
        ["x"] y = ai.onnx.Clip <a = 1, b = [0.5], c = "é"> (x, , x)
    }""").graph
    gelu, clip = graph.nodes["com.microsoft.Gelu_z"], graph.nodes["x#2"]
    assert (gelu.op, gelu.version, gelu.inputs) == ("com.microsoft.Gelu", 1, (("x#2", 0),))
    assert (clip.op, clip.version, clip.outputs) == ("Clip", 18, ("y",))
    assert clip.inputs == (("x", 0), None, ("x", 0))
    assert clip.attrs == Record({"a": 1, "b": (0.5,), "c": "é"})
    assert graph.returns == ((gelu.name, 0),)


@pytest.mark.parametrize("is_raw", [True, False])
def test_initializer_values(read, is_raw):
    names = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
    for name in [*names, "float16", "bfloat16", "float32", "float64"]:
        code = DTYPE_CODES[name]
        array = np.array([0, 1, -3]).astype(helper.tensor_dtype_to_np_dtype(code))
        tensor = helper.make_tensor("w", code, [3], array.tobytes() if is_raw else array, is_raw)
        node = read(model_of(initializers=[tensor])).graph.nodes["w"]
        assert (node.op, node.outputs) == (CONSTANT, ("w",))
        assert node.attrs["fact"] == Fact(name, (3,), tuple(array.tolist()))


def test_weights_and_damaged_tensors_have_no_value(read):
    tensors = [
        numpy_helper.from_array(np.ones(17, np.float32), "weights"),
        TensorProto(name="stripped", data_type=TensorProto.INT64, dims=[2]),
        TensorProto(name="short", data_type=TensorProto.INT64, dims=[2], raw_data=b"1"),
        TensorProto(name="huge", data_type=TensorProto.INT64, dims=[2**60] * 9, int64_data=[1]),
    ]
    nodes = read(model_of(initializers=tensors)).graph.nodes
    assert [node.attrs["fact"].value for node in nodes.values()] == [None] * 4


def test_sparse_initializer(read):
    values = numpy_helper.from_array(np.ones(1, np.float32), "s")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array([3])), [4, 5])
    node = read(model_of(sparse_initializer=[sparse])).graph.nodes["s"]
    assert node.attrs["fact"] == Fact("float32", (4, 5))


def test_initializer_that_is_an_input(read):
    node = read("g (int64[n] w) => (int64[n] w) <int64[1] w = {7}> {}").graph.nodes["w"]
    assert node.op == CONSTANT
    assert node.attrs["fact"] == Fact("int64", (1,), (7,))
    assert node.attrs["declared"] == Fact("int64", (size("n"),))


@pytest.mark.parametrize(
    ("location", "value"),
    [("data", (5, 6)), ("absent", None), ("../outer", None), ("link", None), (".", None)],
)
def test_external_data_is_read_only_inside_the_folder(tmp_path, location, value):
    folder = tmp_path / "model"
    folder.mkdir()
    for path in (folder / "data", tmp_path / "outer"):
        path.write_bytes(np.array([4, 5, 6], "<i8").tobytes())
    (folder / "link").symlink_to(tmp_path / "outer")
    tensor = TensorProto(name="w", data_type=TensorProto.INT64, dims=[2], data_location="EXTERNAL")
    tensor.external_data.add(key="location", value=location)
    tensor.external_data.add(key="offset", value="8")
    (folder / "m.onnx").write_bytes(model_of(initializers=[tensor]).SerializeToString())
    assert read_model(folder / "m.onnx").graph.nodes["w"].attrs["fact"].value == value


@pytest.mark.parametrize(
    ("dims", "expected"),
    [
        ([0, -1, None, "", "?", "-1", "None"], (0, *[UNKNOWN] * 6)),
        (["N:0", "in", "max", "3", "größe"], ("N_0", "in_", "max_", "dim_3", "größe")),
        (["a b", "a_b", "a-b", "a b"], ("a_b_2", "a_b", "a_b_3", "a_b_2")),
        (["past + 1", "past+seq", "floor(h/2) + 1"], (UNKNOWN, UNKNOWN, UNKNOWN)),
        (["a + ", "Mod(h, 2) + 1"], ("a", "Mod_h_2_1")),
    ],
)
def test_input_dimensions(read, dims, expected):
    model = read(model_of(inputs=[helper.make_tensor_value_info("x", TensorProto.FLOAT, dims)]))
    shape = tuple(size(axis) if isinstance(axis, str) else axis for axis in expected)
    assert model.graph.nodes["x"].attrs["fact"] == Fact("float32", shape)


def test_collection_types(read):
    text = "g (optional(seq(float[n, 2])) x, map(int64, float) m) => (float y) { y = Op(x) }"
    nodes = read(text).graph.nodes
    item = Fact("float32", (UNKNOWN, 2))
    sequence = Record({"kind": "sequence", "length": UNKNOWN, "item": item})
    assert nodes["x"].attrs["fact"].contents == Record(
        {"kind": "optional", "present": UNKNOWN, "item": Fact("variant", (), None, sequence)}
    )
    assert nodes["m"].attrs["fact"].contents == Record(
        {"kind": "map", "key": "int64", "item": Fact("float32", ())}
    )


def test_annotations_know_only_input_names(read):
    graph = read("""g (float[n] x) => (float["2*n", "m + 1"] z) <float[n, m] y> {
        y = A(x)
        z = B(y)
    }""").graph
    assert graph.annotations == {
        ("A_y", 0): Fact("float32", (size("n"), UNKNOWN)),
        ("B_z", 0): Fact("float32", (2 * size("n"), UNKNOWN)),
    }


def test_captures_pass_through_every_level(read):
    model = read("""g (bool c, float[2] a, float[3] b) => (float[] y) {
        [outer] y = If(c) <
            then_branch = t () => (float[2] a) {},
            else_branch = e () => (float[] r) <float a = {1}> {
                [inner] r = Loop(, c) <body = l (int64[1] i, bool k) => (bool k, float[3] b) {}>
            }
        >
    }""")
    outer = model.graph.nodes["outer"]
    assert outer.captures == (("a", 0), ("c", 0), ("b", 0))
    assert outer.attrs["then_branch"].name == "outer/then_branch"
    assert outer.attrs["then_branch"].stated["outputs"] == (Fact("float32", (2,)),)
    assert model.functions["outer/then_branch"].parameters == ("a", "c", "b")
    otherwise = model.functions["outer/else_branch"]
    assert otherwise.parameters == ("a#2", "c", "b")
    assert (otherwise.nodes["a"].op, otherwise.nodes["a#2"].op) == (CONSTANT, INPUT)
    body = model.functions[otherwise.nodes["inner"].attrs["body"].name]
    assert (body.parameters, body.returns) == (("i", "k", "b"), (("k", 0), ("b", 0)))
    assert body.nodes["i"].attrs["fact"] == Fact("int64")


def test_local_function(read):
    model = read("""g (bool c) => (int64 y) { [call] y = local.F:two(c) }
        <domain: "local", overload: "two", opset_import: ["" : 13]>
        F <n: int = 4> (c) => (y) {
            [pick] y = If(c) <then_branch = t () => (int64 r) {
                [k] r = Constant <value_int: int = @n> ()
            }>
        }""")
    function = model.functions[model.graph.nodes["call"].op]
    assert (function.name, function.defaults) == ("local.F:two", Record({"n": 4}))
    branch = function.nodes["pick"].attrs["then_branch"]
    assert branch.attrs == Record({"n": AttrRef("n")})
    constant = model.functions[branch.name].nodes["k"]
    assert (constant.attrs["value_int"], constant.version) == (AttrRef("n"), 13)


def test_standard_function_bodies(read):
    functions = read("g (float x) => (float y) { y = LeakyRelu(x) }").functions
    body = functions["LeakyRelu"]
    assert body is functions["LeakyRelu"]
    assert body.defaults["alpha"] == pytest.approx(0.01)
    assert len(body.parameters) == len(body.returns) == 1
    assert [functions.get(op) for op in ("Conv", "Nothing", "local.F")] == [None] * 3


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("[n] y = A(imag)", "node 'n' reads 'imag', which nothing defines; did you mean 'image'"),
        ("[n] y = If(image) <b = t () => (float q) {}>", "node 'n' reads 'q'"),
        ("z = A(image)", "the graph returns 'y'"),
        ("y = A(image) y = B(image)", "'y' is defined twice"),
    ],
)
def test_refusals(read, body, message):
    with pytest.raises(InputError, match=message):
        read(f"g (float image) => (float y) {{ {body} }}")


def test_subgraphs_nested_too_deep():
    model = model_of()
    graph = model.graph
    for _ in range(500):
        graph = graph.node.add(op_type="If").attribute.add(name="b", type="GRAPH").g
    with pytest.raises(InputError, match="nested more than"):
        read_model(model)


@pytest.mark.parametrize("word", [b"node", b"Relu", b"middle", b"image", b"batch"])
def test_names_that_are_not_utf8(word):
    model = parse(
        "g (float[batch] image) => (float y) { [node] middle = Relu(image) y = B(middle) }"
    )
    with pytest.raises(InputError, match="UTF-8"):
        read_bytes(model.SerializeToString().replace(word, b"\xff" + word[1:]), "onnx")


@pytest.mark.filterwarnings("ignore:The onnxtxt format")
@pytest.mark.parametrize("suffix", [".onnx", ".pb", ".pbtxt", ".textproto", ".json", ".onnxtxt"])
def test_every_encoding(tmp_path, suffix):
    model = parse("g (float[n] x) => (float[n] y) { y = Softmax <axis = 0> (x) }")
    path = tmp_path / f"model{suffix}"
    onnx.save(model, path)
    if suffix not in (".onnx", ".pb"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_model(path).graph.nodes == read_model(model).graph.nodes
