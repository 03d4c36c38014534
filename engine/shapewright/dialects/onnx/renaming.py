"""Puts the user's sizes in the place of the file's names, in the shapes that the file records."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from shapewright.facts import UNKNOWN, Fact, Shape, lattice
from shapewright.formats.lazy import with_annotations
from shapewright.graph import INPUT, Model
from shapewright.sizes import Symbol


def renamed(model: Model, shapes: Mapping[str, Shape]) -> Model:
    """A name that the inputs no longer agree on says nothing."""
    found: dict[Symbol, set[Any]] = {}
    for name, node in model.graph.nodes.items():
        if node.op != INPUT and not (name in shapes and "declared" in node.attrs):
            continue
        old, new = node.attrs.get("declared", node.attrs["fact"]).shape, shapes.get(name)
        if type(old) is tuple:
            new = new if type(new) is tuple and len(new) == len(old) else old
            for axis, size in zip(old, new, strict=True):
                if type(axis) is Symbol:
                    found.setdefault(axis, set()).add(axis if size is UNKNOWN else size)
    meanings = {axis: given.pop() for axis, given in found.items() if len(given) == 1}

    def rename(fact: Fact) -> Any:
        clear = lattice.forget(fact, lambda symbol: symbol not in meanings)
        return lattice.substitute(clear, meanings.__getitem__)

    return with_annotations(model, rename)
