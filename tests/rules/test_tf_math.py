"""TensorFlow's math rules where one node is not enough: chains of ops, and old graphs."""

import numpy as np
import pytest

import shapewright

tf = pytest.importorskip("tensorflow")
v1, raw = tf.compat.v1, tf.raw_ops


def as_float(size):
    return tf.cast(size, tf.float32)


CHAINS = {
    "ceil of a quotient": lambda n: tf.math.ceil(as_float(n) / 3.0),
    "floor of a half": lambda n: tf.math.floor(as_float(n) * 0.5),
    "true division": lambda n: n / 4,
    "float floor division": lambda n: as_float(n) // 5.0,
    "rounded multiple": lambda n: tf.round(as_float(n) * 2.0),
    "padding to a multiple": lambda n: -n % 8,
    "truncated division": lambda n: raw.TruncateDiv(x=7 - n, y=2) + n,
    "truncated remainder": lambda n: raw.TruncateMod(x=7 - n, y=3) + 3,
    "distance": lambda n: tf.abs(n - 9),
    "sign": lambda n: tf.sign(n - 9) + 1,
    "choice": lambda n: tf.where((n > 4) & tf.not_equal(n, 7), n - 4, 2 * n),
    "counted condition": lambda n: tf.reduce_sum(tf.cast(n > [2, 5], tf.int32)),
    "clip": lambda n: raw.ClipByValue(t=n, clip_value_min=3, clip_value_max=10),
    "strides": lambda n: tf.math.cumprod([2, n, 3], exclusive=True, reverse=True)[0],
    "extreme": lambda n: tf.reduce_max([n, 6]),
    "square root of a constant": lambda n: as_float(n) * tf.sqrt(196.0),
    "power of two": lambda n: as_float(n) / tf.pow(2.0, 3.0),
    "shift": lambda n: tf.bitwise.right_shift(n, 2),
    "sum of many": lambda n: tf.add_n([n, n * n, 1]),
}


@pytest.mark.parametrize("name", CHAINS)
def test_size_computed_by_a_chain_is_the_formula_that_runs_give(name):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None], name="x")
        size = tf.cast(CHAINS[name](tf.shape(x)[0]), tf.int32)
        filled = tf.fill([size], 0.0, name="filled")
    result = shapewright.infer(graph.as_graph_def(), {"x": "[n]"})
    [formula] = result["filled"].shape
    with v1.Session(graph=graph) as session:
        for n in range(1, 20):
            assert eval(str(formula), {"n": n}) == len(session.run(filled, {x: np.zeros(n)}))


def test_reducing_every_axis_of_an_unknown_rank_gives_a_scalar():
    with tf.Graph().as_default() as graph:
        tf.reduce_sum(v1.placeholder(tf.float32), name="total")
    assert shapewright.infer(graph.as_graph_def())["total"].shape == ()


def test_axes_of_unknown_number_keep_the_rank_and_the_ones():
    with tf.Graph().as_default() as graph:
        x, axes = v1.placeholder(tf.float32, [4, 1, 3]), v1.placeholder(tf.int32, [None])
        tf.reduce_sum(x, axes, keepdims=True, name="total")
    first, middle, last = shapewright.infer(graph.as_graph_def())["total"].shape
    assert middle == 1
    assert not isinstance(first, int)
    assert not isinstance(last, int)


REMOVED_OPS = {
    "BatchCholesky": [(2, 3, 3)],
    "BatchCholeskyGrad": [(2, 3, 3), (2, 3, 3)],
    "BatchMatrixDeterminant": [(2, 3, 3)],
    "BatchMatrixInverse": [(2, 3, 3)],
    "BatchMatrixSolve": [(2, 3, 3), (2, 3, 4)],
    "BatchMatrixTriangularSolve": [(3, 3), (2, 3, 1)],
    "BatchSelfAdjointEig": [(2, 3, 3)],
    "BatchSelfAdjointEigV2": [(2, 3, 3)],
    "BatchSvd": [(2, 3, 4)],
    "MatrixExponential": [(2, 3, 3)],
    "SelfAdjointEig": [(3, 3)],
}


@pytest.mark.parametrize("op", REMOVED_OPS)
def test_op_that_only_old_graphs_may_hold_agrees_with_its_kernel(op):
    with tf.Graph().as_default() as sources:
        inputs = [tf.constant(np.ones(s) + np.eye(*s[-2:]), tf.float32) for s in REMOVED_OPS[op]]
    old = sources.as_graph_def()
    old.versions.producer = 8
    node = old.node.add(name="old", op=op, input=[x.op.name for x in inputs])
    node.attr["T"].type = tf.float32.as_datatype_enum
    with tf.Graph().as_default() as graph, v1.Session() as session:
        tf.import_graph_def(old, name="")
        real = session.run(graph.get_operation_by_name("old").outputs)
    result = shapewright.infer(old)
    assert [result[f"old:{i}"].shape for i in range(len(real))] == [y.shape for y in real]
