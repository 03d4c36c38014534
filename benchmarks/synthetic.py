"""Writes GraphDefs of any size, each of which repeats one construct `n` times."""

from tensorboard.compat.proto import graph_pb2, types_pb2

FLOAT, INT, BOOL = types_pb2.DT_FLOAT, types_pb2.DT_INT32, types_pb2.DT_BOOL


def add(nodes, name, op, *inputs):
    return nodes.add(name=name, op=op, input=inputs)


def set_shape(target, sizes):
    target.SetInParent()
    for size in sizes:
        target.dim.add(size=size)


def placeholder(nodes, name, sizes, dtype=FLOAT):
    node = add(nodes, name, "Placeholder")
    node.attr["dtype"].type = dtype
    set_shape(node.attr["shape"].shape, sizes)


def constant(nodes, name, sizes, *integers):
    node = add(nodes, name, "Const")
    tensor = node.attr["value"].tensor
    node.attr["dtype"].type = tensor.dtype = INT if integers else FLOAT
    set_shape(tensor.tensor_shape, sizes)
    tensor.int_val.extend(integers)
    return tensor


def function(graph, name, parameters, results):
    """Adds a function, and gives the list for its nodes."""
    made = graph.library.function.add()
    made.signature.name = name
    for parameter, dtype in parameters.items():
        made.signature.input_arg.add(name=parameter, type=dtype)
    for i, (tensor, dtype) in enumerate(results.items()):
        made.signature.output_arg.add(name=f"result{i}", type=dtype)
        made.ret[f"result{i}"] = tensor
    return made.node_def


def call(nodes, name, callee, *inputs):
    add(nodes, name, "PartitionedCall", *inputs).attr["f"].func.name = callee


def start():
    """A graph with the input `x0`, from which each construct `i` makes `x{i + 1}`."""
    graph = graph_pb2.GraphDef()
    graph.versions.producer = 2000
    placeholder(graph.node, "x0", [-1, 8])
    return graph, graph.node


def chain(n):
    graph, nodes = start()
    for i in range(n - 1):
        add(nodes, f"x{i + 1}", "Relu", f"x{i}")
    return graph


def wide(n):
    graph, nodes = start()
    names = [add(nodes, f"x{i + 1}", "Relu", "x0").name for i in range(n - 2)]
    add(nodes, "sum", "AddN", *names)
    return graph


def blocks(n):
    """Residual blocks of 8 nodes, which reshape to a shape that they compute."""
    graph, nodes = start()
    for i in range(n // 8):
        constant(nodes, f"kernel{i}", [8, 8])
        constant(nodes, f"bias{i}", [8])
        add(nodes, f"product{i}", "MatMul", f"x{i}", f"kernel{i}")
        add(nodes, f"biased{i}", "BiasAdd", f"product{i}", f"bias{i}")
        add(nodes, f"active{i}", "Relu", f"biased{i}")
        add(nodes, f"shape{i}", "Shape", f"x{i}")
        add(nodes, f"reshaped{i}", "Reshape", f"active{i}", f"shape{i}")
        add(nodes, f"x{i + 1}", "AddV2", f"reshaped{i}", f"x{i}")
    return graph


def functional_loops(n):
    graph, nodes = start()
    constant(nodes, "zero", [], 0)
    state = {"i": INT, "x": FLOAT}
    for i in range(n):
        test = function(graph, f"test{i}", state, {"less:z:0": BOOL})
        constant(test, "limit", [], 10)
        add(test, "less", "Less", "i", "limit:output:0")
        body = function(graph, f"body{i}", state, {"next:z:0": INT, "y:activations:0": FLOAT})
        constant(body, "one", [], 1)
        add(body, "next", "AddV2", "i", "one:output:0")
        add(body, "y", "Relu", "x")
        loop = add(nodes, f"loop{i}", "While", "zero", f"x{i}")
        loop.attr["cond"].func.name, loop.attr["body"].func.name = f"test{i}", f"body{i}"
        add(nodes, f"x{i + 1}", "Identity", f"loop{i}:1")
    return graph


def dataflow_loops(n):
    graph, nodes = start()
    for name, value in (("zero", 0), ("one", 1), ("limit", 10)):
        constant(nodes, name, [], value)
    for i in range(n):
        at = f"loop{i}"
        for slot, entry in (("i", "zero"), ("x", f"x{i}"), ("one", "one"), ("limit", "limit")):
            add(nodes, f"{at}/{slot}", "Enter", entry).attr["frame_name"].s = at.encode()
        add(nodes, f"{at}/less", "Less", f"{at}/i/head", f"{at}/limit")
        add(nodes, f"{at}/test", "LoopCond", f"{at}/less")
        for slot in (f"{at}/i", f"{at}/x"):
            add(nodes, f"{slot}/head", "Merge", slot, f"{slot}/back")
            add(nodes, f"{slot}/switch", "Switch", f"{slot}/head", f"{at}/test")
            add(nodes, f"{slot}/back", "NextIteration", f"{slot}/next")
        add(nodes, f"{at}/i/next", "AddV2", f"{at}/i/switch:1", f"{at}/one")
        add(nodes, f"{at}/x/next", "Relu", f"{at}/x/switch:1")
        add(nodes, f"x{i + 1}", "Exit", f"{at}/x/switch")
    return graph


def calls(n):
    graph, nodes = start()
    for i in range(n):
        add(function(graph, f"f{i}", {"x": FLOAT}, {"y:activations:0": FLOAT}), "y", "Relu", "x")
        call(nodes, f"x{i + 1}", f"f{i}", f"x{i}")
    return graph


def doubling_calls(depth):
    """Each function calls the next one twice."""
    graph, nodes = start()
    call(nodes, "x1", "f0", "x0")
    for i in range(depth):
        body = function(graph, f"f{i}", {"x": FLOAT}, {"second:output:0": FLOAT})
        call(body, "first", f"f{i + 1}", "x")
        call(body, "second", f"f{i + 1}", "first:output:0")
    add(function(graph, f"f{depth}", {"x": FLOAT}, {"y:activations:0": FLOAT}), "y", "Relu", "x")
    return graph


def queues(n):
    """Each queue learns its shapes from what is taken out of the one before."""
    graph, nodes = start()
    for i in range(n):
        add(nodes, f"queue{i}", "FIFOQueueV2").attr["component_types"].list.type.append(FLOAT)
        add(nodes, f"put{i}", "QueueEnqueueV2", f"queue{i}", f"x{i}")
        taken = add(nodes, f"x{i + 1}", "QueueDequeueV2", f"queue{i}")
        taken.attr["component_types"].list.type.append(FLOAT)
    return graph


def branches(n):
    graph, nodes = start()
    for i in range(n):
        placeholder(nodes, f"test{i}", [], BOOL)
        add(nodes, f"switch{i}", "Switch", f"x{i}", f"test{i}")
        add(nodes, f"else{i}", "Relu", f"switch{i}")
        add(nodes, f"then{i}", "Tanh", f"switch{i}:1")
        add(nodes, f"x{i + 1}", "Merge", f"else{i}", f"then{i}")
    return graph


def requirements(n):
    """Inputs that must each have an even number of rows, and as many as the input before."""
    graph, nodes = start()
    constant(nodes, "axis", [], 0)
    for i in range(n):
        placeholder(nodes, f"input{i}", [-1, 8])
        add(nodes, f"halves{i}", "Split", "axis", f"input{i}").attr["num_split"].i = 2
        placeholder(nodes, f"other{i}", [-1, 8])
        add(nodes, f"x{i + 1}", "AddN", f"x{i}", f"other{i}")
    return graph


def broadcasts(n):
    """Conditions that teach nothing, so that they all end in `requires`."""
    graph, nodes = start()
    for i in range(n):
        placeholder(nodes, f"input{i}", [-1, 8])
        add(nodes, f"x{i + 1}", "AddV2", "x0", f"input{i}")
    return graph


def unknowns(n):
    graph, nodes = start()
    for i in range(n):
        add(nodes, f"x{i + 1}", "Where", f"x{i}")
    return graph


def errors(n):
    graph, nodes = start()
    for i in range(n):
        constant(nodes, f"kernel{i}", [9 + i, 8])
        add(nodes, f"wrong{i}", "MatMul", f"x{i}", f"kernel{i}")
        add(nodes, f"x{i + 1}", "Relu", f"x{i}")
    return graph
