"""The names of the symbols that the engine makes. A symbol named by a `str` is the user's."""

from collections.abc import Hashable
from typing import Literal, NamedTuple, TypeAlias

from shapewright.sizes import Symbol

Part: TypeAlias = Literal["axis", "rank", "element", "fed", "inner"]


class Placeholder(NamedTuple):
    """An unknown that a rule made, until the solver names it.

    `depth` counts the enclosing calls, which keeps a caller's placeholders apart from a callee's.
    """

    depth: int
    number: int


class Origin(NamedTuple):
    """An unknown, named by the place where it first appears.

    An "inner" symbol stands only inside a formula or inside contents, so unlike the others its
    position does not say which quantity it is. A symbol that `varies` is born in a loop.
    """

    function: str
    node: str
    port: int
    part: Part
    position: int
    varies: bool = False

    def __str__(self) -> str:
        tensor = f"{self.function}/{self.node}" if self.function else self.node
        position = "" if self.part == "rank" else f", {self.position}"
        return f"{self.part}({tensor}:{self.port}{position})"


class Alias(NamedTuple):
    """The name of a symbol once it is handed to a user: how it is printed, and what it was."""

    text: str
    name: Hashable

    def __str__(self) -> str:
        return self.text


def is_data(symbol: Symbol) -> bool:
    """Whether the symbol may stand for an element of a tensor, rather than for a size."""
    return type(symbol.name) is Origin and symbol.name.part in ("element", "fed", "inner")


def is_fed(symbol: Symbol) -> bool:
    """Whether the symbol stands for the one element of an input, such as a flag."""
    return type(symbol.name) is Origin and symbol.name.part == "fed"


def is_named(symbol: Symbol) -> bool:
    """Whether the user, or the model's file, named the symbol."""
    return type(symbol.name) is str
