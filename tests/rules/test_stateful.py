"""Stateful and control-flow rules, checked against runs of small TensorFlow graphs.

A case builds a graph on `x: [n, 3]` and `y: [m, 3]`. It returns ops to run, and pairs of a tensor
and the shape that must be inferred for it. Every tensor on the way must fit every run.
"""

import contextlib
import functools
import re

import pytest

import shapewright
from shapewright.report.inference import as_json

tf = pytest.importorskip("tensorflow")
np = pytest.importorskip("numpy")
v1, raw = tf.compat.v1, tf.raw_ops
F32, I32, I64 = tf.float32, tf.int32, tf.int64

SIZES = [(1, 1), (2, 5), (4, 2)]
CASES = {}


def case(*styles):
    """Registers a graph, in dataflow control flow (1) or in that of functions (2)."""

    def register(build):
        CASES.update({f"{build.__name__}-{style}": (build, style) for style in styles})

    return register


def rows(x):
    return tf.shape(x)[0]


def loop(test, body, *state):
    loose = (tf.TensorShape([]), *[tf.TensorShape(None)] * len(state))
    step = lambda i, *s: (i + 1, *body(i, *s))  # noqa: E731
    return v1.while_loop(test, step, (tf.constant(0), *state), loose)[1:]


def times(count, body, *state):
    return loop(lambda i, *_: i < count, body, *state)


def after(*ops):
    return tf.control_dependencies(ops)


def shaped(tensors, *shapes):
    return list(zip(tensors, shapes, strict=True))


# ---------------------------------------------------------------- loops and branches


@case(1, 2)
def counted_loops(x, y):
    def grow(_, a):
        return [tf.concat([a, tf.ones([1, 3])], 0)]

    def doubled(_, a):
        return [tf.concat([a, a], 0)]

    def nested(_, a):
        return times(rows(y), grow, a)

    return [
        (times(5, grow, x)[0], "n + 5, 3"),
        (times(0, grow, x)[0], "n, 3"),
        (times(rows(y) - 1, grow, x)[0], "m + n - 1, 3"),
        (times(rows(y) - 3, grow, x)[0], "n + max(m - 3, 0), 3"),
        (times(rows(x), lambda i, a: [tf.concat([a, x[i : i + 1]], 0)], y)[0], "m + n, 3"),
        (times(rows(x) - 1, lambda _, a: [a[1:]], x)[0], "1, 3"),
        (times(3, lambda _, a: [a[1:]], x)[0], "?, 3"),
        (times(2, nested, x)[0], "2 * m + n, 3"),
        (times(3, lambda i, a: times(i, grow, a), x)[0], "?, 3"),
        (times(rows(y), doubled, x)[0], "?, 3"),
        (times(rows(y), lambda _, a: [tf.transpose(a)], x)[0], "?, ?"),
        (times(rows(y), lambda _, a: [a[None]], x)[0], None),
        *shaped(times(rows(y), lambda _, a, b: [b, a], x, y), "?, 3", "?, 3"),
        (times(rows(y), lambda i, _: [tf.zeros([i])], x)[0], "m - 1"),
    ]


@case(1, 2)
def uncounted_loops(x, y):
    def small(_, a, *__):
        return tf.reduce_sum(a) < 11

    def grow(_, *state):
        return [tf.concat([a, tf.ones([1, 3])], 0) for a in state]

    a, b = loop(small, grow, x, y)
    halved = loop(lambda _, a: rows(a) > 1, lambda _, a: [a[::2]], y)[0]
    filtered = loop(
        lambda i, a: i < 2, lambda _, a: [tf.gather(a, tf.where(a[:, 0] > 2)[:, 0])], x
    )[0]
    return [
        (tf.zeros([rows(a) - rows(b) + rows(y)]), "n"),
        (loop(small, lambda _, a: [a * 2], x)[0], "n, 3"),
        (loop(lambda _, a: rows(a) < 7, grow, x)[0], "n + max(7 - n, 0), 3"),
        (halved, "?, 3"),
        (filtered, "?, 3"),
    ]


@case(1, 2)
def branches(x, y):
    data = tf.reduce_sum(x) > 5
    widened = v1.cond(tf.equal(rows(x), rows(y)), lambda: tf.concat([x, y], 1), lambda: x)
    options = [lambda: x, lambda: x[:, :2], lambda: x[:, :1]]
    inner = lambda: v1.cond(rows(y) > 1, lambda: x, lambda: x * 2)  # noqa: E731
    grown = lambda: times(2, lambda _, a: [tf.concat([a, y], 0)], x)[0]  # noqa: E731
    sometimes = lambda i, a: [v1.cond(i > 0, lambda: tf.concat([a, y], 0), lambda: a)]  # noqa: E731
    return [
        (v1.cond(data, lambda: x, lambda: y), "?, 3"),
        (v1.cond(rows(x) > 0, lambda: x, lambda: y), "n, 3"),
        (v1.cond(data, inner, lambda: x), "n, 3"),
        (v1.cond(rows(x) > 0, grown, lambda: x), "2 * m + n, 3"),
        (v1.cond(data, grown, lambda: x), "?, 3"),
        (widened, "n, 6 if m == n else 3"),
        (times(3, sometimes, x)[0], "?, 3"),
        (tf.switch_case(rows(x) - 2, options), "n, ?"),
        (tf.switch_case(rows(x) * 0 + 1, options), "n, 2"),
    ]


@case(1, 2)
def gradients(x, y):
    weights = tf.ones([3, 3])
    scanned = tf.scan(lambda a, row: tf.tanh(a @ weights + row), x, y)
    mapped = tf.map_fn(lambda row: tf.map_fn(lambda other: other * row, y), x)
    picked = v1.cond(tf.reduce_sum(x) > 5, lambda: tf.tanh(x * x), lambda: x * 2)
    return [
        (scanned, "n, m, 3"),
        (mapped, "n, m, 3"),
        *shaped(tf.gradients([scanned, scanned[0]], [x, y, weights]), "n, 3", "m, 3", "3, 3"),
        *shaped(tf.gradients(mapped, [x, y]), "n, 3", "m, 3"),
        (tf.gradients(picked, x)[0], "n, 3"),
    ]


@case(2)
def broadcast_gradients(x, y):
    total = x[:, None] - tf.reduce_mean(x[:, None] + y, 2, keepdims=True)
    shapes = [tf.shape(total), tf.shape(x[:, None])]
    _, axes = raw.BroadcastGradientArgs(s0=shapes[0], s1=shapes[1])
    return [(tf.reduce_sum(total, axes, keepdims=True), "n, 1, 3")]


@case(2)
def control_flow_with_state(x, y):
    noisy = lambda a: a + tf.random.uniform([], seed=0)  # noqa: E731
    options = [lambda: noisy(x), lambda: x]
    return [
        (times(2, lambda _, a: [noisy(a)], x)[0], "n, 3"),
        (v1.cond(rows(y) > 1, *options), "n, 3"),
        (tf.switch_case(rows(y) - 1, options), "n, 3"),
        (tf.function(noisy)(x), "n, 3"),
    ]


@case(1)
def transfers(x, y):
    here = "/job:localhost/replica:0/task:0/device:CPU:0"
    route = {"tensor_name": "t", "send_device": here, "recv_device": here}
    route["send_device_incarnation"] = 1
    with after(raw.Send(tensor=x, **route)):
        return [(raw.Recv(tensor_type=F32, **route), "n, 3")]


@case(2)
def functions(x, y):
    any_rows = tf.TensorSpec([None, 3])
    grow = tf.function(lambda i, a: tf.concat([a, a[:1]], 0))
    body = grow.get_concrete_function(tf.TensorSpec([], I32), any_rows)
    twice = tf.function(lambda a: tf.concat([a, a], 0))
    on_row = twice.get_concrete_function(tf.TensorSpec([3]))
    on_rows = twice.get_concrete_function(any_rows)
    each = raw.MapDefun(
        arguments=[x], captured_inputs=[], output_types=[F32], output_shapes=[[None]], f=on_row
    )
    return [
        (twice(x), "2 * n, 3"),
        (raw.For(start=0, limit=rows(y), delta=1, input=[x], body=body)[0], "m + n, 3"),
        (raw.For(start=6, limit=0, delta=-2, input=[x], body=body)[0], "n + 3, 3"),
        (raw.RemoteCall(target="/cpu:0", args=[x], Tout=[F32], f=on_rows)[0], "2 * n, 3"),
        (each[0], "n, 6"),
        (raw.FakeParam(dtype=F32, shape=[None, 3]), "0, 3"),
    ]


# ---------------------------------------------------------------- containers


@case(1, 2)
def tensor_arrays(x, y):
    def filled(array, item):
        body = lambda i, a: (i + 1, a.write(i, item(i)))  # noqa: E731
        return v1.while_loop(lambda i, _: i < rows(x), body, (0, array))[1]

    def new(**options):
        return tf.TensorArray(F32, rows(x), infer_shape=False, clear_after_read=False, **options)

    even, uneven = filled(new(), lambda _: y), filled(new(), lambda i: x[: i + 1])
    growing = filled(tf.TensorArray(F32, 0, dynamic_size=True), lambda _: y)
    pieces = tf.TensorArray(F32, 2, infer_shape=False).split(
        tf.concat([x, y], 0), [rows(x), rows(y)]
    )
    return [
        (even.stack(), "n, m, 3"),
        (even.concat(), "m * n, 3"),
        (even.gather([0, 0]), "2, m, 3"),
        (uneven.read(0), "?, 3"),
        (uneven.concat(), "?, 3"),
        (growing.stack(), "n, m, 3" if v1.control_flow_v2_enabled() else "?, m, 3"),
        (new().unstack(x).read(0), "3"),
        (new(element_shape=[7]).read(0), "7"),
        (pieces.read(1), "?, 3"),
        new().close(),
    ]


@case(2)
def lists(x, y):
    typed = {"element_dtype": F32}
    anything = {"element_shape": -1, **typed}

    def stacked(handle):
        return raw.TensorListStack(input_handle=handle, **anything)

    def item(handle, index, shape=-1):
        return raw.TensorListGetItem(input_handle=handle, index=index, element_shape=shape, **typed)

    of_x = raw.TensorListFromTensor(tensor=x, element_shape=[-1])
    empty = raw.EmptyTensorList(max_num_elements=-1, **anything)
    one = raw.TensorListPushBack(input_handle=empty, tensor=x)
    two = raw.TensorListPushBack(input_handle=one, tensor=y)
    blank = raw.TensorListReserve(element_shape=[-1, 3], num_elements=2, **typed)
    half, other = (raw.TensorListSetItem(input_handle=blank, index=i, item=x) for i in (0, 1))
    rest, top = raw.TensorListPopBack(input_handle=of_x, **anything)
    spread = {"tensor": x[:1], "indices": [3]}
    second = spread | {"indices": [1]}
    joined = raw.TensorListConcatV2(input_handle=half, leading_dims=[9, 9], **anything)
    batch = raw.TensorListPushBackBatch(input_handles=of_x[None], tensor=y[:1])
    return [
        (top, "3"),
        (tf.zeros([raw.TensorListLength(input_handle=rest)]), "n - 1"),
        (item(two, 0), "?, 3"),
        (item(blank, 1, tf.shape(y)), "m, 3"),
        (item(half, 1), "n, 3"),
        (item(half, 1, tf.shape(y)), "?, 3"),
        (stacked(half), "2, n, 3"),
        (stacked(raw.ZerosLike(x=of_x)), "n, 3"),
        (stacked(raw.AddN(inputs=[half, other])), "2, n, 3"),
        (stacked(raw.TensorListResize(input_handle=of_x, size=rows(y))), "m, 3"),
        (stacked(raw.TensorListScatter(element_shape=-1, **spread)), "4, 3"),
        (stacked(raw.TensorListScatterV2(element_shape=-1, num_elements=6, **spread)), "6, 3"),
        (
            stacked(raw.TensorListScatterIntoExistingList(input_handle=of_x, **second)),
            "max(n, 2), 3",
        ),
        (stacked(raw.TensorListConcatLists(input_a=of_x, input_b=rest, **typed)), "2 * n - 1, 3"),
        (raw.TensorListConcat(input_handle=one, **typed)[0], "n, 3"),
        (raw.TensorListElementShape(input_handle=blank, shape_type=I32), "2"),
        (raw.TensorListElementShape(input_handle=two, shape_type=I32), ""),
        (raw.Shape(input=two), "0"),
        *shaped(joined, "?, 3", "2"),
        (batch, "1"),
    ]


@case(2)
def optionals_and_maps(x, y):
    def value(optional):
        return raw.OptionalGetValue(optional=optional, output_types=[F32], output_shapes=[None])[0]

    some = raw.OptionalFromValue(components=[x])
    entries = raw.TensorMapInsert(input_handle=raw.EmptyTensorMap(), key=[1, 2], value=y)
    key = {"input_handle": entries, "key": [1, 2]}
    return [
        (value(raw.AddN(inputs=[some, raw.ZerosLike(x=some)])), "n, 3"),
        (raw.OptionalHasValue(optional=raw.OptionalNone()), ""),
        (raw.TensorMapLookup(value_dtype=F32, **key), "m, 3"),
        (raw.TensorMapHasKey(**key), ""),
        (raw.TensorMapSize(input_handle=raw.TensorMapErase(value_dtype=F32, **key)), ""),
        (raw.TensorMapStackKeys(input_handle=entries, key_dtype=I32), "?, 2"),
    ]


@case(2)
def ragged_variants(x, y):
    def packed(splits, batched):
        return raw.RaggedTensorToVariant(
            rt_nested_splits=splits, rt_dense_values=x, batched_input=batched
        )

    def unpacked(variant, inner, outer):
        splits, values = raw.RaggedTensorFromVariant(
            encoded_ragged=variant, input_ragged_rank=inner, output_ragged_rank=outer, Tvalues=F32
        )
        return [*splits, values]

    splits = tf.range(tf.cast(rows(x), I64) + 1)
    each = packed([splits], True)
    gradient = raw.RaggedTensorToVariantGradient(
        encoded_ragged_grad=each, row_splits=splits, dense_values_shape=tf.shape(x), Tvalues=F32
    )
    return [
        (each, "n"),
        (gradient, "n, 3"),
        *shaped(unpacked(each, 0, 1), "n + 1", "?, 3"),
        *shaped(unpacked(packed([splits], False), 1, 1), "n + 1", "n, 3"),
        *shaped(unpacked(packed([splits, splits], True), 1, 2), "n + 1", "?", "?, 3"),
        (packed([], True), "n"),
    ]


@case(1)
def older_arrays_and_stacks(x, y):
    # An import lowers the graph's version, and ops that were removed later are back.
    tf.import_graph_def(v1.GraphDef(versions={"producer": 15}))
    results = []
    for make, push, pop, close in [
        (raw.Stack(elem_type=F32), raw.StackPush, raw.StackPop, raw.StackClose),
        (
            raw.StackV2(max_size=-1, elem_type=F32),
            raw.StackPushV2,
            raw.StackPopV2,
            raw.StackCloseV2,
        ),
    ]:
        with after(push(handle=make, elem=x)):
            results.append((top := pop(handle=make, elem_type=F32), "n, 3"))
        with after(top):
            results.append(close(handle=make))
    for version in ("", "V2"):

        def op(name, version=version, **arguments):
            return getattr(raw, f"TensorArray{name}{version}")(**arguments)

        array = op("", size=rows(x), dtype=F32, clear_after_read=False)
        flow = op("Scatter", handle=array, indices=tf.range(rows(x)), value=x, flow_in=0.0)
        given = {"handle": array, "flow_in": flow}
        gradient = op("Grad", source="g", **given)
        written = op("Write", handle=gradient, index=0, value=y[0], flow_in=flow)
        results += [
            (op("Read", index=0, dtype=F32, **given), "3"),
            (op("Read", handle=gradient, index=0, dtype=F32, flow_in=written), "3"),
            (op("Gather", indices=[0, 0], dtype=F32, **given), "2, 3"),
            (op("Concat", dtype=F32, **given)[0], "3 * n"),
            (tf.zeros([op("Size", **given)]), "n"),
            op("Close", handle=op("", size=1, dtype=F32)),
        ]
    array = raw.TensorArray(size=rows(x), dtype=F32)
    flow = raw.TensorArrayUnpack(handle=array, value=x, flow_in=0.0)
    return [*results, (raw.TensorArrayPack(handle=array, flow_in=flow, dtype=F32), "n, 3")]


# ---------------------------------------------------------------- queues


@case(1)
def queues(x, y):
    results = []
    for version in ("", "V2"):

        def op(name, version=version, **arguments):
            return getattr(raw, name + version)(**arguments)

        loose = op("FIFOQueue", component_types=[F32])
        with after(*[op("QueueEnqueue", handle=loose, components=[t]) for t in (x, y)]):
            results += shaped(op("QueueDequeue", handle=loose, component_types=[F32]), "?, 3")
            results += [(op(name, handle=loose), "") for name in ("QueueSize", "QueueIsClosed")]
        for name, declared, items, shape in [
            ("FIFOQueue", [3], [x], "3"),
            ("RandomShuffleQueue", [3], [x], "3"),
            ("PaddingFIFOQueue", [None], [x], "?"),
            ("PriorityQueue", [3], [tf.cast(x[:, 0], I64), x], "3"),
        ]:
            queue = op(name, component_types=[F32], shapes=[declared])
            taking = {"handle": queue, "n": rows(x), "component_types": [t.dtype for t in items]}
            with after(*[op("QueueEnqueueMany", handle=queue, components=items) for _ in "ab"]):
                results.append((op("QueueDequeueMany", **taking)[-1], f"n, {shape}"))
                results.append((op("QueueDequeueUpTo", **taking)[-1], f"?, {shape}"))
        spare = op("FIFOQueue", component_types=[F32])
        results.append(op("QueueClose", handle=spare, cancel_pending_enqueues=True))
    return results


@case(1)
def staging(x, y):
    area = {"dtypes": [F32, F32], "shared_name": "area"}
    with after(raw.Stage(values=[x, y[0]], shared_name="area")):
        results = shaped(peeked := raw.StagePeek(index=0, **area), "?, 3", "3")
    with after(*peeked):
        results += [*shaped(raw.Unstage(**area), "?, 3", "3"), (raw.StageSize(**area), "")]
    for family in ("Map", "OrderedMap"):

        def op(name, family=family, **arguments):
            return getattr(raw, family + name)(**area | {"shared_name": family} | arguments)

        key = tf.cast(rows(x), I64)
        with after(op("Stage", key=key, indices=[0, 1], values=[x, y[0]])):
            results += shaped(peeked := op("Peek", key=key, indices=[0, 1]), "?, 3", "3")
        with after(*peeked):
            results += shaped(op("Unstage", key=key, indices=[0, 1]), "?, 3", "3")
        results += [(op("Size"), ""), (op("IncompleteSize"), "")]
    return results


@case(1)
def barriers_and_accumulators(x, y):
    barrier = raw.Barrier(component_types=[F32], shapes=[[3]])
    keys = tf.as_string(tf.range(rows(x)))
    with after(raw.BarrierInsertMany(handle=barrier, keys=keys, values=x, component_index=0)):
        ready = raw.BarrierReadySize(handle=barrier)
        order, _, values = raw.BarrierTakeMany(
            handle=barrier, num_elements=rows(x), component_types=[F32]
        )
    dense = v1.ConditionalAccumulator(F32, shape=[3])
    sparse = v1.SparseConditionalAccumulator(F32, shape=[9, 3])
    places = tf.range(tf.cast(rows(x), I64))
    with after(dense.apply_grad(x[0], 99), sparse.apply_grad(places, x, [9, 3], 99)):
        return [
            *shaped([ready, order, values[0]], "", "n", "n, 3"),
            (dense.take_grad(1), "3"),
            (dense.num_accumulated(), ""),
            *shaped(sparse.take_grad(1), "?", "?, 3", "2"),
        ]


# ---------------------------------------------------------------- variables


def variable(shape, resource=True, dtype=F32):
    """The handle or the reference of a variable of ones."""
    made = v1.Variable(np.ones(shape, dtype.as_numpy_dtype), use_resource=resource)
    return made.handle if resource else made._ref()


@case(1)
def variables(x, y):
    handle, ref = variable([9, 3]), variable([9, 3], False)
    places, cut = tf.range(rows(x)), {"begin": [0], "end": [rows(x)], "strides": [1], "value": x}
    results = [
        (raw.ResourceGather(resource=handle, indices=places[None], dtype=F32), "1, n, 3"),
        (raw.ResourceGather(resource=handle, indices=[[0]] * 9, dtype=F32, batch_dims=1), "9, 1"),
        (raw.ResourceGatherNd(resource=handle, indices=places[:, None], dtype=F32), "n, 3"),
        (tf.zeros(raw.VariableShape(input=handle)), "9, 3"),
        (raw.VarIsInitializedOp(resource=handle), ""),
        (raw.IsVariableInitialized(ref=ref), ""),
        (raw.StridedSliceAssign(ref=ref, **cut), "9, 3"),
        raw.ResourceStridedSliceAssign(ref=handle, **cut),
        (raw.CountUpTo(ref=variable([], False, I32), limit=99), ""),
        (raw.ResourceCountUpTo(resource=variable([], True, I32), limit=99, T=I32), ""),
        (raw.RefSelect(index=1, inputs=[ref, variable([2], False)]), "2"),
    ]
    for name in ("Add", "Sub"):
        results.append((getattr(raw, f"Assign{name}")(ref=ref, value=tf.ones([9, 3])), "9, 3"))
        results.append(getattr(raw, f"Assign{name}VariableOp")(resource=handle, value=ref))
    for name in ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max"):
        moved = {"indices": places, "updates": x}
        results.append((getattr(raw, f"Scatter{name}")(ref=ref, **moved), "9, 3"))
        results.append(getattr(raw, f"ResourceScatter{name}")(resource=handle, **moved))
        if name not in ("Mul", "Div"):
            moved = {"indices": places[:, None], "updates": x}
            results.append((getattr(raw, f"ScatterNd{name}")(ref=ref, **moved), "9, 3"))
            results.append(getattr(raw, f"ResourceScatterNd{name}")(ref=handle, **moved))
    scratch = raw.TemporaryVariable(shape=[3], dtype=F32, var_name="scratch")
    filled = raw.Assign(ref=scratch, value=x[0])
    return [*results, (raw.DestroyTemporaryVariable(ref=filled, var_name="scratch"), "3")]


@case(1)
def resized_variables(x, y):
    first, twin = (raw.VarHandleOp(dtype=F32, shape=[2, 3], shared_name="v") for _ in "ab")
    with after(raw.AssignVariableOp(resource=first, value=x)):
        results = [(raw.ReadVariableOp(resource=twin, dtype=F32), "?, 3")]
    ref = variable([2, 3], False)
    with after(before := raw.Shape(input=ref)):
        resized = raw.Assign(ref=ref, value=y, validate_shape=False)
    with after(resized):
        later = raw.Shape(input=ref)
    return [*results, (resized, "m, 3"), (tf.zeros(before), "?, 3"), (tf.zeros(later), "?, 3")]


@case(1)
def optimizers(x, y):
    def step(name):
        definition = x.graph.op_def_for_type(name)
        arguments = {}
        for argument in definition.input_arg:
            if argument.is_ref or argument.type == tf.resource:
                value = slots[argument.is_ref][len(arguments)]
            elif argument.name in ("grad", "delta"):
                value = x if "Sparse" in name else tf.ones([9, 3])
            else:
                special = {"indices": tf.range(rows(x)), "global_step": 1, "lr_power": -0.5}
                value = special.get(argument.name, 0.5)
            arguments[argument.name] = value
        made = getattr(raw, name)(**arguments)
        return (made, "9, 3") if definition.output_arg else made

    slots = [[variable([9, 3], resource) for _ in range(4)] for resource in (True, False)]
    return [step(name) for name in dir(raw) if re.match("(Resource)?(Sparse)?Apply", name)]


@case(2)
def generators(x, y):
    state = variable([3], True, I64)
    drawn = {"resource": state, "algorithm": 1, "shape": tf.shape(x)}
    names = ["StandardNormalV2", "TruncatedNormal", "Uniform", "UniformFullInt"]
    return [
        *[(getattr(raw, f"Stateful{name}")(**drawn), "n, 3") for name in names],
        (raw.StatefulUniformInt(minval=0, maxval=5, **drawn), "n, 3"),
        (raw.StatefulRandomBinomial(counts=3.0, probs=0.5, **drawn), "n, 3"),
        (raw.RngReadAndSkip(resource=state, alg=1, delta=1), "3"),
        raw.RngSkip(resource=state, algorithm=1, delta=1),
        raw.ConsumeMutexLock(mutex_lock=raw.MutexLock(mutex=raw.MutexV2())),
    ]


# ---------------------------------------------------------------- tables and datasets


@case(2)
def tables(x, y):
    keys, types = tf.cast(x, I64), {"key_dtype": I64, "value_dtype": F32}
    ends = {"empty_key": tf.constant([-1] * 3, I64), "deleted_key": tf.constant([-2] * 3, I64)}
    fixed = raw.HashTableV2(**types)
    with after(raw.InitializeTableV2(table_handle=fixed, keys=keys[0, :1], values=[1.0])):
        results = [
            (raw.LookupTableFindV2(table_handle=fixed, keys=keys, default_value=0.0), "n, 3")
        ]
    for table, values, found, exported in [
        (raw.MutableHashTableV2(**types), x, "n, 3", ("?", "?")),
        (raw.AnonymousMutableHashTable(**types), x, "n, 3", ("?", "?")),
        (
            raw.MutableHashTableOfTensorsV2(value_shape=[1], **types),
            x[..., None],
            "n, 3, 1",
            ("?", "?, 1"),
        ),
        (raw.MutableDenseHashTableV2(value_dtype=F32, **ends), x[:, 0], "n", ("?, 3", "?, 1")),
    ]:
        entries = {"table_handle": table, "keys": keys}
        default = tf.zeros([1] if values.shape.rank == 3 else [])
        with after(raw.LookupTableInsertV2(values=values, **entries)):
            results += [
                (raw.LookupTableFindV2(default_value=default, **entries), found),
                (raw.LookupTableSizeV2(table_handle=table), ""),
                *shaped(
                    raw.LookupTableExportV2(table_handle=table, Tkeys=I64, Tvalues=F32), *exported
                ),
            ]
        results.append(raw.LookupTableRemoveV2(**entries))
    return results


@case(1)
def older_tables_and_accumulators(x, y):
    table = raw.MutableHashTable(key_dtype=I64, value_dtype=F32)
    entries = {"table_handle": table, "keys": tf.cast(x, I64)}
    sums = raw.ConditionalAccumulator(dtype=F32, shape=[3])
    added = raw.AccumulatorApplyGradient(handle=sums, local_step=99, gradient=x[0])
    with after(raw.LookupTableInsert(values=x, **entries), added):
        return [
            (raw.LookupTableFind(default_value=0.0, **entries), "n, 3"),
            (raw.LookupTableSize(table_handle=table), ""),
            *shaped(raw.LookupTableExport(table_handle=table, Tkeys=I64, Tvalues=F32), "?", "?"),
            (raw.AccumulatorTakeGradient(handle=sums, num_required=1, dtype=F32), "3"),
            (raw.AccumulatorNumAccumulated(handle=sums), ""),
            raw.AccumulatorSetGlobalStep(handle=sums, new_global_step=0),
        ]


@case(2)
def iterators(x, y):
    source = raw.TensorSliceDataset(components=[x], output_shapes=[[3]])
    element = {"output_types": [F32], "output_shapes": [[3]]}
    named = {"shared_name": "", "container": "", **element}
    results = [(raw.GetElementAtIndex(dataset=source, index=0, **element)[0], "3")]
    for iterator in [
        raw.Iterator(**named),
        raw.AnonymousIterator(**element),
        raw.AnonymousIteratorV2(**element)[0],
        raw.AnonymousIteratorV3(**element),
    ]:
        with after(raw.MakeIterator(dataset=source, iterator=iterator)):
            results.append((raw.IteratorGetNextSync(iterator=iterator, **element)[0], "3"))
            results.append((raw.IteratorGetDevice(resource=iterator), ""))
    packed = raw.CompressElement(components=[x[0]])
    return [*results, (raw.UncompressElement(compressed=packed, **element)[0], None)]


@case(2)
def datasets(x, y):
    slices = tf.data.Dataset.from_tensor_slices(x)
    chain = slices.repeat().shuffle(2).map(lambda row: row[:2]).filter(lambda row: row[0] > 0)
    chain = tf.data.Dataset.zip(chain.skip(1).take(9), tf.data.Dataset.range(9))
    iterator = v1.data.make_initializable_iterator(chain.batch(2, drop_remainder=True).prefetch(1))
    with after(iterator.initializer):
        results = shaped(iterator.get_next(), "2, 2", "2")
        results += shaped(iterator.get_next_as_optional().get_value(), "2, 2", "2")
    return [
        *results,
        (iterator.string_handle(), ""),
        (slices.cardinality(), ""),
        (slices.padded_batch(9).get_single_element(), "9 if n == 9 else n % 9, 3"),
        (slices.reduce(tf.zeros([3]), lambda total, row: total + row), "3"),
    ]


# ---------------------------------------------------------------- running and judging


@contextlib.contextmanager
def control_flow(style):
    switches = {False: v1.disable_control_flow_v2, True: v1.enable_control_flow_v2}
    before = v1.control_flow_v2_enabled()
    switches[style == 2]()
    try:
        yield
    finally:
        switches[before]()


def leading_to(ops):
    """The ops outside any loop or branch that must run for these to."""
    seen, pending = {}, list(ops)
    while pending:
        if (op := pending.pop()) not in seen:
            seen[op] = None
            pending += [*[tensor.op for tensor in op.inputs], *op.control_inputs]
    guarded = set()
    for op in sorted(seen, key=lambda op: op._id):
        sources = [*[tensor.op for tensor in op.inputs], *op.control_inputs]
        inherits = op.type not in ("Merge", "Exit") and not guarded.isdisjoint(sources)
        context = op._control_flow_context
        if op.type == "Exit":
            context = sources[0]._control_flow_context.outer_context
        if context or op.type == "Switch" or inherits:
            guarded.add(op)
    return [op for op in seen if op not in guarded]


@functools.cache
def ran(name):
    """A case's graph, its expected shapes, the real ones at each size, and the ops that ran."""
    build, style = CASES[name]
    with tf.Graph().as_default() as graph, control_flow(style):
        x, y = (v1.placeholder(F32, [None, 3], name=letter) for letter in "xy")
        results = build(x, y)
        expected = {pair[0].name: pair[1] for pair in results if isinstance(pair, tuple)}
        targets = [each[0].op if isinstance(each, tuple) else each for each in results]
        start, definition, outer = (
            v1.global_variables_initializer(),
            graph.as_graph_def(),
            leading_to(targets),
        )
        # A reference has no one shape in a run that resizes it.
        tensors = [t for op in outer if op.type != "VariableV2" for t in op.outputs]
        probes = {t.name: raw.Shape(input=t) for t in tensors if graph.is_fetchable(t)}
    config = v1.ConfigProto(inter_op_parallelism_threads=4)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    runs, trace = [], v1.RunMetadata()
    with v1.Session(graph=graph, config=config) as session:
        session.run(start)
        for n, m in SIZES:
            feeds = {x: np.ones([n, 3]), y: np.ones([m, 3])}
            options = v1.RunOptions(trace_level=v1.RunOptions.SOFTWARE_TRACE, timeout_in_ms=60_000)
            shapes, _ = session.run([probes, targets], feeds, options, trace)
            runs.append(({"n": n, "m": m}, {name: s.tolist() for name, s in shapes.items()}))
    labels = [
        node.timeline_label for each in trace.step_stats.dev_stats for node in each.node_stats
    ]
    written = {node.op for f in definition.library.function for node in f.node_def}
    written |= {node.op for node in definition.node}
    traced = {op for label in labels for op in re.findall(r"= (\w+)\(", label)} & written
    dtypes = {t.name: t.dtype.base_dtype.name for t in tensors}
    return definition, expected, runs, dtypes, traced | {op.type for op in outer}


def ops_verified_in_graphs():
    """The names of the ops that the graphs of this module really ran."""
    return set().union(*[ran(name)[-1] for name in CASES])


def fits(axis, real, names):
    """A formula fits if it evaluates to the real size, or has an unknown that no axis gives."""
    try:
        return eval(axis, dict(names)) == real
    except NameError:
        return True


def spelt(shape):
    return shape and ", ".join("?" if "_" in str(axis) else str(axis) for axis in shape)


@pytest.mark.parametrize("name", CASES)
def test_inferred_shapes_fit_every_run(name):
    definition, expected, runs, dtypes, _ = ran(name)
    result = shapewright.infer(definition, {"x": "[n, 3]", "y": "[m, 3]"}, assume="min(m, n) >= 1")
    assert [*map(str, result.errors), *map(str, result.warnings)] == []
    report = as_json(result)
    inferred = {tensor: report["tensors"][tensor] for tensor in dtypes}
    assert {tensor: found["dtype"] for tensor, found in inferred.items()} == dtypes

    for sizes, shapes in runs:
        known = {t: s for t in shapes if (s := inferred[t]["shape"]) is not None}
        assert {t: len(s) for t, s in known.items()} == {t: len(shapes[t]) for t in known}
        axes = [
            (t, str(a), real) for t in known for a, real in zip(known[t], shapes[t], strict=True)
        ]
        names = {axis: real for _, axis, real in axes if axis.isidentifier()} | sizes
        wrong = [(t, known[t], shapes[t]) for t, axis, real in axes if not fits(axis, real, names)]
        assert wrong == [], sizes
        assert all(eval(condition, dict(sizes)) for condition in result.requires)

    wanted = {tensor: text or (None if text is None else []) for tensor, text in expected.items()}
    found = {tensor: spelt(inferred[tensor]["shape"]) for tensor in expected}
    assert [(t, found[t], wanted[t]) for t in wanted if found[t] != wanted[t]] == []


def test_the_ops_that_ran_are_reported():
    ops = ops_verified_in_graphs()
    assert {"Enter", "StatelessWhile", "TensorListPopBack", "ResourceApplyAdam"} <= ops
    assert "Abort" not in ops


def test_a_list_that_tensorflow_stored_is_decoded():
    with tf.Graph().as_default() as graph:
        blank = raw.TensorListReserve(element_shape=[-1, 3], num_elements=4, element_dtype=F32)
        items = raw.TensorListSetItem(input_handle=blank, index=1, item=tf.ones([2, 3]))
        items = tf.identity(items, name="items")
        stored = raw.SerializeTensor(tensor=items)
        stacked = raw.TensorListStack(input_handle=items, element_shape=-1, element_dtype=F32)
        with v1.Session() as session:
            data = session.run(stored)
    definition = graph.as_graph_def()
    (source,) = (node for node in definition.node if node.name == "items")
    source.op = "Const"
    source.ClearField("input")
    source.attr["value"].tensor.ParseFromString(data)
    assert shapewright.infer(definition)[stacked.name].shape == (4, 2, 3)
