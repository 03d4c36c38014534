"""The summary of a tensor's elements that rules/tf/large_values.shp passes on."""

from itertools import pairwise
from typing import Any

from shapewright.facts import UNKNOWN, Record


def summary(elements: tuple[int, ...]) -> Record:
    numbers = list(map(int, elements))
    steps = {b - a for a, b in pairwise(numbers)}
    step: Any = UNKNOWN
    if steps:
        step = min(steps) if len(steps) == 1 and min(steps) >= 0 else None
    extremes = {"least": min(numbers), "most": max(numbers)}
    return Record(
        {"kind": "elements", **extremes, "step": step, "total": sum(numbers), "part": UNKNOWN}
    )
