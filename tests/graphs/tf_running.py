"""Grows a TensorFlow graph, infers it once, and runs it at several sizes."""

import tensorflow as tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions

import shapewright
from graphs.growing import grow
from graphs.judging import Judge, Seen, feeds
from graphs.tf_steps import STEPS
from graphs.tf_writer import TfWriter, unoptimized

v1 = tf.compat.v1
TRIES, RUNS = 16, 5


def listing(graph):
    def lines(nodes):
        for node in nodes:
            shown = {k: v.i or v.func.name for k, v in node.attr.items() if v.i or v.func.name}
            value = tf.make_ndarray(node.attr["value"].tensor) if node.op == "Const" else ""
            yield f"  {node.name}({', '.join(node.input)}) {shown or value}"

    text = [*lines(graph.node)]
    for f in graph.library.function:
        parameters = ", ".join(each.name for each in f.signature.input_arg)
        text += [f"{f.signature.name}({parameters}) -> {sorted(f.ret.items())}", *lines(f.node_def)]
    return "\n".join(text)


def traced(trace):
    """Every tensor that a run computed, in loops and functions too."""
    return dict.fromkeys(
        Seen(
            f"{node.node_name}:{output.slot}",
            tf.as_dtype(output.tensor_description.dtype).name,
            tuple(axis.size for axis in output.tensor_description.shape.dim),
        )
        for device in trace.step_stats.dev_stats
        for node in device.node_stats
        for output in node.output
    )


def check(random, counts, rules=()):
    """Raises AssertionError if a run contradicts what was inferred."""
    writer = TfWriter(random, STEPS)
    inputs = grow(writer, random)
    definition, names = writer.graph, ["fed", *[each.name for each in inputs]]
    shapes = {"fed": [], **{name: list(axes) for name, axes, hidden in inputs if not hidden}}
    judge = Judge(shapewright.infer(definition, shapes, rules=rules), counts)
    counts["graphs"] += 1
    options = CallableOptions(feed=[f"{name}:0" for name in names], fetch=writer.fetchable)
    options.target.extend(node.name for node in definition.node if node.op != "Placeholder")
    options.run_options.trace_level = v1.RunOptions.SOFTWARE_TRACE
    runs = 0
    with tf.Graph().as_default(), v1.Session(config=unoptimized()) as session:
        try:
            tf.import_graph_def(definition, name="")
        except ValueError:
            return  # TensorFlow's own shape checks refuse it, even for a branch that is not taken.
        run = session._make_callable_from_options(options)
        for named, arrays in feeds(inputs, random, "int32", TRIES):
            trace = v1.RunMetadata()
            try:
                fetched = run(*[arrays[name] for name in names], run_metadata=trace)
            except tf.errors.OpError:
                continue
            pairs = [*zip(options.feed, map(arrays.get, names), strict=True)]
            pairs += zip(options.fetch, fetched, strict=True)
            fault = next(judge.faults(named, [Seen.of(*p) for p in pairs], traced(trace)), None)
            assert not fault, f"{fault}\n{shapes} {named} {arrays['fed']}\n{listing(definition)}"
            if (runs := runs + 1) == RUNS:
                break
        del run
    if runs:
        counts.update({node.op for node in definition.node})
        counts["graphs that ran"] += 1
