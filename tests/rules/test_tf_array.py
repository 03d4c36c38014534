"""TensorFlow's array rules in chains: the values that shape computations carry."""

import numpy as np
import pytest

import shapewright

tf = pytest.importorskip("tensorflow")
v1, raw = tf.compat.v1, tf.raw_ops

# Each makes a new shape from the shape [batch, seq, 8].
CHAINS = {
    "unpack and pack": lambda s: tf.stack(tf.unstack(s)[::-1]),
    "strided slices": lambda s: tf.concat([s[::2], s[None, 1], s[..., -1:]], 0),
    "slice": lambda s: tf.slice(s, [1], [-1]),
    "gather": lambda s: tf.gather(s, [1, 1, 0]),
    "gather by index rows": lambda s: tf.gather_nd(s, [[2], [0]]),
    "fill": lambda s: tf.fill([tf.size(s) - 1], s[1]),
    "tile": lambda s: tf.tile(s[:2], [2]),
    "transpose": lambda s: tf.transpose(tf.stack([s, 2 * s]))[1],
    "reverse": lambda s: tf.reverse(s, [0]),
    "roll": lambda s: tf.roll(s, 1, 0),
    "split": lambda s: tf.split(s, 3)[1],
    "uneven split": lambda s: tf.split(s, [1, -1])[1],
    "pad": lambda s: tf.pad(s, [[1, 1]], constant_values=1),
    "inverse permutation": lambda s: tf.gather(s, tf.math.invert_permutation([2, 0, 1])),
    "other axes": lambda s: tf.gather(s, raw.ListDiff(x=tf.range(tf.size(s)), y=[1]).out),
    "broadcast": lambda s: tf.broadcast_dynamic_shape(s, [2, 1, 1, 8]),
    "stitch": lambda s: tf.dynamic_stitch([tf.range(3), [1]], [s, [1]]),
    "partition": lambda s: tf.dynamic_partition(s, [0, 1, 0], 2)[0],
    "offset": lambda s: raw.ConcatOffset(concat_dim=1, shape=[s, s, s])[2] + 1,
    "replace an axis": lambda s: tf.tensor_scatter_nd_update(s, [[2]], s[:1]),
    "scatter": lambda s: tf.scatter_nd([[1], [0], [1]], s, [2]),
    "one hot": lambda s: s + tf.one_hot(1, tf.size(s), dtype=tf.int32),
    "sorted axes": lambda s: tf.gather(s, tf.math.top_k(tf.range(tf.size(s)), 2).indices),
    "mask": lambda s: tf.boolean_mask(s, [True, True, False]),
}

# Each makes a new shape from [5, 6, *?, 7], of which these axes come first and last.
OPEN_CHAINS = {
    "tail": (lambda s: s[1:], "[6, *?, 7]"),
    "last": (lambda s: s[-1:], "[7]"),
    "backwards": (lambda s: s[::-1], "[7, *?, 6, 5]"),
    "reverse": (lambda s: tf.reverse(s, [0]), "[7, *?, 6, 5]"),
    "slice": (lambda s: tf.slice(s, [1], [-1]), "[6, *?, 7]"),
    "gather": (lambda s: tf.gather(s, [1, 0]), "[6, 5]"),
    "pad": (lambda s: tf.pad(s, [[1, 1]], constant_values=1), "[1, 5, 6, *?, 7, 1]"),
    "split": (lambda s: tf.split(s, [1, -1])[1], "[6, *?, 7]"),
    "tile": (lambda s: tf.tile(s, [2]), "[5, 6, *?, 7]"),
}


def graph_of(build, shape):
    with tf.Graph().as_default() as graph:
        tf.identity(build(v1.placeholder(tf.float32, shape, name="x")), name="out")
    return graph


def infer(graph):
    result = shapewright.infer(graph.as_graph_def(), inputs={"x": "[batch, seq, 8]"})
    assert not result.errors
    return result


@pytest.mark.parametrize("name", CHAINS)
def test_shape_computed_by_a_chain_is_the_formula_that_runs_give(name):
    graph = graph_of(lambda x: tf.fill(CHAINS[name](tf.shape(x)), 0.0), [None, None, 8])
    shape = infer(graph)["out"].shape
    with v1.Session(graph=graph) as session:
        for batch, seq in [(1, 1), (2, 3), (5, 2)]:
            real = session.run("out:0", {"x:0": np.zeros([batch, seq, 8])}).shape
            sizes = {"batch": batch, "seq": seq}
            assert tuple(eval(str(size), sizes) for size in shape) == real


@pytest.mark.parametrize("name", OPEN_CHAINS)
def test_shape_of_unknown_rank_keeps_its_known_ends(name):
    chain, expected = OPEN_CHAINS[name]
    graph = graph_of(lambda x: tf.fill(chain(tf.concat([[5, 6], tf.shape(x), [7]], 0)), 0.0), None)
    assert str(shapewright.infer(graph.as_graph_def())["out"]) == f"float32{expected}"


def test_fed_size_that_may_be_minus_one_is_implied_by_the_others():
    def build(x):
        fed = v1.placeholder(tf.int32, [])
        return tf.split(tf.reshape(x, [fed, 8]), [3, v1.placeholder(tf.int32, [])], axis=1)[1]

    assert str(infer(graph_of(build, [None, None, 8]))["out"]) == "float32[batch * seq, 5]"


def test_assertion_on_sizes_is_a_requirement():
    def build(x):
        with tf.control_dependencies([raw.Assert(condition=tf.shape(x)[1] <= 64, data=[0])]):
            return tf.identity(x)

    assert infer(graph_of(build, [None, None, 8])).requires == ("seq <= 64",)


def test_positions_must_fit_the_table_that_they_index():
    graph = graph_of(lambda x: tf.gather(tf.zeros([64, 8]), tf.range(tf.shape(x)[1])), [None] * 3)
    result = shapewright.infer(graph.as_graph_def(), {"x": "[batch, seq, 8]"}, assume="seq >= 1")
    assert result.requires == ("seq >= 1", "seq <= 64")
