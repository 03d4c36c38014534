"""Puts the user's sizes in the place of the file's names, in the shapes that the file records."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from shapewright.facts import UNKNOWN, Fact, Shape, lattice, lists
from shapewright.formats.lazy import with_annotations
from shapewright.graph import INPUT, Model


def renamed(model: Model, shapes: Mapping[str, Shape]) -> Model:
    """A name that the inputs no longer agree on says nothing."""
    stated = lists.replacements(
        (node.attrs.get("declared", node.attrs["fact"]).shape, shapes.get(name))
        for name, node in model.graph.nodes.items()
        if node.op == INPUT or (name in shapes and "declared" in node.attrs)
    )
    found = {axis: {axis if n is UNKNOWN else n for n in given} for axis, given in stated.items()}
    meanings = {axis: given.pop() for axis, given in found.items() if len(given) == 1}

    def rename(fact: Fact) -> Any:
        clear = lattice.forget(fact, lambda symbol: symbol not in meanings)
        return lattice.substitute(clear, meanings.__getitem__)

    return with_annotations(model, rename)
