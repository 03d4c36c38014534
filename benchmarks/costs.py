"""The multiply-adds of ONNX models' products and convolutions: ours and onnx-tool's.

    python benchmarks/costs.py FOLDER...

Both get the same input sizes. onnx-tool needs the weights, so absent ones are filled with ones.
"""

import contextlib
import io
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx_tool

import shapewright
from measuring import isolated, print_setting, print_table
from models import in_folder
from shapewright.api.views import analysis_of

OPS = ("MatMul", "Gemm", "Conv")


def with_weights(path):
    model = onnx.load(path, load_external_data=False)
    stored = [a.t for node in model.graph.node for a in node.attribute if a.HasField("t")]
    for tensor in [*model.graph.initializer, *stored]:
        if tensor.data_location:
            ones = np.ones(tensor.dims, onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type))
            tensor.CopyFrom(onnx.numpy_helper.from_array(ones, tensor.name))
    return model


def peer_macs(path, feeds):
    """It counts adding the bias too, which is taken off."""
    with contextlib.redirect_stdout(io.StringIO()):
        graph = onnx_tool.Model(with_weights(path)).graph
        graph.graph_reorder_nodes()
        graph.shape_infer(feeds)
        graph.profile()
    total = 0
    for node in graph.nodemap.values():
        if node.op_type in OPS:
            bias = np.prod(graph.tensormap[node.output[0]].get_shape()) * (len(node.input) > 2)
            total += int(node.macs[0] - bias)
    return total


def row(case):
    result = shapewright.infer(case.path, case.inputs)
    sizes = analysis_of(result).typical_sizes({})
    cost, shapes = result.cost(sizes), result.at(sizes)
    ours = sum(cost.by_op[op].macs for op in OPS if op in cost.by_op)
    feeds = {name: np.ones(shapes[name], result[name].dtype) for name in result.inputs}
    theirs = isolated(peer_macs, case.path, feeds, patience=60)
    left_out = sum(each.what == "macs" and each.op in OPS for each in cost.not_counted)
    verdict = "fails" if theirs is None else "the same" if theirs == ours else f"{theirs:,}"
    return [
        case.name,
        f"{ours:,}" if isinstance(ours, int) else "a formula",
        str(left_out),
        verdict,
    ]


if __name__ == "__main__":
    print_setting("shapewright", "onnx-tool")
    cases = [c for folder in sys.argv[1:] for c in in_folder(Path(folder)) if c.dialect == "onnx"]
    header = ["model", "ours", "nodes that we list as not counted", "onnx-tool"]
    print_table(f"Multiply-adds of {', '.join(OPS)}", header, map(row, cases))
