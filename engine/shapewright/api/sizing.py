"""Numbers for some of a model's input sizes, checked against what the model requires."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Mapping
from typing import Any

from shapewright import sizes
from shapewright.api.analysis import Analysis
from shapewright.api.conditions import filled
from shapewright.api.names import exported
from shapewright.errors import InputError, ShapeError
from shapewright.sizes import MAX_AXIS, Condition, Size


def size_number(name: str, value: Any) -> int:
    """Takes NumPy's integers too."""
    is_whole = hasattr(value, "__index__") and not isinstance(value, bool)
    if not is_whole or not 0 <= operator.index(value) <= MAX_AXIS:
        raise InputError(f"{name} must be a size from 0 to 2^31 - 1, not {value!r}")
    return operator.index(value)


class Sizing:
    """Called with a size, it fills in the numbers, and any that follow from them.

    Raises ShapeError if they break a requirement.
    """

    def __init__(self, analysis: Analysis, given: Mapping[str, int]) -> None:
        self._analysis = analysis
        self.given = {name: size_number(name, value) for name, value in given.items()}
        self.values: dict[Hashable, int] = {
            analysis.input_size(name).name: value for name, value in self.given.items()
        }
        while implied := self._implied():
            self.values |= implied

    def __call__(self, size: Size) -> Size:
        found: Size = exported(self._filled(size), self._analysis.name_of)
        return found

    def valid_below(self, name: str, value: int) -> int | None:
        """The greatest value of a free size, up to this one, that meets the requirements."""
        key = self._analysis.input_size(name).name
        conditions = [self._filled(condition) for condition, _ in self._analysis.requirements]
        below, _ = sizes.nearest(conditions, {key: value})
        return None if below is None else below.get(key, value)

    def _filled(self, term: Any) -> Any:
        return filled(term, self.values) if self.values else term

    def _implied(self) -> dict[Hashable, int]:
        implied: dict[Hashable, int] = {}
        for condition, _ in self._analysis.requirements if self.values else ():
            try:
                rest = self._filled(condition)
            except ZeroDivisionError:
                continue
            if rest is False:
                text = sizes.to_text(condition, self._analysis.name_of)
                given = ",".join(f"{name}={value}" for name, value in self.given.items())
                raise ShapeError(f"the model requires {text}, which {given} does not meet")
            if isinstance(rest, Condition) and len(rest.symbols) == 1:
                solved = sizes.solve(rest, lambda _symbol: 0)
                implied |= {s.name: value for s, value in solved.items() if type(value) is int}
        return implied
