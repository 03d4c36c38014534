"""Exports modules, edits their archives, and runs their graphs node by node."""

import io
import json
import zipfile

import torch
from torch.export import Dim

from graphs.judging import Seen

PROGRAM = "models/model.json"
TRACED = {"n": 3, "m": 5, "k": 7}


class Calls(torch.nn.Module):
    """Calls a function with itself, for the sake of its parts, and then with the inputs."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, *x):
        return self.function(self, *x)


def tensors(specs, sizes):
    """A spec is a shape, such as "n, 2 * m", with "int " in front for small integers."""

    def made(spec):
        shape = eval(f"[{spec.removeprefix('int ')}]", {}, sizes)
        return torch.randint(1, 4, shape) if spec.startswith("int ") else torch.randn(shape)

    return tuple(map(made, specs))


def input_shapes(specs):
    return {f"x_{i}": f"[{spec.removeprefix('int ')}]" for i, spec in enumerate(specs)}


def exported(module, *specs):
    """The inputs are `x_0`, `x_1` and so on, and each axis with a name in it is dynamic."""
    axes = [spec.removeprefix("int ").split(",") for spec in specs]
    dynamic = [[Dim.AUTO if TRACED.keys() & set(n) else Dim.STATIC for n in each] for each in axes]
    examples = tensors(specs, TRACED)
    return torch.export.export(module.eval(), examples, dynamic_shapes=(tuple(dynamic),))


def saved(program):
    torch.export.save(program, file := io.BytesIO())
    return file.getvalue()


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def zipped(contents, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in contents.items():
            archive.writestr(f"model/{name}", content)
    return file.getvalue()


def edited(data, change):
    """The archive after `change` has worked on the JSON of its program."""
    contents = members(data)
    change(program := json.loads(contents[PROGRAM]))
    return zipped(contents | {PROGRAM: json.dumps(program)})


def forget_records(program):
    """Leaves only those of the inputs, so that all else must come from rules."""

    def forget(graph):
        inputs = json.dumps(graph["inputs"])
        for table in ("tensor_values", "sym_int_values"):
            graph[table] = {key: x for key, x in graph[table].items() if f'"{key}"' in inputs}
        for argument in [each["arg"] for node in graph["nodes"] for each in node["inputs"]]:
            if "as_graph" in argument:
                forget(argument["as_graph"]["graph"])

    forget(program["graph_module"]["graph"])


def seen(name, value):
    if not isinstance(value, torch.Tensor):
        value = torch.tensor(value, dtype=torch.float64 if type(value) is float else None)
    is_plain = not (value.is_complex() or torch._C._functorch.is_batchedtensor(value))
    elements = value.flatten()[:256].tolist() if is_plain else None
    return Seen(name, str(value.dtype).removeprefix("torch."), tuple(value.shape), elements)


def observed(program, inputs):
    """Each value of the main graph, as it is when its node has run."""
    found = []

    class Observer(torch.fx.Interpreter):
        def run_node(self, node):
            value = super().run_node(node)
            if node.meta.get("val") is not None and isinstance(value, torch.Tensor | int | float):
                found.append(seen(node.name, value))
            return value

    with torch.no_grad():
        Observer(program.graph_module).run(*program._graph_module_flat_inputs(inputs, {}))
    return found
