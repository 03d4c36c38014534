"""The edits that make each node work in the mode that the proof gave it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from shapewright import sizes
from shapewright.facts import Fact
from shapewright.facts.elements import is_size
from shapewright.graph import Node
from shapewright.graph.edits import Edits, Kind, Source, Step
from shapewright.rewrite import targets
from shapewright.rewrite.batch.layouts import Layout, Obstacle
from shapewright.rewrite.batch.links import reads_only_sizes
from shapewright.rewrite.batch.modes import Mode, works
from shapewright.rewrite.batch.proof import Proof
from shapewright.rewrite.bodies import Body, is_fixed, subgraphs
from shapewright.rewrite.recipes import Recipes, scalar, vector


def freed(proof: Proof, kinds: Collection[Kind]) -> dict[str, Edits]:
    """Raises Obstacle where a node cannot be made to work at every batch."""
    editors = {name: _Editor(proof, body, kinds) for name, body in proof.bodies.items()}
    for editor in editors.values():
        editor.edit()
    for body, node, link in proof.links:
        (owner, name), layout = link.source, link.origin(proof.layouts[link.target])
        if layout and link.source not in proof.varying:
            editor = editors[owner]
            editor.node = node
            if link.input is not None:
                editor.before = body.position[node.name]
                editor.edits.rewired[node.name, link.input] = editor.repeated(name, layout)
            elif link.result is not None:
                editor.before = len(editor.body.nodes)
                editor.edits.returned[link.result] = editor.repeated(name, layout)
    return {name: editor.edits for name, editor in editors.items()}


class _Editor:
    """Edits one body. `node` is the one at hand, and new steps read only what is `before` it."""

    def __init__(self, proof: Proof, body: Body, kinds: Collection[Kind]) -> None:
        self.proof, self.batch, self.body, self.kinds = proof, proof.batch, body, kinds
        self.edits, self.recipes = Edits(), Recipes(kinds)

    def edit(self) -> None:
        body, proof = self.body, self.proof
        for self.before, self.node in enumerate(body.nodes):
            node = self.node
            if mode := proof.mode(body, node):
                self._adapt(node, mode)
            elif self._measures_rows(node):
                values: Any = {name: body.known(name) for name in body.made(node)}
                self._replace(node, {name: self._computed(values[name]) for name in values})
            for name in body.made(node):
                self._offer(name)

    def repeated(self, tensor: str, layout: Layout) -> Source:
        """A shared tensor, once for each row."""
        fact, source, axis = self.body.fact(tensor), self._source(tensor), layout.axis
        if fact.dtype == "variant":
            return source
        shape: Any = fact.shape
        wide: Any = self.batch.widened(fact, layout).shape
        if self.batch.old > 1:
            source = self._step("pick", source, vector([0]), of=axis)
        if self.batch.old > 1 or shape[axis] == 1:
            return self._step("expand", source, self._along(len(shape), axis, wide[axis]))
        apart = (*shape[:axis], layout.outer, 1, shape[axis] // layout.outer, *shape[axis + 1 :])
        source = self._step("reshape", source, vector(apart))
        source = self._step("expand", source, self._along(len(apart), axis + 1, self.batch.new))
        return self._step("reshape", source, vector([*shape[:axis], -1, *shape[axis + 1 :]]))

    def _measures_rows(self, node: Node) -> bool:
        """Such a node must go on giving the original's sizes."""
        body = self.body
        reads_rows = any((body.name, name) in self.proof.varying for name in body.reads(node))
        return reads_rows and reads_only_sizes(body, node) and not any(subgraphs(node))

    def _offer(self, tensor: str) -> None:
        fact, key = self.body.fact(tensor), (self.body.name, tensor)
        if layout := self.proof.layouts.get(key):
            self.edits.resized[tensor] = layout.axis
            if self.batch.size(self.body, tensor, layout.axis) is None:
                return
            fact = self.batch.widened(fact, layout)
        if tensor not in self.edits.replaced and (layout or key not in self.proof.varying):
            self.recipes.offer_shape(tensor, fact.shape, self.before)

    def _adapt(self, node: Node, mode: Mode) -> None:
        inputs = self.body.names(node.inputs)
        for at, layout in mode.inputs.items():
            is_offset = mode.property == "addresses" and at == 1
            if is_offset:
                self.edits.rewired[node.name, at] = self._offset(inputs, mode)
            elif (self.body.name, inputs[at]) not in self.proof.varying:
                self.edits.rewired[node.name, at] = self.repeated(inputs[at], layout)
        if works(self.batch, self.body, node, mode):
            return
        adapt = self._reshape if mode.property == "reshapes" else self._resize
        if not adapt(node, mode, inputs):
            raise Obstacle(node, "it is not known to work at every size of the batch")

    def _reshape(self, node: Node, mode: Mode, inputs: list[str]) -> bool:
        body, batch, output = self.body, self.batch, self.body.made(self.node)[0]
        source = batch.widened(body.fact(inputs[0]), mode.inputs[0]).shape
        result: Any = batch.widened(body.fact(output), mode.outputs[0]).shape
        if type(at := body.declared(node, "shaped_by")) is not int:
            target = [-1 if i == mode.outputs[0].axis else n for i, n in enumerate(result)]
            if not is_fixed(body.fact(output).shape) or 0 in target:
                return False
            reshaped = self._step("reshape", self._source(inputs[0]), vector(target))
            self._replace(node, {output: reshaped})
            return True
        for value, bare in targets.candidates(source, result, bool(node.attrs)):
            if works(batch, body, node, mode, {at: value}, bare):
                self.edits.rewired[node.name, at] = self._computed(value)
                self.edits.bare.update([node.name] * bare)
                return True
        return False

    def _resize(self, node: Node, mode: Mode, inputs: list[str]) -> bool:
        """Changes the element of an input that states the size of the lane."""
        sized: Any = mode.declared.get("sized")
        name = dict(enumerate(inputs)).get(sized[0]) if is_fixed(sized) else None
        if not name or not (old := self.body.known(name)):
            return False
        at, layout = next(iter(mode.inputs.items()))
        wide: Any = self.batch.widened(self.body.fact(inputs[at]), layout).shape
        items = [wide[layout.axis] if i == sized[1] else x for i, x in enumerate(old.value or ())]
        new = old._replace(value=tuple(items))
        self.edits.rewired[node.name, sized[0]] = self._computed(new)
        return works(self.batch, self.body, node, mode, {sized[0]: new})

    def _offset(self, inputs: list[str], mode: Mode) -> Source:
        """The indices of each row move on to that row's part of the data."""
        indices, axes, rows = self.body.fact(inputs[1]), mode.declared["axes"], mode.inputs[0].axis
        limits: Any = [self.batch.size(self.body, inputs[0], axis) for axis in axes]
        if not all(is_size(limit) and sizes.bounds(limit)[0] >= 1 for limit in limits):
            raise Obstacle(self.node, "it picks from an axis that may be empty")
        strides = [limit if axis == rows else 0 for axis, limit in zip(axes, limits, strict=True)]

        def typed(source: Source) -> Source:
            return (
                source if indices.dtype == "int64" else self._step("cast", source, of=indices.dtype)
            )

        def per_axis(items: list[Any]) -> Source:
            return self._computed(scalar(items[0]) if len(items) == 1 else vector(items))

        source, value = self._source(inputs[1]), indices.value
        if not (is_fixed(value) and min(value or (0,)) >= 0):
            source = self._step("%", source, typed(per_axis(limits)))
        column = [-1 if i == mode.inputs[1].axis else 1 for i in range(len(indices.shape))]
        numbers = self._step("count", self._computed(scalar(self.batch.new)))
        offsets = self._step("*", self._step("reshape", numbers, vector(column)), per_axis(strides))
        return self._step("+", source, typed(offsets))

    def _replace(self, node: Node, sources: Mapping[str, Source]) -> None:
        self.edits.replaced.update(sources)
        self.edits.removed.add(node.name)

    def _source(self, tensor: str) -> Source:
        return self.edits.replaced.get(tensor, tensor)

    def _along(self, rank: int, axis: int, size: Any) -> Source:
        return self._computed(vector(size if i == axis else 1 for i in range(rank)))

    def _computed(self, value: Fact) -> Source:
        recipe = self.recipes.find(value, self.before)
        if recipe is None:
            raise Obstacle(self.node, "the sizes that it needs cannot be computed here")
        self.recipes.pay(recipe.source)
        return recipe.source

    def _step(self, kind: Kind, *operands: Source, of: Any = None) -> Step:
        if kind not in self.kinds:
            raise Obstacle(
                self.node, f"the model's opset is too old for the {kind!r} that it needs"
            )
        return Step(kind, operands, of)
