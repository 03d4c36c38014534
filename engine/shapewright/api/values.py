"""Reads the values that users give to small inputs."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable
from typing import Any, Final, TypeAlias

from shapewright import sizes
from shapewright.errors import InputError
from shapewright.facts import UNKNOWN, Fact
from shapewright.sizes import Expr, Size

ValueLike: TypeAlias = Any
"""A number, a bool, a size, an array, a list of these, or text such as `"[batch, -1]"`."""

MAX_ELEMENTS: Final = 256
MAX_TEXT: Final = 10_000

_WORDS: Final = {"true": True, "false": False}


def read_value(written: ValueLike, names: Callable[[str], Size]) -> Fact:
    """The value, in the shape in which it is written. None stands for an unknown element."""
    shape, elements = _flattened(written, names)
    if len(elements) > MAX_ELEMENTS:
        raise InputError(f"a value can have at most {MAX_ELEMENTS} elements")
    return Fact(shape=shape, value=elements)


def _flattened(x: Any, names: Callable[[str], Size]) -> tuple[tuple[int, ...], tuple[Any, ...]]:
    if isinstance(x, str):
        x = _parsed(x)
    elif hasattr(x, "tolist"):
        x = x.tolist()
    if isinstance(x, ast.List | ast.Tuple):
        x = x.elts
    if not isinstance(x, list | tuple):
        return (), (_element(x, names),)
    rows = [_flattened(row, names) for row in x]
    if len({shape for shape, _ in rows}) > 1:
        raise InputError("its rows differ in length")
    shape = (len(rows), *(rows[0][0] if rows else ()))
    return shape, tuple([element for _, elements in rows for element in elements])


def _parsed(text: str) -> ast.expr:
    if len(text) > MAX_TEXT:
        raise InputError(f"it is longer than {MAX_TEXT:,} characters")
    try:
        return ast.parse(" ".join(text.split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError("it is not a number, a bool, a formula or a list of them") from None


def _element(x: Any, names: Callable[[str], Size]) -> Any:
    if isinstance(x, ast.Name) and x.id in _WORDS:
        return _WORDS[x.id]
    if isinstance(x, ast.expr):
        try:
            x = ast.literal_eval(x)
        except (ValueError, TypeError, RecursionError):
            return _formula(x, names)
    if x is None:
        return UNKNOWN
    if isinstance(x, int | Expr) or (isinstance(x, float) and math.isfinite(x)):
        return x
    raise InputError(f"{x!r} is not a number, a bool or a formula")


def _formula(tree: ast.expr, names: Callable[[str], Size]) -> Size:
    try:
        return sizes.parse_size(ast.unparse(tree), names)
    except RecursionError:
        raise InputError("it is nested too deep") from None
