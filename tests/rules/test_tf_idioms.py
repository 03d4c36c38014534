"""Programs as TensorFlow's Python API writes them, against real runs at sizes from 0 up.

Each takes `x` of the shape [n, m, 3]. All that is said of every tensor must be true, and the result
must have the stated shape, in which `?` depends on data.
"""

import itertools

import numpy as np
import pytest

import shapewright
from shapewright import sizes
from shapewright.dialects.tf.payloads import SUMMARY
from shapewright.facts import UNKNOWN, lattice, variants
from shapewright.facts.origins import is_named

tf = pytest.importorskip("tensorflow")
Data, Ragged = tf.data.Dataset, tf.RaggedTensor
Defun = pytest.importorskip("tensorflow.python.framework.function").Defun

RUNS = [*itertools.product([0, 1, 2, 7], [0, 1, 5]), (13, 2), (70, 3)]


def n(x):
    return tf.shape(x)[0]


def m(x):
    return tf.shape(x)[1]


def count(x):
    return tf.cast(n(x), tf.int64)


def score(x):
    return tf.reduce_sum(x, [1, 2])


def stitched(x, ids, parts, order=None, stitch=tf.dynamic_stitch):
    places = tf.dynamic_partition(tf.range(n(x)) if order is None else order, ids, parts)
    return stitch(places, tf.dynamic_partition(x, ids, parts))


def by_mask(x, where):
    sides = [mask := score(x) > 0, ~mask]
    places = [tf.cast(where(side), tf.int32) for side in sides]
    return tf.dynamic_stitch(places, [tf.boolean_mask(x, side) for side in sides])


def same_mask(x):
    mask = x[:, :, 0] > 0
    return tf.zeros([n(tf.boolean_mask(x, mask)) - n(tf.where(mask))])


def one_side(x):
    places = tf.dynamic_partition(tf.range(n(x)), classes(x), 3)
    return tf.dynamic_stitch(places[:2], [tf.gather(x, part) for part in places[:2]])


def two_deals(x):
    first, second = (tf.dynamic_partition(tf.range(n(x)), flag(y), 2) for y in (x, -x))
    return tf.dynamic_stitch([first[0], second[1]], [first[0], second[1]])


def classes(x):
    return tf.argmax(tf.reduce_sum(x, 1), 1, tf.int32)


def flag(x):
    return tf.cast(score(x) > 0, tf.int32)


def even_rows(x):
    return Ragged.from_row_lengths(tf.reshape(x, [-1, 3]), tf.fill([n(x)], m(x)))


def rows(x):
    return Data.from_tensor_slices(x)


def first(data):
    return data.take(1).get_single_element()


def gathered(data):
    return first(data.batch(1000))


def positive(row):
    return tf.boolean_mask(row, row[:, 0] > 0)


def two_reads(x):
    data = rows(x).map(positive)
    return tf.concat([first(data), first(data.skip(1))], 0)


def failing_row(i):
    with tf.control_dependencies([tf.debugging.assert_none_equal(i, tf.constant(1, tf.int64))]):
        return tf.identity(i)


def reinitialised(_):
    like = {"output_types": [tf.int64], "output_shapes": [[None]]}
    own = tf.raw_ops.IteratorV2(shared_name="", container="", **like)
    name = tf.raw_ops.IteratorToStringHandle(resource_handle=own)
    step = tf.no_op()
    for size, handle in (2, own), (3, tf.raw_ops.IteratorFromStringHandleV2(string_handle=name)):
        with tf.control_dependencies([step]):
            data = Data.range(9).repeat().batch(size)
            step = tf.raw_ops.MakeIterator(dataset=data._variant_tensor, iterator=handle)
    with tf.control_dependencies([step]):
        return tf.raw_ops.IteratorGetNext(iterator=own, **like)[0]


def through_defun(x):
    scale = tf.constant([1.0, 2.0, 3.0])

    @Defun(tf.float32)
    def inner(y):
        return tf.concat([y, y], 0) * scale, tf.shape(y)

    @Defun(tf.float32, noinline=True)
    def outer(y):
        return tf.zeros(inner(inner(y)[0])[1])

    return outer(x)


REPEATS = {
    "filled": (lambda x: tf.repeat(x, tf.fill([m(x)], 2), 1), "n, 2 * m, 3"),
    "by a size": (lambda x: tf.repeat(x, tf.fill([n(x)], m(x)), 0), "m * n, m, 3"),
    "ones": (lambda x: tf.repeat(x, tf.ones([n(x)], tf.int64) * 4, 0), "4 * n, m, 3"),
    "ones like": (lambda x: tf.repeat(x, tf.ones_like(flag(x)) + 1, 0), "2 * n, m, 3"),
    "tiled": (lambda x: tf.repeat(x, tf.tile([3], [n(x)]), 0), "3 * n, m, 3"),
    "broadcast": (lambda x: tf.repeat(x, tf.broadcast_to(2, [n(x)]), 0), "2 * n, m, 3"),
    "flat": (lambda x: tf.repeat(x, tf.fill([tf.size(x)], 2)), "6 * m * n"),
    "scalar": (lambda x: tf.repeat(x, m(x), 0), "m * n, m, 3"),
    "by data": (lambda x: tf.repeat(x, classes(x), 0), "?, m, 3"),
    "wrapping": (lambda x: tf.zeros(tf.reduce_sum(tf.cast(tf.cast(
        tf.range(n(x)) * 9, tf.uint8), tf.int32))[None]), "?"),
    "sequence mask": (lambda x: tf.sequence_mask(tf.fill([n(x)], 4)), "n, 4 if n else 0"),
    "masked prefix": (
        lambda x: tf.boolean_mask(x, tf.sequence_mask(tf.fill([n(x)], 2), m(x))),
        "n * min(m, 2), 3",
    ),
}  # fmt: skip

PARTITIONS = {
    "classes": (lambda x: stitched(x, classes(x), 3), "n, m, 3"),
    "flags": (lambda x: stitched(x, flag(x), 2), "n, m, 3"),
    "modulo": (lambda x: stitched(x, tf.range(n(x)) % 4, 4), "n, m, 3"),
    "parallel": (
        lambda x: stitched(x, flag(x), 2, stitch=tf.raw_ops.ParallelDynamicStitch.__wrapped__),
        "n, m, 3",
    ),
    "sorted": (lambda x: stitched(x, flag(x), 2, tf.argsort(score(x))), "n, m, 3"),
    "spaced": (lambda x: stitched(x, flag(x), 2, tf.range(n(x)) * 2), "max(2 * n - 1, 0), m, 3"),
    "joined": (lambda x: tf.concat(tf.dynamic_partition(x, classes(x), 3), 0), "n, m, 3"),
    "where": (lambda x: by_mask(x, lambda side: tf.where(side)[:, 0]), "n, m, 3"),
    "masked range": (
        lambda x: by_mask(x, lambda side: tf.boolean_mask(tf.range(n(x)), side)),
        "n, m, 3",
    ),
    "masks joined": (
        lambda x: tf.concat([x[(mask := score(x) > 0)], x[~mask]], 0),
        "n, m, 3",
    ),
    "whole range": (lambda x: tf.dynamic_stitch([tf.range(n(x))], [x]), "n, m, 3"),
    "interleaved": (
        lambda x: tf.dynamic_stitch([tf.range(n(x)) * 2, tf.range(n(x)) * 2 + 1], [x, x]),
        "2 * n, m, 3",
    ),
    "one mask twice": (same_mask, "0"),
    "a part left out": (one_side, "?, m, 3"),
    "parts of two deals": (two_deals, "?"),
    "pairs": (lambda x: tf.math.segment_sum(x, tf.range(n(x)) // 2), "(n + 1) // 2, m, 3"),
}  # fmt: skip

RAGGED = {
    "lengths": (lambda x: even_rows(x).row_lengths(), "n"),
    "dense": (lambda x: even_rows(x).to_tensor(), "n, m if n else 0, 3"),
    "row ids": (lambda x: even_rows(x).value_rowids(), "m * n"),
    "bounds": (lambda x: tf.zeros(even_rows(x).bounding_shape()), "n, m if n else 0, 3"),
    "clipped": (lambda x: even_rows(x)[:, :2].to_tensor(), "n, min(m, 2) if n else 0, 3"),
    "shifted": (lambda x: even_rows(x)[:, 1:].flat_values, "n * max(m - 1, 0), 3"),
    "picked": (lambda x: tf.gather(even_rows(x), tf.zeros([4], tf.int32)).flat_values, "4 * m, 3"),
    "sums": (lambda x: tf.reduce_sum(even_rows(x), 1), "n, 3"),
    "sparse": (lambda x: tf.sparse.to_dense(even_rows(x).to_sparse()), "n, m if n else 0, 3"),
    "from tensor": (lambda x: Ragged.from_tensor(x).to_tensor(), "n, m if n else 0, 3"),
    "inner lengths": (
        lambda x: Ragged.from_tensor(x, ragged_rank=2).row_lengths(2).to_tensor(),
        "n, m if n else 0",
    ),
    "uniform": (
        lambda x: Ragged.from_uniform_row_length(tf.reshape(x, [-1]), 3).to_tensor(),
        "m * n, 3 if m * n else 0",
    ),
    "splits": (
        lambda x: Ragged.from_row_splits(tf.reshape(x, [-1]), tf.range(0, tf.size(x) + 1, 3))
        .to_tensor(),
        "m * n, 3 if m * n else 0",
    ),
    "ranges": (lambda x: tf.ragged.range(tf.fill([n(x)], 4)).to_tensor(), "n, 4 if n else 0"),
    "triangle": (lambda x: tf.ragged.range(tf.range(n(x))).flat_values, "n * (n - 1) // 2"),
    "by data": (lambda x: tf.ragged.range(classes(x)).to_tensor(), "n, ?"),
}  # fmt: skip

DATASETS = {
    "first batch": (lambda x: first(rows(x).batch(4)), "min(n, 4), m, 3"),
    "second batch": (lambda x: first(rows(x).batch(4).skip(1)), "min(n - 4, 4), m, 3"),
    "only batch": (lambda x: rows(x).batch(count(x)).get_single_element(), "n, m, 3"),
    "endless": (lambda x: first(rows(x).shuffle(3).repeat().batch(6).prefetch(1)), "6, m, 3"),
    "epochs": (lambda x: first(rows(x).batch(4).repeat()), "min(n, 4), m, 3"),
    "twice": (lambda x: gathered(rows(x).repeat(2).cache()), "min(2 * n, 1000), m, 3"),
    "shuffled batches": (lambda x: first(rows(x).batch(4).shuffle(9)), "?, m, 3"),
    "mapped": (
        lambda x: first(rows(x).batch(4).map(lambda y: tf.concat([y, y], 1), 2)),
        "min(n, 4), 2 * m, 3",
    ),
    "captured": (lambda x: first(Data.range(5).map(lambda _: x).batch(2)), "2, n, m, 3"),
    "sizes by data": (two_reads, "?, 3"),
    "filtered": (lambda x: gathered(rows(x).filter(lambda y: tf.reduce_sum(y) > 0)), "?, m, 3"),
    "padded": (lambda x: first(rows(x).repeat().padded_batch(2, [None, 8])), "2, m, 8"),
    "padded by data": (lambda x: first(rows(x).map(positive).repeat().padded_batch(2)), "2, ?, 3"),
    "zipped": (lambda x: first(Data.zip(rows(x), Data.range(3)).batch(9))[0], "min(n, 3), m, 3"),
    "numbered": (lambda x: first(rows(x).enumerate().batch(4))[1], "min(n, 4), m, 3"),
    "joined": (lambda x: gathered(rows(x).concatenate(rows(x[:1]))), "min(n + 1, 1000), m, 3"),
    "unbatched": (lambda x: gathered(rows(x).unbatch()), "min(m * n, 1000), 3"),
    "rebatched": (lambda x: first(rows(x).batch(4).unbatch().batch(5)), "min(n, 5), m, 3"),
    "flat": (lambda x: gathered(rows(x).flat_map(rows)), "min(m * n, 1000), 3"),
    "interleaved": (lambda x: first(rows(x).interleave(rows, 2).repeat().batch(5)), "5, 3"),
    "windows": (
        lambda x: gathered(rows(x).window(3, 2, 1, True).flat_map(lambda w: w.batch(3))),
        "min((n - 1) // 2, 1000), 3, m, 3",
    ),
    "shard": (lambda x: gathered(rows(x).shard(3, 1)), "min((n + 1) // 3, 1000), m, 3"),
    "scanned": (lambda x: first(rows(x).scan(0.0, lambda s, y: (s + 1, y[None] * s))), "1, m, 3"),
    "grouped": (
        lambda x: first(rows(x).group_by_window(lambda _: count(x), lambda _, w: w.batch(2), 3)),
        "?, m, 3",
    ),
    "reduced": (
        lambda x: rows(x).reduce(x[:0], lambda done, y: tf.concat([done, y[None], y[None]], 0)),
        "2 * n, m, 3",
    ),
    "iterated": (lambda x: tf.function(lambda: next(iter(rows(x).repeat().batch(6))))(), "6, m, 3"),
    "one shot": (
        lambda _: tf.compat.v1.data.make_one_shot_iterator(Data.range(9).repeat().batch(6))
        .get_next(),
        "6",
    ),
    "given another": (reinitialised, "?"),
    "lost elements": (
        lambda _: first(Data.range(8).map(failing_row).batch(4).ignore_errors().skip(1)),
        "?",
    ),
}  # fmt: skip

GROUPS = {"repeat": REPEATS, "partition": PARTITIONS, "ragged": RAGGED, "dataset": DATASETS}
PROGRAMS = {
    f"{kind}: {name}": each for kind, group in GROUPS.items() for name, each in group.items()
}
PROGRAMS["defun"] = (through_defun, "2 * n, m, 3")


def evaluated(term, bound):
    """The number, or None if it rests on an unknown that no axis has shown."""
    if term is UNKNOWN or not lattice.leaf_symbols(term) <= bound.keys():
        return None
    return lattice.substitute(term, bound.__getitem__)


def claims(fact, real):
    """Pairs of what is said and what is so."""
    if type(fact.shape) is tuple:
        yield from zip(fact.shape, real.shape, strict=True)
    items = real.ravel().tolist()
    if type(fact.value) is tuple and real.dtype.kind in "ib":
        yield from zip(fact.value, items, strict=True)
    if variants.type_name(summary := fact.contents) == SUMMARY:
        yield summary["total"], sum(items)
        if items:
            yield from [(summary["least"], min(items)), (summary["most"], max(items))]
        yield from [(summary["step"], b - a) for a, b in itertools.pairwise(items)]


def real_runs(graph, x, names):
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.compat.v1.Session(graph=graph, config=config) as session:
        for n, m in RUNS:
            data = np.random.default_rng(n + m).normal(size=(n, m, 3))
            try:
                yield {"n": n, "m": m}, session.run({name: name for name in names}, {x: data})
            except tf.errors.OpError:
                continue


@pytest.mark.parametrize(("program", "expected"), PROGRAMS.values(), ids=PROGRAMS)
def test_program(program, expected):
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [None, None, 3], "x")
        tf.identity(program(x), "out")
    result = shapewright.infer(graph.as_graph_def(), {"x": "[n, m, 3]"})
    assert not result.errors and not result.warnings
    facts = {name: result[name]._fact for name in result}
    names = [name for name in facts if result[name].dtype not in ("variant", "resource")]
    names = [name for name in names if graph.is_fetchable(graph.get_tensor_by_name(name))]
    named = {s for s in lattice.symbols_in(tuple(facts.values())) if is_named(s)}
    runs = list(real_runs(graph, x, names))
    assert len(runs) >= 3
    for given, real in runs:
        assert all(eval(condition, dict(given)) for condition in result.requires), given
        bound = {symbol: given[symbol.name] for symbol in named}
        pairs = [(n, *pair) for n in names for pair in claims(facts[n], np.asarray(real[n]))]
        for _, said, truth in pairs:
            if isinstance(said, sizes.Symbol):
                bound.setdefault(said, truth)
        for name, said, truth in pairs:
            assert evaluated(said, bound) in (None, truth), (name, said, given)
        wanted = eval(f"[{expected.replace('?', 'None')}]", dict(given))
        inputs = {symbol: given[symbol.name] for symbol in named}
        assert [evaluated(axis, inputs) for axis in result["out"].shape] == wanted, result["out"]
