"""What a model costs, in total, by op and by name scope."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import takewhile
from typing import NamedTuple

from shapewright import sizes
from shapewright.api.analysis import Analysis
from shapewright.api.names import nested_path, node_label
from shapewright.api.sizing import Sizing
from shapewright.costs.ledger import Ledger, Line
from shapewright.errors import InputError, ShapeError
from shapewright.facts.origins import is_fed
from shapewright.graph import CONSTANT, INPUT
from shapewright.sizes import MAX_AXIS, Size


class Figures(NamedTuple):
    """Of one node or of a group. `peak_bytes` is the most that is live while one of them runs."""

    macs: Size
    parameters: Size
    weight_bytes: Size
    peak_bytes: Size


class NotCounted(NamedTuple):
    """What a figure leaves out: the "macs", "weights" or "activations" of one node."""

    what: str
    reason: str
    node: str
    op: str
    path: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.what} of {node_label(self.op, self.path or (self.node,))}: {self.reason}"


class Cost:
    """Each figure is a number, or a formula of the input sizes that `at` leaves free."""

    def __init__(
        self, analysis: Analysis, at: Mapping[str, int], ledger: Ledger | None = None
    ) -> None:
        is_input_size = analysis.symbols.is_input_size
        self._ledger = ledger or Ledger(analysis.scope, lambda s: is_input_size(s) or is_fed(s))
        self._analysis, self._sizing = analysis, Sizing(analysis, at)

    def at(self, sizes: Mapping[str, int] | None = None, /, **named: int) -> Cost:
        """With more of the sizes fixed. Raises ShapeError if the model cannot run at them."""
        return Cost(self._analysis, {**self._sizing.given, **(sizes or {}), **named}, self._ledger)

    @functools.cached_property
    def total(self) -> Figures:
        return self._figures(self._ledger.lines)

    @functools.cached_property
    def nodes(self) -> Mapping[str, Figures]:
        """Those of the main graph, each with all that it calls."""
        return self._grouped(lambda line: line.path[0], self._ledger.lines)

    @functools.cached_property
    def by_op(self) -> Mapping[str, Figures]:
        return self._grouped(_op, self._ledger.lines)

    def by_scope(self, depth: int = 2) -> Mapping[str, Figures]:
        """By the first `depth` parts of the name scope, past those that all the work shares."""
        lines = self._ledger.lines
        working = [_scope(line) for line in lines if line.macs != 0] or list(map(_scope, lines))
        shared = len([*takewhile(lambda parts: len(set(parts)) == 1, zip(*working, strict=False))])
        return self._grouped(lambda line: "/".join(_scope(line)[: shared + depth]), lines)

    @functools.cached_property
    def not_counted(self) -> tuple[NotCounted, ...]:
        """The figures are lower bounds unless this is empty."""
        found = [
            NotCounted(what, reason, line.path[0], _op(line), nested_path(line.path))
            for line, what, reason in self._ledger.omissions
        ]
        return tuple(dict.fromkeys(found))

    def largest(self, budget: int) -> tuple[str, int]:
        """The one free size, and its largest valid value at which weights and peak fit `budget`.

        Raises ShapeError if none does.
        """
        need = self.total.weight_bytes + self.total.peak_bytes
        free = {str(symbol.name): symbol for symbol in sizes.symbols_of(need)}
        if len(free) != 1:
            found = f"{', '.join(sorted(free))} are; fix all but one" if free else "none is"
            raise InputError(f"a budget needs exactly one size to be free, and {found}")
        ((name, symbol),) = free.items()
        valid_below = functools.partial(self._sizing.valid_below, name)

        def fits(value: int) -> bool:
            valid = valid_below(value)
            return valid is None or sizes.evaluate(need, {symbol.name: valid}) <= budget

        lo, hi = 0, MAX_AXIS
        while lo < hi:
            middle = (lo + hi + 1) // 2
            lo, hi = (middle, hi) if fits(middle) else (lo, middle - 1)
        if not (value := valid_below(lo)):
            raise ShapeError(f"no valid {name} of at least 1 fits into {budget:,} bytes")
        return name, value

    def _grouped(self, key: Callable[[Line], str], lines: Iterable[Line]) -> dict[str, Figures]:
        groups: dict[str, list[Line]] = {}
        for line in lines:
            groups.setdefault(key(line), []).append(line)
        return {name: self._figures(group) for name, group in groups.items()}

    def _figures(self, lines: list[Line]) -> Figures:
        def total(figures: Iterable[Size]) -> Size:
            return sum(self._sizing(size) * count for size, count in Counter(figures).items())

        return Figures(
            total(line.macs for line in lines),
            total(line.parameters for line in lines),
            total(line.weight_bytes for line in lines),
            sizes.greatest(
                map(self._sizing, dict.fromkeys(line.live_bytes for line in lines) or [0])
            ),
        )


def _op(line: Line) -> str:
    return {INPUT: "input", CONSTANT: "constant"}.get(line.node.op, line.node.op)


def _scope(line: Line) -> list[str]:
    if line.name_scope is not None:
        return [part for part in line.name_scope.split("/") if part]
    parts = [part for name in line.path for part in name.split("/") if part]
    return parts[:-1]
