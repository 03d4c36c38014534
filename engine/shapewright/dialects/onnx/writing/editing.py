"""Carries out edits on a skeleton.

It works on the messages themselves. They keep all that a file can hold, and need neither onnx nor
onnx_ir, whose imports alone take twice as long as simplifying a usual model.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from shapewright.dialects.onnx.operators import Operators, qualified
from shapewright.dialects.onnx.writing import wiring
from shapewright.dialects.onnx.writing.steps import Builder
from shapewright.dialects.onnx.writing.traversal import bodies, nested, stated_axes, subgraphs
from shapewright.errors import InputError
from shapewright.graph import CONSTANT, INPUT, FunctionRef, Graph, Model, Node
from shapewright.graph.edits import Edits


def edit(skeleton: Any, opset: int, model: Model, edits: Mapping[str, Edits]) -> None:
    """`model` is what the skeleton reads as, and `edits` go by the names of its graphs."""
    _refuse_hidden_readers(skeleton)
    _Editor(skeleton, skeleton.graph, opset, model, edits).edit(skeleton.graph, model.graph)
    for function in skeleton.functions:
        read = model.functions[_name(function)]
        _Editor(skeleton, function, opset, model, edits).edit(function, read)
        used = {node.domain for body in nested(function) for node in body.node}
        if "" in used and "" not in Operators(function.opset_import, {}).opsets:
            function.opset_import.add(domain="", version=opset)
    _drop_uncalled_functions(skeleton)


def _refuse_hidden_readers(skeleton: Any) -> None:
    """These graphs read tensors that the model, as we read it, does not say are read."""
    if skeleton.training_info:
        raise InputError("a model with training graphs cannot be rewritten")
    local = {(function.domain, function.name) for function in skeleton.functions}
    nodes = (node for body in bodies(skeleton) for node in body.node) if local else ()
    passed = any(subgraphs(node) for node in nodes if (node.domain, node.op_type) in local)
    if passed or any(a.HasField("g") for f in skeleton.functions for a in f.attribute_proto):
        raise InputError("a model whose functions take graphs as attributes cannot be rewritten")


class _Editor:
    """Edits `root`, the main graph or a function, with its subgraphs."""

    def __init__(
        self, skeleton: Any, root: Any, opset: int, model: Model, edits: Mapping[str, Edits]
    ) -> None:
        self.skeleton, self.opset, self.model, self.edits = skeleton, opset, model, edits
        self.in_function = root is not skeleton.graph
        self.tensors = Counter(x for body in nested(root) for x in set(wiring.defined(body)))
        """In how many graphs each name stands for a tensor."""
        self.nodes = Counter(node.name for body in nested(root) for node in body.node)
        self._numbers: Counter[str] = Counter()

    def fresh(self, stem: str) -> str:
        while True:
            self._numbers[stem] += 1
            name = f"{stem}_{self._numbers[stem]}"
            if name not in self.tensors and name not in self.nodes:
                self.tensors[name] = self.nodes[name] = 1
                return name

    def edit(self, body: Any, read: Graph) -> None:
        listed = [node for node in read.nodes.values() if node.op not in (INPUT, CONSTANT)]
        nodes = {each.name: node for each, node in zip(listed, body.node, strict=True)}
        for each in listed:
            for graph, name in _subgraphs(each, nodes[each.name]):
                self.edit(graph, self.model.functions[name])
        if (edits := self.edits.get(read.name)) is None:
            return
        build, kept = Builder(self.fresh), list[Any]()
        for (name, position), source in edits.rewired.items():
            nodes[name].input[position] = build.name(source)
        for name in edits.bare:
            nodes[name].ClearField("attribute")
        for name, node in nodes.items():
            if name in edits.inlined:
                (branch,) = (a.g for a in node.attribute if a.name == edits.inlined[name])
                kept += self._inlined(node, branch, build)
            elif name not in edits.removed:
                wiring.redirect(node, edits.replaced, build.name)
                kept.append(node)
        _forget_sizes(body, edits)
        renamed = self._results(body, kept, edits, build)
        self._store(body, build)
        wiring.rename(kept := [*build.nodes, *kept], renamed)
        body.ClearField("node")
        body.node.extend(wiring.in_order(kept))
        _drop_unused(body)

    def _results(self, body: Any, kept: list[Any], edits: Edits, build: Builder) -> dict[str, str]:
        """Gives each result whose node has gone a new one, and the tensors that take its name."""
        results, renamed = wiring.results(body), dict[str, str]()
        stored = {getattr(x, "name", x) for x in (*body.input, *getattr(body, "initializer", ()))}
        for position, source in edits.returned.items():
            results[position] = build.node("Identity", [build.name(source)])
            body.output[position].name = results[position]
        made = {name for node in kept for name in node.output}
        lost = [x for x in dict.fromkeys(results) if x in edits.replaced and x not in made | stored]
        sources = {name: build.name(edits.replaced[name]) for name in lost}
        free = made.union(*[node.output for node in build.nodes]) - {*results, *_quantized(body)}
        for name, new in sources.items():
            if new in free and new not in renamed and self.tensors[name] == 1:
                renamed[new] = name
            else:
                build.node("Identity", [new], name)
        return renamed

    def _inlined(self, node: Any, branch: Any, build: Builder) -> list[Any]:
        """The branch's nodes, once they clash with no other's names."""
        names = {x: self.fresh(x) for x in wiring.defined(branch) if self.tensors[x] > 1}
        wiring.rename(branch.node, names)
        for inner in branch.node:
            if inner.name and self.nodes[inner.name] > 1:
                inner.name = self.fresh(inner.name)
        for tensor in (*branch.initializer, *[each.values for each in branch.sparse_initializer]):
            tensor.name = names.get(tensor.name, tensor.name)
        build.tensors += branch.initializer
        for each in branch.sparse_initializer:
            build.node("Constant", [], each.values.name, sparse_value=each)
        for output, result in zip(node.output, wiring.results(branch), strict=True):
            if output:
                build.node("Identity", [names.get(result, result)], output)
        return list(branch.node)

    def _store(self, body: Any, build: Builder) -> None:
        """Before IR version 4 initializers are inputs, and before opset 9 Constants are floats."""
        is_old = self.skeleton.ir_version < 4
        as_inputs = is_old and self.opset < 9 and body is self.skeleton.graph
        for tensor in build.tensors:
            if as_inputs:
                stated = body.input.add(name=tensor.name).type.tensor_type
                stated.elem_type = tensor.data_type
                stated.shape.SetInParent()
                for size in tensor.dims:
                    stated.shape.dim.add(dim_value=size)
            if as_inputs or not (is_old or self.in_function):
                body.initializer.append(tensor)
            else:
                build.node("Constant", [], tensor.name, value=tensor)


def _subgraphs(read: Node, node: Any) -> Iterator[tuple[Any, str]]:
    """Each with the name that the reader gave it."""
    for attribute in node.attribute:
        refs = read.attrs.get(attribute.name)
        if attribute.HasField("g") and type(refs) is FunctionRef:
            yield attribute.g, refs.name
        elif attribute.graphs and type(refs) is tuple:
            yield from zip(attribute.graphs, [ref.name for ref in refs], strict=True)


def _forget_sizes(body: Any, edits: Edits) -> None:
    for info in (*body.input, *body.output, *body.value_info) if edits.resized else ():
        if (axis := edits.resized.get(info.name)) is not None:
            for dim in stated_axes(info.type)[axis : axis + 1]:
                dim.ClearField("value")
    for position in edits.returned:
        for dim in stated_axes(body.output[position].type):
            dim.ClearField("value")


def _quantized(body: Any) -> set[str]:
    """The tensors that the graph's notes on quantization name."""
    notes = getattr(body, "quantization_annotation", ())
    parameters = [each.value for note in notes for each in note.quant_parameter_tensor_names]
    return {*parameters, *[note.tensor_name for note in notes]}


def _drop_unused(body: Any) -> None:
    if hasattr(body, "initializer"):
        needed = wiring.used(body) | _quantized(body) | {each.name for each in body.input}
        _keep(body.initializer, lambda tensor: tensor.name in needed)
        _keep(body.sparse_initializer, lambda each: each.values.name in needed)
    left = set(wiring.defined(body))
    _keep(body.value_info, lambda info: info.name in left)


def _drop_uncalled_functions(skeleton: Any) -> None:
    uncalled = {_name(function): function for function in skeleton.functions}
    pending = [skeleton.graph]
    while pending and uncalled:
        nodes = [node for body in nested(pending.pop()) for node in body.node]
        ops = {qualified(node.domain, node.op_type, node.overload) for node in nodes}
        pending += [uncalled.pop(op) for op in ops & uncalled.keys()]
    _keep(skeleton.functions, lambda function: _name(function) not in uncalled)


def _name(function: Any) -> str:
    return qualified(function.domain, function.name, function.overload)


def _keep(items: Any, is_kept: Callable[[Any], bool]) -> None:
    for position in reversed(range(len(items))):
        if not is_kept(items[position]):
            del items[position]
