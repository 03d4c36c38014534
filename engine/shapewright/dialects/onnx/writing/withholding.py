"""Leaves true shapes out of a copy, where onnxruntime would go wrong on them."""

from collections.abc import Iterable, Mapping
from typing import Any, Final

from shapewright.dialects.onnx.writing import wiring
from shapewright.dialects.onnx.writing.records import forget
from shapewright.dialects.onnx.writing.traversal import bodies, subgraphs
from shapewright.facts import ANY_TENSOR, Fact
from shapewright.rewrite.bodies import is_fixed

_COMPARISONS: Final = frozenset({"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"})
_ARITHMETIC: Final = frozenset({"Add", "Sub", "Mul", "Div", "Cast"})
_PASSING_ON: Final = _ARITHMETIC | {"Concat", "Gather", "Slice", "Squeeze", "Unsqueeze"}
"""The ops through which onnxruntime's inference may follow the sizes in a shape."""


def miscounted(model: Any, facts: Mapping[str, Fact]) -> list[str]:
    """The shapes whose `Size` onnxruntime may misjudge, where that can reach another shape.

    If it knows all their sizes, its inference takes their product for their number.
    """
    found = []
    for body in bodies(model):
        counts = [node for node in body.node if node.op_type == "Size"]
        if counts:
            is_main, shapes = body is model.graph, _shapes(body)
            used = {x for node in body.node if node.op_type not in _COMPARISONS for x in node.input}
            used.update(() if is_main else wiring.results(body))
            read = [x for node in counts if used.intersection(node.output) for x in node.input]
            found += [
                name
                for name in shapes.intersection(read)
                if not is_main or is_fixed(facts.get(name, ANY_TENSOR).value)
            ]
    return found


def _shapes(body: Any) -> set[str]:
    found = set[str]()
    for node in wiring.in_order(body.node):
        passes_on = node.op_type in _PASSING_ON and found.intersection(node.input)
        found.update(node.output if passes_on or node.op_type == "Shape" else ())
    return found


def withhold(model: Any, original: Any, tensors: Iterable[str] = ()) -> int:
    """Takes back the shapes that reach a body or one of `tensors`, and says how many these were."""
    graph, reaching = model.graph, set(tensors)
    local = {(function.domain, function.name) for function in model.functions}
    for node in reversed(list(wiring.in_order(graph.node))):
        has_body = subgraphs(node) or (node.domain, node.op_type) in local
        if has_body or not reaching.isdisjoint(node.output):
            reaching |= wiring.reads(node)
    withheld = [info for info in graph.value_info if info.name in reaching]
    for info in withheld:
        if info.type.HasField("tensor_type"):
            info.type.tensor_type.ClearField("shape")
    outputs = [info for info in graph.output if info.name in reaching]
    unranked = {each.name for each in original.output if not _has_rank(each)}
    for info in outputs:
        forget(info.type, "dim_value")
        if info.name in unranked and _has_rank(info):
            info.type.tensor_type.ClearField("shape")
    return len(withheld) + len(outputs)


def _has_rank(info: Any) -> bool:
    return bool(info.type.tensor_type.HasField("shape"))
