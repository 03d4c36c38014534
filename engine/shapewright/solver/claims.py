"""What the user says of a tensor."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from shapewright import sizes
from shapewright.facts import DEAD, UNKNOWN, Fact, Open, lists
from shapewright.facts.conversion import convert
from shapewright.facts.dtypes import FLOAT_BITS, INTEGER_RANGES
from shapewright.facts.text import show


class Claim(NamedTuple):
    """That all of `holds` is true of a tensor, and that it may be `or_else`."""

    holds: tuple[Fact, ...] = ()
    or_else: Fact = DEAD
    fed: Fact | None = None
    """Its value as the user wrote it, with no dtype."""


Claims: TypeAlias = Mapping[str, Mapping[int, Claim]]
"""By node and port."""


def fitted(fed: Fact, found: Fact) -> Fact:
    """A written value in the dtype and shape of its tensor. Raises ValueError if it has no such.

    A lone element serves any rank, so a flag of shape [1] can be given as `true`.
    """
    shape: Any = fed.shape
    items: Any = fed.value or (UNKNOWN,) * math.prod(shape)
    if not shape and not isinstance(found.shape, Open):
        shape = (1,) * len(found.shape)
    axes: Any = found.shape
    fits = isinstance(axes, Open) or (
        len(axes) == len(shape)
        and all(type(a) is not int or a == b for a, b in zip(axes, shape, strict=True))
    )
    if not fits:
        raise ValueError(f"it has the shape {show(fed.shape)}, and the tensor is {show(found)}")
    converted = tuple([_element(x, found.dtype) for x in items])
    return Fact(found.dtype, shape, lists.informative(converted))


def _element(x: Any, dtype: Any) -> Any:
    if x is UNKNOWN or dtype is UNKNOWN:
        return x
    if dtype in FLOAT_BITS or (dtype == "bool" and type(x) in (bool, int) and x in (0, 1)):
        return convert(dtype, x)
    if dtype in INTEGER_RANGES and not isinstance(x, float):
        (lo, hi), (least, most) = sizes.bounds(x), INTEGER_RANGES[dtype]
        if lo <= most and least <= hi:
            return int(x) if type(x) is bool else x
    raise ValueError(f"{show(x)} is not of its dtype, {dtype}")
