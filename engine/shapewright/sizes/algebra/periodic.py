"""The exact set of values that meet a condition on one symbol.

Along the values `start + period * t`, a size built from sums, `//` by numbers, min, max and select
is linear in `t` over long stretches, once the period is a multiple of what it is divided by. So
each class of values modulo the period is decided stretch by stretch, not value by value.
"""

import heapq
from bisect import bisect_left
from collections.abc import Iterator
from math import gcd
from typing import NamedTuple

from shapewright.sizes.algebra.atoms import (
    Broadcast,
    Extreme,
    Minimum,
    Quotient,
    Root,
    Rounded,
    Select,
)
from shapewright.sizes.algebra.bounding import never_falls
from shapewright.sizes.algebra.conditions import Comparison, Conjunction, Junction
from shapewright.sizes.algebra.evaluation import value_of
from shapewright.sizes.algebra.interning import memoised
from shapewright.sizes.algebra.terms import Condition, Size, Steps, Symbol, Truth

MAX_PERIOD = 4096
# Allowed beyond a few for each class. A non-linear size advances one value at a time.
_SPARE_STRETCHES = 128


class Solutions(NamedTuple):
    """The values `first, first + period, ..., last` of each run. Runs are disjoint and sorted."""

    period: int
    runs: tuple[tuple[int, int], ...]

    @property
    def lo(self) -> int:
        return self.runs[0][0]

    @property
    def hi(self) -> int:
        return max(last for _, last in self.runs)

    @property
    def step(self) -> int:
        """The greatest number that divides every value."""
        strides = (self.period for first, last in self.runs if first < last)
        return gcd(*(first for first, _ in self.runs), *strides) or 1

    def total(self) -> int:
        return sum((last - first) // self.period + 1 for first, last in self.runs)

    def within(self, lo: int, hi: int) -> "Solutions":
        cut = (
            (max(first, lo + (first - lo) % self.period), min(last, hi - (hi - last) % self.period))
            for first, last in self.runs
        )
        return Solutions(self.period, tuple(sorted(run for run in cut if run[0] <= run[1])))

    def upwards(self, start: int) -> Iterator[int]:
        runs = self.within(start, self.hi).runs if self.runs else ()
        return heapq.merge(*(range(first, last + 1, self.period) for first, last in runs))

    def downwards(self, start: int) -> Iterator[int]:
        runs = self.within(self.lo, start).runs if self.runs else ()
        ranges = (range(last, first - 1, -self.period) for first, last in runs)
        return heapq.merge(*ranges, reverse=True)


@memoised
def solutions(truth: Truth, unknown: Symbol) -> Solutions | None:
    """The values of `unknown`, the only symbol of `truth`, that meet it. None if out of reach."""
    lo, hi, period = unknown.lo, unknown.hi, unknown.step
    if isinstance(lo, float) or isinstance(hi, float):
        return None
    if isinstance(truth, bool):
        return Solutions(period, ((lo, hi),) if truth else ())
    if isinstance(truth, Comparison) and never_falls(truth.size) and hi - lo < 2**62:
        return _by_bisection(truth, unknown, range(lo, hi + 1, period))
    while period <= MAX_PERIOD * unknown.step:
        try:
            return _walk(truth, lo, hi, unknown.step, period)
        except _PeriodTooShortError as short:
            period *= short.factor
        except ZeroDivisionError:
            break
    return None


def period_near(size: Size, start: int, period: int, limit: int) -> int | None:
    """A multiple of `period`, up to `limit`, along which `size` is linear from `start`."""
    while period <= limit:
        try:
            _Stretch(start, period, limit).line(size)
        except _PeriodTooShortError as short:
            period *= short.factor
        else:
            return period
    return None


def _by_bisection(condition: Comparison, unknown: Symbol, values: range) -> Solutions:
    def size_at(value: int) -> int:
        return value_of(condition.size, {unknown.name: value})

    reached, passed = (bisect_left(values, condition.limit + i, key=size_at) for i in (0, 1))
    stretches = {
        "==": [values[reached:passed]],
        "!=": [values[:reached], values[passed:]],
        ">=": [values[reached:]],
        "<=": [values[:passed]],
    }[condition.relation]
    return Solutions(values.step, tuple((run[0], run[-1]) for run in stretches if run))


def _walk(condition: Condition, lo: int, hi: int, step: int, period: int) -> Solutions | None:
    runs: list[tuple[int, int]] = []
    allowance = _SPARE_STRETCHES
    for start in range(lo, min(lo + period, hi + 1), step):
        allowance += 8 + condition.weight // 4
        while start <= hi:
            if (allowance := allowance - 1) < 0:
                return None
            stretch = _Stretch(start, period, (hi - start) // period)
            holds = stretch.holds(condition)
            last = start + stretch.length * period
            if holds:
                joins = bool(runs) and runs[-1][1] == start - period
                runs.append((runs.pop()[0] if joins else start, last))
            start = last + period
    return Solutions(period, tuple(sorted(runs)))


class _PeriodTooShortError(Exception):
    def __init__(self, factor: int) -> None:
        self.factor = factor


class _Stretch:
    """Evaluates sizes as `value + slope * t`, and cuts `length` so that holds for `t <= length`."""

    def __init__(self, start: int, period: int, length: int) -> None:
        self._start, self._period, self.length = start, period, length

    def holds(self, condition: Condition) -> bool:
        if isinstance(condition, Junction):
            parts = map(self.holds, sorted(condition.parts, key=lambda part: part.partial))
            return all(parts) if isinstance(condition, Conjunction) else any(parts)
        assert isinstance(condition, Comparison)
        value, slope = self.line(condition.size)
        value -= condition.limit
        if condition.relation == ">=":
            return self._not_negative(value, slope)
        if condition.relation == "<=":
            return self._not_negative(-value, -slope)
        return self._zero(value, slope) == (condition.relation == "==")

    def _not_negative(self, value: int, slope: int) -> bool:
        if value >= 0 > slope:
            self.length = min(self.length, value // -slope)
        elif value < 0 < slope:
            self.length = min(self.length, (-value - 1) // slope)
        return value >= 0

    def _zero(self, value: int, slope: int) -> bool:
        if slope and value % slope:
            return False
        return self._not_negative(value, slope) and self._not_negative(-value, -slope)

    def line(self, size: Size) -> tuple[int, int]:
        if isinstance(size, int):
            return size, 0
        if isinstance(size, Symbol):
            return self._start, self._period
        if isinstance(size, Steps):
            return self._start // size.whole.step, self._period // size.whole.step
        if isinstance(size, Quotient):
            return self._quotient(*map(self.line, size.parts))
        if isinstance(size, Rounded | Root):
            self.length = 0
            return value_of(size, {s.name: self._start for s in size.symbols}), 0
        if isinstance(size, Select):
            condition, chosen, other = size.parts
            return self.line(chosen if self.holds(condition) else other)
        if isinstance(size, Broadcast) and size.lo < 1:
            lines = map(self.line, size.parts)
            return next((line for line in lines if not self._zero(line[0] - 1, line[1])), (1, 0))
        if isinstance(size, Extreme | Broadcast):
            sign = -1 if isinstance(size, Minimum) else 1
            signed = [(sign * v, sign * s) for v, s in map(self.line, size.parts)]
            best = max(signed)
            for value, slope in signed:
                self._not_negative(best[0] - value, best[1] - slope)
            return sign * best[0], sign * best[1]
        total, total_slope = size.constant, 0
        for monomial, value in size.terms:
            slope = 0
            for factor, factor_slope in map(self.line, monomial):
                if slope and factor_slope:
                    self.length = 0
                value, slope = value * factor, value * factor_slope + slope * factor
            total, total_slope = total + value, total_slope + slope
        return total, total_slope

    def _quotient(self, numerator: tuple[int, int], divisor: tuple[int, int]) -> tuple[int, int]:
        (value, slope), (by, by_slope) = numerator, divisor
        quotient = value // by
        if by_slope:
            # It stays the same while the remainder stays between 0 and the divisor.
            sign = 1 if by > 0 else -1
            left, left_slope = sign * (value - quotient * by), sign * (slope - quotient * by_slope)
            self._not_negative(left, left_slope)
            self._not_negative(sign * by - 1 - left, sign * by_slope - left_slope)
            return quotient, 0
        if slope % by and self.length:
            raise _PeriodTooShortError(abs(by) // gcd(slope, by))
        return quotient, slope // by
