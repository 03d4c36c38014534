"""The check of a range of sizes, as text and as JSON."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, Final

from shapewright.api.analysis import Analysis
from shapewright.api.ranges import RangeCheck
from shapewright.api.sizing import Sizing
from shapewright.facts import UNKNOWN, Open, lattice
from shapewright.report.explanations import record_json, sizes_text

MAX_REASONS: Final = 10


def range_json(check: RangeCheck, analysis: Analysis) -> dict[str, Any]:
    return {
        "works": check.works,
        "example": check.example,
        "valid": {name: valid._asdict() for name, valid in check.valid.items()},
        "least": check.least,
        "greatest": check.greatest,
        "open": [record_json(reason) for reason in check.open],
        "trtexec": _trtexec(check, analysis),
    }


def range_lines(check: RangeCheck, analysis: Analysis, everything: bool) -> Iterator[str]:
    width = max(map(len, check.valid), default=0)
    yield from ["valid in the range"] if check.valid else []
    for name, (lo, hi, step) in check.valid.items():
        yield f"  {name:{width}}  min {lo}, max {hi}, step {step}"
    if flags := _trtexec(check, analysis):
        yield " ".join(["trtexec", *map(_for_a_shell, flags)])
    if check.works:
        yield "every size in the range works"
    elif check.example:
        how_many = "not every" if check.valid else "no"
        yield f"{how_many} size in the range works: {sizes_text(check.example)} fails"
    else:
        yield "no size in the range is known to fail, but the answer is open"
        for reason in check.open if everything else check.open[:MAX_REASONS]:
            yield f"  {reason if reason.node else reason.message}"
        if not everything and (more := check.open[MAX_REASONS:]):
            yield f"  and {len(more):,} more; --all lists them"


def _for_a_shell(word: str) -> str:
    return re.sub(r"[^\w@%+=:,./-]", r"\\\g<0>", word)


def _trtexec(check: RangeCheck, analysis: Analysis) -> list[str]:
    """It wants all three shapes of a profile, or none. The greatest stands in for the usual."""
    least, greatest = (_input_shapes(analysis, end) for end in (check.least, check.greatest))
    if not least or not greatest:
        return []
    return [f"--minShapes={least}", f"--optShapes={greatest}", f"--maxShapes={greatest}"]


def _input_shapes(analysis: Analysis, values: Mapping[str, int] | None) -> str | None:
    """Of the inputs that have a free size. None unless the values decide them all."""
    if values is None:
        return None
    sizing, found = Sizing(analysis, values), []
    for node, name in zip(analysis.input_nodes, analysis.inputs, strict=True):
        shape = analysis.facts[name].shape
        if isinstance(shape, Open):
            return None
        axes = [None if axis is UNKNOWN else sizing(axis) for axis in shape]
        if not all(isinstance(axis, int) for axis in axes):
            return None
        declared = node.attrs["fact"].shape if "fact" in node.attrs else ()
        if lattice.symbols_in(shape) or not all(isinstance(axis, int) for axis in declared):
            # A colon ends a name for trtexec, unless the name is quoted.
            quoted = f"'{name}'" if ":" in name else name
            found.append(f"{quoted}:{'x'.join(map(str, axes))}")
    return ",".join(found)
