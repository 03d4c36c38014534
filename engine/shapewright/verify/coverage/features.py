"""What tells one case from another, as a rule sees it.

A fault shows only on some cases: a `<` for a `<=` where both sides are equal, two exchanged sizes
where they differ. So wherever values meet in a rule, a case has a feature for the sort of each, and
one for how near it is to the next.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, Final, TypeAlias

from shapewright.facts import Fact
from shapewright.verify.cases import Case

Observation: TypeAlias = tuple[object, tuple[Any, ...]]
"""A place in a rule, and the values that were there."""

_LONGEST: Final = 12


def of(case: Case, observations: Sequence[Observation], rejected: bool) -> set[Hashable]:
    """Kernels skip checks on empty tensors, so those cases have features of their own.

    The last observations of a rejected case are those of the check that failed.
    """
    if rejected:
        at_the_end = [(case.is_empty(), feature) for feature in _of_observations(observations[-3:])]
        return {*at_the_end, *_of_observations(observations), *_of_case(case)}
    if not case.is_empty():
        return {*_of_observations(observations), *_of_case(case)}
    axes = [(place, fact.shape.index(0)) for place, fact in case.tensors() if 0 in fact.shape]
    zeros = _of_observations(observation for observation in observations if 0 in observation[1])
    return {("empty", feature) for feature in (*axes, *zeros)}


def _of_case(case: Case) -> Iterator[Hashable]:
    """Its arities, ranks and settings."""
    yield from ((i, len(group)) for i, group in enumerate(case.groups))
    yield from ((place, len(fact.shape)) for place, fact in case.tensors())
    yield from ((name, x) for name, x in case.settings.items() if type(x) in (bool, str, int))


def pairs(observations: Iterable[Observation]) -> dict[object, tuple[int, int]]:
    """Per place where just two integers met, the nearest two."""
    found = [
        (place, v) for place, v in observations if len(v) == 2 and type(v[0]) is type(v[1]) is int
    ]
    return dict(sorted(found, key=lambda item: -abs(item[1][0] - item[1][1])))


def _of_observations(observations: Iterable[Observation]) -> list[Hashable]:
    found: list[Hashable] = []
    for place, values in observations:
        for i, value in enumerate(values):
            found.append((place, i, _sort(value)))
            if i:
                found.append((place, i, "from", _distance(values[i - 1], value)))
    return found


def _sort(value: Any) -> Hashable:
    kind = type(value)
    if kind is int:
        return max(-2, min(value, 3))
    if kind is float:
        # Arithmetic on quarters seldom rounds.
        return value > 0, value < 0, value.is_integer(), (4 * value).is_integer()
    if kind is tuple:
        items = [item for item in value[:_LONGEST] if type(item) in (int, float)]
        return "list", min(len(value), 4), len(set(items)) == len(items)
    if kind is Fact:
        return "tensor", value.value is None
    return str(value) if kind in (bool, str) else kind.__name__


def _distance(a: Any, b: Any) -> Hashable:
    if type(a) is type(b) is int:
        return max(-2, min(a - b, 2)), b > 1 and a % b == 0
    if type(a) is type(b) is float:
        return (a > b) - (a < b)
    if type(a) is tuple and type(b) is int:
        return _distance(len(a), abs(b))
    return a == b  # type: ignore[no-any-return]
