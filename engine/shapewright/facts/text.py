"""Facts and their parts as a rule would spell them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from shapewright.facts.model import DEAD, UNKNOWN, Cells, Fact, Open, Record
from shapewright.sizes import Condition, Expr, Real, Symbol, to_text

NameOf: TypeAlias = Callable[[Symbol], str]


def plain_name(symbol: Symbol) -> str:
    """The user's name for a symbol, or `?`."""
    return symbol.name if isinstance(symbol.name, str) else "?"


def show(x: Any, name_of: NameOf = plain_name) -> str:
    if isinstance(x, Expr | Condition | Real):
        return to_text(x, name_of)
    if isinstance(x, bool) or x is None:
        return str(x).lower()
    if x is DEAD:
        return "dead"
    if isinstance(x, Fact):
        return ("" if x.dtype is UNKNOWN else x.dtype) + show(x.shape, name_of)
    if isinstance(x, Cells):
        return "a handle"
    if isinstance(x, Record):
        return "{" + ", ".join(f"{name}: {show(x[name], name_of)}" for name in x) + "}"
    if isinstance(x, Open):
        head, tail = ([show(item, name_of) for item in end] for end in (x.head, x.tail))
        return "[" + ", ".join([*head, "*?", *tail]) + "]"
    if type(x) is tuple:
        return "[" + ", ".join(show(item, name_of) for item in x) + "]"
    return "?" if x is UNKNOWN else str(x)
