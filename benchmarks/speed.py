"""Measures shapewright and its peers side by side. docs/performance.md gives the method.

Each of FOLDERS holds .pb and .onnx files, or sub-folders with a case.json that names one.
"""

import contextlib
import gc
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, median

import click

import models
from measuring import isolated, print_setting, print_table, process_cost

PARTS = ("process", "tf", "onnx")
PEERS = ("tensorflow-cpu", "onnx", "onnxruntime", "onnx-shape-inference")
ENOUGH_SECONDS, MAX_RUNS = 0.5, 9

TENSORFLOW_SCRIPT = """
import pathlib, sys
import tensorflow as tf
with tf.Graph().as_default() as graph:
    data = pathlib.Path(sys.argv[1]).read_bytes()
    tf.import_graph_def(tf.compat.v1.GraphDef.FromString(data), name="")
for op in graph.get_operations():
    for tensor in op.outputs:
        print(tensor.name, tensor.dtype.name, tensor.shape)
"""


def best_seconds(tool, data, inputs):
    """The first run, which loads and compiles what the tool needs, is left out."""
    quiet = os.open(os.devnull, os.O_WRONLY)
    os.dup2(quiet, 1)
    os.dup2(quiet, 2)
    times = []
    # onnxruntime saves a model that it gives up on in the working folder.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        tool(data, inputs)
        while sum(times) < ENOUGH_SECONDS and len(times) < MAX_RUNS:
            start = time.process_time()
            tool(data, inputs)
            times.append(time.process_time() - start)
    return min(times)


def compare(title, cases, count, tools):
    ours, *peers = tools
    ratios, per_node = {peer: [] for peer in peers}, []

    def rows():
        for case in cases:
            data = case.path.read_bytes()
            times = {
                name: isolated(best_seconds, tool, data, case.inputs, patience=60)
                for name, tool in tools.items()
            }
            if times[ours] is None:
                raise SystemExit(f"{ours} fails on {case.path}")
            for peer in filter(times.get, peers):
                ratios[peer].append(times[peer] / times[ours])
            nodes = count(data)
            per_node.append(times[ours] / nodes)
            cells = [f"{taken / nodes * 1e6:.1f}" if taken else "fails" for taken in times.values()]
            yield case.name, f"{nodes:,}", *cells
        means = [f"**{geometric_mean(found):.2f}**" if found else "" for found in ratios.values()]
        yield "**its time over ours, geometric mean**", "", "", *means
        yield "models left out", "", "", *[str(len(cases) - len(r)) for r in ratios.values()]
        spread = f"{max(per_node) / median(per_node):.1f}"
        yield "our slowest over our median", "", spread, *[""] * len(peers)

    print_table(f"{title}, µs a node", ("model", "nodes", *tools), rows())


def in_process(dialect, groups):
    import contenders

    count, tools = contenders.for_tensorflow() if dialect == "tf" else contenders.for_onnx()
    # No tool should pay for the collector's passes over the others' modules.
    gc.freeze()
    for title, cases in groups.items():
        if own := [case for case in cases if case.dialect == dialect]:
            compare(title, own, count, tools)
    return True


def whole_process(path):
    ours = [Path(sys.executable).with_name("shapewright"), "infer", "--all", path]
    script = min(process_cost([sys.executable, "-c", TENSORFLOW_SCRIPT, path]) for _ in range(3))
    with contextlib.ExitStack() as stack:
        caches = [stack.enter_context(tempfile.TemporaryDirectory()) for _ in range(5)]
        first = min(process_cost(ours, SHAPEWRIGHT_CACHE=cache) for cache in caches)
        warm = min(process_cost(ours, SHAPEWRIGHT_CACHE=cache) for cache in caches)
    costs = {"a TensorFlow script": script, "shapewright": warm, "shapewright, no cache": first}
    for name, (wall, cpu, peak) in costs.items():
        yield name, f"{wall:.2f}", f"{cpu:.2f}", f"{peak:.0f}"
    for name, cost in (("the script over shapewright", script), ("no cache over warm", first)):
        yield f"**{name}**", *[f"**{a / b:.1f}**" for a, b in zip(cost, warm, strict=True)]


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice(PARTS), help="Run just these parts.")
@click.option("--no-built", is_flag=True, help="In process, measure only the FOLDERS.")
@click.option(
    "--graph",
    type=click.Path(exists=True, dir_okay=False),
    help="The GraphDef for the whole process, in place of Keras's ResNet50.",
)
def main(folders, only, no_built, graph):
    os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")
    print_setting("shapewright", *PEERS)
    parts = only or PARTS
    if "process" in parts:
        rows = whole_process(graph or models.keras_application("ResNet50").path)
        print_table("Whole process", ("command", "wall s", "CPU s", "peak MiB"), rows)
    groups = {}
    if "tf" in parts and not no_built:
        groups["Keras applications"] = list(map(models.keras_application, models.APPLICATIONS))
    if "onnx" in parts and not no_built:
        groups["The onnx package's models"] = models.light_onnx_models()
    for folder in folders:
        groups[f"Models in {'/'.join(folder.resolve().parts[-2:])}"] = models.in_folder(folder)
    for dialect in ("tf", "onnx"):
        if dialect in parts and not isolated(in_process, dialect, groups, patience=3600):
            raise SystemExit(1)


if __name__ == "__main__":
    main()
