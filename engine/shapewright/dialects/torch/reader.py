"""From a `.pt2` archive, or an `ExportedProgram` in memory, to a model."""

from __future__ import annotations

import math
from collections.abc import Hashable
from pathlib import Path
from typing import Any, Final

from shapewright.dialects.torch import archive, constraints
from shapewright.dialects.torch.arguments import Value, decoded, flattened
from shapewright.dialects.torch.graphs import GraphBuilder, Program, located
from shapewright.dialects.torch.records import Formulas, whole
from shapewright.dialects.torch.weights import Stored, stored
from shapewright.errors import InputError
from shapewright.facts import ANY_TENSOR, Fact
from shapewright.graph import CONSTANT, INPUT, Model
from shapewright.graph.dialect import ReadOptions

SCHEMA_MAJOR: Final = 8
"""torch changes the major version only where it breaks the format, and reads any minor one."""


def read(source: Any, options: ReadOptions) -> Model:
    if options.tags:
        raise InputError("an exported program has no tags")
    if not isinstance(source, Path | bytes):
        from shapewright.dialects.torch.in_memory import described

        options.refuse_signatures("an ExportedProgram")
        return _model(*described(source, options.value_limit), options.name)
    with archive.opened(source) as members:
        name, program = members.program(options.signature)
        _check_version(program)
        with located("the table of weights or constants"):
            weights = stored(members, name, options.value_limit)
    return _model(program, weights, options.name)


def _check_version(program: Any) -> None:
    with located("the program's schema version"):
        version = program["schema_version"]
        # The earliest files have one number.
        parts = [version] if type(version) is int else [version["major"], version["minor"]]
        spelt = ".".join([str(whole(part)) for part in parts])
    if parts[0] != SCHEMA_MAJOR:
        raise InputError(
            f"the program has schema version {spelt}, and only versions {SCHEMA_MAJOR}.x are read;"
            " export it again with torch 2.13"
        )


def _model(program: Any, weights: Stored, source: str) -> Model:
    formulas = Formulas()
    with located("the program"):
        module = program["graph_module"]
        body, signature = module["graph"], module["signature"]
        devices = {meta["device"]["type"] for meta in body["tensor_values"].values()}
        shared = Program(formulas, devices)
        builder = GraphBuilder(shared, body)
        inputs = _add_inputs(builder, formulas, body, signature["input_specs"], weights)
        formulas.close()
        fed = {value: fact for value, fact in inputs if type(value) is Value}
        constraints.add_ranges(builder, formulas, program["range_constraints"], fed)
        root = next(iter(module["module_call_graph"]), None)
        facts = [fact for _, fact in inputs]
        constraints.add_guards(builder, program.get("guards_code", ()), root, facts)
        builder.add_nodes()
        results = flattened(tuple(map(decoded, body["outputs"])))
        names = tuple([each.name for each in results if type(each) is Value])
        graph = builder.graph(list(map(builder.ref, names)), return_names=names)
    return Model("torch", graph, shared.functions, source=source, traced_sizes=formulas.traced)


def _add_inputs(
    builder: GraphBuilder, formulas: Formulas, body: Any, specs: Any, weights: Stored
) -> list[tuple[Any, Fact]]:
    """Gives the user's inputs, with the literals that the program was specialised to."""
    inputs, owners = [], dict[Hashable, str]()
    for argument, spec in zip(body["inputs"], specs, strict=True):
        ((role, details),) = spec.items()
        value = decoded(argument)
        fact = formulas.fact(body, value.kind, value.name) if type(value) is Value else ANY_TENSOR
        if role in ("user_input", "constant_input"):
            inputs.append((value, fact))
            if type(value) is Value:
                builder.declare(value, INPUT, fact=fact)
        elif type(value) is Value:
            target = details.get(f"{role}_name")
            shape: Any = fact.shape
            if (items := weights.elements.get(target)) and len(items) == math.prod(shape):
                fact = fact._replace(value=items)
            owner = owners.setdefault(weights.places.get(target, value), value.name)
            tie = {} if owner == value.name else {"tied_to": owner}
            builder.declare(value, CONSTANT, fact=fact, is_parameter=role == "parameter", **tie)
    return inputs
