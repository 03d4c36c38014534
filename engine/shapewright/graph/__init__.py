"""Nodes, functions and attributes. Knows no framework."""

from shapewright.graph.model import (
    CONSTANT,
    INPUT,
    NO_ATTRS,
    WHOLE,
    AttrRef,
    FunctionRef,
    Graph,
    Model,
    Node,
    Operand,
    Port,
    Ref,
)

__all__ = [
    "CONSTANT",
    "INPUT",
    "NO_ATTRS",
    "WHOLE",
    "AttrRef",
    "FunctionRef",
    "Graph",
    "Model",
    "Node",
    "Operand",
    "Port",
    "Ref",
]
