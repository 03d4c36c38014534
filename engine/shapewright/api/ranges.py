"""Whether every size in a range works, and which of them do."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from shapewright import sizes
from shapewright.api import diagnostics
from shapewright.api.analysis import Analysis
from shapewright.api.conditions import Values, all_filled, eliminated, example, filled, linked
from shapewright.api.diagnostics import Diagnostic
from shapewright.api.explanations import Explainer
from shapewright.api.requirements import requirements
from shapewright.api.sizing import size_number
from shapewright.api.unchecked import unchecked
from shapewright.errors import InputError
from shapewright.sizes import Condition, Size, Symbol, Truth

RangeLike: TypeAlias = int | tuple[int, int] | range
"""One size, the least and the greatest, or a Python range."""


class Valid(NamedTuple):
    """Each size in the range that meets the requirements is `min`, `min + step`, ... or `max`."""

    min: int
    max: int
    step: int


class RangeCheck(NamedTuple):
    works: bool | None
    """None if no size is known to fail, and `open` says why that is not the whole answer."""
    example: dict[str, int] | None
    """Sizes in the range that fail, with `error`."""
    error: Diagnostic | None
    valid: dict[str, Valid]
    """Empty if no size in the range works."""
    least: dict[str, int] | None
    """The smallest sizes that meet the requirements together. `greatest` has the largest."""
    greatest: dict[str, int] | None
    open: tuple[Diagnostic, ...]


def check_range(explainer: Explainer, ranges: Mapping[str, RangeLike]) -> RangeCheck:
    box = _Box(explainer.analysis, {name: _range(name, each) for name, each in ranges.items()})
    failing, doubts = box.counterexample()
    reasons = () if failing else (*doubts, *unchecked(explainer, box.ensures))
    # What is open for symbols may be plain for numbers, as in a branch that a size picks.
    points = [failing] if failing else list(box.corners()) if reasons else []
    errors = [(point, error) for point in points if (error := box.error_at(point))]
    point, error = errors[0] if errors else (None, None)
    valid = box.valid()
    works = False if error else None if reasons else True
    return RangeCheck(works, point, error, valid, *box.extremes(valid), () if error else reasons)


def _range(name: str, given: RangeLike) -> range:
    if isinstance(given, range):
        found = given
    else:
        ends = given if isinstance(given, tuple | list) and len(given) == 2 else (given, given)
        found = range(size_number(name, ends[0]), size_number(name, ends[1]) + 1)
    if not found or found.step < 1:
        raise InputError(f"the range of {name} is empty: it must run upwards")
    return range(size_number(name, found[0]), size_number(name, found[-1]) + 1, found.step)


class _Box:
    """The sizes in the ranges that meet the user's assumptions. Other sizes are at least 1."""

    def __init__(self, analysis: Analysis, ranges: Mapping[str, range]) -> None:
        self._analysis, self._ranges = analysis, ranges
        self._keys = {name: analysis.input_size(name).name for name in ranges}
        self._sizes: dict[Hashable, Size] = {
            key: sizes.symbol(key, ranges[name][0], ranges[name][-1])
            for name, key in self._keys.items()
        }
        required = all_filled([c for c, _ in analysis.requirements], self._sizes)
        required, tied = eliminated(required, self._is_free)
        shorter = sizes.simplest([(c, None) for c in required if isinstance(c, Condition)])
        self._required: list[Truth] = [False] if False in required else [c for c, _ in shorter]
        self._sizes |= tied
        assumed = analysis.request.task.conditions if analysis.request else ()
        steps = [
            sizes.equal((self._sizes[self._keys[name]] - each.start) % each.step, 0)
            for name, each in ranges.items()
        ]
        self._premises = all_filled([*assumed, *steps], self._sizes)
        if sizes.satisfiable(self._premises) is False:
            raise InputError("no sizes in the range meet the assumptions")

    def _is_free(self, symbol: Symbol) -> bool:
        return symbol.name not in self._keys.values()

    def ensures(self, condition: Condition) -> bool:
        """Whether it holds at all sizes in the box that meet the requirements."""
        known = [*self._premises, *self._required]
        return all(sizes.decide(each, known) for each in all_filled([condition], self._sizes))

    def counterexample(self) -> tuple[dict[str, int] | None, list[Diagnostic]]:
        """Sizes that break a requirement, or else the requirements that were not settled."""
        doubts = []
        for truth in self._required:
            free = sorted(filter(self._is_free, sizes.symbols_of(truth)), key=repr)
            premises = [*self._premises, *[symbol >= 1 for symbol in free]]
            found = example(sizes.negate(truth), premises)
            if found is False:
                continue
            if found is not None and not free and (point := self._point(found)):
                return point, []
            names = " and ".join(map(self._analysis.name_of, free))
            cause = f"no range is given for {names}" if free else "it is too hard to decide"
            text = sizes.to_text(truth, self._analysis.name_of)
            doubts.append(Diagnostic("", "", f"the model requires {text}, and {cause}"))
        return None, doubts

    def corners(self) -> Iterator[dict[str, int]]:
        for end in (0, -1):
            start = {self._keys[name]: each[end] for name, each in self._ranges.items()}
            if (found := sizes.nearest(self._premises, start)[end + 1]) is not None:
                yield self._named(found)

    def error_at(self, point: dict[str, int]) -> Diagnostic | None:
        """The first error of the model at these sizes."""
        analysis = self._analysis
        fixed = [sizes.equal(sizes.symbol(self._keys[name]), n) for name, n in point.items()]
        if analysis.request:
            task = analysis.request.task
            conditions = (*task.conditions, *[c for c in fixed if isinstance(c, Condition)])
            solved = Analysis(task._replace(conditions=conditions).solve())
            for problem in solved.errors[:1]:
                trace = Explainer(solved).trace(problem)
                told = tuple(line for line in trace if not line.endswith(" is assumed"))
                return diagnostics.errors(solved)[0]._replace(trace=told)
        values = {self._keys[name]: n for name, n in point.items()} | self._tied_at(point)
        for (condition, _), each in zip(analysis.requirements, requirements(analysis), strict=True):
            if False in all_filled([condition], values):
                return Diagnostic(each.node, each.op, f"requires {each.condition}", path=each.path)
        return None

    def _tied_at(self, point: dict[str, int]) -> dict[Hashable, Any]:
        values = {self._keys[name]: n for name, n in point.items()}
        return {key: filled(size, values) for key, size in self._sizes.items()}

    def valid(self) -> dict[str, Valid]:
        known = [*self._premises, *self._required]
        if sizes.satisfiable(known) is False:
            return {}
        found = {name: _valid(self._sizes[key], known) for name, key in self._keys.items()}
        valid = {name: each for name, each in found.items() if each}
        return valid if len(valid) == len(found) else {}

    def extremes(
        self, valid: Mapping[str, Valid]
    ) -> tuple[dict[str, int] | None, dict[str, int] | None]:
        known = linked(self._keys.values(), [*self._premises, *self._required])
        least = sizes.nearest(known, {self._keys[name]: v.min for name, v in valid.items()})[1]
        if not valid or least is None:
            return None, None
        known += [sizes.at_least(self._sizes[key], least[key]) for key in self._keys.values()]
        greatest = sizes.nearest(known, {self._keys[name]: v.max for name, v in valid.items()})[0]
        return self._named(least), self._named(greatest or least)

    def _point(self, values: Values) -> dict[str, int] | None:
        """The values, with the least that the box allows for the sizes that they leave out."""
        start = {self._keys[name]: each[0] for name, each in self._ranges.items()}
        found = sizes.nearest(all_filled(self._premises, values), start | values)[1]
        return None if found is None else self._named(found)

    def _named(self, values: Values) -> dict[str, int]:
        return {name: values[key] for name, key in self._keys.items()}


def _valid(size: Size, known: list[Truth]) -> Valid | None:
    """Whatever is not shown to fail counts as valid."""
    if not isinstance(size, Symbol):
        assert isinstance(size, int)
        return Valid(size, size, 1)
    known = linked([size.name], known)

    def first(values: range, reaches: Any) -> int | None:
        if example(sizes.equal(size, values[0]), known) is not False:
            return values[0]
        i = bisect_left(values, True, key=lambda n: example(reaches(n), known) is not False)
        return values[i] if i < len(values) else None

    values = range(int(size.lo), int(size.hi) + 1)
    lo, hi = first(values, lambda n: size <= n), first(values[::-1], lambda n: size >= n)
    if lo is None or hi is None:
        return None
    step, off = 0, size > lo
    while step != 1 and (found := example(off, known)) is not False:
        step = 1 if found is None else math.gcd(step, found.get(size.name, lo + 1) - lo, hi - lo)
        off = sizes.negate(sizes.equal((size - lo) % step, 0))
    return Valid(lo, hi, step or 1)
