"""The elements of the tensors in a case."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, Final

from shapewright.facts import Fact
from shapewright.facts.conversion import convert
from shapewright.facts.dtypes import INTEGER_RANGES
from shapewright.verify.cases import MAX_SPELT, Case, Place
from shapewright.verify.choices import Choices

# Every float type holds these exactly, but for the last row, on which arithmetic rounds.
_FLOATS: Final = (
    (0.5, 1.0, 1.5, 2.0, 3.0),
    (0.5, 1.0, 1.5, 2.0, 3.0),
    (0.25, 0.5, 0.75),
    (1.0,),
    (0.0,),
    (-2.5, -1.0, -0.5, 0.0, 0.5, 1.0, 2.5, 4.0),
    (0.1, 0.3, 0.7, 0.9, 1.1, 1.3, 2.3, 3.0, 7.0),
)
_STRINGS: Final = (("1",), ("1", "2", "a", "b c", ""))


def integers(choose: Choices, count: int, sizes: Sequence[int]) -> list[int]:
    """A list in one of the styles that indices, axes, shapes and paddings have."""
    match choose.below(11):
        case 0 | 1:
            return [0] * count
        case 2:
            return [1] * count
        case 3:
            return choose.several((0, 1), count)
        case 4:
            return choose.several((1, 2, 3), count)
        case 5:
            return choose.several(sizes or (2,), count)
        case 6:
            return choose.shuffled(range(count))
        case 7:
            return sorted(choose.several(range(4), count))
        case 8:
            return choose.several((-1, 0, 1, 2), count)
        case 9:
            return list(range(count))
    return choose.several(range(-4, 7), count)


def filled(choose: Choices, dtype: Any, shape: Sequence[int], sizes: Sequence[int] = ()) -> Fact:
    """A tensor with data that most kernels take. `sizes` are those of the other tensors."""
    count, shape = math.prod(shape), tuple(shape)
    items: Sequence[Any]
    if count > MAX_SPELT:
        return Fact(dtype, shape)
    if "int" in dtype:
        items = integers(choose, count, sizes)
    elif dtype == "bool":
        items = choose.several((False, True), count)
    elif dtype == "string":
        items = choose.several(choose.one(_STRINGS), count)
    elif len(shape) >= 2 and shape[-1] == shape[-2] and choose.chance(0.3):
        side = shape[-1]
        items = [float(i // side % side == i % side) for i in range(count)]
    elif choose.chance(0.25):
        # Where all differ, an element in the wrong place shows.
        items = [(i + 1) / 4 for i in choose.shuffled(range(count))]
    else:
        items = choose.several(choose.one(_FLOATS), count)
    return holding(dtype, shape, items)


def zeros(dtype: Any, shape: Sequence[int]) -> Fact:
    """An integer tensor. Past the most that are spelt out, the oracle fills it so."""
    count = math.prod(shape)
    return holding(dtype, shape, [0] * count if count <= MAX_SPELT else ())


def holding(dtype: Any, shape: Sequence[int], items: Sequence[Any]) -> Fact:
    """A tensor of these elements, each brought into the dtype's range."""
    if "int" in dtype:
        lo, hi = INTEGER_RANGES[dtype.removeprefix("q")]
        items = [min(x, hi) if x >= lo else min(-x, hi) for x in map(int, items)]
    elif dtype != "string":
        items = [bool(x) if dtype == "bool" else _rounded(dtype, float(x)) for x in items]
    return Fact(dtype, tuple(shape), tuple(items) or None)


def _rounded(dtype: str, x: float) -> float:
    """A dtype whose rounding the engine does not know gets quarters, which need none."""
    near = convert(dtype, x)
    return near if type(near) is float else round(4 * x, 0) / 4


def resized(choose: Choices, fact: Any, shape: Sequence[int]) -> Fact:
    """The tensor in another shape, with as much of its data as fits."""
    count, shape = math.prod(shape), tuple(shape)
    if shape == fact.shape:
        return fact  # type: ignore[no-any-return]
    if not fact.value or not 0 < count <= MAX_SPELT:
        return filled(choose, fact.dtype, shape)
    return Fact(fact.dtype, shape, (fact.value * -(-count // len(fact.value)))[:count])


def with_shape(choose: Choices, case: Case, place: Place, fact: Fact, shape: Any) -> Case:
    return case.with_tensor(place, resized(choose, fact, shape))


def reshaped(choose: Choices, case: Case, change: Callable[[Any], Sequence[int]]) -> Case:
    return case.mapped(lambda _, fact: resized(choose, fact, change(fact.shape)))


def with_dtype(choose: Choices, case: Case, place: Place, dtype: str) -> Case:
    """Retypes a tensor, and all those that must have the same dtype."""
    inputs, port = case.definition.inputs, case.definition.inputs[place[0]]

    def change(other: Place, fact: Any) -> Any:
        is_tied = other == place or (not port.mixed and inputs[other[0]].type == port.type)
        if not is_tied or fact.dtype == dtype:
            return fact
        if fact.value and "string" not in (dtype, fact.dtype):
            return holding(dtype, fact.shape, fact.value)
        return filled(choose, dtype, fact.shape)

    return case.mapped(change)
