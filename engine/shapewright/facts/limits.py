"""The promise limits an axis, and so an element of a tensor that becomes one.

Once that is learned, what the graph computes from such an axis no longer seems to overflow.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from shapewright import sizes
from shapewright.facts.model import UNKNOWN, Fact
from shapewright.facts.origins import is_data
from shapewright.sizes import MAX_AXIS, Condition, Expr
from shapewright.sizes.algebra.interning import memoised


def axis_limits(facts: Sequence[Fact]) -> list[Condition]:
    found: list[Condition] = []
    for fact in facts:
        axes: tuple[Any, ...] = fact.shape if type(fact.shape) is tuple else ()
        for axis in axes:
            if type(axis) is not int and axis is not UNKNOWN and axis.hi > MAX_AXIS:
                found += _limits(axis)
    return found


@memoised
def _limits(axis: Expr) -> tuple[Condition, ...]:
    wide = sorted([s for s in axis.symbols if s.hi > MAX_AXIS and is_data(s)], key=repr)
    limits = [sizes.at_least(MAX_AXIS, s) for s in wide if sizes.at_least(axis, s) is True]
    return tuple([limit for limit in limits if isinstance(limit, Condition)])


@memoised
def is_axis_limit(condition: Condition) -> bool:
    """No kernel checks such a condition, so users are not told that a node requires it."""
    return any(condition is sizes.at_least(MAX_AXIS, s) for s in condition.symbols if is_data(s))
