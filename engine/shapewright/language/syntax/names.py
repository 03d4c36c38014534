"""The names that a rule can use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Final

from shapewright.facts import DEAD, UNKNOWN, Fact, Open
from shapewright.facts.dtypes import DTYPES
from shapewright.graph import FunctionRef
from shapewright.language.syntax import nodes as s
from shapewright.sizes import Condition, Expr, Real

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


KINDS: Final[dict[str, tuple[type, ...]]] = {
    "int": (int, Expr),
    "float": (float, int, Expr, Real),
    "bool": (bool, Condition),
    "string": (str,),
    "type": (str,),
    "shape": (tuple, Open),
    "tensor": (Fact,),
    "function": (FunctionRef,),
}
"""The kinds that an attribute's domain can name, and the values of each."""


def dtype_variables(ports: Sequence[s.Port]) -> set[str]:
    return {name for port in ports for name in bound_names(port.dtype)}


def bound_names(pattern: Any) -> Iterator[str]:
    """The variables that a pattern binds or checks."""
    if isinstance(pattern, s.Name) and pattern.name != "_" and pattern.name not in CONSTANTS:
        yield pattern.name
    elif isinstance(pattern, s.Run):
        yield from bound_names(pattern.items)
    elif isinstance(pattern, s.ListOf):
        for part in pattern.items:
            yield from bound_names(part)
