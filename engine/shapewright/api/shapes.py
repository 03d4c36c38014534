"""Reads the shapes and assumptions that users write."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Sequence
from typing import Final, TypeAlias

from shapewright import sizes
from shapewright.errors import InputError
from shapewright.facts import ANY_LIST, UNKNOWN, Axis, Shape
from shapewright.language.runtime.operators import MAX_RANK
from shapewright.sizes import MAX_AXIS, Condition, Expr, Size

ShapeLike: TypeAlias = str | Sequence[int | str | Expr | None] | None
"""`"[batch, 4]"`, `["batch", 4]`, or None for an unknown rank."""

_UNKNOWN_AXES: Final = ("?", "None", "none", "null", "-1")


class SizeNames:
    """The user's named sizes, each of which may be 0, and the assumptions about them."""

    def __init__(self, assumptions: Iterable[str] = ()) -> None:
        self.assumptions = tuple(assumptions)

    def __call__(self, name: str) -> Size:
        return sizes.symbol(name)

    @functools.cached_property
    def conditions(self) -> list[Condition]:
        truths = [_condition(text, self) for text in self.assumptions]
        every = sizes.all_of(truths)
        conditions = [] if isinstance(every, bool) else list(sizes.conjuncts(every))
        if every is False or sizes.satisfiable(conditions) is False:
            raise InputError(f"no sizes meet the assumptions {' and '.join(self.assumptions)}")
        return conditions

    def shape(self, written: ShapeLike) -> Shape:
        if written is None or (isinstance(written, str) and written.strip() == "[*?]"):
            return ANY_LIST
        axes = _axis_texts(written) if isinstance(written, str) else list(written)
        if len(axes) > MAX_RANK:
            raise InputError(f"a shape can have at most {MAX_RANK} axes")
        return tuple([self._axis(axis) for axis in axes])

    def _axis(self, written: object) -> Axis:
        if isinstance(written, Expr):
            return written
        text = str(written).strip()
        if text in _UNKNOWN_AXES:
            return UNKNOWN
        size = sizes.parse_size(text, self)
        lo, hi = sizes.bounds(size)
        if hi < 0 or lo > MAX_AXIS:
            raise InputError(f"{text!r} is not a size from 0 to 2^31 - 1")
        return size


def _condition(text: str, lookup: SizeNames) -> sizes.Truth:
    try:
        return sizes.parse_condition(text, lookup)
    except InputError as error:
        raise InputError(f"cannot read the assumption {text!r}: {error}") from None


def _axis_texts(text: str) -> Sequence[str]:
    """Splits `[a, min(b, 2)]`, `(a, 2)`, `a,2` and `1x3x224x224` into axes."""
    text = text.strip()
    if re.fullmatch(r"\d+(x\d+)+", text):
        return text.split("x")
    if text[:1] + text[-1:] == "[]" or (text[:1] == "(" and _closes_last(text)):
        text = text[1:-1].strip().removesuffix(",")
        if not text:
            return []
    axes, depth = [""], 0
    for char in text:
        depth += (char == "(") - (char == ")")
        if char == "," and depth == 0:
            axes.append("")
        else:
            axes[-1] += char
    return axes


def _closes_last(text: str) -> bool:
    """Whether the parenthesis that opens the text closes at its end."""
    depth = 0
    for i, char in enumerate(text):
        depth += (char == "(") - (char == ")")
        if depth == 0:
            return i == len(text) - 1
    return False
