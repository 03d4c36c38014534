"""Measures how time and memory grow with a model. docs/performance.md gives the method.

With WORDS, only the graphs whose names have one of them are measured.
"""

import gc
import resource
import statistics
import tempfile
import time
from pathlib import Path

import click

import chains
import shapewright
import synthetic
from measuring import MAXRSS_PER_MIB, isolated, print_setting, print_table
from shapewright.gc_pause import gc_paused
from shapewright.report.inference import as_json, json_parts

NODES = {
    "TensorFlow, a chain": (synthetic.chain, 100_000),
    "TensorFlow, a wide graph": (synthetic.wide, 100_000),
    "TensorFlow, repeated blocks": (synthetic.blocks, 100_000),
    "ONNX, a chain": (chains.onnx_chain, 100_000),
    "TFLite, a chain": (chains.tflite_chain, 30_000),
    # The reader refuses more than 256 MiB of JSON, which is about 450,000 of these nodes.
    "PyTorch, a chain": (chains.torch_chain, 30_000),
}
SUFFIXES = {chains.onnx_chain: ".onnx", chains.tflite_chain: ".tflite", chains.torch_chain: ".pt2"}
CONSTRUCTS = {
    "`While` loops": (synthetic.functional_loops, 200),
    "dataflow loops": (synthetic.dataflow_loops, 200),
    "calls of different functions": (synthetic.calls, 1000),
    "queues": (synthetic.queues, 500),
    "`Switch` and `Merge` branches": (synthetic.branches, 500),
    "conditions that are solved": (synthetic.requirements, 100),
    "conditions that stay open": (synthetic.broadcasts, 300),
    "sizes that depend on data": (synthetic.unknowns, 1000),
    "errors": (synthetic.errors, 1000),
}
ROUNDS = 2


def write(build, n, path):
    model = build(n)
    path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())


def written(folder, build, n):
    path = folder / f"{build.__name__}{n}{SUFFIXES.get(build, '.pb')}"
    isolated(write, build, n, path)
    return path


@gc_paused()
def report(path):
    """What `shapewright infer --json` does, once it has started."""
    result = shapewright.infer(path)
    sum(map(len, json_parts(as_json(result))))
    assert not result.warnings, result.warnings[0]
    return result


def seconds(function, *arguments):
    start = time.process_time()
    kept = function(*arguments)
    return time.process_time() - start, kept


def cost(path, sample):
    """Seconds and peak MiB. Inferring the small `sample` first compiles the rules."""
    report(sample)
    taken, _ = seconds(report, path)
    return taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MAXRSS_PER_MIB


def growth(folder, cases, words):
    """The memory for each million is by how much the peak grows from the one size to the other."""
    for name, (build, n) in cases.items():
        if words and not any(word in name for word in words):
            continue
        sample, *paths = (written(folder, build, size) for size in (16, n, 10 * n))
        rounds = [[isolated(cost, path, sample) for path in paths] for _ in range(ROUNDS)]
        (small, start), (large, peak) = map(min, zip(*rounds, strict=True))
        times = f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}"
        yield name, f"{n:,}", *times, f"{peak:,.0f}", f"{(peak - start) / (9 * n) * 1e6:,.0f}"


def building_seconds(n):
    """Each MatMul teaches that the rows of its weights are the columns of those before."""
    refiner = shapewright.Refiner(shapewright.load_rules("tf"))
    refiner = refiner.add_input("x0", "float32", [None, None])
    start = time.process_time()
    for i in range(n):
        weights = {"dtype": "float32", "shape": [None, None]}
        refiner = refiner.add_node(f"w{i}", "Placeholder", attrs=weights)
        refiner = refiner.add_node(f"x{i + 1}", "MatMul", [f"x{i}", f"w{i}"])
    return time.process_time() - start


def building(n):
    building_seconds(2)
    # Otherwise a child's first full collection copies every page that it shares with this process.
    gc.freeze()
    return [min(isolated(building_seconds, size) for _ in range(ROUNDS)) for size in (n, 10 * n)]


def edit_cost(path, sample, n):
    """The seconds to load and solve a chain, and the median for one edit near its end."""
    report(sample)
    whole, refiner = seconds(shapewright.Refiner.from_model, path)
    edits = [seconds(refiner.update_node, f"x{n - 10}", [f"x{i}"])[0] for i in range(21)]
    return whole, statistics.median(edits)


def write_external(path, layers):
    """A chain of MatMuls, whose weights of 256 MiB each lie in a file beside the model."""
    from onnx import TensorProto, helper

    side, length = 8192, 256 << 20
    nodes, weights = [], []
    for i in range(layers):
        nodes.append(helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"x{i + 1}"]))
        weight = TensorProto(name=f"w{i}", data_type=TensorProto.FLOAT, dims=[side, side])
        weight.data_location = TensorProto.EXTERNAL
        for key, value in {"location": "weights", "offset": i * length, "length": length}.items():
            weight.external_data.add(key=key, value=str(value))
        weights.append(weight)
    start = helper.make_tensor_value_info("x0", TensorProto.FLOAT, ["batch", side])
    graph = helper.make_graph(nodes, "layers", [start], [], weights)
    path.write_bytes(helper.make_model(graph).SerializeToString())
    with path.with_name("weights").open("wb") as file:
        file.truncate(layers * length)


def extremes(folder):
    deep, sample = (written(folder, synthetic.doubling_calls, depth) for depth in (30, 1))
    taken, _ = isolated(cost, deep, sample)
    yield "functions that call the next one twice, 30 deep", f"{taken * 1000:.0f} ms"

    n = 100_000
    long, sample = (written(folder, synthetic.chain, size) for size in (n, 16))
    whole, edit = isolated(edit_cost, long, sample, n)
    figures = f"{edit * 1000:.2f} ms, {whole / edit:,.0f} times quicker than the solve"
    yield f"an edit 10 nodes from the end of {n:,}", figures

    small, large = isolated(building, 200)
    figures = f"{large / 4:.2f} ms a node, {large / small:.1f} times as long as for 200"
    yield "`Refiner.add_node`: 2,000 MatMuls and their `[None, None]` weights", figures

    sample, external = folder / "layer.onnx", folder / "layers.onnx"
    isolated(write_external, sample, 1)
    isolated(write_external, external, 12)
    taken, peak = isolated(cost, external, sample)
    yield "3 GiB of external ONNX weights", f"{taken * 1000:.0f} ms, {peak:,.0f} MiB"


PARTS = ("nodes", "constructs", "extremes")


@click.command(help=__doc__)
@click.option("--only", multiple=True, type=click.Choice(PARTS), help="Run just these parts.")
@click.argument("words", nargs=-1)
def main(only, words):
    print_setting("shapewright", "protobuf")
    parts = only or PARTS
    header = ("n", "n, s", "10 n, s", "ratio", "peak MiB", "MiB a million")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if "nodes" in parts:
            print_table("Ten times the nodes", ("graph", *header), growth(folder, NODES, words))
        if "constructs" in parts:
            rows = (row[:-1] for row in growth(folder, CONSTRUCTS, words))
            print_table("Ten times the constructs", ("construct", *header[:-1]), rows)
        if "extremes" in parts:
            print_table("Extremes", ("case", "cost"), extremes(folder))


if __name__ == "__main__":
    main()
