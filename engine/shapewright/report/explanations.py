"""Explanations, causes and requirements as text and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final

from shapewright.api.explanations import MAX_STEPS, Cause, Explanation
from shapewright.api.names import node_label
from shapewright.api.requirements import Nearest, Requirement
from shapewright.report.table import abridged

MAX_CAUSES: Final = 10
_MAX_ALIKE: Final = 3
_MAX_COLUMN: Final = 44


def record_json(record: Any) -> dict[str, Any]:
    """A step, cause or requirement, less its empty fields."""
    return {key: value for key, value in record._asdict().items() if value}


def explanation_json(explanation: Explanation) -> dict[str, Any]:
    return {
        "axis": explanation.axis,
        "size": explanation.size,
        "steps": [record_json(step) for step in explanation.steps],
        "causes": [record_json(cause) for cause in explanation.causes],
    }


def explanation_lines(explanation: Explanation) -> Iterator[str]:
    axis, size, steps, causes = explanation
    yield "the rank is unknown" if axis is None else f"axis {axis} is {size}"
    rows = [(f"{s.size} = {s.formula}" if s.formula else s.size, s.message) for s in steps]
    yield from _columns(rows)
    if len(steps) == MAX_STEPS:
        yield f"  (only the last {MAX_STEPS} steps are shown)"
    for cause in causes:
        yield f"  lost at {cause}"
        yield f"    {cause.advice}"


def cause_lines(causes: Sequence[Cause], everything: bool) -> Iterator[str]:
    """Advice that an earlier cause gave is not repeated."""
    if not causes:
        yield "every shape is known in terms of the input sizes"
        return
    tensors = {name for cause in causes for name in cause.tensors}
    yield f"{_count(len(tensors), 'tensor')} with unknowns, from {_count(len(causes), 'cause')}"
    groups = [[cause] for cause in causes] if everything else _grouped(causes)
    width, advised = len(_count(len(causes[0].tensors), "tensor")), set()
    for cause, *alike in groups if everything else groups[:MAX_CAUSES]:
        yield f"  {_count(len(cause.tensors), 'tensor'):{width}}  {cause}"
        if alike:
            yield f"  {'':{width}}    The same goes for {len(alike):,} more {cause.op} nodes."
        if cause.advice not in advised:
            advised.add(cause.advice)
            yield f"  {'':{width}}    {cause.advice}"
    if not everything and (more := sum(map(len, groups[MAX_CAUSES:]))):
        yield f"  and {more:,} more; --all lists them"


def _grouped(causes: Sequence[Cause]) -> list[list[Cause]]:
    """Where one op loses sizes in one way at many nodes, those count as one."""
    counts = Counter((cause.op, cause.kind) for cause in causes)
    groups: dict[Any, list[Cause]] = {}
    for i, cause in enumerate(causes):
        key = (cause.op, cause.kind)
        groups.setdefault(key if counts[key] > _MAX_ALIKE else i, []).append(cause)
    return list(groups.values())


def requirement_lines(
    requirements: Sequence[Requirement], everything: bool = False
) -> Iterator[str]:
    def imposer(requirement: Requirement) -> str:
        _, node, op, path = requirement
        return node_label(op, path or (node,)) if node else "assumed"

    kept, remarks = abridged([each.condition for each in requirements], everything)
    rows = [(each.condition, imposer(each)) for each in requirements if each.condition in kept]
    yield from (line.removeprefix("  ") for line in _columns(rows))
    yield from remarks


def nearest_lines(start: Mapping[str, int], nearest: Nearest) -> Iterator[str]:
    if is_met(start, nearest):
        yield f"meets the requirements: {sizes_text(nearest.above)}"
    else:
        yield f"nearest below: {sizes_text(nearest.below)}"
        yield f"nearest above: {sizes_text(nearest.above)}"


def is_met(start: Mapping[str, int], nearest: Nearest) -> bool:
    return nearest.above is not None and start.items() <= nearest.above.items()


def sizes_text(values: Mapping[str, int] | None) -> str:
    return "none found" if values is None else ",".join(f"{k}={n}" for k, n in values.items())


def _columns(rows: Sequence[tuple[str, str]]) -> Iterator[str]:
    width = max((len(left) for left, _ in rows if len(left) <= _MAX_COLUMN), default=0)
    for left, right in rows:
        if len(left) > _MAX_COLUMN:
            yield f"  {left}"
            left = ""
        yield f"  {left:{width}}   {right}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
