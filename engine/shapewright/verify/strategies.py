"""Hypothesis strategies for shapes and facts, for the tests of rules and of tools."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from hypothesis import strategies as st

from shapewright.facts import Fact, Shape
from shapewright.facts.dtypes import INTEGER_RANGES
from shapewright.verify.cases import MAX_SPELT
from shapewright.verify.check.abstraction import Abstraction, abstracted
from shapewright.verify.choices import Choices, Drawn

__all__ = ["abstractions", "blurs", "facts", "partial_shapes", "shapes", "tensors"]

_DTYPES = ("float32", "int32", "int64", "bool")


def shapes(
    *, min_rank: int = 0, max_rank: int = 4, min_size: int = 0, max_size: int = 6
) -> st.SearchStrategy[tuple[int, ...]]:
    """Concrete shapes."""
    axes = st.integers(min_size, max_size)
    return st.lists(axes, min_size=min_rank, max_size=max_rank).map(tuple)


@st.composite
def tensors(
    draw: st.DrawFn,
    shape: st.SearchStrategy[tuple[int, ...]] | None = None,
    dtypes: Sequence[str] = _DTYPES,
) -> Fact:
    """Facts that know all of a tensor, its elements too if they are few."""
    dtype, axes = draw(st.sampled_from(dtypes)), draw(shapes() if shape is None else shape)
    count = math.prod(axes)
    if not 0 < count <= MAX_SPELT:
        return Fact(dtype, axes)
    return Fact(dtype, axes, tuple(draw(st.lists(_items(dtype), min_size=count, max_size=count))))


def abstractions(*concrete: Fact) -> st.SearchStrategy[Abstraction]:
    """Partial facts that are true of these tensors, as `inputs`, and their symbols' `numbers`."""
    # Drawn choices shrink well but lean to hiding little; seeded ones hide at the full rate.
    drawn, seeded = st.randoms(use_true_random=False), st.randoms(use_true_random=True)
    return (drawn.map(Drawn) | seeded.map(Choices)).map(lambda c: abstracted(c, concrete))


blurs = abstractions
"""The same, by its older name."""


def facts(dtypes: Sequence[str] = _DTYPES) -> st.SearchStrategy[Fact]:
    """Facts with symbols, unknown sizes, ranks and dtypes, and half-known values."""
    return tensors(dtypes=dtypes).flatmap(abstractions).map(lambda view: view.inputs[0] or Fact())


def partial_shapes() -> st.SearchStrategy[Shape]:
    """Shapes with symbols, unknown sizes and unknown ranks."""
    told = shapes().map(lambda shape: Fact(shape=shape)).flatmap(abstractions)
    return told.map(lambda view: (view.inputs[0] or Fact()).shape)


def _items(dtype: str) -> st.SearchStrategy[Any]:
    if dtype in INTEGER_RANGES:
        lo, hi = INTEGER_RANGES[dtype]
        return st.integers(max(lo, -8), min(hi, 8))
    if dtype == "string":
        return st.text(max_size=3)
    return st.booleans() if dtype == "bool" else st.integers(-16, 16).map(lambda n: n / 4)
