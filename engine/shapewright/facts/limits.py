"""The promise limits an axis, and so an element of a tensor that becomes one.

Once that is learned, what the graph computes from such an axis no longer seems to overflow.
"""

from __future__ import annotations

from collections.abc import Sequence

from shapewright import sizes
from shapewright.facts.model import Fact
from shapewright.facts.origins import is_data
from shapewright.sizes import MAX_AXIS, Condition, Expr, Symbol


def axis_limits(facts: Sequence[Fact]) -> list[Condition]:
    found = []
    for fact in facts:
        for axis in fact.shape if type(fact.shape) is tuple else ():
            if isinstance(axis, Expr) and axis.hi > MAX_AXIS:
                for symbol in sorted(filter(_is_unlimited, axis.symbols), key=repr):
                    if sizes.at_least(axis, symbol) is True:
                        found.append(sizes.at_least(MAX_AXIS, symbol))
    return [limit for limit in found if isinstance(limit, Condition)]


def is_axis_limit(condition: Condition) -> bool:
    """No kernel checks such a condition, so users are not told that a node requires it."""
    return any(condition is sizes.at_least(MAX_AXIS, s) for s in condition.symbols if is_data(s))


def _is_unlimited(symbol: Symbol) -> bool:
    return symbol.hi > MAX_AXIS and is_data(symbol)
