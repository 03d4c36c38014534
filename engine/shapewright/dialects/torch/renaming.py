"""Puts the user's sizes in the place of a program's symbols, wherever those stand."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from shapewright.dialects.torch.constraints import GUARD, INPUT_CHECK
from shapewright.dialects.torch.records import solved
from shapewright.facts import UNKNOWN, Record, Shape, lattice
from shapewright.formats.lazy import with_annotations
from shapewright.graph import INPUT, Model, Node


def renamed(model: Model, shapes: Mapping[str, Shape]) -> Model:
    """`shapes` are those that the user gives to nodes. The program requires that they fit."""
    nodes = dict(model.graph.nodes)
    pairs = {
        name: list(zip(declared, shape, strict=True))
        for name, shape in shapes.items()
        if nodes[name].op == INPUT
        and type(declared := nodes[name].attrs["fact"].shape) is type(shape) is tuple
        and len(declared) == len(shape)
    }
    flat = [pair for axes in pairs.values() for pair in axes]
    meanings = solved(flat)
    if not meanings:
        return model

    def rename(term: Any) -> Any:
        return lattice.substitute(term, lambda symbol: meanings.get(symbol, symbol))

    def with_attrs(node: Node, **changes: Any) -> Node:
        return node._replace(attrs=Record({**node.attrs, **changes}))

    for name, node in model.graph.nodes.items():
        if node.op == INPUT:
            fact = rename(node.attrs["fact"])
            if name in pairs:
                # An axis that the user states is left to the input's check, which says more.
                axes = [old if new is not UNKNOWN else rename(old) for old, new in pairs[name]]
                fact = fact._replace(shape=tuple(axes))
            nodes[name] = with_attrs(node, fact=fact)
        elif node.op == INPUT_CHECK:
            exported = node.attrs["exported"]
            nodes[name] = with_attrs(node, expected=rename(exported), exported=_spelt(exported))
        elif node.op == GUARD:
            nodes[name] = with_attrs(node, condition=rename(node.attrs["condition"]))
    graph = dataclasses.replace(model.graph, nodes=nodes)
    traced = _traced(model.traced_sizes or {}, flat)
    return with_annotations(dataclasses.replace(model, graph=graph, traced_sizes=traced), rename)


def _traced(known: Mapping[str, int], pairs: list[tuple[Any, Any]]) -> dict[str, int]:
    """With the values that the user's names had."""

    def value(axis: Any) -> Any:
        return lattice.substitute(axis, lambda symbol: known.get(str(symbol.name), symbol))

    found = solved([(given, value(declared)) for declared, given in pairs])
    return {**known, **{str(name.name): n for name, n in found.items() if type(n) is int}}


def _spelt(axes: tuple[Any, ...]) -> tuple[str, ...]:
    return tuple(map(str, axes))
