"""Measures whole commands on a model of 512 MiB, against the same graph with tiny weights.

docs/performance.md gives the method. The files, of up to 1 GiB at a time, go to a temporary folder.
The environment variable LAYERS sets how many tensors share the 512 MiB.
"""

import math
import os
import sys
import tempfile
from pathlib import Path

import click

import synthetic
from measuring import isolated, print_setting, print_table, process_cost

HEAVY_BYTES = 512 << 20
LAYERS = int(os.environ.get("LAYERS", "512"))
TINY, HEAVY = 8, math.isqrt(HEAVY_BYTES // 4 // LAYERS)
"""The side of each layer's square of float32."""

ROUNDS = 7


def kernels(side):
    """Each differs from the others, so that no memo takes two for one."""
    import numpy as np

    return (np.full((side, side), i, np.float32) for i in range(LAYERS))


def onnx_model(path, side, place="initializers", is_typed=False):
    from onnx import TensorProto, helper, numpy_helper

    def stored(array, name):
        if not is_typed:
            return numpy_helper.from_array(array, name)
        # Packed floats differ from raw data only in the number of their field.
        raw = TensorProto(raw_data=array.tobytes()).SerializeToString()
        tensor = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=array.shape)
        tensor.MergeFromString(bytes([TensorProto.FLOAT_DATA_FIELD_NUMBER << 3 | 2]) + raw[1:])
        return tensor

    def value(name):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", side])

    weights = [stored(array, f"w{i}") for i, array in enumerate(kernels(side))]
    nodes = [helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"x{i + 1}"]) for i in range(LAYERS)]
    inputs, last, functions = [value("x0")], f"x{LAYERS}", []
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    if place in ("constants", "function"):
        nodes[:0] = [helper.make_node("Constant", [], [w.name], value=w) for w in weights]
        weights = []
    if place == "function":
        functions = [helper.make_function("local", "Layers", ["x0"], [last], nodes, opsets)]
        nodes = [helper.make_node("Layers", ["x0"], [last], domain="local")]
    if place == "subgraph":
        same = helper.make_node("Identity", ["x0"], ["same"])
        branches = {
            "then_branch": helper.make_graph(nodes, "then", [], [value(last)], weights),
            "else_branch": helper.make_graph([same], "else", [], [value("same")]),
        }
        inputs.append(helper.make_tensor_value_info("test", TensorProto.BOOL, []))
        nodes, weights, last = [helper.make_node("If", ["test"], ["y"], **branches)], [], "y"
    graph = helper.make_graph(nodes, "layers", inputs, [value(last)], weights)
    model = helper.make_model(graph, opset_imports=opsets, functions=functions)
    path.write_bytes(model.SerializeToString())


def tf_model(path, side, kind="GraphDef", in_function=False):
    from shapewright.dialects.tf.schema import schema

    message = graph = schema(kind)()
    if kind == "SavedModel":
        message.saved_model_schema_version = 1
        graph = message.meta_graphs.add().graph_def
    elif kind == "MetaGraphDef":
        graph = message.graph_def
    graph.versions.producer = 2000
    synthetic.placeholder(nodes := graph.node, "x0", [-1, side])
    product, output = (":product:0", ":output:0") if in_function else ("", "")
    if in_function:
        synthetic.call(nodes, "y", "layers", "x0")
        ends = {"x0": synthetic.FLOAT}, {f"x{LAYERS}{product}": synthetic.FLOAT}
        nodes = synthetic.function(graph, "layers", *ends)
    for i, array in enumerate(kernels(side)):
        synthetic.constant(nodes, f"w{i}", array.shape).tensor_content = array.tobytes()
        synthetic.add(nodes, f"x{i + 1}", "MatMul", f"x{i}{product * (i > 0)}", f"w{i}{output}")
    path.write_bytes(message.SerializeToString())


def tflite_model(path, side):
    """As from a converter, it has small constants that are read among its weights."""
    import numpy as np

    from shapewright.dialects.tflite.building import ModelBuilder

    builder = ModelBuilder()
    graph = builder.subgraph()
    x = graph.input("float32", [-1, side], "x0")
    for i, array in enumerate(kernels(side)):
        inputs = [x, graph.constant(np.array([-1, side], np.int32), f"shape{i}")]
        graph.add("RESHAPE", inputs, [x := graph.tensor("float32", [-1, side], f"flat{i}")])
        inputs = [x, graph.constant(array, f"w{i}"), None]
        graph.add("FULLY_CONNECTED", inputs, [x := graph.tensor("float32", [-1, side], f"y{i}")])
    graph.table.outputs = [x]
    path.write_bytes(builder.serialized())


def torch_model(path, side):
    import torch

    layers = torch.nn.Sequential(*[torch.nn.Linear(side, side, bias=False) for _ in range(LAYERS)])
    shapes = ({0: torch.export.Dim("batch")},)
    program = torch.export.export(layers, (torch.zeros(2, side),), dynamic_shapes=shapes)
    torch.export.save(program, path)


MODELS = {
    "ONNX, `raw_data`": ("m.onnx", onnx_model),
    "ONNX, `float_data`": ("m.onnx", onnx_model, "initializers", True),
    "ONNX, Constant nodes": ("m.onnx", onnx_model, "constants"),
    "ONNX, in a subgraph": ("m.onnx", onnx_model, "subgraph"),
    "ONNX, in a function": ("m.onnx", onnx_model, "function"),
    "GraphDef": ("m.pb", tf_model),
    "MetaGraph": ("m.meta", tf_model, "MetaGraphDef"),
    "SavedModel, in a function": ("saved_model.pb", tf_model, "SavedModel", True),
    "TFLite": ("m.tflite", tflite_model),
    "`.pt2`": ("m.pt2", torch_model),
}
WRITING = {
    "ONNX, `raw_data`": ("annotate", "simplify"),
    "GraphDef": ("annotate",),
    "TFLite": ("annotate",),
}


def written(folder, side, name, write, *options):
    def work():
        write(path, side, *options)
        # Or the system would be writing the file out during the measurement.
        os.sync()
        return True

    path = folder / str(side) / name
    path.parent.mkdir()
    if not isolated(work):
        raise SystemExit(f"cannot build {path}")
    return path


def compared(verb, paths):
    """The two files take turns, so that a drift in the machine's speed bears on both."""

    def cost(path):
        options = ["--all"] if verb == "infer" else ["-o", path.with_stem("copy")]
        return process_cost([Path(sys.executable).with_name("shapewright"), verb, *options, path])

    rounds = [[cost(path)[1:] for path in paths] for _ in range(ROUNDS)]
    (cpu, peak), (more_cpu, more_peak) = map(min, zip(*rounds, strict=True))
    return (
        *(f"{cpu:.2f}", f"{more_cpu:.2f}", f"**{more_cpu / cpu:.2f}**"),
        *(f"{peak:.0f}", f"{more_peak:.0f}", f"**{more_peak / peak:.2f}**"),
    )


def rows(titles):
    for title in titles:
        with tempfile.TemporaryDirectory() as scratch:
            paths = [written(Path(scratch), side, *MODELS[title]) for side in (TINY, HEAVY)]
            for verb in ("infer", *WRITING.get(title, ())):
                yield title, f"`{verb}`", *compared(verb, paths)


@click.command(help=__doc__)
@click.option("--only", default="", metavar="TEXT", help="Just the models with this in their name.")
def main(only):
    print_setting("shapewright", "protobuf")
    header = ("model", "command", "tiny, CPU s", "heavy", "ratio", "tiny, MiB", "heavy", "ratio")
    print_table("Weights", header, rows(title for title in MODELS if only in title))


if __name__ == "__main__":
    main()
