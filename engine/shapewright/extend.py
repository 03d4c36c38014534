"""All that the author of a dialect needs. See docs/dialects.md.

Each name loads on first use, so that a dialect costs little until its files or kernels are wanted.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shapewright.facts import UNKNOWN, Fact, Record
    from shapewright.facts.text import show
    from shapewright.formats.writing import write_file
    from shapewright.graph import CONSTANT, INPUT, FunctionRef, Graph, Model, Node
    from shapewright.graph.dialect import Dialect, Match, ReadOptions, Shapes
    from shapewright.sizes import parse_size, symbol
    from shapewright.verify.cases import Case, Ran, Refused
    from shapewright.verify.definitions import Attribute, Definition, Parameter
    from shapewright.verify.oracles.arrays import to_array, to_fact
    from shapewright.verify.oracles.kernels import Kernels

__all__ = [
    "CONSTANT",
    "INPUT",
    "UNKNOWN",
    "Attribute",
    "Case",
    "Definition",
    "Dialect",
    "Fact",
    "FunctionRef",
    "Graph",
    "Kernels",
    "Match",
    "Model",
    "Node",
    "Parameter",
    "Ran",
    "ReadOptions",
    "Record",
    "Refused",
    "Shapes",
    "parse_size",
    "show",
    "symbol",
    "to_array",
    "to_fact",
    "write_file",
]

_HOMES = {
    "facts": ("UNKNOWN", "Fact", "Record"),
    "facts.text": ("show",),
    "formats.writing": ("write_file",),
    "graph": ("CONSTANT", "INPUT", "FunctionRef", "Graph", "Model", "Node"),
    "graph.dialect": ("Dialect", "Match", "ReadOptions", "Shapes"),
    "sizes": ("parse_size", "symbol"),
    "verify.cases": ("Case", "Ran", "Refused"),
    "verify.definitions": ("Attribute", "Definition", "Parameter"),
    "verify.oracles.arrays": ("to_array", "to_fact"),
    "verify.oracles.kernels": ("Kernels",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"shapewright.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
