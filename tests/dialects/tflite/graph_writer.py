"""Writes the random graphs of `graphs.growing` as a TFLite model that records no inner shape."""

import itertools

import numpy as np

from graphs.growing import MAX_RANK, Value
from shapewright.dialects.tflite.building import ModelBuilder

OPS = {
    **{"+": "ADD", "-": "SUB", "*": "MUL", "/": "DIV", "//": "FLOOR_DIV", "%": "FLOOR_MOD"},
    **{"min": "MINIMUM", "max": "MAXIMUM", "floor": "FLOOR", "ceil": "CEIL", "round": "ROUND"},
    **{"abs": "ABS", "@": "BATCH_MATMUL"},
}
TESTS = {
    **{"<": "LESS", "<=": "LESS_EQUAL", ">": "GREATER", ">=": "GREATER_EQUAL", "==": "EQUAL"},
    **{"and": "LOGICAL_AND", "or": "LOGICAL_OR", "not": "LOGICAL_NOT"},
}


class TfliteWriter:
    """A list is a tensor with one more axis, as a converter makes it."""

    integer = "int32"

    def __init__(self, random):
        self.random, self.numbers = random, itertools.count()
        self.builder = ModelBuilder()
        self.main = self.graph = self.builder.subgraph()
        self.indices, self.ops = {}, set()
        self.own_steps = [convolved, pooled, dense, resized, blocked, split, top, mirrored, reduced]

    def fresh(self, model):
        value = model._replace(name=f"t{next(self.numbers)}")
        dtype = "float32" if value.dtype == "list" else value.dtype
        self.indices[value.name] = self.graph.tensor(dtype, None, value.name)
        return value

    def node(self, op, inputs, models, **options):
        """Adds a node whose outputs have the dtypes and ranks of `models`."""
        given = [self.indices[self.constant(x).name] for x in inputs]
        outputs = [self.fresh(model) for model in models]
        self.graph.add(op, given, [self.indices[x.name] for x in outputs], **options)
        self.ops.add(op)
        return outputs

    def op(self, op, *inputs, dtype=None, rank=0, **options):
        return self.node(op, inputs, [Value("", dtype or inputs[0].dtype, rank)], **options)[0]

    def input(self, stated, dtype):
        self.indices[stated.name] = self.graph.input(dtype, [1] * len(stated.axes), stated.name)
        return Value(stated.name, dtype)

    def constant(self, value):
        if isinstance(value, Value):
            return value
        array = np.array(value)
        array = array.astype("float32" if array.dtype.kind == "f" else "int32")
        name = f"c{next(self.numbers)}"
        self.indices[name] = self.graph.constant(array, name)
        return Value(name, array.dtype.name, array.ndim)

    # ------------------------------------------------------------ tensors

    def apply(self, operator, x, *others):
        dtype = "bool" if operator in TESTS else x.dtype
        return self.op((OPS | TESTS)[operator], x, *others, dtype=dtype, rank=x.rank)

    def cast(self, x, dtype):
        return self.op("CAST", x, dtype=dtype, rank=x.rank)

    def select(self, test, a, b):
        return self.op(self.random.choice(["SELECT", "SELECT_V2"]), test, a, b, dtype=a.dtype)

    def shape(self, x):
        return self.op("SHAPE", x, dtype="int32", rank=1, out_type="int32")

    def size(self, x):
        return self.product(self.shape(x))

    def dim(self, x, axis):
        if self.random.random() < 0.5:
            return self.op("GATHER", self.shape(x), axis)
        return self.op("STRIDED_SLICE", self.shape(x), [axis], [axis + 1], [1], shrink_axis_mask=1)

    def pack(self, numbers):
        return self.op("PACK", *numbers, dtype="int32", rank=1, values_count=len(numbers))

    def fill(self, shape):
        return self.op("FILL", shape, 1.0, dtype="float32")

    def range(self, start, limit, step):
        return self.cast(self.op("RANGE", start, limit, step, dtype="int32", rank=1), "float32")

    def slice(self, x, axis, begin, end, step):
        entries = [self.pack([*[0] * axis, 0 if n is None else n]) for n in (begin, end)]
        whole = (1 << axis) - 1
        masks = {"begin_mask": begin is None, "end_mask": end is None}
        masks = {name: whole | is_open << axis for name, is_open in masks.items()}
        return self.op("STRIDED_SLICE", x, *entries, [*[1] * axis, step], rank=x.rank, **masks)

    def concat(self, tensors, axis):
        return self.op("CONCATENATION", *tensors, axis=axis, rank=tensors[0].rank)

    def tile(self, x, multiples):
        return self.op("TILE", x, multiples, rank=x.rank)

    def pad(self, x, before, after):
        rows = [self.pack(pair) for pair in zip(before, after, strict=True)]
        return self.op("PAD", x, self.pack(rows), rank=x.rank)

    def reshape(self, x, shape):
        return self.op("RESHAPE", x, shape)

    def transpose(self, x, order):
        return self.op("TRANSPOSE", x, order, rank=x.rank)

    def sum(self, x, axis, keep):
        return self.op("SUM", x, [axis], keep_dims=keep, rank=x.rank - (not keep))

    def total(self, x):
        return self.op("SUM", self.reshape(x, [-1]), 0)

    def product(self, numbers):
        return self.op("REDUCE_PROD", numbers, 0)

    def unsqueeze(self, x, axis):
        return self.op("EXPAND_DIMS", x, axis, rank=x.rank + 1)

    def squeeze(self, x):
        return self.op("SQUEEZE", x, rank=None)

    def gather(self, x, index, axis):
        return self.op("GATHER", x, index, axis=axis, rank=x.rank - 1)

    def unique(self, x):
        return self.node("UNIQUE", [x], [x, x._replace(dtype="int32")], idx_out_type="int32")[0]

    def masked(self, x, mask):
        return self.op("GATHER_ND", x, self.op("WHERE", mask, dtype="int64"), rank=1)

    # ------------------------------------------------------------ lists

    def empty_list(self, rank):
        return self.fill([0] * (rank + 1))._replace(dtype="list", rank=rank)

    def unstack(self, x):
        return x._replace(dtype="list", rank=x.rank - 1)

    def push(self, items, x):
        earlier = self.fill(self.concat([self.pack([self.length(items)]), self.shape(x)], 0))
        return self.concat([earlier, self.unsqueeze(x, 0)], 0)._replace(dtype="list", rank=x.rank)

    def pop(self, items):
        return self.slice(items, 0, None, -1, 1)

    def length(self, items):
        return self.dim(items, 0)

    def item(self, items, index):
        return self.op("GATHER", items, index, dtype="float32", rank=items.rank)

    def stack(self, items):
        return items._replace(dtype="float32", rank=items.rank + 1)

    def concat_list(self, items):
        shape = self.concat([self.pack([-1]), self.slice(self.shape(items), 0, 2, None, 1)], 0)
        return self.op("RESHAPE", items, shape, dtype="float32", rank=items.rank)

    # ------------------------------------------------------------ bodies

    def subgraph(self, models, body):
        """The index of a new subgraph, and its results."""
        outer, self.graph = self.graph, self.builder.subgraph()
        inner, parameters = self.graph, [self.fresh(model) for model in models]
        results = body(parameters)
        # The kernels share memory with a body's results, and mix up one that has another role.
        copies = [self.op("RESHAPE", x, self.shape(x)) for x in results]
        inner.table.inputs = [self.indices[x.name] for x in parameters]
        inner.table.outputs = [self.indices[x.name] for x in copies]
        self.graph = outer
        return inner.index, results

    def calls(self, argument_lists, body):
        index, results = self.subgraph(argument_lists[0], body)
        options = {"name": "call", "decomposition_subgraph_index": index}
        options["composite_attributes"] = [0]
        return self.node("STABLEHLO_COMPOSITE", argument_lists[0], results, **options)

    def branch(self, test, values, arm):
        (yes, results), (no, _) = (self.subgraph(values, arm) for _ in range(2))
        options = {"then_subgraph_index": yes, "else_subgraph_index": no}
        return self.node("IF", [test, *values], results, **options)

    def loop(self, state, constants, test, body):
        """`test` and `body` get the state and then the constants."""
        carried = [*state, *constants]
        cond, _ = self.subgraph(carried, lambda given: [test(given)])
        trip, _ = self.subgraph(carried, lambda given: [*body(given), *given[len(state) :]])
        options = {"cond_subgraph_index": cond, "body_subgraph_index": trip}
        return self.node("WHILE", carried, carried, **options)[: len(state)]


# ---------------------------------------------------------------- steps that only TFLite has


def image(g):
    return g.w.unsqueeze(g.w.unsqueeze(g.tensor(2), 0), 3)


def plane(g, x):
    return [g.cropped(g.w.sum(g.w.sum(x, 3, False), 0, False))]


def window(g):
    padding = g.pick(["SAME", "VALID"])
    return {"padding": padding, "stride_h": g.between(1, 3), "stride_w": g.between(1, 2), "rank": 4}


def convolved(g):
    kernel = np.ones((1, g.between(1, 3), g.between(1, 3), 1))
    op, dilation = g.pick(["CONV_2D", "DEPTHWISE_CONV_2D"]), g.between(1, 2)
    return plane(g, g.w.op(op, image(g), kernel, [0.0], dilation_h_factor=dilation, **window(g)))


def pooled(g):
    kernel = {"filter_height": g.between(1, 3), "filter_width": g.between(1, 3)}
    return plane(g, g.w.op("MAX_POOL_2D", image(g), **kernel, **window(g)))


def dense(g):
    x, keeps = g.tensor(), g.chance(0.3)
    weights, rank = np.ones((2, g.between(1, 3))), x.rank if keeps else 2
    return [g.cropped(g.w.op("FULLY_CONNECTED", x, weights, keep_num_dims=keeps, rank=rank))]


def resized(g):
    x = g.w.pad(image(g), [0, 1, 1, 0], [0] * 4)
    op = g.pick(["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"])
    return plane(g, g.w.op(op, x, g.w.pack([g.size(), g.size()]), rank=4))


def blocked(g):
    if g.chance(0.5):
        return plane(g, g.w.op("SPACE_TO_DEPTH", image(g), block_size=2, rank=4))
    pads = [[g.between(0, 1), 0], [0, 0]]
    x = g.w.op("SPACE_TO_BATCH_ND", image(g), [2, 1], pads, rank=4)
    return plane(g, g.w.op("BATCH_TO_SPACE_ND", x, [1, 2], pads, rank=4))


def split(g):
    x = g.tensor()
    if g.chance(0.5):
        return g.w.node("SPLIT", [g.axis(x), x], [x, x], num_splits=2)
    return g.w.node("SPLIT_V", [x, g.w.pack([g.size(), -1]), g.axis(x)], [x, x], num_splits=2)


def top(g):
    x = g.tensor()
    return g.w.node("TOPK_V2", [x, g.size()], [x, x._replace(dtype="int32")])[:1]


def mirrored(g):
    x = g.tensor()
    pads = [[g.between(0, 2), 0] for _ in range(x.rank)]
    return [g.w.op("MIRROR_PAD", x, pads, mode=g.pick(["REFLECT", "SYMMETRIC"]), rank=x.rank)]


def reduced(g):
    """Merges axes as a converter does for an einsum."""
    x = g.tensor()
    ids = sorted(g.between(0, MAX_RANK - 2) for _ in range(x.rank))
    sizes = g.w.op("UNSORTED_SEGMENT_PROD", g.w.shape(x), ids, MAX_RANK - 1, rank=1)
    return [g.cropped(g.w.reshape(x, sizes)._replace(rank=MAX_RANK - 1))]
