"""Proofs that conditions cannot all hold: by solving, by adding inequalities, and by cases."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import combinations, islice
from typing import NamedTuple

from shapewright.sizes.algebra.comparisons import at_least
from shapewright.sizes.algebra.conditions import Comparison, Disjunction
from shapewright.sizes.algebra.interning import memoised
from shapewright.sizes.algebra.logic import all_of, conjuncts
from shapewright.sizes.algebra.periodic import solutions
from shapewright.sizes.algebra.substitution import substitute
from shapewright.sizes.algebra.terms import (
    Condition,
    Expr,
    Size,
    Symbol,
    Truth,
    bounds,
    order_of,
    symbols_of,
)
from shapewright.sizes.solving.equations import fits, narrow, solve

_MAX_ROUNDS = 64
_MAX_MARGINS = 32


class Unified(NamedTuple):
    truth: Truth
    unknowns: dict[Hashable, Size]


def unify(conditions: Iterable[Truth]) -> Unified | None:
    """The conjunction, over one symbol for each name. None if that alone is a contradiction."""
    listed = list(conditions)
    unknowns: dict[Hashable, Size] = {}
    for unknown in sorted({s for c in listed for s in symbols_of(c)}, key=order_of):
        known = unknowns.get(unknown.name, unknown)
        common = narrow(unknown, *bounds(known), known.step if isinstance(known, Symbol) else 1)
        if common is None:
            return None
        unknowns[unknown.name] = common
    try:
        truth = all_of(
            c if isinstance(c, bool) else substitute(c, lambda s: unknowns[s.name]) for c in listed
        )
    except ZeroDivisionError:
        return None
    return None if truth is False else Unified(truth, unknowns)


@memoised
def refuted(truth: Truth, depth: int = 0) -> bool:
    """Whether `truth` leads to a contradiction. False means only that none was found.

    `depth` is how many case splits, and how many further sums of inequalities, may be nested.
    """
    for _ in range(_MAX_ROUNDS):
        if isinstance(truth, bool):
            return not truth
        parts = conjuncts(truth)
        learnt = next(filter(None, (solve(part, order_of) for part in parts)), None)
        if learnt is None:
            return (
                _sums_clash(parts, depth)
                or any(map(_has_no_solution, by_symbol(parts).values()))
                or (depth > 0 and _fails_in_every_case(parts, depth - 1))
            )
        try:
            kept = [fits(value, unknown) for unknown, value in learnt.items()]
            truth = all_of([truth.substitute(learnt), *kept])
        except ZeroDivisionError:
            break
    return False


def by_symbol(conditions: Iterable[Condition]) -> dict[Symbol, list[Condition]]:
    """The conditions that speak of one symbol alone."""
    found: dict[Symbol, list[Condition]] = {}
    for condition in conditions:
        if len(condition.symbols) == 1:
            found.setdefault(next(iter(condition.symbols)), []).append(condition)
    return found


def _has_no_solution(conditions: list[Condition]) -> bool:
    values = solutions(all_of(conditions), *conditions[0].symbols)
    return values is not None and not values.runs


def _fails_in_every_case(parts: tuple[Condition, ...], depth: int) -> bool:
    """Splits the lightest `or`, or else the lightest `!=`."""
    cases: Iterable[Truth] = next((p.parts for p in parts if isinstance(p, Disjunction)), ())
    for part in parts:
        if not cases and isinstance(part, Comparison) and part.relation == "!=":
            cases = (part.size < part.limit, part.size > part.limit)
    return bool(cases) and all(refuted(all_of((*parts, case)), depth) for case in cases)


def _sums_clash(conditions: Iterable[Condition], depth: int) -> bool:
    """Sizes that are not negative have no negative sum. This is Fourier-Motzkin elimination."""
    given = list(islice(_margins(conditions), _MAX_MARGINS))
    pairs: Iterable[tuple[Expr, Expr]] = combinations(given, 2)
    for _ in range(depth + 1):
        sums = [at_least(total, 0) for a, b in pairs for total in _sums(a, b)]
        if any(truth is False for truth in sums):
            return True
        derived = dict.fromkeys(_margins(part for truth in sums for part in conjuncts(truth)))
        pairs = [(a, b) for a in islice(derived, _MAX_MARGINS // 4) for b in given]
    return False


def _margins(conditions: Iterable[Condition]) -> Iterator[Expr]:
    """The sizes that the conditions show not to be negative."""
    signs = {">=": (1,), "<=": (-1,), "==": (1, -1), "!=": ()}
    for part in conditions:
        if isinstance(part, Comparison):
            margins = ((part.size - part.limit) * sign for sign in signs[part.relation])
            yield from (margin for margin in margins if isinstance(margin, Expr))


def _sums(a: Expr, b: Expr) -> list[Size]:
    """Positive multiples of the two, added so that a term cancels where one can."""
    if a.symbols.isdisjoint(b.symbols):
        return []
    others = dict(b.terms)
    factors = {(abs(others[m]), abs(c)): None for m, c in a.terms if c * others.get(m, 0) < 0}
    return [a * x + b * y for x, y in factors or [(1, 1)]]
