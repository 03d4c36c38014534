"""Changes to a graph, in no framework's terms. A dialect's draft carries them out."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from shapewright.facts import Fact

Kind: TypeAlias = Literal[
    "shape",  # (x): its sizes, as int64.
    "axes",  # (x), with the parameter (start, stop): some of its sizes.
    "pick",  # (x, positions): those along the axis that is the parameter.
    "join",  # (vectors...)
    "reshape",  # (x, sizes): no size is 0, and one may be -1.
    "expand",  # (x, sizes): both broadcast.
    "count",  # (n): 0, 1 and so on, below the scalar n.
    "cast",  # (x): to the dtype that is the parameter.
    "+",
    "-",
    "*",
    "//",  # Of numbers that are not negative.
    "%",  # With the sign of the divisor.
]


class Step(NamedTuple):
    """A tensor that the graph does not have yet. Equal steps of one graph are computed once."""

    kind: Kind
    operands: tuple[Source, ...]
    parameter: Any = None


Source: TypeAlias = str | Fact | Step
"""The name of a tensor that stays, a constant whose elements are all known, or a step."""


@dataclass
class Edits:
    """The changes to one graph or body."""

    replaced: dict[str, Source] = field(default_factory=dict)
    """By tensor: what all its readers read instead. A result of the graph keeps its name."""
    rewired: dict[tuple[str, int], Source] = field(default_factory=dict)
    """By node and position: what that input becomes."""
    returned: dict[int, Source] = field(default_factory=dict)
    """By position: what that result becomes."""
    resized: dict[str, int] = field(default_factory=dict)
    """By tensor: the axis whose size is no longer the one that the file states."""
    bare: set[str] = field(default_factory=set)
    """The nodes whose attributes go back to their defaults."""
    inlined: dict[str, str] = field(default_factory=dict)
    """By node: the attribute whose body takes its place."""
    removed: set[str] = field(default_factory=set)
    """Nodes. A stored tensor goes by itself once nothing reads it."""
