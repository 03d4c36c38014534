"""Steps that only TensorFlow has. Each takes a `Grower`, and gives values for its pool."""

import tensorflow as tf

from graphs.growing import MAX_RANK
from graphs.tf_writer import FLOATS, dtype_of, shaped_like


def masked_slice(g):
    x, count = g.tensor(), g.between(1, 3)
    masks = {f"{name}_mask": g.random.getrandbits(count) for name in ("begin", "end")}
    for name in ("ellipsis", "new_axis", "shrink_axis"):
        masks[f"{name}_mask"] = g.pick([0, 0, 1 << g.random.randrange(count)])
    ends = [[g.pick([0, -1, 1, g.number()]) for _ in range(count)] for _ in range(2)]
    strides = [g.pick([1, 1, 1, 2, -1]) for _ in range(count)]
    return [g.w.op("StridedSlice", x, *map(g.w.pack, ends), strides, rank=None, **masks)]


def window(g):
    x = g.tensor()
    begin = g.w.pack([g.pick([0, 0, 1, g.size()]) for _ in range(x.rank)])
    size = g.w.pack([g.pick([-1, -1, 1, g.size()]) for _ in range(x.rank)])
    return [g.w.op("Slice", x, begin, size, rank=x.rank)]


def split(g):
    x = g.tensor()
    if g.chance(0.5):
        return shaped_like(g.w.node("Split", g.axis(x), x, num_split=2), [x, x])
    parts = g.w.node("SplitV", x, g.w.pack([g.size(), -1]), g.axis(x), num_split=2)
    return shaped_like(parts, [x, x])


def stacked_on_cell(g):
    """Pushes twice and pops once, so that a later step may pop what this one left."""
    w = g.w
    if g.of("resource") and g.chance(0.8):
        stack = g.recent(g.of("resource"))
    else:
        stack = w.op("StackV2", -1, elem_type=tf.float32, rank=g.tensor().rank)
    pushes = [w.op("StackPushV2", stack, g.tensor(stack.rank)) for _ in range(g.between(1, 2))]
    return [stack, w.op("StackPopV2", stack, after=pushes, elem_type=tf.float32, rank=stack.rank)]


def filling(g, carried, write, *constants):
    """Runs a loop that writes one tensor on each trip. Gives what it carried at the end."""
    w, fixed = g.w, [*constants, *g.passed()]

    def body(values):
        item = g.inside([*values[2 + len(constants) :], values[0]]).tensor(carried.rank)
        return [w.apply("+", values[0], 1), write(item, *values[: 2 + len(constants)])]

    start = w.constant(g.pick([0, 0, 0, 1]))
    return w.loop([start, carried], fixed, lambda v: w.apply("<", v[0], v[2]), body)[1]


def mapped(g):
    w, count, rank = g.w, g.trips(), g.between(1, MAX_RANK - 1)
    if g.depth > 1:
        return []
    grows = g.chance(0.3)
    array, flow = w.node(
        "TensorArrayV3", 0 if grows else count, dtype=tf.float32, dynamic_size=grows
    )

    def write(item, i, flow, _, array):
        return w.op("TensorArrayWriteV3", array, i, item, flow)

    flow = filling(g, flow._replace(rank=rank), write, count, array)
    size, typed = w.op("TensorArraySizeV3", array, flow), {"dtype": tf.float32}
    options = [
        lambda: w.op("TensorArrayReadV3", array, w.apply("-", size, 1), flow, rank=rank, **typed),
        lambda: g.cropped(w.op("TensorArrayConcatV3", array, flow, rank=rank, **typed)),
        lambda: w.op(
            "TensorArrayGatherV3", array, w.op("Range", 0, size, 1), flow, rank=rank + 1, **typed
        ),
    ]
    return [g.pick(options)()]


def reserved(g):
    w, count, rank = g.w, g.trips(), g.between(1, MAX_RANK - 1)
    if g.depth > 1:
        return []
    room = w.apply("+", count, g.pick([0, 0, 1]))
    items = w.op("TensorListReserve", w.item_shape(rank), room, rank=rank, **FLOATS)
    items = filling(g, items, lambda x, i, to, _: w.op("TensorListSetItem", to, i, x), count)
    return [items, g.read(items)]


def edited_list(g):
    if not g.of("list"):
        return g.listed()
    w, items = g.w, g.recent(g.of("list"))
    options = [
        lambda: ("TensorListResize", items, w.apply("min", g.size(), 4)),
        lambda: ("TensorListSetItem", items, g.pick([0, 1, g.size()]), g.tensor(items.rank)),
        lambda: ("ZerosLike", items),
        lambda: ("AddN", [items, g.like(items)]),
    ]
    edited = w.op(*g.pick(options)(), rank=items.rank)
    return [edited, g.read(edited)]


def pooled(g):
    w, width, stride = g.w, g.between(1, 3), g.between(1, 3)
    image = w.unsqueeze(w.unsqueeze(g.tensor(2), 0), 3)
    window = {"ksize": [1, width, 1, 1], "strides": [1, stride, 1, 1]}
    smaller = w.op("MaxPool", image, padding=g.pick(["SAME", "VALID"]), **window)
    return [w.op("Squeeze", smaller, squeeze_dims=[0, 3], rank=2)]


def case(g):
    w, passed, model = g.w, g.passed(), g.tensor()
    if g.depth > 1:
        return []
    arms = [w.function(passed, lambda given: [g.inside(given).like(model)])[0] for _ in range(3)]
    branches = tf.compat.v1.AttrValue(list={"func": [arm.func for arm in arms]})
    types = [dtype_of(model)]
    return [w.op("Case", g.number(), passed, Tout=types, branches=branches, rank=model.rank)]


def for_loop(g):
    w, state, step = g.w, g.passed(), g.pick([1, 2, -1, -2])
    if g.depth > 1:
        return []

    def body(given):
        inner = g.inside(given)
        return [inner.following(x) for x in given[1:]]

    ends = [w.constant(g.pick([0, 1])), g.trips()][:: 1 if step > 0 else -1]
    function, _ = w.function([ends[0], *state], body)
    return shaped_like(w.node("For", *ends, step, state, body=function), state)


def reassigned(g):
    """A reference variable that is resized between its uses."""
    w, x = g.w, g.tensor()
    if g.depth:
        return []
    # A writer whose rank is not known is assumed to resize nothing.
    one, other = (g.resized(x, g.axis(x), g.size()) for _ in range(2))
    variable = w.op("VariableV2", dtype=tf.float32, shape=tf.TensorShape(None))
    first = w.op("Assign", variable, one, validate_shape=False)
    early = w.op("Neg", first, rank=x.rank)
    second = w.op("Assign", variable, other, validate_shape=False, after=[early])
    late = w.op("Neg", g.pick([variable, first, second]), after=[second], rank=x.rank)
    # A reference has no one shape in such a run.
    w.fetchable = [name for name in w.fetchable if not name.startswith(("Variable", "Assign"))]
    return [early, late]


STEPS = [masked_slice, window, split, pooled, edited_list, stacked_on_cell, reassigned]
STEPS += [mapped, reserved, case, for_loop]
