"""The nodes and tensors that stand for the steps and the constants of an edit."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Final

from shapewright.dialects.onnx.schema import messages
from shapewright.dialects.onnx.tensors import DTYPE_CODES, list_field
from shapewright.facts import Fact
from shapewright.graph.edits import Kind, Source, Step

_OPS: Final[Mapping[Kind, tuple[str, int]]] = {
    "shape": ("Shape", 1),
    "axes": ("Shape", 15),
    "pick": ("Gather", 1),
    "join": ("Concat", 4),
    "reshape": ("Reshape", 5),
    "expand": ("Expand", 8),
    "count": ("Range", 11),
    "cast": ("Cast", 6),
    "+": ("Add", 7),
    "-": ("Sub", 7),
    "*": ("Mul", 7),
    "//": ("Div", 7),
    "%": ("Mod", 10),
}
"""With the opset from which the op does what the step means."""


def kinds_of(opset: int) -> frozenset[Kind]:
    return frozenset(kind for kind, (_, since) in _OPS.items() if since <= opset)


class Builder:
    """Gathers what is added to one graph. `fresh` makes a new name of a stem."""

    def __init__(self, fresh: Callable[[str], str]) -> None:
        self.nodes: list[Any] = []
        self.tensors: list[Any] = []
        self._fresh, self._built = fresh, dict[Source, str]()

    def name(self, source: Source) -> str:
        """That of the tensor that holds `source`."""
        if isinstance(source, str):
            return source
        if source not in self._built:
            built = self._step(source) if isinstance(source, Step) else self._constant(source)
            self._built[source] = built
        return self._built[source]

    def node(self, op: str, inputs: Iterable[str], output: str = "", **attributes: Any) -> str:
        name = self._fresh(op)
        node = messages.NodeProto(op_type=op, name=name, input=inputs, output=[output or name])
        for key, value in attributes.items():
            if isinstance(value, int):
                node.attribute.add(name=key, type="INT", i=value)
            elif isinstance(value, messages.TensorProto):
                node.attribute.add(name=key, type="TENSOR", t=value)
            else:
                node.attribute.add(name=key, type="SPARSE_TENSOR", sparse_tensor=value)
        self.nodes.append(node)
        return output or name

    def _constant(self, fact: Any) -> str:
        name = self._fresh("constant")
        tensor = messages.TensorProto(name=name, data_type=DTYPE_CODES[fact.dtype], dims=fact.shape)
        getattr(tensor, list_field(fact.dtype)).extend(map(int, fact.value))
        self.tensors.append(tensor)
        return name

    def _step(self, step: Step) -> str:
        operands, attributes = step.operands, {}
        match step.kind:
            case "axes":
                attributes = dict(zip(("start", "end"), step.parameter, strict=True))
            case "pick" | "join":
                attributes = {"axis": step.parameter or 0}
            case "cast":
                attributes = {"to": DTYPE_CODES[step.parameter]}
            case "count":
                operands = (Fact("int64", (), (0,)), *operands, Fact("int64", (), (1,)))
        return self.node(_OPS[step.kind][0], list(map(self.name, operands)), "", **attributes)
