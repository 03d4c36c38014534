"""Valid models that are easy to refuse, invalid ones that are easy to accept, and empty caches."""

import onnx
import pytest

import shapewright

DEFAULT_GRAPH = """g(bool c) => (float[] y) { y = local.F(c) }
<domain: "local", opset_import: ["" : 18]>
F<b: graph = t() => (float[2] o) { o = Constant<value_floats = [1.0, 2.0]>() }>(c) => (y) {
  y = If<then_branch: graph = @b, else_branch: graph = @b>(c)
}"""
UNSQUEEZE = "g(float[n] x) => (float[] y) { a = Constant<value_ints = [0]>() y = Unsqueeze(x, a) }"
SLICE = """a = Constant<value_ints = [0, 1]>()  z = Constant<value_ints = [3, 4]>()
  y = Slice(x, a, z, a, steps)"""
CACHE = """g(float[past] pk, float[past] pv, float[s] k) => (float[] y) {
  keys = Concat<axis = 0>(pk, k)  values = Concat<axis = 0>(pv, k)  y = Add(values, k)
}"""


def parse(text, imports='"" : 23, "local" : 1'):
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> {text}")


def one_node(inputs, node, imports='"" : 23'):
    return parse(f"g({inputs}) => (float[] y) {{ {node} }}", imports)


@pytest.mark.parametrize(
    ("model", "shape", "warning"),
    [
        (parse(DEFAULT_GRAPH), "[2]", ""),
        (parse(UNSQUEEZE, '"" : 18, "" : 11'), "[1, n]", ""),
        (parse(UNSQUEEZE, '"" : 11, "ai.onnx" : 18'), "[1, n]", ""),
        (
            one_node(
                "float[2, 3, 4] x, float[3] b", "y = Add<broadcast = 1, axis = 1>(x, b)", '"" : 6'
            ),
            "[2, 3, 4]",
            "",
        ),
        (one_node("float[2] x", "y = Gelu(x)", '"" : 6'), "[*?]", "no rule at opset 6"),
        (
            one_node(
                "optional(seq(float[2, 3])) o, int64 i",
                "s = OptionalGetElement(o)  y = SequenceAt(s, i)",
            ),
            "[2, 3]",
            "",
        ),
        (
            one_node("float[n, 3] x, float[3] s", "y = InstanceNormalization(x, s, s)"),
            "[n, 3]",
            "onnxruntime refuses an input of fewer than 3 axes",
        ),
        (
            one_node(
                "float[2, 4, n, 8] x, float[50, 4] c, int64[1, n] p",
                "y = RotaryEmbedding(x, c, c, p)",
            ),
            "[2, 4, n, 8]",
            "onnxruntime refuses positions that are broadcast",
        ),
        (
            one_node("float[6, 6] x, int64[2] steps", SLICE),
            "[_n1, _n2]",
            "",
        ),
    ],
)
def test_accepted(model, shape, warning):
    result = shapewright.infer(model)
    assert not result.errors and str(result["y"]).endswith(shape)
    assert [warning in each.message for each in result.warnings] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("inputs", "node", "message"),
    [
        (
            "bool c, float[3] x",
            """y = If<then_branch = t(float[2] q) => (float[] a) { a = Identity(q) },
                      else_branch = e() => (float[] b) { b = Identity(x) }>(c)""",
            "declares 1 inputs, but gets 0",
        ),
        ("float[1, 1, 5] x, float[1, 1, 3] w", "y = Conv<pads = [-1, 0]>(x, w)", "`pads` must be"),
        ("float[6] x", "y, b, c = Split<num_outputs = 2>(x)", "the node has 3 outputs"),
        ("float[2] x", 'y = Einsum<equation = "...i...">(x)', "more than one ellipsis"),
    ],
)
def test_rejected(inputs, node, message):
    (error,) = shapewright.infer(one_node(inputs, node)).errors
    assert message in error.message


def test_an_initializer_must_fit_its_declared_input():
    model = parse("g(float[3] w) => (float[] y) <float[2] w = {1, 2}> { y = Relu(w) }")
    with pytest.raises(shapewright.InputError, match=r"its initializer is float32\[2\]"):
        shapewright.infer(model)


def test_an_input_that_may_be_empty_need_not_fit_a_concatenation():
    result = shapewright.infer(
        one_node("float[n, c] a, float[2, 3] b", "y = Concat<axis = 0>(a, b)")
    )
    (condition,) = result.requires
    allowed = [eval(condition, {"n": n, "c": c}) for n, c in [(0, 5), (1, 3), (1, 5)]]
    assert allowed == [True, True, False] and str(result["y"]) == "float32[n + 2, 3]"


def test_one_empty_input_empties_the_cache_that_shares_its_name():
    result = shapewright.infer(parse(CACHE), {"pk": [0]})
    assert (result.errors, result.requires, result.warnings) == ((), ("past == 0",), ())
    assert (result["pv"].shape, str(result["y"])) == ((0,), "float32[s]")
    assert shapewright.infer(parse(CACHE), {"pk": [0], "pv": [3]})["pv"].shape == (3,)


def test_every_kernel_of_onnxruntime_and_every_version_of_the_standard_has_a_rule():
    state = pytest.importorskip("onnxruntime.capi.onnxruntime_pybind11_state")
    kernels = [k for k in state.get_all_opkernel_def() if k.provider == "CPUExecutionProvider"]
    wanted = {(k.domain, k.op_name, k.version_range[0]) for k in kernels if k.domain}
    schemas = onnx.defs.get_all_schemas_with_history()
    wanted |= {(s.domain, s.name, s.since_version) for s in schemas if s.since_version <= 23}
    rules = shapewright.load_rules("onnx")
    names = [(f"{domain}.{op}".lstrip("."), version) for domain, op, version in wanted]
    assert [name for name in names if not rules.find(*name)] == []


def test_verify_takes_a_name_without_its_domain(run):
    pytest.importorskip("onnxruntime")
    done = run("verify", "--dialect", "onnx", "--op", "BiasGelu", "--examples", 1)
    assert done.exit_code == 0 and "com.microsoft.BiasGelu" in done.stdout


def test_the_table_shows_the_bounds_of_an_unknown(run, tmp_path):
    onnx.save(parse("g(float[2, 3] x) => (int64[] y) { y = NonZero(x) }"), tmp_path / "m.onnx")
    assert "0 <= _n1 <= 6" in run("infer", tmp_path / "m.onnx").stdout


@pytest.mark.parametrize(
    ("carried", "row", "inside", "is_flat"),
    [
        ("float[]", "Tanh(a)", "", True),
        ("float[k, 3]", "Tanh(a)", "", False),
        ("float[]", "Tanh(x)", "", False),
        ("float[]", "Tanh(b)", "<float[k, 3] b>", False),
    ],
)
def test_a_loop_of_no_trips_has_only_the_ranks_that_the_kernel_sees(carried, row, inside, is_flat):
    runtime, numpy = pytest.importorskip("onnxruntime"), pytest.importorskip("numpy")
    body = f"""step(int64 i, bool go, {carried} a) => (bool on, float[] c, float[] row) {inside} {{
        on = Identity(go)  b = Relu(a)  c = Neg(b)  row = {row} }}"""
    model = parse(
        f"""g(float[k, 3] x, int64 n) => (float[] y) <bool yes = {{1}}> {{
            last, y = Loop<body = {body}>(n, yes, x) }}""",
        '"" : 18',
    )
    feeds = {"x": numpy.ones((2, 3), "float32"), "n": numpy.array(0)}
    (y,) = runtime.InferenceSession(model.SerializeToString()).run(None, feeds)
    assert (y.shape == (0,)) == is_flat
    model.graph.node.append(onnx.helper.make_node("Transpose", ["y"], ["turned"], perm=[1, 0, 2]))
    result = shapewright.infer(model)
    assert not result.errors and not result.warnings
    assert (str(result["turned"].shape[2]) == "3") == is_flat
