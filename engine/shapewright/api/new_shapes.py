"""The input shapes that `resize` is asked for, and whether they change a fixed batch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from shapewright.api.names import TensorNames
from shapewright.api.results import Result
from shapewright.api.shapes import ShapeLike, SizeNames
from shapewright.api.views import analysis_of
from shapewright.errors import InputError
from shapewright.facts import UNKNOWN, Fact, lattice
from shapewright.graph import INPUT, Model
from shapewright.rewrite.batch.layouts import Obstacle
from shapewright.sizes import Expr, Size, Symbol

InputShapes: TypeAlias = dict[str, tuple[Any, ...]]


class BatchChange(NamedTuple):
    """A batch that the model has fixed, and its axis in each input."""

    old: int
    new: Size
    axes: dict[str, int]


def _declared(model: Model) -> dict[str, Any]:
    nodes = [n for n in model.graph.nodes.values() if n.op == INPUT or "declared" in n.attrs]
    return {node.name: node.attrs.get("declared", node.attrs["fact"]).shape for node in nodes}


def wanted_shapes(model: Model, inputs: Mapping[str, ShapeLike]) -> InputShapes:
    """A name that the user replaces in one input is replaced in the others too."""
    if not inputs:
        raise InputError("nothing to resize: give an input its shape, as in 'x=[batch, 3, 64, 64]'")
    declared, wanted, meanings = _declared(model), InputShapes(), dict[Any, Any]()
    for name, written in inputs.items():
        node = TensorNames(model).require(name)[0]
        try:
            shape = SizeNames().shape(written)
        except InputError as error:
            raise InputError(f"cannot read the shape {written!r} of {name!r}: {error}") from None
        if node not in declared or type(shape) is not tuple:
            raise InputError(f"{name!r} must be an input, and its shape must have a rank")
        wanted[node] = shape
        for old, new in paired(declared[node], shape):
            if type(old) is Symbol and new is not UNKNOWN:
                meanings.setdefault(old, new)
    for name, shape in declared.items():
        stated = _with_formulas(shape, model.graph.annotations.get((name, 0), Fact()).shape)
        if type(stated) is tuple and not meanings.keys().isdisjoint(lattice.symbols_in(stated)):
            given = wanted.get(name, (UNKNOWN,) * len(stated))
            filled = [
                _meant(old, meanings) if n is UNKNOWN else n for old, n in paired(stated, given)
            ]
            wanted[name] = tuple(filled) or given
    return wanted


def _with_formulas(declared: Any, noted: Any) -> Any:
    """A formula such as `past + seq` is only a note, but a runtime checks the number it gives."""
    pairs = paired(noted, declared) if type(declared) is tuple else []
    return tuple(a if b is UNKNOWN and isinstance(a, Expr) else b for a, b in pairs) or declared


def _meant(size: Any, meanings: Mapping[Any, Any]) -> Any:
    if type(size) is Symbol:
        return meanings.get(size, UNKNOWN)
    number = lattice.substitute(size, lambda symbol: meanings.get(symbol, symbol))
    return number if type(number) is int else UNKNOWN


def paired(old: Any, new: tuple[Any, ...]) -> list[tuple[Any, Any]]:
    return list(zip(old, new, strict=True)) if type(old) is tuple and len(old) == len(new) else []


def batch_change(model: Model, wanted: InputShapes, original: Result) -> BatchChange | None:
    """An axis is also fixed if the file names it, but the graph works at one size only."""
    declared, found = _declared(model), list[tuple[str, int, int, Size]]()
    for name, shape in wanted.items():
        learned = None if original.errors else analysis_of(original).facts[name].shape
        known = dict(enumerate(old for old, _ in paired(learned, shape)))
        for axis, (old, new) in enumerate(paired(declared[name], shape)):
            if type(old) is not int and type(new) is Symbol and axis == 0:
                old = known.get(axis)
            if type(old) is int and new is not UNKNOWN and new != old:
                found.append((name, axis, old, new))
    if not found:
        return None
    _, _, old, new = found[0]
    axes = {name: axis for name, axis, _, _ in found}
    if type(new) is Symbol:
        found += [
            (name, axis, old, size)
            for name, shape in wanted.items()
            for axis, size in enumerate(shape)
            if new in lattice.leaf_symbols(size) and axes.get(name) != axis
        ]
        axes = {name: axis for name, axis, _, _ in reversed(found)}
    is_batch = old == 1 or 0 in axes.values() or type(new) is Symbol
    for name, axis, was, size in found:
        is_plain = type(size) is Symbol or (type(size) is int and size > 0)
        if (was, size, axis) != (old, new, axes[name]) or not (is_batch and is_plain and old):
            message = (
                f"the model is fixed to a size of {was} on its axis {axis}. Only a batch can be"
                " changed: one axis of each input, from one number to one number or name"
            )
            raise Obstacle(model.graph.nodes[name], message)
    return BatchChange(old, new, axes)
