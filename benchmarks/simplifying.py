"""Measures `shapewright simplify` beside onnxslim. docs/rewriting.md gives the method.

Each of FOLDERS holds .onnx files, or sub-folders with a case.json that names one.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import click

import models
from measuring import isolated, print_setting, print_table, process_cost

EXAMPLES = Path(__file__).parents[1] / "examples"
TOOLS = {
    "ours": [Path(sys.executable).with_name("shapewright"), "simplify", "-o"],
    "onnxslim": [sys.executable, "-m", "onnxslim"],
}
PROCESS_RUNS, SESSIONS, RUNS = 3, 5, 5
SIZE = 64


def prepare(case, path):
    """Saves the model with its inputs' names and with weights, and gives a feed for it."""
    import numpy as np
    import onnx

    import shapewright
    from shapewright.dialects.onnx.writing.traversal import stored_tensors

    model, random = onnx.load(case.path, load_external_data=False), np.random.default_rng(0)
    for tensor in filter(onnx.external_data_helper.uses_external_data, stored_tensors(model)):
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
        array = random.uniform(0.01, 0.1, tensor.dims).astype(dtype)
        tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))
    for info in model.graph.input:
        dims = info.type.tensor_type.shape.dim
        for dim, size in zip(dims, case.inputs.get(info.name, ()), strict=False):
            setattr(dim, "dim_value" if isinstance(size, int) else "dim_param", size)
    onnx.save(model, path)
    result = shapewright.infer(path, case.inputs)
    axes = {str(axis) for name in result.inputs for axis in result[name].shape}
    start = {name: 1 if name == "batch" else SIZE for name in axes if name.isidentifier()}
    sizes = result.nearest(start).above or start

    def ones(tensor):
        shape = [n if isinstance(n, int) else n.evaluate(sizes) for n in tensor.shape]
        return np.ones(shape, tensor.dtype)

    return {name: ones(result[name]) for name in result.inputs}


def runtime_seconds(paths, feed):
    """For each model, the least CPU time of a load and of a run. They take turns."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    loads, runs = {path: [] for path in paths}, {path: [] for path in paths}

    def timed(times, function, *arguments):
        start = time.process_time()
        answer = function(*arguments)
        times.append(time.process_time() - start)
        return answer

    for path in paths * SESSIONS:
        session = timed(loads[path], onnxruntime.InferenceSession, path, options)
        for _ in range(RUNS):
            timed(runs[path], session.run, None, feed)
    return [(min(loads[path]), min(runs[path])) for path in paths]


def measure(case, folder):
    """Each tool's seconds, their ratio, and each copy's load and run over the original's."""
    original, ours, theirs = paths = [folder / f"{name}.onnx" for name in ("original", *TOOLS)]
    feed = isolated(prepare, case, original)
    commands = [*TOOLS["ours"], ours, original], [*TOOLS["onnxslim"], original, theirs]
    costs = [[process_cost(command)[1] for command in commands] for _ in range(PROCESS_RUNS)]
    seconds = list(map(min, zip(*costs, strict=True)))
    figures = [*seconds, seconds[1] / seconds[0]]
    if (times := isolated(runtime_seconds, paths, feed)) is None:
        return [*figures, None, None, None, None]
    return [*figures, *[copy[part] / times[0][part] for part in (0, 1) for copy in times[1:]]]


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folders):
    print_setting("shapewright", "onnxslim", "onnxruntime")
    cases = [case for folder in folders or [EXAMPLES] for case in models.in_folder(folder)]
    table = []

    def rows():
        for case in (case for case in cases if case.dialect == "onnx"):
            with tempfile.TemporaryDirectory() as folder:
                table.append(measure(case, Path(folder)))
            yield case.name, *[f"{x:.2f}" if x else "fails" for x in table[-1]]
        columns = [list(filter(None, column)) for column in zip(*table, strict=True)]
        yield "**geometric mean**", *[f"**{geometric_mean(c):.2f}**" if c else "" for c in columns]

    header = ["model", *[f"{tool}, CPU s" for tool in TOOLS], "its time over ours"]
    header += [f"{part}, {tool}" for part in ("load", "run") for tool in TOOLS]
    print_table("simplify", header, rows())


if __name__ == "__main__":
    main()
