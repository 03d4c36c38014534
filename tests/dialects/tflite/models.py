"""Small models, and running one in LiteRT."""

import numpy as np
from ai_edge_litert import schema_py_generated as objects

from shapewright.dialects.tflite.building import ModelBuilder
from shapewright.dialects.tflite.oracle import interpreter


def ints(*numbers):
    return np.array(numbers, "int32")


def step(graph, op, inputs, name="", signature=None, dtype="float32", **options):
    """Adds an op with one output. An array among its inputs becomes a constant."""
    inputs = [graph.constant(x) if isinstance(x, np.ndarray) else x for x in inputs]
    graph.add(op, inputs, [output := graph.tensor(dtype, signature, name)], **options)
    return output


def classifier(batch=1):
    """Made for images of 8 by 8. It flattens them, so few other sizes work."""
    builder, random = ModelBuilder(), np.random.default_rng(0)
    graph = builder.subgraph("main")
    image = graph.input("float32", [batch, 8, 8, 3], "image")
    weights = [random.normal(size=s).astype("float32") for s in ((4, 3, 3, 3), (4,), (5, 64))]
    strides = {"stride_h": 2, "stride_w": 2}
    conv = step(graph, "CONV_2D", [image, *weights[:2]], "conv", [batch, 4, 4, 4], **strides)
    flat = step(graph, "RESHAPE", [conv, ints(-1, 64)], "flat", [batch, 64])
    graph.table.outputs = [step(graph, "FULLY_CONNECTED", [flat, weights[2]], "logits", [batch, 5])]
    return builder


def sign(builder, key, graph, inputs, outputs):
    def ports(keys):
        return [objects.TensorMapT(name, index) for name, index in keys.items()]

    signature = objects.SignatureDefT(ports(inputs), ports(outputs), key, graph.index)
    builder.model.signatureDefs = [*(builder.model.signatureDefs or ()), signature]


def stateful():
    """`fill` assigns a variable and `main` reads it, after which a loop adds three rows to `x`."""
    builder = ModelBuilder()
    main, fill, init, cond, body = map(builder.subgraph, ("main", "fill", "init", "cond", "body"))
    handles = [
        step(graph, "VAR_HANDLE", [], "handle", [], "resource", shared_name="v")
        for graph in (main, fill, init)
    ]
    init.add("ASSIGN_VARIABLE", [handles[2], init.constant(np.ones((1, 4), "float32"))], [])
    rows = fill.input("float32", [-1, 4], "rows")
    fill.add("ASSIGN_VARIABLE", [handles[1], rows], [])
    fill.table.outputs = [step(fill, "TRANSPOSE", [rows, ints(1, 0)], "columns", [4, -1])]

    def state(graph):
        shapes = {"i": ("int32", []), "x": ("float32", [-1, 4]), "row": ("float32", [1, 4])}
        return [graph.input(*each, name) for name, each in shapes.items()]

    count = state(cond)[0]
    cond.table.outputs = [step(cond, "LESS", [count, np.array(3, "int32")], "more", [], "bool")]
    count, x, row = state(body)
    following = step(body, "ADD", [count, np.array(1, "int32")], "next", [], "int32")
    body.table.outputs = [following, step(body, "CONCATENATION", [x, row], "longer", [-1, 4]), row]

    x = main.input("float32", [-1, 4], "x")
    main.add("CALL_ONCE", [], [], init_subgraph_index=init.index)
    value = step(main, "READ_VARIABLE", [handles[0]], "value", [-1, 4])
    entry = [main.constant(np.array(0, "int32")), x, main.constant(np.ones((1, 4), "float32"))]
    names = {"trips": ("int32", []), "grown": ("float32", [-1, 4]), "unread": ("float32", [9])}
    results = [main.tensor(*each, name) for name, each in names.items()]
    main.add("WHILE", entry, results, cond_subgraph_index=3, body_subgraph_index=4)
    main.table.outputs = [value, results[1]]
    sign(builder, "grow", main, {"start": x}, {"end": results[1]})
    sign(builder, "fill", fill, {"new": rows}, {"turned": fill.table.outputs[0]})
    return builder


def with_buffers_outside(builder):
    """The bytes of a model whose buffers follow its flatbuffer, as in a file above 2 GiB."""
    buffers = {each: each.data.tobytes() for each in builder.model.buffers[1:]}
    for buffer, data in buffers.items():
        buffer.data, buffer.offset, buffer.size = None, 1, len(data)
    length, tail = len(builder.serialized()), b""
    for buffer, data in buffers.items():
        tail += bytes(-(length + len(tail)) % 16)
        buffer.offset = length + len(tail)
        tail += data
    return builder.serialized() + tail


def running(model, feeds):
    """An interpreter that has run on these inputs, each resized to fit."""
    runtime = interpreter(model, keeps_tensors=True)
    inputs = {each["name"]: each["index"] for each in runtime.get_input_details()}
    for name, array in feeds.items():
        runtime.resize_tensor_input(inputs[name], array.shape)
    runtime.allocate_tensors()
    for name, array in feeds.items():
        if array.size:
            runtime.set_tensor(inputs[name], array)
    runtime.invoke()
    return runtime


def outputs(model, feeds):
    runtime = running(model, feeds)
    return [runtime.get_tensor(each["index"]).tolist() for each in runtime.get_output_details()]


def shapes_in_run(model, shapes):
    runtime = running(model, {name: np.ones(shape, "float32") for name, shape in shapes.items()})
    return {each["name"]: tuple(each["shape"].tolist()) for each in runtime.get_tensor_details()}
