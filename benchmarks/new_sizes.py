"""Every tensor's shape at new input sizes: `Result.at` against `onnx.shape_inference`.

    python benchmarks/new_sizes.py [FOLDER]...

The peer gets the serialized model with the sizes written in already, and its answer is not read.
"""

import statistics
import sys
import time
import timeit
from pathlib import Path

import onnx

import shapewright
from measuring import print_setting, print_table
from models import Case, in_folder
from shapewright.api.views import analysis_of

EXAMPLE = Case("unet", Path(__file__).parents[1] / "examples" / "unet.onnx", {})


def seconds(work, number):
    return min(timeit.repeat(work, timer=time.process_time, number=number, repeat=5)) / number


def with_inputs(path, shapes):
    model = onnx.load(path, load_external_data=False)
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    for given in model.graph.input:
        for dim, size in zip(given.type.tensor_type.shape.dim, shapes[given.name], strict=False):
            dim.dim_value = size
    return model.SerializeToString()


def measure(case):
    """The tensors, and the seconds of our first call, of a later one and of the peer."""
    result = shapewright.infer(case.path, case.inputs)
    if not (sizes := analysis_of(result).typical_sizes({})):
        return None
    start = time.process_time()
    shapes = result.at(sizes)
    first = time.process_time() - start
    data = with_inputs(case.path, shapes)
    peer = seconds(lambda: onnx.shape_inference.infer_shapes(data, data_prop=True), 3)
    return len(shapes), first, seconds(lambda: result.at(sizes), 100), peer


def main(folders):
    print_setting("shapewright", "onnx")
    cases = [EXAMPLE, *(c for f in folders for c in in_folder(Path(f)) if c.dialect == "onnx")]
    found = {case.name: figures for case in cases if (figures := measure(case))}
    rows = [
        [name, f"{n:,}", *(f"{1000 * t:.3f}" for t in (first, ours, peer)), f"{peer / ours:.0f}"]
        for name, (n, first, ours, peer) in found.items()
    ]
    mean = statistics.geometric_mean(peer / ours for _, _, ours, peer in found.values())
    header = ["model", "tensors", "first call, ms", "`at`, ms", "peer, ms", "peer over ours"]
    print_table("New sizes", header, [*rows, ["geometric mean", "", "", "", "", f"{mean:.0f}"]])


if __name__ == "__main__":
    main(sys.argv[1:])
