"""The names that a rule can use."""

from __future__ import annotations

from typing import Any, Final

from shapewright.facts import DEAD, UNKNOWN
from shapewright.facts.dtypes import DTYPES
from shapewright.language.program import Lifted, Value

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


class Scope:
    """The names in sight at one point of a rule."""

    def __init__(self, outer: Scope | None = None) -> None:
        self.values: dict[str, Value] = dict(outer.values) if outer else {}
        self.functions: dict[str, Lifted] = dict(outer.functions) if outer else {}
        self.dtypes: set[str] = set(outer.dtypes) if outer else set()
