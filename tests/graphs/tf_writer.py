"""Writes a GraphDef node by node, so that TensorFlow's Python code simplifies nothing."""

import contextlib
import itertools

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_library, op_def_registry

from graphs.growing import Value

OPS = {
    **{"+": "AddV2", "-": "Sub", "*": "Mul", "/": "RealDiv", "//": "FloorDiv", "%": "FloorMod"},
    **{"<": "Less", "<=": "LessEqual", ">": "Greater", ">=": "GreaterEqual", "==": "Equal"},
    **{"and": "LogicalAnd", "or": "LogicalOr", "not": "LogicalNot", "@": "MatMul", "abs": "Abs"},
    **{"min": "Minimum", "max": "Maximum", "floor": "Floor", "ceil": "Ceil", "round": "Round"},
}
FLOATS = {"element_dtype": tf.float32}


def unoptimized():
    config = tf.compat.v1.ConfigProto(
        inter_op_parallelism_threads=-1, intra_op_parallelism_threads=1
    )
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    return config


def dtype_of(value):
    return tf.as_dtype("variant" if value.dtype == "list" else value.dtype)


def shaped_like(values, models):
    return [x._replace(rank=model.rank) for x, model in zip(values, models, strict=True)]


class TfWriter:
    integer = "int32"

    def __init__(self, random, own_steps):
        self.random, self.numbers = random, itertools.count()
        self.graph = tf.compat.v1.GraphDef(versions={"producer": tf.version.GRAPH_DEF_VERSION})
        self.nodes, self.in_function = self.graph.node, False
        self.pivot = None
        """The node that a dataflow body's constants wait for."""
        self.fetchable = []
        self.dataflow = random.choice([0, 0.5, 1])
        self.own_steps = own_steps

    def node(self, op, *inputs, after=(), **attrs):
        """Adds a node and gives its outputs. Types and counts are taken from the inputs."""
        definition, name = op_def_registry.get(op), f"{op}_{next(self.numbers)}"
        sources = []
        for argument, given in zip(definition.input_arg, inputs, strict=True):
            is_list = argument.number_attr or argument.type_list_attr
            group = [self.constant(x) for x in (given if is_list else [given])]
            sources += [x.name for x in group]
            attrs[argument.number_attr] = len(group)
            attrs[argument.type_attr] = dtype_of(group[0])
            attrs[argument.type_list_attr] = [dtype_of(x) for x in group]
        waits = [*after, *([self.pivot] if self.pivot and not sources else [])]
        sources += [f"^{x.name.split(':')[0]}" for x in waits]
        node = self.nodes.add(name=name, op=op, input=sources)
        for attr in definition.attr:
            value = attrs.get(attr.name)
            if value is None:
                value = attr.default_value
            elif not isinstance(value, tf.compat.v1.AttrValue):
                value = op_def_library.value_to_attr_value(value, attr.type, attr.name)
            node.attr[attr.name].CopyFrom(value)
        return self._outputs(node, definition)

    def _outputs(self, node, definition):
        outputs = []
        for argument in definition.output_arg:
            if argument.type_list_attr:
                types = node.attr[argument.type_list_attr].list.type
            else:
                count = node.attr[argument.number_attr].i if argument.number_attr else 1
                types = [argument.type or node.attr[argument.type_attr].type] * count
            for i, number in enumerate(types):
                port = f"{argument.name}:{i}" if self.in_function else len(outputs)
                dtype = tf.as_dtype(number).name.replace("variant", "list")
                outputs.append(Value(f"{node.name}:{port}", dtype))
        if not (self.in_function or self.pivot or node.op in ("Switch", "Enter")):
            self.fetchable += [x.name for x in outputs if x.dtype not in ("list", "resource")]
        return outputs

    def op(self, op, *inputs, rank=0, **attrs):
        return self.node(op, *inputs, **attrs)[0]._replace(rank=rank)

    def input(self, declared, dtype):
        node = self.nodes.add(name=declared.name, op="Placeholder")
        node.attr["dtype"].type = tf.as_dtype(dtype).as_datatype_enum
        node.attr["shape"].shape.unknown_rank = True
        return Value(f"{declared.name}:0", dtype)

    def constant(self, value):
        if isinstance(value, Value):
            return value
        array = np.array(value, "float32" if isinstance(value, float) else "int32")
        tensor = tf.compat.v1.AttrValue(tensor=tf.make_tensor_proto(array))
        return self.op("Const", value=tensor, dtype=array.dtype)

    # ------------------------------------------------------------ tensors

    def apply(self, operator, x, *others):
        return self.op(OPS[operator], x, *others, rank=x.rank)

    def cast(self, x, dtype):
        return self.op("Cast", x, DstT=tf.as_dtype(dtype), rank=x.rank)

    def select(self, test, a, b):
        return self.op("SelectV2", test, a, b)

    def shape(self, x):
        return self.op("Shape", x, rank=1)

    def size(self, x):
        return self.op("Size", x)

    def dim(self, x, axis):
        axis -= self.random.choice([0, 0, x.rank])
        return self.op("StridedSlice", self.shape(x), [axis], [axis + 1], [1], shrink_axis_mask=1)

    def pack(self, numbers):
        return self.op("Pack", numbers, rank=1)

    def fill(self, shape):
        return self.op("Fill", shape, 1.0)

    def range(self, start, limit, step):
        return self.cast(self.op("Range", start, limit, step, rank=1), "float32")

    def slice(self, x, axis, begin, end, step):
        whole = 2**axis - 1
        masks = {
            "begin_mask": whole | (begin is None) << axis,
            "end_mask": whole | (end is None) << axis,
        }
        begins, ends = (self.pack([*[0] * axis, at or 0]) for at in (begin, end))
        return self.op("StridedSlice", x, begins, ends, [*[1] * axis, step], rank=x.rank, **masks)

    def concat(self, tensors, axis):
        return self.op("ConcatV2", tensors, axis, rank=tensors[0].rank)

    def tile(self, x, multiples):
        return self.op("Tile", x, multiples, rank=x.rank)

    def pad(self, x, before, after):
        amounts = self.op("Pack", [self.pack(before), self.pack(after)], axis=1)
        return self.op("Pad", x, amounts, rank=x.rank)

    def reshape(self, x, shape):
        return self.op("Reshape", x, shape)

    def transpose(self, x, order):
        return self.op("Transpose", x, order, rank=x.rank)

    def sum(self, x, axis, keep):
        return self.op("Sum", x, axis, keep_dims=keep, rank=x.rank - (not keep))

    def total(self, x):
        return self.op("Sum", x, list(range(x.rank)))

    def product(self, numbers):
        return self.op("Prod", numbers, 0)

    def unsqueeze(self, x, axis):
        return self.op("ExpandDims", x, axis, rank=x.rank + 1)

    def squeeze(self, x):
        return self.op("Squeeze", x, rank=None)

    def gather(self, x, index, axis):
        return self.op("GatherV2", x, index, axis, rank=x.rank - 1)

    def unique(self, x):
        return self.op("Unique", x, rank=1)

    def masked(self, x, mask):
        indices = self.op("Squeeze", self.op("Where", mask), squeeze_dims=[1])
        return self.op("GatherV2", x, indices, 0, rank=1)

    # ------------------------------------------------------------ lists

    def item_shape(self, rank):
        return self.random.choice([-1, [-1] * rank])

    def empty_list(self, rank):
        return self.op("EmptyTensorList", self.item_shape(rank), -1, rank=rank, **FLOATS)

    def unstack(self, x):
        return self.op("TensorListFromTensor", x, self.item_shape(x.rank - 1), rank=x.rank - 1)

    def push(self, items, x):
        return self.op("TensorListPushBack", items, x, rank=items.rank)

    def pop(self, items):
        return self.op("TensorListPopBack", items, -1, rank=items.rank, **FLOATS)

    def length(self, items):
        return self.op("TensorListLength", items)

    def item(self, items, index):
        return self.op("TensorListGetItem", items, index, -1, rank=items.rank, **FLOATS)

    def stack(self, items):
        asked = self.random.choice([-1, -1, [2] * items.rank])
        return self.op("TensorListStack", items, asked, rank=items.rank + 1, **FLOATS)

    def concat_list(self, items):
        return self.op("TensorListConcat", items, rank=items.rank, **FLOATS)

    # ------------------------------------------------------------ bodies

    @contextlib.contextmanager
    def within(self, nodes, in_function, pivot):
        outer = self.nodes, self.in_function, self.pivot
        self.nodes, self.in_function, self.pivot = nodes, in_function, pivot
        yield
        self.nodes, self.in_function, self.pivot = outer

    def under(self, pivot):
        return self.within(self.nodes, self.in_function, pivot)

    def function(self, arguments, body):
        """An attribute that names a new function, and the function's results."""
        function = self.graph.library.function.add()
        signature = function.signature
        signature.name, signature.is_stateful = f"f{next(self.numbers)}", True
        # Inlining would let TensorFlow skip the results that the caller does not use.
        function.attr["_noinline"].b = True
        parameters = [x._replace(name=f"p{next(self.numbers)}") for x in arguments]
        with self.within(function.node_def, True, None):
            results = [self.op("Identity", x, rank=x.rank) for x in body(parameters)]
        for x in parameters:
            signature.input_arg.add(name=x.name, type=dtype_of(x).as_datatype_enum)
        for i, x in enumerate(results):
            signature.output_arg.add(name=f"r{i}", type=dtype_of(x).as_datatype_enum)
            function.ret[f"r{i}"] = x.name
        return tf.compat.v1.AttrValue(func={"name": signature.name}), results

    def calls(self, argument_lists, body):
        f, results = self.function(argument_lists[0], body)
        attrs = {"Tout": [*map(dtype_of, results)], "f": f}
        attrs["config_proto"] = unoptimized().SerializeToString()
        made = [self.node("StatefulPartitionedCall", each, **attrs) for each in argument_lists]
        return [x for outputs in made for x in shaped_like(outputs, results)]

    def branch(self, test, values, arm):
        if self.random.random() >= self.dataflow:
            (yes, results), (no, _) = self.function(values, arm), self.function(values, arm)
            types = [*map(dtype_of, results)]
            return self.node("If", test, values, Tout=types, then_branch=yes, else_branch=no)
        switches, arms = [self.node("Switch", x, test) for x in [test, *values]], []
        for pivot, *taken in zip(*switches, strict=True):
            with self.under(pivot):
                self.pivot = self.op("Identity", pivot)
                arms.append(arm(shaped_like(taken, values)))
        return [self.op("Merge", list(pair)) for pair in zip(*arms, strict=True)]

    def loop(self, state, constants, test, body):
        """`test` and `body` get the state and then the constants."""
        if self.random.random() < self.dataflow:
            return shaped_like(self._dataflow_loop(state, constants, test, body), state)
        values = [*state, *constants]
        cond, _ = self.function(values, lambda given: [test(given)])
        step, _ = self.function(values, lambda given: [*body(given), *given[len(state) :]])
        return shaped_like(self.node("While", values, cond=cond, body=step)[: len(state)], state)

    def _dataflow_loop(self, state, constants, test, body):
        frame = {"frame_name": f"frame{next(self.numbers)}", "parallel_iterations": 1}
        entries = [self.op("Enter", x, **frame) for x in state]
        fixed = [self.op("Enter", x, is_constant=True, rank=x.rank, **frame) for x in constants]

        def given(values):
            self.pivot = self.op("Identity", values[0])
            held = [self.op("Identity", x, after=[self.pivot], rank=x.rank) for x in fixed]
            return [*shaped_like(values, state), *held]

        with self.under(entries[0]):
            heads = [self.op("Merge", [x, x]) for x in entries]
            merges = self.nodes[-len(heads) :]
            goes_on = self.op("LoopCond", test(given(heads)))
            leaving, staying = zip(*[self.node("Switch", x, goes_on) for x in heads], strict=True)
            for merge, x in zip(merges, body(given(staying)), strict=True):
                merge.input[1] = self.op("NextIteration", x).name
        return [self.op("Exit", x) for x in leaving]
