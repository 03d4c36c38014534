"""The names of one graph under conversion: its nodes, its tensors, and what it captures."""

from collections.abc import Container, Iterable
from typing import Final

from shapewright.dialects.onnx.schema import checked_text
from shapewright.errors import InputError
from shapewright.facts import ANY_TENSOR, Record
from shapewright.graph import INPUT, Node, Ref

UNDECLARED: Final = Record({"fact": ANY_TENSOR})


class Names:
    """Makes names that are not yet `taken`, in constant time however often a stem repeats."""

    def __init__(self, taken: Container[str]) -> None:
        self._taken = taken
        self._last: dict[str, int] = {}

    def fresh(self, stem: str) -> str:
        name = stem
        while name in self._taken:
            number = self._last[stem] = self._last.get(stem, 1) + 1
            name = f"{stem}#{number}"
        return name


class Namespace(dict[str, Ref | None]):
    """Tensors by name. Looking up one that the graph does not define captures it."""

    def __init__(self, name: str, depth: int) -> None:
        super().__init__({"": None})
        self.name = name
        self.depth = depth
        self.nodes: dict[str, Node] = {}
        self.names = Names(self.nodes)
        self.captured: dict[str, str] = {}
        """For each outer tensor in use, the INPUT node that stands for it."""

    def __missing__(self, tensor: str) -> Ref:
        name = self.captured[tensor] = self._add_parameter(checked_text(tensor))
        self[tensor] = ref = (name, 0)
        return ref

    def declare(self, tensor: str, op: str, attrs: Record) -> None:
        """Add an input or an initializer. These come first, so each is named as its tensor."""
        if tensor in self or type(tensor) is not str:
            raise redefinition(checked_text(tensor))
        self.nodes[tensor] = Node(tensor, op, (), attrs, (), None, (tensor,))
        self[tensor] = (tensor, 0)

    def refs(self, tensors: Iterable[str]) -> tuple[Ref, ...]:
        refs = [self[tensor] for tensor in tensors]
        if None in refs:
            raise InputError("an output of the graph has no name")
        return tuple(filter(None, refs))

    def parameters_for(self, outer: Iterable[str]) -> tuple[str, ...]:
        """A parameter for each of the `outer` tensors, also for those that only siblings use."""
        return tuple(self.captured.get(tensor) or self._add_parameter(tensor) for tensor in outer)

    def _add_parameter(self, tensor: str) -> str:
        name = self.names.fresh(tensor)
        shadowed = tensor in self
        self.nodes[name] = Node(
            name, INPUT, attrs=UNDECLARED, outputs=("" if shadowed else tensor,)
        )
        return name


def redefinition(tensor: str) -> InputError:
    if not tensor:
        return InputError("an input or initializer has no name")
    return InputError(f"the tensor {tensor!r} is defined twice")
