"""Grows an ONNX graph with fixed sizes, as tracing leaves one, in which many axes have size 1.

No step knows where the batch is, so some treat the rows alike and some mix them. Each is run as it
is added, which gives its shapes, and is dropped if onnxruntime refuses it.
"""

import itertools
import math

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from graphs.onnx_running import REFUSALS, session_of

MAX_RANK, MAX_ELEMENTS = 5, 600


class Tracer:
    """`arrays` has the value of every tensor that a step may read."""

    def __init__(self, random, feed, opset):
        self.random, self.pick, self.feed, self.opset = random, random.choice, feed, opset
        self.data = np.random.default_rng(random.getrandbits(32))
        self.arrays, self.nodes, self.stored = dict(feed), [], []
        self.names = (f"t{i}" for i in itertools.count())

    def model(self, outputs):
        def described(name, array):
            return helper.make_tensor_value_info(
                name, TensorProto.FLOAT, np.shape(array) if array is not None else None
            )

        inputs = list(itertools.starmap(described, self.feed.items()))
        outputs = [described(name, self.arrays.get(name)) for name in outputs]
        graph = helper.make_graph(self.nodes, "traced", inputs, outputs, self.stored)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, ir_version=10, opset_imports=opsets)

    def grow(self):
        nodes, stored = len(self.nodes), len(self.stored)
        x = self.pick(list(self.arrays)[-2:])
        try:
            name = self.pick(STEPS)(self, x, list(self.arrays[x].shape))
            (array,) = session_of(self.model([name])).run(None, self.feed)
            if 0 < array.size <= MAX_ELEMENTS and 0 < array.ndim <= MAX_RANK:
                self.arrays[name] = array
                return
        except (*REFUSALS, IndexError, ValueError):
            pass
        del self.nodes[nodes:], self.stored[stored:]

    def name(self, x):
        if isinstance(x, str):
            return x
        self.stored.append(numpy_helper.from_array(np.asarray(x), next(self.names)))
        return self.stored[-1].name

    def op(self, op, *inputs, outputs=1, **attrs):
        names = [next(self.names) for _ in range(outputs)]
        self.nodes.append(helper.make_node(op, list(map(self.name, inputs)), names, **attrs))
        return names[0] if outputs == 1 else names

    def with_axes(self, op, since, x, axes, **attrs):
        if self.opset < since:
            return self.op(op, x, axes=axes, **attrs)
        return self.op(op, x, axes, **attrs)

    def weights(self, *shape):
        array = self.data.standard_normal(shape).astype("float32")
        return np.zeros_like(array) if self.random.random() < 0.1 else array

    def like(self, shape):
        """A tensor of this shape: the graph's own if there is one, or else a stored one."""
        own = [name for name, array in self.arrays.items() if list(array.shape) == shape]
        return self.pick([*own, self.weights(*shape)])

    def axis(self, s):
        return self.random.randrange(-len(s), len(s))

    def broadcast(self, s):
        return [self.pick([n, n, 1]) if n > 1 else self.pick([1, 1, 1, 2]) for n in s]

    def indices(self, shape, size):
        """Stored ones, or ones that depend on the data."""
        if self.random.random() < 0.5:
            return self.data.integers(-size, size, shape)
        source = self.like(shape)
        scaled = self.op("Cast", self.op("Mul", source, np.float32(5)), to=TensorProto.INT64)
        return self.op("Mod", scaled, size)


def put(s, axis, size):
    return [size if i == axis % len(s) else n for i, n in enumerate(s)]


def combined(g, x, s):
    other = g.like(g.broadcast(s)[g.pick([0, 0, 1]) :])
    if g.pick([0, 0, 1]):
        return g.op("Where", g.op("Less", other, np.float32(0)), x, g.like(s))
    return g.op(g.pick(["Add", "Mul", "Max", "Sub"]), *g.random.sample([x, other], 2))


def reshaped(g, x, s):
    left, target = math.prod(s), []
    while left > 1 or not target or g.pick([0, 0, 1]):
        target.append(g.pick([n for n in (1, 1, *s, 2, 3, left) if left % n == 0]))
        left //= target[-1]
    return g.op("Reshape", x, put(target, g.axis(target), -1) if g.pick([0, 1]) else target)


def relabelled(g, x, s):
    kind = g.pick(["Squeeze", "Unsqueeze", "Flatten"])
    if kind == "Flatten":
        return g.op(kind, x, axis=g.axis(s))
    return g.with_axes(kind, 13, x, [g.axis(s)])


def transposed(g, x, s):
    return g.op("Transpose", x, perm=g.random.sample(range(len(s)), len(s)))


def repeated(g, x, s):
    if g.pick([0, 1]):
        return g.op("Tile", x, [g.pick([1, 1, 2]) for _ in s])
    return g.op("Expand", x, [2] * g.pick([0, 0, 1]) + g.broadcast(s))


def reduced(g, x, s):
    op, since = g.pick([("ReduceSum", 13), ("ReduceMax", 18), ("ReduceMean", 18)])
    return g.with_axes(op, since, x, [g.axis(s)], keepdims=g.pick([0, 1]))


def along_an_axis(g, x, s):
    axis = g.axis(s)
    options = [
        lambda: g.op(g.pick(["Softmax", "LogSoftmax", "LpNormalization"]), x, axis=axis),
        lambda: g.op("CumSum", x, axis),
        lambda: g.op("TopK", x, [1], axis=axis, outputs=2)[0],
        lambda: g.op("Cast", g.op("ArgMax", x, axis=axis, keepdims=g.pick([0, 1])), to=1),
        lambda: g.op("Concat", x, g.like(put(s, axis, g.pick([1, s[axis]]))), axis=axis),
        lambda: g.op("Split", x, [1, s[axis] - 1], axis=axis, outputs=2)[1],
    ]
    if g.opset >= 17:
        options.append(lambda: g.op("LayerNormalization", x, g.weights(*s[axis:]), axis=axis))
        options.append(lambda: g.op("Trilu", x))
    return g.pick(options)()


def sliced(g, x, s):
    axes = g.random.sample(range(len(s)), g.random.randint(1, len(s)))
    ends = [(0, s[a], 1) if g.pick([0, 1]) else g.pick(CUTS) for a in axes]
    starts, stops, steps = map(list, zip(*ends, strict=True))
    return g.op("Slice", x, starts, stops, axes, steps)


def padded(g, x, s):
    return g.op("Pad", x, [g.pick([0, 0, 0, 0, 0, 1, -1]) for _ in 2 * s])


def gathered(g, x, s):
    axis, shape = g.axis(s), g.pick([[], [1], [2], [1, 2], [2, 1], s])
    options = [
        lambda: g.op("Gather", x, g.indices(shape, s[axis]), axis=axis),
        lambda: g.op("Gather", g.weights(3, 2), g.indices(s, 3), axis=0),
        lambda: g.op("GatherElements", x, g.indices(s, s[axis]), axis=axis),
        lambda: g.op(
            "ScatterElements",
            x,
            g.indices(put(s, axis, 1), s[axis]),
            g.like(put(s, axis, 1)),
            axis=axis,
        ),
    ]
    return g.pick(options)()


def addressed(g, x, s):
    depth, outer = g.random.randint(1, len(s)), g.pick([[1], [1, 1], [1, 2], [2, 1]])
    parts = [g.with_axes("Unsqueeze", 13, g.indices(outer, n), [-1]) for n in s[:depth]]
    indices = g.op("Concat", *parts, axis=-1)
    if 2 in outer or g.pick([0, 1]):
        return g.op("GatherND", x, indices)
    return g.op("ScatterND", g.pick([x, g.like(s)]), indices, g.like([*outer, *s[depth:]]))


def multiplied(g, x, s):
    letters = "abcde"[: len(s)]
    result = "".join(g.random.sample(letters, g.random.randint(1, len(s))))
    turned = [*s[:-2], *s[:-3:-1]]
    options = [
        lambda: g.op(
            "MatMul", x, g.like(g.pick([[s[-1], 2], [s[-1]], [*g.broadcast(s[:-2]), s[-1], 1]]))
        ),
        lambda: g.op("MatMul", g.like(g.pick([turned, [2, s[-2]], [s[-2]]])), x),
        lambda: g.op("Gemm", x, g.weights(s[1], 2), g.like(g.pick([[2], [s[0], 2], [1, 1]]))),
        lambda: g.op("Gemm", x, g.like([s[0], s[1]]), transA=1),
        lambda: g.op("Einsum", x, g.like(s), equation=f"{letters},{letters}->{result}"),
        lambda: g.op("Einsum", x, g.like(s[1:]), equation="...i,...i->..."),
    ]
    return g.pick(options)()


def imaged(g, x, s):
    ones, channel = [1] * (len(s) - 2), g.weights(s[1])
    options = [
        lambda: g.op(g.pick(["Conv", "ConvTranspose"]), x, g.weights(s[1], s[1], *ones)),
        lambda: g.op("GlobalAveragePool", x),
        lambda: g.op("MaxPool", x, kernel_shape=s[2:]),
        lambda: g.op("Cast", g.op("MaxPool", x, kernel_shape=s[2:], outputs=2)[1], to=1),
        lambda: g.op("InstanceNormalization", x, channel, channel),
        lambda: g.op("BatchNormalization", x, channel, channel, channel, abs(channel)),
        lambda: g.op("Resize", x, "", "", put(s, g.axis(s), 3)),
        lambda: g.op("Resize", x, "", np.float32(put([1] * len(s), g.axis(s), 1.5))),
    ]
    return g.pick(options)()


def recurrent(g, x, s):
    op, gates = g.pick([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
    weights = g.weights(1, 2 * gates, s[2]), g.weights(1, 2 * gates, 2)
    state = g.pick(["", g.like([1, s[1], 2])])
    return g.pick(g.op(op, x, *weights, "", "", state, hidden_size=2, outputs=2))


def body(g, inputs, write):
    """A subgraph. `inputs` and what `write` gives are names with dtypes."""
    outer, g.nodes = g.nodes, []
    try:
        results = [(g.op("Identity", name), dtype) for name, dtype in write()]
        ports = (
            [helper.make_tensor_value_info(*port) for port in side]
            for side in (inputs, [(*r, None) for r in results])
        )
        return helper.make_graph(g.nodes, "body", *ports)
    finally:
        g.nodes = outer


def nested(g, x, s):
    count, going, state, row = (next(g.names) for _ in range(4))
    axis, real, flag = g.axis(s), TensorProto.FLOAT, TensorProto.BOOL

    def arm():
        return [(g.pick([lambda: combined(g, x, s), lambda: g.weights(*s)])(), real)]

    def trip():
        return [(going, flag), (g.op("Add", state, x), real), (g.pick([state, x]), real)]

    def step():
        return [(g.op("Add", state, row), real), (g.pick([state, row]), real)]

    def branched():
        test = g.op("Less", g.op("ReduceSum", g.like(s), keepdims=0), np.float32(0))
        return g.op("If", test, then_branch=body(g, [], arm), else_branch=body(g, [], arm))

    def looped():
        inputs = [(count, TensorProto.INT64, []), (going, flag, []), (state, real, s)]
        return g.pick(g.op("Loop", 2, True, g.like(s), body=body(g, inputs, trip), outputs=2))

    def scanned():
        rest = [n for i, n in enumerate(s) if i != axis % len(s)]
        graph = body(g, [(state, real, rest), (row, real, rest)], step)
        axes = {"scan_input_axes": [axis], "scan_output_axes": [g.axis(s)]}
        return g.pick(
            g.op("Scan", g.like(rest), x, body=graph, num_scan_inputs=1, outputs=2, **axes)
        )

    def listed():
        items = g.op("SplitToSequence", x, axis=axis, keepdims=g.pick([0, 1]))
        items = g.op("SequenceInsert", items, g.op("SequenceAt", items, 0))
        return g.op("ConcatFromSequence", items, axis=g.axis(s), new_axis=g.pick([0, 1]))

    return g.pick([branched, looped, scanned, listed])()


CUTS = [(0, 1, 1), (-1, 9, 1), (0, 9, 2), (1, 9, 1), (-1, -9, -1), (0, 9, 1)]
STEPS = [combined, reshaped, reshaped, relabelled, transposed, repeated, reduced, along_an_axis]
STEPS += [along_an_axis, sliced, padded, gathered, addressed, multiplied, imaged, recurrent, nested]
