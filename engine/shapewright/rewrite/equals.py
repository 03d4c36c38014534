"""The tensors of a body that equal another, or a constant, in every successful run."""

from __future__ import annotations

import functools
from collections.abc import Collection
from typing import Any

from shapewright.facts import UNKNOWN, Fact
from shapewright.graph import Node
from shapewright.graph.edits import Kind, Source, Step
from shapewright.rewrite.bodies import (
    Bodies,
    Body,
    is_fixed,
    is_whole,
)
from shapewright.rewrite.recipes import vector


class Equals:
    """`same` has what stands for each needless tensor: an earlier one, a constant, or a step."""

    def __init__(self, bodies: Bodies, body: Body, kinds: Collection[Kind]) -> None:
        self.bodies, self.body, self.kinds = bodies, body, kinds
        self.same: dict[str, Source] = {}
        self.makers: dict[Fact, list[str]] = {}
        """For each value with a formula in it, the tensors that have it."""
        self.first_reader: dict[str, int] = {}
        self._from_sizes: set[str] = set()
        self.unfolded: set[str] = set()
        """Targets that are known, and yet must not become constants as they are."""
        self._starts: dict[str, str] = {}
        """For the output of each reshape, the input of the first in its run."""
        self._seen: dict[Any, Node] = {}
        self.formula = functools.cache(self._formula)
        for position, node in enumerate(body.nodes):
            for tensor in body.reads(node):
                self.first_reader.setdefault(tensor, position)
            self._visit(node)
            self._unfold_target(node)

    def _formula(self, tensor: str) -> Fact | None:
        value = self.body.known(tensor)
        return None if value is None or is_fixed(value.value) else value

    def _visit(self, node: Node) -> None:
        body, outputs = self.body, self.body.made(node)
        inputs = body.names(node.inputs)
        for tensor in outputs:
            if (value := body.known(tensor)) is None or body.is_stored(tensor):
                continue
            self._from_sizes.add(tensor)
            if is_fixed(value.value):
                self.same[tensor] = value
            elif not any(name and body.known(name) == value for name in inputs):
                self.makers.setdefault(value, []).append(tensor)
        if not inputs or all(map(body.known, outputs)):
            return
        if self._relabels(node, inputs) or self._skips(node, inputs):
            return
        read = set(filter(None, inputs))
        if read & self._from_sizes and all(map(body.is_stored, read - self._from_sizes)):
            self._from_sizes.update(outputs)
            if not self._shortens(node, inputs):
                self._merge(node, inputs)

    def _unfold_target(self, node: Node) -> None:
        """A kernel may work out a -1 beside an empty axis, but no loader does in a constant."""
        at = self.body.declared(node, "shaped_by") if node.inputs[1:] else None
        for tensor in self.body.names(node.inputs[at : at + 1]) if type(at) is int else ():
            shapes = [self.body.fact(name).shape for name in self.body.made(node)]
            value = self.same.get(tensor)
            is_empty = any(type(shape) is tuple and 0 in shape for shape in shapes)
            if is_empty and type(value) is Fact and -1 in (value.value or ()):
                del self.same[tensor]
                self.unfolded.add(tensor)

    def _relabels(self, node: Node, inputs: list[str]) -> bool:
        body, output = self.body, (node.outputs or ("",))[0]
        if not output or body.known(output):
            return False
        dtype, shape, *_ = body.fact(output)
        alike = [name for name in inputs if name and body.fact(name)[:2] == (dtype, shape)]
        if not alike or dtype is UNKNOWN or not is_whole(shape):
            return False
        for scope in body.scopes:
            fact = scope.declared(scope.plan.graph.nodes[node.name], "relabels")
            alike = [name for name in alike if scope.tensor(body.refs[name]) == fact]
        if len(set(alike)) != 1:
            return False
        self.same[output] = self.same.get(alike[0], alike[0])
        if alike[0] in self._from_sizes:
            self._from_sizes.add(output)
        return True

    def _skips(self, node: Node, inputs: list[str]) -> bool:
        """A loop of no trips gives what it is given."""
        body = self.body
        loop = body.declared(node, "repeats") if body.never_calls(node) else None
        outputs = dict(enumerate(node.outputs or ()))
        for at, _, _, port in loop["states"] if loop else ():
            if (output := outputs.get(port)) and not (body.known(output) or body.known(inputs[at])):
                self.same[output] = self.same.get(inputs[at], inputs[at])
        return bool(loop)

    def _shortens(self, node: Node, inputs: list[str]) -> bool:
        """A run of reshapes becomes one, if a constant can be its target."""
        body, output = self.body, (node.outputs or ("",))[0]
        if "reshape" not in self.kinds or not output or body.declared(node, "reshapes") is not True:
            return False
        start = self._starts[output] = self._starts.get(inputs[0], inputs[0])
        shape: Any = body.fact(output).shape
        if start == inputs[0] or body.known(start) or type(shape) is not tuple:
            return False
        target = [size if isinstance(size, int) else -1 for size in shape]
        if 0 in target or target.count(-1) > 1:
            return False
        self.same[output] = Step("reshape", (self.same.get(start, start), vector(target)))
        return True

    def _merge(self, node: Node, inputs: list[str]) -> None:
        """Only work on sizes is merged: a runtime fuses other nodes by their readers."""
        attributes = [(name, _spelled(value)) for name, value in sorted(node.attrs.items())]
        if any(text is None for _, text in attributes) or not self.bodies.is_pure(self.body, node):
            return
        outputs = node.outputs or ()
        key = (node.op, *attributes, *map(self._identity, inputs), *map(bool, outputs))
        if (first := self._seen.setdefault(key, node)) is not node:
            pairs = zip(outputs, first.outputs or (), strict=True)
            self.same.update({new: old for new, old in pairs if new and not self.body.known(new)})

    def _identity(self, tensor: str) -> Any:
        if not tensor:
            return None
        text = _spelled(self.body.fact(tensor)) if self.body.is_stored(tensor) else None
        return self.body.known(tensor) or (text and (text,)) or self.same.get(tensor, tensor)


def _spelled(x: Any) -> str | None:
    """A text that only the same bits have, unless some are unknown. `==` confuses 0.0 and -0.0."""
    if type(x) is Fact:
        is_exact = x.dtype != "string" and is_whole(x.value) and x.contents is UNKNOWN
        return repr(x) if is_exact else None
    if type(x) is tuple:
        return None if None in map(_spelled, x) else repr(x)
    return None if x is UNKNOWN else repr(x)
