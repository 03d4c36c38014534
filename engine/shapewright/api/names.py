"""The names by which users know tensors and symbols."""

from __future__ import annotations

import functools
import keyword
import re
from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from typing import Any, Final

from shapewright import sizes
from shapewright.errors import InputError, suggestion
from shapewright.facts import lattice
from shapewright.facts.origins import Alias, Origin, is_named
from shapewright.graph import Model, Node
from shapewright.sizes import Condition, Expr, Size, Symbol
from shapewright.solver.layered import Layered

_RESERVED: Final = (
    *keyword.kwlist,
    *("min", "max", "floor", "ceil", "round", "sqrt", "isqrt", "float32", "float64"),
)


def tensor_name(node: Node, port: int) -> str:
    """The name of a node's output; "" for one that the file leaves out."""
    if node.outputs is None:
        return f"{node.name}:{port}"
    return node.outputs[port] if port < len(node.outputs) else ""


def nested_path(path: tuple[str, ...]) -> tuple[str, ...]:
    """The `path` that users see, which is empty for a node of the main graph."""
    return path if path[1:] else ()


def node_label(op: str, path: Sequence[str]) -> str:
    """How a message names a node, after the calls that lead to it."""
    return f"{op} {' > '.join(map(repr, path))}"


class TensorNames:
    """Finds the node and port that a name means. `x` and `x:0` name the same TensorFlow tensor."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @functools.cached_property
    def _declared(self) -> Mapping[str, tuple[str, int]]:
        return {
            name: (node.name, port)
            for node in self.model.graph.nodes.values()
            for port, name in enumerate(node.outputs or ())
            if name
        }

    def extended(self, model: Model, nodes: Iterable[Node]) -> TensorNames:
        """The names of the model once it has these nodes too."""
        names, declared = TensorNames(model), Layered(self._declared)
        for node in nodes:
            declared.update(
                {text: (node.name, i) for i, text in enumerate(node.outputs or ()) if text}
            )
        names._declared = declared
        return names

    def without(self, model: Model, node: Node) -> TensorNames:
        names, declared = TensorNames(model), Layered(self._declared)
        for text in node.outputs or ():
            declared.pop(text, None)
        names._declared = declared
        return names

    def find(self, name: str) -> tuple[str, int] | None:
        nodes = self.model.graph.nodes
        stem, _, port = name.rpartition(":")
        if stem in nodes and nodes[stem].outputs is None and re.fullmatch("[0-9]{1,9}", port):
            return stem, int(port)
        if name in nodes and nodes[name].outputs in (None, (name,)):
            # A signature's key wins over an inner node that happens to share it.
            return self._alias(name) or (name, 0)
        return self._declared.get(name) or self._alias(name)

    def _alias(self, name: str) -> tuple[str, int] | None:
        node, port = self.model.aliases.get(name, ("", ""))
        return (node, port) if isinstance(port, int) else None

    def require(self, name: str) -> tuple[str, int]:
        if found := self.find(name):
            return found
        plain = [node.name for node in self.model.graph.nodes.values() if node.outputs is None]
        hint = suggestion(name, [*plain, *self._declared, *self.model.aliases])
        raise InputError(f"{self.model.source} has no tensor {name!r}{hint}")


def _identifier(text: str) -> str:
    text = re.sub(r"\W", "_", text, flags=re.ASCII)
    return text if text.isidentifier() else f"_{text}"


def exported(x: Any, name_of: Callable[[Symbol], str]) -> Any:
    """`x` with symbols that print, and take values, under the names that commands show."""

    def aliased(s: Symbol) -> Size:
        return s if is_named(s) else sizes.symbol(Alias(name_of(s), s.name), s.lo, s.hi, s.step)

    return _renamed(x, aliased)


def imported(x: Any) -> Any:
    """Undoes `exported`, for sizes that a user hands back."""

    def original(s: Symbol) -> Size:
        return sizes.symbol(s.name.name, s.lo, s.hi, s.step) if type(s.name) is Alias else s

    return _renamed(x, original)


def _renamed(x: Any, rename: Callable[[Symbol], Size]) -> Any:
    def change(leaf: Any) -> Any:
        if not isinstance(leaf, Expr | Condition) or all(map(is_named, leaf.symbols)):
            return leaf
        return sizes.substitute(leaf, rename)

    return lattice.map_terms(x, change)


class SymbolNames:
    """Gives each symbol an identifier.

    An unnamed axis of an input is called after it, as in `image_1`, and the value of an input
    with one element has the input's name. Any other unknown is `_n1`, `_n2` and so on, in the order
    in which they are first asked for.
    """

    def __init__(
        self,
        is_input: Callable[[str], bool],
        named: Container[Hashable],
        in_order: Callable[[], Iterable[Symbol]],
    ) -> None:
        """`named` has the user's names, and `in_order` gives the symbols of all shapes."""
        self._is_input, self._named, self._in_order = is_input, named, in_order
        self._names: dict[Hashable, str] = {}
        self._taken: set[str] = set()
        self._count = 0

    def is_input_size(self, symbol: Symbol) -> bool:
        name = symbol.name
        if type(name) is not Origin:
            return type(name) is str
        return name.part == "axis" and not name.function and self._is_input(name.node)

    def __call__(self, symbol: Symbol) -> str:
        name = symbol.name
        if isinstance(name, str):
            return name
        if name in self._names:
            return self._names[name]
        if type(name) is Origin and self.is_input_size(symbol):
            text = f"{name.node}_{name.position}"
            if _identifier(text) == text and text not in self._named:
                return text
            return self._claim(name, _identifier(text))
        if type(name) is Origin and name.part == "fed":
            return self._claim(name, _identifier(name.node))
        return self.unknown(name)

    def unknown(self, key: Hashable) -> str:
        """The name of whatever `key` stands for."""
        return self._names.get(key) or self._claim(key, "")

    def _claim(self, key: Hashable, text: str) -> str:
        """Names the symbols of all shapes first, so that a name never depends on who asks first."""
        if not self._taken:
            symbols = list(self._in_order())
            self._taken = {*_RESERVED, *[str(each.name) for each in symbols if is_named(each)]}
            for symbol in symbols:
                self(symbol)
        if key in self._names:
            return self._names[key]
        if not text:
            self._count += 1
            text = f"_n{self._count}"
        while text in self._taken or text in self._named or self._is_axis_name(text):
            text += "_"
        self._taken.add(text)
        return self._names.setdefault(key, text)

    def _is_axis_name(self, text: str) -> bool:
        node, _, position = text.rpartition("_")
        return position.isdigit() and self._is_input(node)
