"""Grows an ONNX graph, has a copy of it written, and runs both in onnxruntime."""

import warnings
from itertools import islice

import onnx
from onnx import numpy_helper

import shapewright
from graphs.growing import grow
from graphs.judging import feeds
from graphs.onnx_running import REFUSALS, RUNS, TRIES, session_of
from graphs.onnx_writer import OnnxWriter


def grown(random):
    """A model that returns some of its tensors, and some of whose inputs have a default."""
    writer = OnnxWriter(random)
    inputs = grow(writer, random)
    model = writer.model(with_shapes=True)
    outputs, share = model.graph.output, random.choice([0.05, 0.2, 0.6])
    for position in reversed(range(len(outputs) - 1)):
        if random.random() > share:
            del outputs[position]
    _, arrays = next(feeds(inputs, random, "int64", 1))
    defaults = {name: arrays[name] for name in ("fed", "x2") if random.random() < 0.4}
    model.graph.initializer.extend(map(numpy_helper.from_array, defaults.values(), defaults))
    return model, inputs, defaults


def runs(sessions, inputs, defaults, random):
    """Feeds that all the sessions accept, with the outputs of each."""
    for _, arrays in feeds(inputs, random, "int64", TRIES, least=0):
        for name, default in defaults.items():
            if default.shape == arrays[name].shape and random.random() < 0.3:
                del arrays[name]
        try:
            yield arrays, [bits(session.run(None, arrays)) for session in sessions]
        except REFUSALS:
            continue


def bits(outputs):
    return [(x.dtype, x.shape, x.tobytes()) for x in outputs]


def passes_the_checker(model):
    """The checker wants a rank for each input and output, which these graphs need not have."""
    ranked = onnx.ModelProto.FromString(model.SerializeToString())
    for info in (*ranked.graph.input, *ranked.graph.output):
        info.type.tensor_type.shape.SetInParent()
    onnx.checker.check_model(ranked)


def check(random, counts, rewrite, optimized):
    """Raises AssertionError if the copy does not give the original's outputs."""
    model, inputs, defaults = grown(random)
    try:
        # The optimizer drops some nodes that would fail, and such a run is not of the whole graph.
        sessions = [session_of(model, level) for level in {False, optimized}]
    except REFUSALS:
        return
    found = list(islice(runs(sessions, inputs, defaults, random), RUNS))
    if not found or not model.graph.output:
        return
    try:
        with warnings.catch_warnings(action="ignore", category=shapewright.CopyWarning):
            copy = rewrite(model)
    except shapewright.ShapeError:
        assert all(arrays.keys() & defaults.keys() for arrays, _ in found), "it runs as it is"
        return
    try:
        passes_the_checker(copy)
        copied = session_of(copy, optimized)
        for arrays, expected in found:
            assert bits(copied.run(None, arrays)) in expected, f"other outputs for {arrays}"
    except Exception as error:
        error.add_note("\n".join(map(onnx.printer.to_text, (model, copy))))
        raise
    counts["graphs"] += 1
    counts["empty inputs"] += any(x.size == 0 for arrays, _ in found for x in arrays.values())
    counts["overridden"] += any(arrays.keys() & defaults.keys() for arrays, _ in found)
    counts["smaller"] += len(copy.graph.node) < len(model.graph.node)
