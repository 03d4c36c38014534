"""What the user told us that a written file cannot hold its callers to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from shapewright.api.names import tensor_name
from shapewright.facts import Fact, lattice
from shapewright.facts.text import show
from shapewright.graph import CONSTANT, INPUT, Model
from shapewright.sizes import Expr, Symbol
from shapewright.solver import MainScope, Task


class Request(NamedTuple):
    """How a model came to be solved."""

    premises: tuple[str, ...]
    task: Task

    def solve(self, variant: Model) -> MainScope:
        """Solves a variant of the model in the same way."""
        return self.task._replace(model=variant).solve()


def premises(
    model: Model,
    shapes: Mapping[str, Mapping[int, Fact]],
    values: Mapping[tuple[str, int], Fact],
    assumptions: Sequence[str],
    trusts_annotations: bool,
) -> Iterator[str]:
    """A runtime checks the ranks of inputs and the axes that are numbers, and nothing else."""
    nodes, tied = model.graph.nodes, _newly_tied(model, shapes)
    for name, ports in shapes.items():
        node = nodes[name]
        for port, fact in ports.items():
            if type(fact.shape) is not tuple:
                continue
            is_input = not node.inputs and node.op != CONSTANT
            if not is_input or any(_is_relation(axis, tied) for axis in fact.shape):
                yield f"the shape {show(fact.shape)} of {tensor_name(node, port)!r}"
    for name, port in values:
        yield f"the value of {tensor_name(nodes[name], port)!r}"
    yield from (f"the assumption {text!r}" for text in assumptions)
    if trusts_annotations:
        yield "the shapes that the original records"


def _is_relation(axis: Any, tied: set[str]) -> bool:
    return axis.name in tied if type(axis) is Symbol else isinstance(axis, Expr)


def _newly_tied(model: Model, shapes: Mapping[str, Mapping[int, Fact]]) -> set[str]:
    """The names that make axes equal which the file does not say are."""
    meanings: dict[Any, set[Any]] = {}
    nodes = model.graph.nodes.values() if shapes else ()
    for node in [node for node in nodes if node.op == INPUT or node.name in shapes]:
        declared = node.attrs["fact"].shape if "fact" in node.attrs else ()
        given = shapes.get(node.name, {}).get(0, Fact()).shape
        if type(given) is not tuple:
            for symbol in lattice.symbols_in(declared):
                meanings.setdefault(symbol.name, set()).add(symbol.name)
            continue
        for i, axis in enumerate(given):
            if type(axis) is Symbol:
                old = declared[i] if type(declared) is tuple and i < len(declared) else None
                meaning = old.name if type(old) is Symbol else (node.name, i)
                meanings.setdefault(axis.name, set()).add(meaning)
    return {name for name, found in meanings.items() if len(found) > 1}
