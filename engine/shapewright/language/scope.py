"""Where compiled code keeps its variables.

Nothing recurses, so every variable of a rule or top-level definition has one fixed slot in a
flat frame. Slot 0 holds the trial.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any, Final, NamedTuple, TypeAlias

from shapewright.facts import DEAD, UNKNOWN
from shapewright.facts.dtypes import DTYPES

Frame: TypeAlias = list[Any]
Code: TypeAlias = Callable[[Frame], Any]

CONSTANTS: Final[dict[str, Any]] = {
    "true": True,
    "false": False,
    "none": None,
    "dead": DEAD,
    "?": UNKNOWN,
    **{dtype: dtype for dtype in DTYPES},
}

NODE_FIELDS: Final = ("device", "name", "op", "outputs", "version")
"""What a rule can read of its own node, as `node.version`."""


class LocalFunction(NamedTuple):
    parameters: tuple[int, ...]
    body: Code


class Scope:
    """The names in sight at one point of a rule."""

    def __init__(self, outer: Scope | None = None) -> None:
        self.slots: dict[str, int] = dict(outer.slots) if outer else {}
        self.functions: dict[str, LocalFunction] = dict(outer.functions) if outer else {}
        self.dtypes: set[str] = set(outer.dtypes) if outer else set()
        self._free: Iterator[int] = outer._free if outer else itertools.count(1)

    def bind(self, name: str) -> int:
        """A new slot for `name`, which hides any earlier one."""
        slot = self.slots[name] = next(self._free)
        return slot

    def blank_frame(self) -> Frame:
        """A frame with room for all that is bound so far, in this scope and those inside it."""
        return [None] * next(self._free)
