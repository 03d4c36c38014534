"""ONNX models from text, and runs of them."""

import numpy as np
import onnx
import pytest


def parsed(graph, opset=18, ir_version=10):
    opsets = f'["" : {opset}, "local" : 1]'
    return onnx.parser.parse_model(f"<ir_version: {ir_version}, opset_import: {opsets}> {graph}")


def ops(body):
    """Those of a model's main graph, or of a graph or function, but for constants."""
    nodes = getattr(body, "graph", body).node
    return [node.op_type for node in nodes if node.op_type != "Constant"]


def axes(info):
    return [dim.dim_param or dim.dim_value for dim in info.type.tensor_type.shape.dim]


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype("float32")


def outputs(model, **feed):
    runtime = pytest.importorskip("onnxruntime")
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return runtime.InferenceSession(source, options).run(None, feed)


def assert_same(model, copy, *feeds):
    onnx.checker.check_model(copy, full_check=True)
    for feed in feeds:
        for found, expected in zip(outputs(copy, **feed), outputs(model, **feed), strict=True):
            np.testing.assert_array_equal(found, expected, strict=True)
