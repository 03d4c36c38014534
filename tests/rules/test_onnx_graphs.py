"""Sequences, loops and shape computations, which no single node shows, against onnxruntime."""

import onnx
import pytest

import shapewright

LOOP = """
  one = Constant<value_int = 1>()  zero = Constant<value_int = 0>()
  first = Constant<value_ints = [0]>()  yes = Constant<value = bool {1}>()
  shape = Shape(x)  n = Gather(shape, zero)
"""

# Each graph takes x: float[n, 6], and gives y. `?` stands for a size that is no formula of n.
CASES = {
    "expand_where_equal": (
        """rows = Shape<end = 1>(x)  keep = Constant<value_ints = [-1, -1]>()
        target = Concat<axis = 0>(rows, keep)  rank = Shape(target)
        ones = ConstantOfShape<value = int64[1] {1}>(rank)  minus = Neg(ones)
        kept = Equal(target, minus)  wanted = Where(kept, ones, target)  y = Expand(x, wanted)""",
        ["n", "n", "6"],
    ),
    "computed_pads": (
        """rows = Shape<end = 1>(x)  four = Constant<value_ints = [4]>()  rest = Mod(rows, four)
        zeros = Constant<value_ints = [0, 0, 0]>()  flat = Concat<axis = 0>(zeros, rest)
        two = Constant<value_ints = [-1, 2]>()  pairs = Reshape(flat, two)
        last = Constant<value_ints = [-1]>()  end = Constant<value_ints = [-9223372036854775807]>()
        axis = Constant<value_ints = [0]>()  turned = Slice(pairs, last, end, axis, last)
        columns = Transpose(turned)  pads = Reshape(columns, last)  y = Pad(x, pads)""",
        ["n + n % 4", "6"],
    ),
    "sizes_through_floats": (
        """shape = Shape(x)  real = Cast<to = 1>(shape)  two = Constant<value_float = 2.0>()
        square = Pow(real, two)  half = Div(square, two)  up = Ceil(half)
        whole = Cast<to = 7>(up)  y = ConstantOfShape(whole)""",
        ["(n * n + 1) // 2", "18"],
    ),
    "uneven_split_by_position": (
        """four = Constant<value_int = 4>()  parts = SplitToSequence<axis = 1>(x, four)
        last = Constant<value_int = -1>()  y = SequenceAt(parts, last)""",
        ["n", "2"],
    ),
    "edited_sequence": (
        """wide = Concat<axis = 1>(x, x)  zero = Constant<value_int = 0>()
        two = SequenceConstruct(x, x)  three = SequenceInsert(two, wide, zero)
        kept = SequenceErase(three)  y = ConcatFromSequence<axis = 1>(kept)""",
        ["n", "18"],
    ),
    "sequence_built_in_a_loop": (
        LOOP
        + """empty = SequenceEmpty()
        rows = Loop<body = g(int64 i, bool c, seq(float[]) s) => (bool d, seq(float[]) t) {
          d = Identity(c)  row = Gather(x, i)  t = SequenceInsert(s, row)
        }>(n, yes, empty)
        y = ConcatFromSequence<axis = 1, new_axis = 1>(rows)""",
        ["6", "n"],
    ),
    "sequence_of_growing_items": (
        LOOP
        + """empty = SequenceEmpty()
        heads = Loop<body = g(int64 i, bool c, seq(float[]) s) => (bool d, seq(float[]) t) {
          d = Identity(c)  end = Unsqueeze(i, first)  head = Slice(x, first, end)
          t = SequenceInsert(s, head)
        }>(n, yes, empty)
        y = ConcatFromSequence<axis = 0>(heads)""",
        ["?", "6"],
    ),
    "growing_state": (
        LOOP
        + """y = Loop<body = g(int64 i, bool c, float[] s) => (bool d, float[] t) {
          d = Identity(c)  t = Concat<axis = 1>(s, x)
        }>(n, "", x)""",
        ["n", "6 * n + 6"],
    ),
    "loop_stopped_by_its_body": (
        LOOP
        + """y = Loop<body = g(int64 i, bool c) => (bool d, float[] t) {
          d = Less(i, n)  t = Identity(x)
        }>("", yes)""",
        ["n + 1", "n", "6"],
    ),
    "scan_outputs_of_a_loop": (
        LOOP
        + """y = Loop<body = g(int64 i, bool c) => (bool d, float[] row) {
          d = Identity(c)  row = Gather(x, i)
        }>(n, yes)""",
        ["n", "6"],
    ),
    "counter_declared_as_a_vector": (
        LOOP
        + """y = Loop<body = g(int64[1] i, bool c) => (bool d, float[] t) {
          d = Identity(c)  t = Cast<to = 1>(i)
        }>(n, yes)""",
        ["n", "1"],
    ),
    "condition_declared_as_a_vector": (
        LOOP
        + """y = Loop<body = g(int64 i, bool[1] c) => (bool[1] d, float[] t) {
          d = Identity(c)  t = Cast<to = 1>(c)
        }>(n, "")""",
        ["n", "1"],
    ),
    "rows_take_the_shape_of_the_first": (
        LOOP
        + """two = Constant<value_int = 2>()
        last, y = Loop<body = g(int64 i, bool c, float[] s) => (bool d, float[] t, float[] u) {
          d = Identity(c)  t = Transpose(s)  u = Identity(s)
        }>(two, yes, x)""",
        ["2", "n", "6"],
    ),
    "rows_of_a_loop_that_may_not_run": (
        LOOP
        + """fewer = Sub(n, one)
        y = Loop<body = g(int64 i, bool c) => (bool d, float[6] row) {
          d = Identity(c)  row = Gather(x, i)
        }>(fewer, yes)""",
        ["n - 1", "6"],
    ),
    "branch_on_a_size": (
        LOOP
        + """many = Greater(n, one)
        y = If<then_branch = a() => (float[] u) { u = Concat<axis = 1>(x, x) },
               else_branch = b() => (float[] v) { v = Identity(x) }>(many)""",
        ["n", "12 if n > 1 else 6"],
    ),
    "sequence_that_may_be_empty": (
        LOOP
        + """many = Greater(n, one)
        held = If<then_branch = a() => (seq(float[]) u) { u = SequenceConstruct(x) },
                  else_branch = b() => (seq(float[]) v) { v = SequenceEmpty() }>(many)
        more = SequenceInsert(held, x, zero)  y = ConcatFromSequence<axis = 1>(more)""",
        ["n", "12 if n > 1 else 6"],
    ),
    "scalars_of_a_loop_that_may_not_run": (
        LOOP
        + """trips = Sub(n, one)
        y = Loop<body = g(int64 i, bool go) => (bool more, float item) {
          more = Identity(go)  item = Cast<to = 1>(i)
        }>(trips, yes)""",
        ["n - 1"],
    ),
    "scan": (
        """last, y = Scan<num_scan_inputs = 1, scan_output_axes = [-1],
          body = g(float[] s, float[] row) => (float[] t, float[] u) {
            t = Add(s, row)  u = Identity(t)
          }>(x, x)""",
        ["n", "6", "n"],
    ),
    "map_of_listed_items": (
        """four = Constant<value_int = 4>()  parts = SplitToSequence<axis = 1>(x, four)
        wide = SequenceMap<body = g(float[] a) => (float[] b) { b = Concat<axis = 1>(a, a) }>(parts)
        y = ConcatFromSequence<axis = 1>(wide)""",
        ["n", "12"],
    ),
    "map_of_like_items": (
        """rows = SplitToSequence(x)
        wider = SequenceMap<body = g(float[] a) => (float[] b) { b = Concat<axis = 1>(a, a) }>(rows)
        y = ConcatFromSequence<axis = 0>(wider)""",
        ["n", "12"],
    ),
    "map_of_unlike_items": (
        """two = Constant<value_int = 2>()  parts = SplitToSequence(x, two)
        same = SequenceMap<body = g(float[] a) => (float[] b) { b = Relu(a) }>(parts)
        zero = Constant<value_int = 0>()  last = Constant<value_int = -1>()
        head = SequenceAt(same, zero)  tail = SequenceAt(same, last)
        turned = Transpose(tail)  y = MatMul(head, turned)""",
        ["?", "?"],
    ),
    "optional": ("held = Optional(x)  y = OptionalGetElement(held)", ["n", "6"]),
}
SIZES = (1, 2, 5)


def model_of(body):
    header = '<ir_version: 10, opset_import: ["" : 18]> main(float[n, 6] x) => (float[] y)'
    return onnx.parser.parse_model(f"{header} {{ {body} }}")


def size_at(formula, n):
    return eval(formula, {"n": n})


@pytest.mark.parametrize("name", CASES)
def test_inferred_shape(name):
    body, expected = CASES[name]
    result = shapewright.infer(model_of(body), assume="n >= 1")
    assert (result.errors, result.warnings, result.requires) == ((), (), ("n >= 1",))
    found = [str(size) for size in result["y"].shape]
    unknowns = []
    for formula, wanted in zip(found, expected, strict=True):
        if wanted == "?":
            unknowns.append(formula)
            with pytest.raises((NameError, SyntaxError)):
                size_at(formula, 1)
        else:
            assert [size_at(formula, n) for n in SIZES] == [size_at(wanted, n) for n in SIZES]
    assert len(set(unknowns)) == len(unknowns)


@pytest.mark.parametrize("name", CASES)
def test_expected_shape_is_the_kernels(name):
    runtime = pytest.importorskip("onnxruntime")
    numpy = pytest.importorskip("numpy")
    body, expected = CASES[name]
    options = runtime.SessionOptions()
    options.log_severity_level = 3
    session = runtime.InferenceSession(model_of(body).SerializeToString(), options)
    for n in SIZES:
        (y,) = session.run(None, {"x": numpy.ones((n, 6), "float32")})
        for size, wanted in zip(y.shape, expected, strict=True):
            assert wanted == "?" or size == size_at(wanted, n)
