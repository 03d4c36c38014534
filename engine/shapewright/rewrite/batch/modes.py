"""The ways in which a node can work on all rows at once, from what its rule declares."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from shapewright import sizes
from shapewright.facts import Fact, Record
from shapewright.facts.elements import is_size
from shapewright.graph import Node
from shapewright.rewrite.batch.layouts import Layout
from shapewright.rewrite.bodies import Body, is_fixed
from shapewright.sizes import Size


class Mode(NamedTuple):
    """Layouts by position. A shared input that has one is first repeated for every row."""

    property: Literal["lanes", "reshapes", "addresses"]
    inputs: Mapping[int, Layout]
    outputs: Mapping[int, Layout]
    declared: Any = None


class Batch(NamedTuple):
    old: int
    new: Size
    is_uniform: Callable[[str, int], bool]
    """Whether a stored tensor of the main graph is the same all along an axis."""

    def widened(self, fact: Fact, layout: Layout) -> Fact:
        """What takes the place of the original's tensor."""
        shape: Any = fact.shape
        if fact.dtype == "variant":
            return Fact("variant", ())
        size = shape[layout.axis] // self.old * self.new
        return Fact(fact.dtype, (*shape[: layout.axis], size, *shape[layout.axis + 1 :]))

    def size(self, body: Body, tensor: str, axis: int) -> Size | None:
        """The items of a list have their rows on an axis of its own."""
        dtype, shape, *_ = body.fact(tensor)
        if dtype == "variant":
            return self.old
        size: Any = shape[axis] if type(shape) is tuple and axis < len(shape) else None
        return size if is_size(size) else None

    def holds(self, body: Body, tensor: str, layout: Layout) -> bool:
        size = self.size(body, tensor, layout.axis)
        return size is not None and _quotient(size, layout.outer * self.old) is not None

    def own_axes(self, body: Body, tensor: str) -> list[Layout]:
        """The layouts in which the rows have an axis to themselves."""
        dtype, shape, *_ = body.fact(tensor)
        rank = 8 if dtype == "variant" else len(shape) if type(shape) is tuple else 0
        return [Layout(i) for i in range(rank) if self.size(body, tensor, i) == self.old]

    def can_repeat(self, body: Body, tensor: str, layout: Layout) -> bool:
        """Whether a shared tensor can be given this layout."""
        dtype, shape, _, contents = body.fact(tensor)
        if dtype == "variant":
            return type(contents) is Record and contents.get("length") == 0
        if not self.holds(body, tensor, layout):
            return False
        if self.old > 1:
            return self._is_uniform(body, tensor, layout.axis, 16)
        return self.size(body, tensor, layout.axis) == 1 or (is_fixed(shape) and 0 not in shape)

    def _is_uniform(self, body: Body, tensor: str, axis: int, depth: int) -> bool:
        if self.size(body, tensor, axis) == 1:
            return True
        if body.is_stored(tensor):
            return not body.name and self.is_uniform(tensor, axis)
        node, port = body.producer(tensor), body.refs[tensor][1]
        return depth > 0 and any(
            lane["outputs"][port : port + 1] == (axis,)
            and all(
                not name or at is None or self._is_uniform(body, name, at, depth - 1)
                for name, at in zip(body.names(node.inputs), lane["inputs"], strict=False)
            )
            for lane in _lanes(body, node)
        )


class Modes:
    """`given` has the possible layouts of each input that is not shared, by position."""

    def __init__(
        self, batch: Batch, body: Body, node: Node, given: Mapping[int, Sequence[Layout]]
    ) -> None:
        self.batch, self.body, self.node, self.given = batch, body, node, given
        self.inputs, self.outputs = body.names(node.inputs), node.outputs or ()

    def __iter__(self) -> Iterator[Mode]:
        if self.body.declared(self.node, "reshapes") is True and list(self.given) == [0]:
            for layout in self.given[0]:
                yield from self._reshaped(layout)
        for lane in _lanes(self.body, self.node):
            yield from self._along(lane)
        addresses = self.body.declared(self.node, "addresses")
        if type(addresses) is Record and self.batch.old == 1:
            yield from self._addressed(addresses)

    def _reshaped(self, layout: Layout) -> list[Mode]:
        """The rows keep their place among the elements, which may be at the edge of two axes.

        They prefer an axis of their own, and then the one that they had.
        """
        batch, body, output = self.batch, self.body, self.outputs[0]
        old: Any = body.fact(self.inputs[0]).shape
        new: Any = body.fact(output).shape
        if type(new) is not tuple or not all(map(is_size, (*old, *new))):
            return []
        before = math.prod(old[: layout.axis]) * layout.outer
        outers = [_quotient(before, math.prod(new[:axis])) for axis in range(len(new))]
        places = [Layout(axis, outer) for axis, outer in enumerate(outers) if outer is not None]
        places = [place for place in places if batch.holds(body, output, place)]
        places.sort(key=lambda at: (new[at.axis] != batch.old, at.outer != 1, at != layout))
        modes = [Mode("reshapes", {0: layout}, {0: place}) for place in places]
        if body.declared(self.node, "shaped_by") is not None:
            return modes
        # Where the author drops the rows' axis, nothing says that they should join another.
        own = [mode for mode in modes if new[mode.outputs[0].axis] == batch.old]
        return [mode for mode in modes if works(batch, body, self.node, mode)] or own

    def _along(self, lane: Record) -> Iterator[Mode]:
        batch, body = self.batch, self.body
        axes = {i: a for i, a in enumerate(lane["inputs"][: len(self.inputs)]) if a is not None}
        ends = {i: a for i, a in enumerate(lane["outputs"][: len(self.outputs)]) if a is not None}
        axes = {i: axis for i, axis in axes.items() if self.inputs[i]}
        ends = {i: axis for i, axis in ends.items() if self.outputs[i]}
        if not self.given.keys() <= axes.keys():
            return
        found = {batch.size(body, self.inputs[i], axes[i]) for i in self.given}
        found |= {batch.size(body, self.outputs[i], axis) for i, axis in ends.items()}
        for i in axes.keys() - self.given.keys():
            size = batch.size(body, self.inputs[i], axes[i])
            if size == 1 and i in lane["stretches"]:
                del axes[i]
            else:
                found.add(size)
        if len(found) > 1 or None in found:
            return
        first = next(iter(self.given))
        for outer in [layout.outer for layout in self.given[first] if layout.axis == axes[first]]:
            inputs = {i: Layout(axis, outer) for i, axis in axes.items()}
            if self._are_possible(inputs):
                yield Mode("lanes", inputs, {i: Layout(a, outer) for i, a in ends.items()}, lane)

    def _addressed(self, declared: Record) -> Iterator[Mode]:
        """The rows of the data follow each other on an axis that the indices pick from."""
        writes = declared["writes"] is True
        if not (is_fixed(declared["axes"]) and is_fixed(declared["places"])):
            return
        if 0 not in self.given and not writes:
            return
        own = self.batch.own_axes(self.body, self.inputs[1])
        for axis in declared["axes"]:
            for among, place in enumerate(declared["places"]):
                inputs = {0: Layout(axis), 1: Layout(among)} | (
                    {2: Layout(place)} if writes else {}
                )
                is_natural = (
                    0 in self.given or self.batch.size(self.body, self.inputs[0], axis) == 1
                )
                if is_natural and inputs[1] in own and self._are_possible(inputs):
                    output = Layout(axis if writes else place)
                    yield Mode("addresses", inputs, {0: output}, declared)

    def _are_possible(self, inputs: Mapping[int, Layout]) -> bool:
        return self.given.keys() <= inputs.keys() and all(
            layout in self.given[i]
            if i in self.given
            else self.batch.can_repeat(self.body, self.inputs[i], layout)
            for i, layout in inputs.items()
        )


def works(
    batch: Batch,
    body: Body,
    node: Node,
    mode: Mode,
    values: Mapping[int, Fact] | None = None,
    bare: bool = False,
) -> bool:
    """Whether the rule gives the mode's outputs at every batch, with these new constant inputs."""
    if any(body.fact(name).dtype == "variant" for name in (*body.reads(node), *body.made(node))):
        return True

    def change(at: int, old: Fact) -> Fact:
        return (
            batch.widened(old, mode.inputs[at])
            if at in mode.inputs
            else (values or {}).get(at, old)
        )

    for scope, outcome in body.tried(node, change, bare):
        if outcome.problems() or any(batch.new in c.symbols for c in outcome.conditions):
            return False
        for port, layout in mode.outputs.items():
            wanted: Any = batch.widened(scope.tensor((node.name, port)), layout).shape
            shape: Any = outcome.outputs[port].shape
            if type(shape) is not tuple or len(shape) != len(wanted):
                return False
            for axis, (found, size) in enumerate(zip(shape, wanted, strict=True)):
                # The solver may have learned more of another axis than the rule can say.
                is_told = axis == layout.axis or mode.property == "reshapes"
                if found != size and (
                    is_told or (is_size(found) and batch.new in sizes.symbols_of(found))
                ):
                    return False
        if mode.property == "reshapes" and not {*outcome.conditions} <= {
            *scope.results[node.name].conditions
        }:
            return False
    return True


def _lanes(body: Body, node: Node) -> list[Record]:
    """Those whose axes are all known."""

    def is_known(axes: Any) -> bool:
        return type(axes) is tuple and all(a is None or (type(a) is int and a >= 0) for a in axes)

    declared = body.declared(node, "lanes")
    lanes = [lane for lane in declared if type(lane) is Record] if type(declared) is tuple else []
    parts = ("inputs", "outputs", "stretches")
    return [lane for lane in lanes if all(is_known(lane.get(part)) for part in parts)]


def _quotient(whole: Size, part: Size) -> Size | None:
    """If the division is exact whatever the sizes are."""
    if whole == part:
        return 1
    if part == 0 or whole == 0:
        return None
    result = whole // part
    return result if result * part == whole else None
