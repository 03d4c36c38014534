"""Grows an ONNX graph, infers it once, and runs it in onnxruntime at several sizes."""

import onnx
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as status

import shapewright
from graphs.growing import grow
from graphs.judging import Judge, Seen, feeds
from graphs.onnx_writer import OnnxWriter

TRIES, RUNS = 24, 8
REFUSALS = (status.Fail, status.InvalidArgument, status.InvalidGraph, status.RuntimeException)


def session_of(model, optimized=False):
    options = onnxruntime.SessionOptions()
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = options.enable_mem_reuse = False
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def check(random, counts, rules=()):
    """Raises AssertionError if a run contradicts what was inferred."""
    writer = OnnxWriter(random)
    inputs = grow(writer, random)
    model = writer.model(with_shapes=True)
    judge = Judge(shapewright.infer(model, rules=rules), counts)
    counts["graphs"] += 1
    try:
        session = session_of(writer.model(with_shapes=False))
    except REFUSALS:
        return  # ONNX's own shape checks refuse it, even for a branch that is not taken.
    names, runs = [each.name for each in model.graph.output], 0
    for named, arrays in feeds(inputs, random, "int64", TRIES):
        try:
            fetched = session.run(names, arrays)
        except REFUSALS:
            continue
        seen = [Seen.of(*pair) for pair in (*arrays.items(), *zip(names, fetched, strict=True))]
        fault = next(judge.faults(named, seen), None)
        assert not fault, f"{fault}\n{named} {arrays['fed']}\n{onnx.printer.to_text(model)}"
        if (runs := runs + 1) == RUNS:
            break
    if runs:
        counts.update({node.op_type for node in model.graph.node})
        counts["graphs that ran"] += 1
