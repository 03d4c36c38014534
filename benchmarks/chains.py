"""Writes a chain of `n` Relus as the bytes of a file, in each format but TensorFlow's."""

import io
import json
import zipfile


def onnx_chain(n):
    from onnx import ModelProto, TensorProto, helper

    model = ModelProto(ir_version=9, opset_import=[helper.make_opsetid("", 18)])
    model.graph.input.append(helper.make_tensor_value_info("x0", TensorProto.FLOAT, ["batch", 8]))
    for i in range(n):
        model.graph.node.add(name=f"relu{i}", op_type="Relu", input=[f"x{i}"], output=[f"x{i + 1}"])
    model.graph.output.add(name=f"x{n}")
    return model.SerializeToString()


def tflite_chain(n):
    from shapewright.dialects.tflite.building import ModelBuilder

    builder = ModelBuilder()
    graph = builder.subgraph()
    last = graph.input("float32", [-1, 8], "x0")
    for i in range(n):
        graph.add("RELU", [last], [last := graph.tensor("float32", [-1, 8], f"x{i + 1}")])
    graph.table.outputs.append(last)
    return builder.serialized()


def torch_chain(n):
    """As `torch.export.save` writes it, less each node's stack trace."""

    def tensor(i):
        return {"as_tensor": {"name": f"x{i}"}}

    batch = {"expr_str": "Symbol('s0', positive=True, integer=True)", "hint": {"as_int": 2}}
    recorded = {
        "dtype": 7,
        "sizes": [{"as_expr": batch}, {"as_int": 8}],
        "requires_grad": False,
        "device": {"type": "cpu", "index": None},
        "strides": [{"as_int": 8}, {"as_int": 1}],
        "storage_offset": {"as_int": 0},
        "layout": 7,
    }
    nodes = [
        {
            "target": "torch.ops.aten.relu.default",
            "inputs": [{"name": "self", "arg": tensor(i), "kind": 1}],
            "outputs": [tensor(i + 1)],
            "metadata": {},
            "name": f"x{i + 1}",
        }
        for i in range(n)
    ]
    values = {f"x{i}": recorded for i in range(n + 1)}
    graph = {"inputs": [tensor(0)], "outputs": [tensor(n)], "nodes": nodes, "tensor_values": values}
    signature = {"input_specs": [{"user_input": {"arg": tensor(0)}}]}
    program = {
        "graph_module": {"graph": graph, "signature": signature, "module_call_graph": []},
        "range_constraints": {},
        "schema_version": {"major": 8, "minor": 0},
    }
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("model/models/model.json", json.dumps(program))
    return file.getvalue()
