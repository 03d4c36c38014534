"""Measures commands on wide, long and deep graphs, each as a ratio that has a limit.

A family is a function from a size to a GraphDef, or to a graph in ONNX's text form. A row of ROWS
sets one run of a command against another. Exits with 1 if a ratio is above its limit.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import click
import onnx.parser
from click.testing import CliRunner

import synthetic
from measuring import isolated, print_setting, print_table
from shapewright import cli, sizes

HEADER = '<ir_version: 9, opset_import: ["": 18, "local": 1]>'
COMMANDS = ("infer", "requires", "infer --json")
WRITING_COMMANDS = ("annotate -o", "simplify -o", "draw -o")
EVERY_COMMAND = (*COMMANDS, "explain", "explain y", "cost", *WRITING_COMMANDS)
# Running a family at this size first compiles its rules.
SAMPLE = 2


def graph(inputs, constants, nodes):
    """Its output is `y`."""
    held = f"<{', '.join(constants)}>" if constants else ""
    return f"g ({', '.join(inputs)}) => (float[] y) {held} {{ {' '.join(nodes)} }}"


def chain(n, step, inputs, constants=()):
    """`step` is what makes the next tensor of `{x}`, in the link numbered `{i}`."""
    nodes = [f"x{i + 1} = {step.format(x=f'x{i}', i=i + 1)}" for i in range(n)]
    return graph(inputs, constants, [*nodes, f"y = Identity (x{n})"])


def adds(n):
    inputs = ["float[n0, 8] x0", *(f"float[n{i}, 8] a{i}" for i in range(1, n + 1))]
    return chain(n, "Add ({x}, a{i})", inputs)


def concat(n):
    inputs = [f"float[2, n{i}] a{i}" for i in range(n)]
    return graph(inputs, [], [f"y = Concat <axis = 0> ({', '.join(f'a{i}' for i in range(n))})"])


def tf_concat(n):
    """Unlike onnxruntime, TensorFlow compares empty inputs too."""
    model, nodes = synthetic.start()
    for i in range(n):
        synthetic.placeholder(nodes, f"a{i}", [2, -1])
    synthetic.constant(nodes, "axis", [], 0)
    synthetic.add(nodes, "y", "ConcatV2", *(f"a{i}" for i in range(n)), "axis")
    return model


def slices(n):
    ends = ["int64[2] starts = {1, 0}", "int64[2] ends = {-1, -2}"]
    return chain(n, "Slice ({x}, starts, ends)", ["float[h, w] x0"], ends)


def strided_slices(n):
    ends = ["int64[1] one = {1}", "int64[1] last = {-1}", "int64[1] two = {2}"]
    return chain(n, "Slice ({x}, one, last, one, two)", ["float[batch, h] x0"], ends)


def pools(n):
    return chain(n, "MaxPool <kernel_shape = [3, 3]> ({x})", ["float[batch, 8, h, w] x0"])


def strided_pools(n):
    pool = "MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1>"
    return chain(n, pool + " ({x})", ["float[batch, 8, h, w] x0"])


def halving_pools(n):
    pool = "MaxPool <kernel_shape = [2, 2], strides = [2, 2]>"
    return chain(n, pool + " ({x})", ["float[batch, 8, h, w] x0"])


def encoder(n, axes="batch, seq"):
    """Three inputs meet by broadcasting, as in BERT, before `n` layers of attention."""
    inputs = [f"int64[{axes}] ids", f"int64[{axes}] kinds", f"float[{axes}] mask"]
    inputs += ["float[99, 32] words", "float[512, 32] places", "float[32, 32] kernel"]
    constants = ["int64[1] zero = {0}", "int64[2] inner = {1, 2}"]
    constants += ["int64[2] heads = {4, 8}", "int64[1] width = {32}"]
    start = """
        length = Shape <start = 1> (ids)  placed = Slice (places, zero, length)
        said = Gather (words, ids)  sorted = Gather (words, kinds)
        both = Add (said, sorted)  x0 = Add (both, placed)  bias = Unsqueeze (mask, inner)
    """
    layer = """
        lead{i} = Shape <end = 2> (x{i})  apart{i} = Concat <axis = 0> (lead{i}, heads)
        whole{i} = Concat <axis = 0> (lead{i}, width)
        mapped{i} = MatMul (x{i}, kernel)  split{i} = Reshape (mapped{i}, apart{i})
        queries{i} = Transpose <perm = [0, 2, 1, 3]> (split{i})
        keys{i} = Transpose <perm = [0, 2, 3, 1]> (split{i})
        scores{i} = MatMul (queries{i}, keys{i})  masked{i} = Add (scores{i}, bias)
        mixed{i} = MatMul (masked{i}, queries{i})
        turned{i} = Transpose <perm = [0, 2, 1, 3]> (mixed{i})
        joined{i} = Reshape (turned{i}, whole{i})  x{next} = Add (joined{i}, x{i})
    """
    layers = [layer.format(i=i, next=i + 1) for i in range(n)]
    return graph(inputs, constants, [start, *layers, f"y = Identity (x{n})"])


def unnamed_encoder(n):
    return encoder(n, "?, ?")


def unsqueeze(n, axis="n{}"):
    shape = ", ".join(map(axis.format, range(n)))
    return graph([f"float[{shape}] x"], ["int64[2] axes = {1, -1}"], ["y = Unsqueeze (x, axes)"])


def unnamed_unsqueeze(n):
    return unsqueeze(n, "?")


def fed_unsqueeze(n):
    return graph(["float[h, w] x", f"int64[{n}] axes"], [], ["y = Unsqueeze (x, axes)"])


def relus(n):
    return chain(n, "Relu ({x})", ["float[batch, 8] x0"])


def loops(n):
    """Each runs three times, and has the next in its body."""
    nodes = f"y{n} = Relu (x{n})"
    for i in reversed(range(n)):
        ports = f"(int64 i{i}, bool on{i}, float[] x{i + 1}) => (bool go{i}, float[] y{i + 1})"
        body = f"body{i} {ports} {{ go{i} = Identity (on{i}) {nodes} }}"
        nodes = f"y{i} = Loop <body = {body}> (three, yes, x{i})"
    constants = ["int64 three = {3}", "bool yes = {1}"]
    return graph(["float[batch, 8] x0"], constants, [nodes, "y = Identity (y0)"])


def ifs(n):
    """Each tests a flag, and has the next in one of its branches."""
    nodes = f"y{n} = Relu (x)"
    for i in reversed(range(n)):
        then = f"then{i} () => (float[] y{i + 1}) {{ {nodes} }}"
        other = f"else{i} () => (float[] z{i}) {{ z{i} = Tanh (x) }}"
        nodes = f"y{i} = If <then_branch = {then}, else_branch = {other}> (flag{i % 2})"
    inputs = ["float[batch, 8] x", "bool flag0", "bool flag1"]
    return graph(inputs, [], [nodes, "y = Identity (y0)"])


def calls(n):
    """Each function calls the next."""
    header = '<domain: "local", opset_import: ["": 18, "local": 1]>'
    bodies = [f"h = Relu (x) y = local.f{i + 1} (h)" for i in range(n - 1)] + ["y = Relu (x)"]
    functions = [f"{header} f{i} (x) => (y) {{ {body} }}" for i, body in enumerate(bodies)]
    return " ".join([graph(["float[batch, 8] x"], [], ["y = local.f0 (x)"]), *functions])


class Run(NamedTuple):
    """The model's path goes after the first word of the command, and a path after a last `-o`."""

    family: Callable
    n: int
    command: str


class Row(NamedTuple):
    name: str
    base: Run
    measured: Run
    limit: float


def growth(name, family, n, factor=10, limit=12, commands=COMMANDS):
    """The family at `factor * n` against itself at `n`."""
    name = f"{name}: {factor * n:,} against {n:,}"
    return [Row(name, Run(family, n, c), Run(family, factor * n, c), limit) for c in commands]


def against(name, family, base, n, limit, commands=COMMANDS):
    """The family against another of the same size."""
    return [Row(name, Run(base, n, c), Run(family, n, c), limit) for c in commands]


ROWS = [
    *growth("Adds, each with a name of its own", adds, 50),
    *growth("names that a Concat makes equal", concat, 200),
    *growth("names that a ConcatV2 makes equal", tf_concat, 200),
    *growth("Slices", slices, 100),
    *growth("Slices with a step", strided_slices, 100),
    *growth("pools", pools, 100),
    *growth("pools with a stride", strided_pools, 100),
    *growth("pools that halve", halving_pools, 5),
    *against("12 encoder layers: unnamed axes against named", unnamed_encoder, encoder, 12, 1.25),
    *against("Unsqueeze: 200 unnamed axes against named", unnamed_unsqueeze, unsqueeze, 200, 1.25),
    *growth("Unsqueeze at axes that are fed", fed_unsqueeze, 20),
    *growth("Relus", relus, 2000, commands=EVERY_COMMAND),
    *growth("nested Loops", loops, 5, 2, 2.4, EVERY_COMMAND),
    *growth("nested Ifs", ifs, 10, 2, 2.4, EVERY_COMMAND),
    *growth("nested calls", calls, 15, 2, 2.4, EVERY_COMMAND),
    Row(
        "20,000 Relus: against `infer`",
        Run(relus, 20_000, "infer"),
        Run(relus, 20_000, "explain y"),
        3,
    ),
]


def written(model, folder):
    path = folder / "graph.pb"
    if isinstance(model, str):
        model, path = onnx.parser.parse_model(HEADER + model), folder / "model.onnx"
    path.write_bytes(model.SerializeToString())
    return path


def timed(run, folder):
    path = written(run.family(run.n), folder)
    verb, *words = run.command.split()
    if words[-1:] == ["-o"]:
        words.append(str(folder / ("page.html" if verb == "draw" else f"copy{path.suffix}")))
    sizes.clear_caches()
    start = time.process_time()
    ran = CliRunner().invoke(cli.main, [verb, str(path), *words], catch_exceptions=False)
    taken = time.process_time() - start
    assert ran.exit_code == 0, ran.output
    return taken


def seconds(run):
    """The CPU time of a command that has started, from reading the file to its last line."""
    with tempfile.TemporaryDirectory() as scratch:
        timed(run._replace(n=SAMPLE), Path(scratch))
        return timed(run, Path(scratch))


def measure(row, rounds):
    """The least time of each run. One that fails or hangs takes for ever."""
    runs = (row.base, row.measured)
    times = [[isolated(seconds, run) or float("inf") for run in runs] for _ in range(rounds)]
    return map(min, zip(*times, strict=True))


@click.command(help=__doc__)
@click.argument("words", nargs=-1)
@click.option("--rounds", default=3, help="How often each run is repeated.")
def main(words, rounds):
    print_setting("shapewright", "onnx")
    within = []

    def cells(row):
        base, measured = measure(row, rounds)
        within.append(measured / base <= row.limit)
        figures = (f"{base * 1000:,.1f}", f"{measured * 1000:,.1f}", f"{measured / base:.2f}")
        return row.name, f"`{row.measured.command}`", *figures, str(row.limit)

    chosen = [row for row in ROWS if not words or any(word in row.name for word in words)]
    header = ("graph", "command", "base, ms", "measured, ms", "ratio", "limit")
    print_table("Wide, long and deep graphs", header, map(cells, chosen))
    sys.exit(not all(within))


if __name__ == "__main__":
    main()
