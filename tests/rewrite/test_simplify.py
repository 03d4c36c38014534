"""What `simplify` takes out of a graph, and what it leaves."""

import numpy as np
import onnx
import pytest

import shapewright
from shapewright import simplify
from small_models import assert_same, axes, floats, ops, outputs, parsed

ANY_X = [{"x": floats(*shape)} for shape in ((2, 3, 4), (0, 3, 4), (2, 0, 4), (1, 1, 4))]
CONSTANTS = "<int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] rest = {-1}>"


def on_x(nodes, output="float[?, ?, ?] y", functions="", **versions):
    return parsed(
        f"g (float[n, m, 4] x) => ({output}) {CONSTANTS} {{ {nodes} }} {functions}", **versions
    )


def stored(model, name):
    (tensor,) = (each for each in model.graph.initializer if each.name == name)
    return onnx.numpy_helper.to_array(tensor).tolist()


def test_a_computed_target_becomes_a_constant():
    model = on_x(
        """s = Shape(x)  lead = Slice(s, zero, two)  target = Concat <axis = 0> (lead, two, two)
        y = Reshape(x, target)""",
        "float[?, ?, ?, ?] y",
    )
    copy = simplify(model)
    assert ops(copy) == ["Reshape"]
    assert stored(copy, copy.graph.node[0].input[1]) == [0, 0, 2, 2]
    assert len(copy.graph.initializer) == 1
    assert_same(model, copy, *ANY_X)


def test_no_size_is_left_over_beside_one_that_may_be_0():
    model = on_x(
        """n = Shape <end = 1> (x)  m = Shape <start = 1, end = 2> (x)  twice = Mul(m, two)
        target = Concat <axis = 0> (n, twice, two)  y = Reshape <allowzero = 1> (x, target)"""
    )
    assert_same(model, simplify(model), *ANY_X)
    with pytest.warns(shapewright.CopyWarning, match="relies on the assumption 'n >= 1'"):
        narrowed = simplify(model, assume=["n >= 1"])
    assert ops(narrowed) == ["Reshape"]


def test_a_size_is_computed_once():
    model = on_x("""a = Relu(x)  b = Neg(a)  sa = Shape(a)  sb = Shape(b)
        fa = ConstantOfShape(sa)  fb = ConstantOfShape(sb)  y = Sum(fa, fb, b)""")
    copy = simplify(model)
    assert sorted(ops(copy)) == ["ConstantOfShape", "Neg", "Relu", "Shape", "Sum"]
    assert_same(model, copy, *ANY_X)


def test_a_run_of_reshapes_of_positions_becomes_one():
    nodes = """m = Shape <start = 1, end = 2> (x)  length = Squeeze(m)
        first = Constant <value_int = 0> ()  step = Constant <value_int = 1> ()
        at = Range(first, length, step)  row = Unsqueeze(at, zero)  y = Unsqueeze(row, two)"""
    model = on_x(nodes, "int64[?, ?, ?] y")
    copy = simplify(model)
    assert ops(copy)[2:] == ["Range", "Reshape"]
    assert_same(model, copy, *ANY_X)


@pytest.mark.parametrize(
    ("nodes", "goes"),
    [
        ("s = Shape(x)  a = Expand(x, s)", True),
        ("s = Shape(x)  a = Reshape(x, s)", True),
        ("a = Cast <to = 1> (x)", True),
        ("far = Constant <value_ints = [4]> ()  a = Slice(x, zero, far, two)", True),
        ("p = Constant <value_ints = [0, 0]> ()  a = Pad(x, p, , one)", True),
        ("p = Constant <value_ints = [1, -1]> ()  a = Pad(x, p, , two)", False),
        ("far = Constant <value_ints = [-9]> ()  a = Slice(x, rest, far, two, rest)", False),
        ("unit = Constant <value_float = 1.0> ()  a = Mul(x, unit)", False),
    ],
)
def test_only_a_node_that_changes_nothing_goes(nodes, goes):
    model = on_x(f"{nodes}  y = Relu(a)")
    copy = simplify(model)
    assert (ops(copy) == ["Relu"]) == goes
    assert_same(model, copy, ANY_X[0])


def test_outputs_keep_their_names():
    model = on_x(
        """a = Relu(x)  y = Identity(a)  again = Identity(a)  same = Identity(x)
        width = Shape <start = 2> (x)""",
        "float[n, m, 4] y, float[n, m, 4] again, float[n, m, 4] same, int64[1] width",
    )
    copy = simplify(model)
    assert (copy.graph.input, copy.graph.output) == (model.graph.input, model.graph.output)
    assert sorted(ops(copy)) == ["Identity", "Identity", "Identity", "Relu"]
    assert_same(model, copy, *ANY_X)


def test_only_what_is_known_to_have_no_effect_dies():
    model = on_x("y = Relu(x)  a = Neg(x)  b = RandomUniformLike(x)  c = local.Log(x)")
    assert ops(simplify(model)) == ["Relu", "RandomUniformLike", "Log"]


def test_two_draws_stay_two():
    model = on_x("""s = Shape(x)  z = ConstantOfShape(s)
        a = RandomUniformLike(z)  b = RandomUniformLike(z)  y = Sub(a, b)""")
    assert ops(simplify(model)).count("RandomUniformLike") == 2


def test_what_the_file_records_of_an_op_without_a_rule_is_not_believed():
    model = on_x("a = local.Opaque(x)  y = Shape(a)", "int64[?] y")
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("a", 1, [7]))
    assert ops(simplify(model)) == ["Opaque", "Shape"]


BRANCHES = """y = If(test) <
    then_branch = yes () => (float[?, ?, ?] r) <float[1] w = {2}> { t = Relu(x)  r = Mul(t, w) },
    else_branch = no () => (float[?, ?, ?] r) { s = Shape(x)  t = Expand(x, s)  r = Neg(t) }>"""


def test_a_decided_branch_takes_the_place_of_its_node():
    model = on_x(f"width = Shape <start = 2> (x)  test = Greater(width, two)  {BRANCHES}")
    copy = simplify(model)
    assert ops(copy) == ["Relu", "Mul"]
    assert_same(model, copy, *ANY_X)


def test_a_fed_flag_decides_only_if_its_value_is_given():
    model = parsed(f"g (float[n, m, 4] x, bool test) => (float[?, ?, ?] y) {{ {BRANCHES} }}")
    copy = simplify(model)
    assert [ops(each.g) for each in copy.graph.node[0].attribute] == [["Relu", "Mul"], ["Neg"]]
    assert_same(model, copy, *[ANY_X[0] | {"test": np.array(flag)} for flag in (True, False)])
    with pytest.warns(shapewright.CopyWarning, match="the value of 'test'"):
        decided = simplify(model, values={"test": False})
    assert ops(decided) == ["Neg"]
    assert decided.graph.input == model.graph.input


@pytest.mark.parametrize(("trips", "left"), [(0, ["Relu"]), (3, ["Loop", "Relu"])])
def test_loops(trips, left):
    model = on_x(f"""trips = Constant <value_int = {trips}> ()
        a = Loop(trips, , x) <body = b (int64 i, bool go, float[?, ?, ?] v)
            => (bool on, float[?, ?, ?] next) {{
                on = Identity(go)  s = Shape(x)  r = Expand(v, s)  next = Add(r, x) }}>
        y = Relu(a)""")
    copy = simplify(model)
    assert ops(copy) == left
    assert not trips or sorted(ops(copy.graph.node[1].attribute[0].g)) == ["Add", "Identity"]
    assert_same(model, copy, *ANY_X)


def test_a_loop_that_may_collect_nothing_keeps_its_body():
    model = on_x("""n = Shape <end = 1> (x)  trips = Squeeze(n)
        y = Loop(trips, "") <body = b (int64 i, bool go) => (bool on, float[?, ?] row) {
            on = Identity(go)  all = Size(x)  count = Unsqueeze(all, zero)
            to = Concat <axis = 0> (one, count)  row = Reshape(x, to) }>""")
    with pytest.warns(shapewright.CopyWarning, match="Loop 'Loop_y' making a trip"):
        copy = simplify(model)
    assert copy.graph.node[-1] == model.graph.node[-1]
    assert_same(model, copy, *ANY_X[:2])
    with pytest.warns(shapewright.CopyWarning, match="the assumption"):
        body = simplify(model, assume=["n >= 1"]).graph.node[-1].attribute[0].g
    assert "Size" not in ops(body)


FUNCTIONS = """<domain: "local", opset_import: ["" : 18]>
    Fill (v) => (r) { s = Shape <start = 2> (v)  r = ConstantOfShape(s) }
    <domain: "local", opset_import: ["" : 18]>
    Idle (v) => (r) { r = Neg(v) }"""


@pytest.mark.parametrize(
    ("second", "left"),
    [("Relu", ["ConstantOfShape"]), ("Transpose", ["Shape", "ConstantOfShape"])],
)
def test_a_function_stays_right_for_all_its_calls(second, left):
    nodes = f"y = local.Fill(x)  a = {second}(x)  z = local.Fill(a)  dead = local.Idle(x)"
    model = on_x(nodes, "float[?] y, float[?] z", FUNCTIONS)
    copy = simplify(model)
    assert list(map(ops, copy.functions)) == [left]
    assert_same(model, copy, *ANY_X)


@pytest.mark.parametrize(("ir_version", "opset"), [(3, 8), (3, 9), (10, 18)])
def test_a_default_is_folded_only_if_it_cannot_be_overridden(ir_version, opset):
    graph = """g (float[12] x, int64[2] s = {3, 4}) => (float[?, ?] y) {
        a = Reshape(x, s)  t = Shape(a)  y = Reshape(x, t) }"""
    model = parsed(graph, opset, ir_version)
    copy = simplify(model)
    assert ("Shape" in ops(copy)) == (ir_version > 3)
    overriding = {"s": np.array([2, 6])} if ir_version > 3 else {}
    assert_same(model, copy, {"x": floats(12), **overriding})


def test_a_shape_that_is_given_for_a_default_is_not_enforced():
    model = parsed("g (float[2] x = {1, 2}) => (int64[1] y) { y = Shape(x) }")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "n"
    with pytest.warns(shapewright.CopyWarning, match=r"relies on the shape \[3\] of 'x'"):
        simplify(model, {"x": [3]})


def test_a_recorded_size_that_is_not_proven_goes():
    model = on_x("a = Relu(x)  y = Neg(a)", "float[n, 3, 4] y")
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("a", 1, [1, "m", 4]))
    copy = simplify(model)
    assert [axes(copy.graph.value_info[0]), axes(copy.graph.output[0])] == [
        [0, "m", 4],
        ["n", 0, 4],
    ]
    assert outputs(copy, x=floats(2, 5, 4))[0].shape == (2, 5, 4)


def test_a_model_with_an_error_is_refused():
    with pytest.raises(shapewright.ShapeError, match="cannot multiply"):
        simplify(parsed("g (float[2, 3] x) => (float[?, ?] y) { y = MatMul(x, x) }"))
