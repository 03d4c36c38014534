"""Writes an ONNX graph node by node. Its bodies declare as few shapes as onnxruntime allows."""

import itertools

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from graphs.growing import MAX_RANK, Value

OPS = {
    **{"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "//": "Div", "%": "Mod", "@": "MatMul"},
    **{"min": "Min", "max": "Max", "floor": "Floor", "ceil": "Ceil", "round": "Round"},
    "abs": "Abs",
}
TESTS = {
    **{"<": "Less", "<=": "LessOrEqual", ">": "Greater", ">=": "GreaterOrEqual", "==": "Equal"},
    **{"and": "And", "or": "Or", "not": "Not"},
}
OPSETS = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
FAR = 2**63 - 1


def type_number(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def declared(value, shape=None):
    if value.dtype == "list":
        return helper.make_tensor_sequence_value_info(value.name, TensorProto.FLOAT, None)
    return helper.make_tensor_value_info(value.name, type_number(value.dtype), shape)


class OnnxWriter:
    integer = "int64"

    def __init__(self, random):
        self.random, self.numbers = random, itertools.count()
        self.nodes, self.functions, self.inputs = [], [], []
        self.made = []
        """The outputs of the nodes of the graph that is being written."""
        self.own_steps = [expanded, split, top, scan, scan_outputs, mapped, inserted]

    def model(self, with_shapes):
        inputs = [declared(x, axes if with_shapes else None) for x, axes in self.inputs]
        outputs = [declared(x) for x in self.made if x.dtype != "list"]
        graph = helper.make_graph(self.nodes, "main", inputs, outputs)
        return helper.make_model(
            graph, ir_version=10, opset_imports=OPSETS, functions=self.functions
        )

    def fresh(self, models):
        return [x._replace(name=f"t{next(self.numbers)}") for x in models]

    def node(self, op, inputs, models, **attrs):
        """Adds a node whose outputs have the dtypes and ranks of `models`."""
        names = ["" if x is None else self.constant(x).name for x in inputs]
        outputs = self.fresh(models)
        self.nodes.append(helper.make_node(op, names, [x.name for x in outputs], **attrs))
        self.made += outputs
        return outputs

    def op(self, op, *inputs, dtype=None, rank=0, **attrs):
        return self.node(op, inputs, [Value("", dtype or inputs[0].dtype, rank)], **attrs)[0]

    def input(self, stated, dtype):
        value = Value(stated.name, dtype)
        self.inputs.append((value, None if stated.hidden else stated.axes))
        return value

    def constant(self, value):
        if isinstance(value, Value):
            return value
        array = np.array(value, "float32" if isinstance(value, float) else None)
        return self.op("Constant", value=numpy_helper.from_array(array), dtype=array.dtype.name)

    # ------------------------------------------------------------ tensors

    def apply(self, operator, x, *others):
        dtype = "bool" if operator in TESTS else x.dtype
        return self.op((OPS | TESTS)[operator], x, *others, dtype=dtype, rank=x.rank)

    def cast(self, x, dtype):
        return self.op("Cast", x, to=type_number(dtype), dtype=dtype, rank=x.rank)

    def select(self, test, a, b):
        return self.op("Where", test, a, b, dtype=a.dtype)

    def shape(self, x):
        return self.op("Shape", x, dtype="int64", rank=1)

    def size(self, x):
        return self.op("Size", x, dtype="int64")

    def dim(self, x, axis):
        return self.op("Gather", self.shape(x), axis - self.random.choice([0, 0, x.rank]))

    def pack(self, numbers):
        vectors = [self.op("Unsqueeze", n, [0], dtype="int64") for n in numbers]
        return self.op("Concat", *vectors, axis=0, rank=1)

    def fill(self, shape):
        one = numpy_helper.from_array(np.ones(1, "float32"))
        return self.op("ConstantOfShape", shape, value=one, dtype="float32")

    def range(self, start, limit, step):
        return self.cast(self.op("Range", start, limit, step, dtype="int64", rank=1), "float32")

    def slice(self, x, axis, begin, end, step):
        first, last = (0, FAR) if step > 0 else (-1, -FAR)
        ends = [first if begin is None else begin], [last if end is None else end]
        return self.op("Slice", x, *map(self.pack, ends), [axis], [step], rank=x.rank)

    def concat(self, tensors, axis):
        """Fails the run if the other axes differ, which the kernel overlooks in an empty input."""
        rank = tensors[0].rank
        gaps = self.apply("abs", self.apply("-", *map(self.shape, tensors)))
        others = self.apply("*", gaps, [int(i != axis % rank) for i in range(rank)])
        self.op("Gather", [0], self.total(others), dtype="int64")
        return self.op("Concat", *tensors, axis=axis, rank=rank)

    def tile(self, x, multiples):
        return self.op("Tile", x, multiples, rank=x.rank)

    def pad(self, x, before, after):
        return self.op("Pad", x, self.pack([*before, *after]), rank=x.rank)

    def reshape(self, x, shape):
        return self.op("Reshape", x, shape, allowzero=self.random.choice([0, 0, 1]))

    def transpose(self, x, order):
        return self.op("Transpose", x, perm=order, rank=x.rank)

    def sum(self, x, axis, keep):
        return self.op("ReduceSum", x, [axis], keepdims=int(keep), rank=x.rank - (not keep))

    def total(self, x):
        return self.op("ReduceSum", x, keepdims=0)

    def product(self, numbers):
        return self.op("ReduceProd", numbers, keepdims=0)

    def unsqueeze(self, x, axis):
        return self.op("Unsqueeze", x, [axis], rank=x.rank + 1)

    def squeeze(self, x):
        return self.op("Squeeze", x, rank=None)

    def gather(self, x, index, axis):
        return self.op("Gather", x, index, axis=axis, rank=x.rank - 1)

    def unique(self, x):
        return self.op("Unique", x, rank=1)

    def masked(self, x, mask):
        if self.random.random() < 0.5:
            return self.op("Compress", x, mask, rank=1)
        indices = self.op("Squeeze", self.op("NonZero", mask, dtype="int64"), [0])
        return self.op("Gather", x, indices, rank=1)

    # ------------------------------------------------------------ lists

    def empty_list(self, rank):
        return self.op("SequenceEmpty", dtype="list", rank=rank)

    def unstack(self, x):
        return self.op("SplitToSequence", x, keepdims=0, dtype="list", rank=x.rank - 1)

    def push(self, items, x):
        return self.op("SequenceInsert", items, x, rank=items.rank)

    def pop(self, items):
        return self.op("SequenceErase", items, rank=items.rank)

    def length(self, items):
        return self.op("SequenceLength", items, dtype="int64")

    def item(self, items, index):
        return self.op("SequenceAt", items, index, dtype="float32", rank=items.rank)

    def stack(self, items):
        return self.concat_list(items, new_axis=1)

    def concat_list(self, items, new_axis=0):
        attrs = {"axis": 0, "new_axis": new_axis, "rank": items.rank + new_axis}
        whole = self.op("ConcatFromSequence", items, dtype="float32", **attrs)

        def fits(given):
            row = self.unsqueeze(given[0], 0) if new_axis else given[0]
            return [self.concat([whole, row], 0)]

        body, _ = self.subgraph([items._replace(dtype="float32")], fits)
        self.op("SequenceMap", items, body=body)
        return whole

    # ------------------------------------------------------------ bodies

    def subgraph(self, models, body, shapes=()):
        """A graph and its results. `shapes` are those that its first inputs declare."""
        outer, parameters = (self.nodes, self.made), self.fresh(models)
        self.nodes, self.made = [], []
        results = [self.op("Identity", x, rank=x.rank) for x in body(parameters)]
        inputs = [*itertools.starmap(declared, itertools.zip_longest(parameters, shapes))]
        graph = helper.make_graph(self.nodes, "body", inputs, [*map(declared, results)])
        self.nodes, self.made = outer
        return graph, results

    def calls(self, argument_lists, body):
        graph, results = self.subgraph(argument_lists[0], body)
        name = f"f{next(self.numbers)}"
        ports = ([x.name for x in each] for each in (graph.input, graph.output))
        self.functions.append(helper.make_function("local", name, *ports, graph.node, OPSETS))
        made = [self.node(name, each, results, domain="local") for each in argument_lists]
        return [x for outputs in made for x in outputs]

    def branch(self, test, values, arm):
        (yes, results), (no, _) = (self.subgraph([], lambda _: arm(values)) for _ in range(2))
        return self.node("If", [test], results, then_branch=yes, else_branch=no)

    def loop(self, state, constants, test, body):
        """`test` and `body` get the state and then the constants."""

        def trip(_count, _going, *given):
            following = body([*given, *constants])
            following = [x._replace(rank=y.rank) for x, y in zip(following, state, strict=True)]
            return [test([*following, *constants]), *following]

        most = self.random.choice([None, None, 2])
        return self.repeated(most, test([*state, *constants]), state, trip)

    def repeated(self, most, start, state, trip, shapes=([], [])):
        counters = [Value("", "int64"), Value("", "bool")]
        body, results = self.subgraph([*counters, *state], lambda given: trip(*given), shapes)
        stacks = [x._replace(rank=None) for x in results[1 + len(state) :]]
        return self.node("Loop", [most, start, *state], [*state, *stacks], body=body)


# ---------------------------------------------------------------- steps that only ONNX has


def expanded(g):
    x = g.tensor()
    sizes = [g.pick([1, g.size()]) for _ in range(g.between(1, MAX_RANK))]
    return [g.w.op("Expand", x, g.w.pack(sizes), rank=max(x.rank, len(sizes)))]


def split(g):
    x = g.tensor()
    if g.chance(0.5):
        return g.w.node("Split", [x], [x, x], axis=g.axis(x), num_outputs=2)
    size = g.w.apply("max", g.number(), 1)
    return [g.w.op("SplitToSequence", x, size, axis=g.axis(x), dtype="list", rank=x.rank)]


def top(g):
    x = g.tensor()
    models = [x, x._replace(dtype="int64")]
    return g.w.node("TopK", [x, g.w.pack([g.size()])], models, axis=g.axis(x))[:1]


def inserted(g):
    w, x = g.w, g.tensor()
    items = w.op("SequenceConstruct", x, g.tensor(x.rank), dtype="list", rank=x.rank)
    at = g.pick([0, -1, g.number()])
    return [w.op("SequenceInsert", items, g.tensor(x.rank), at, rank=x.rank)]


def scan(g):
    w, state, x, passed = g.w, g.tensor(), g.tensor(), g.passed()
    if g.depth > 1:
        return []

    def padded(x):
        """The kernel makes up the shapes of a scan of no steps, and may crash on an empty slice."""
        return w.pad(x, [0] * x.rank, [1] * x.rank)

    def step(given):
        inner = g.inside([*passed, *given])
        row = padded(inner.tensor(g.between(1, 2)))
        return [g.pick([given[0], inner.following(given[0])]), row]

    body, (_, row) = w.subgraph([state, x._replace(rank=x.rank - 1)], step)
    axes = {"scan_input_axes": [g.axis(x)], "scan_output_axes": [g.between(-1, 1)]}
    models = [state, row._replace(rank=row.rank + 1)]
    return w.node("Scan", [state, padded(x)], models, body=body, num_scan_inputs=1, **axes)


def scan_outputs(g):
    """A counted loop, whose body may take its counter and its condition as vectors."""
    w, state, passed = g.w, g.tensor(), g.passed()
    if g.depth > 1:
        return []

    def trip(count, going, x):
        inner = g.inside([*passed, x, w.op("Squeeze", count)])
        rows = g.pick([inner.tensor(), x, count, going])
        return [g.pick([going, inner.truth()]), inner.following(x), rows]

    shapes = [g.pick([[], [], [1]]) for _ in range(2)]
    last, rows = w.repeated(g.trips(), g.pick([True, g.truth()]), [state], trip, shapes)
    return [last, w.cast(rows, "float32")]


def mapped(g):
    if not g.of("list") or g.depth > 1:
        return []
    items, passed = g.recent(g.of("list")), g.passed()
    body, (item,) = g.w.subgraph(
        [items._replace(dtype="float32")], lambda given: [g.inside([*passed, *given]).tensor()]
    )
    results = g.w.op("SequenceMap", items, body=body, rank=item.rank)
    return [results, g.read(results)]
