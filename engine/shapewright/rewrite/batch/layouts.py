"""Where a tensor holds its rows, and the choice of one place for each tensor."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from shapewright.errors import ShapeError
from shapewright.graph import Node
from shapewright.sizes import Size

Tensor: TypeAlias = tuple[str, str]
"""The names of a body and of a tensor in it."""


class Layout(NamedTuple):
    """`axis` is three in one, as a reshape would join them: `outer`, the rows, and the rest."""

    axis: int
    outer: Size = 1


class Obstacle(ShapeError):
    """A node through which the rows cannot be followed."""

    def __init__(self, node: Node, reason: str) -> None:
        super().__init__(reason, node.name)
        self.op = node.op


class Option(NamedTuple):
    layouts: dict[Tensor, Layout]
    detail: Any = None


class Choice:
    """The ways in which one node can work. The preferred ones come first."""

    def __init__(self, node: Node, options: Iterable[Option], reason: str) -> None:
        self.node, self.reason = node, reason
        self.keep(options)
        self.had_rivals = False
        """Whether several options were left that only a preference could choose among."""

    def keep(self, options: Iterable[Option]) -> None:
        self.options = list(options)
        if not self.options:
            raise Obstacle(self.node, self.reason)

    def layouts(self, tensor: Tensor) -> list[Layout]:
        return list(dict.fromkeys(option.layouts[tensor] for option in self.options))


def decide(choices: Sequence[Choice]) -> None:
    """Leaves each choice one option, such that all agree on the layout of every tensor.

    Axes of size 1 are interchangeable, so a node may have several options of which only one suits
    a node far on. Whatever no neighbour supports is struck before each pick, and no pick is undone.
    """
    sharing: dict[Tensor, list[Choice]] = {}
    for choice in choices:
        for tensor in choice.options[0].layouts:
            sharing.setdefault(tensor, []).append(choice)

    def spread(changed: Iterable[Choice]) -> None:
        pending = dict.fromkeys(changed)
        while pending:
            choice, _ = pending.popitem()
            for tensor in choice.options[0].layouts:
                possible = choice.layouts(tensor)
                for other in sharing[tensor]:
                    fitting = [o for o in other.options if o.layouts[tensor] in possible]
                    if len(fitting) < len(other.options):
                        other.keep(fitting)
                        pending[other] = None

    spread(reversed(choices))
    for choice in choices:
        choice.had_rivals = len(choice.options) > 1
    for choice in choices:
        if choice.options[1:]:
            choice.keep(choice.options[:1])
            spread([choice])
