"""Not, and, or. A disjunction is simplified as the negation of a conjunction."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from shapewright.sizes.algebra.conditions import (
    Comparison,
    Conjunction,
    Disjunction,
    Junction,
    comparison,
    junction,
)
from shapewright.sizes.algebra.interning import memoised
from shapewright.sizes.algebra.intervals import Bound
from shapewright.sizes.algebra.terms import Condition, Expr, Truth


def negate(truth: Truth) -> Truth:
    return not truth if isinstance(truth, bool) else opposite(truth)


@memoised
def opposite(condition: Condition) -> Condition:
    if isinstance(condition, Junction):
        dual = Disjunction if isinstance(condition, Conjunction) else Conjunction
        return junction(dual, map(opposite, condition.parts))
    assert isinstance(condition, Comparison)
    size, relation, limit = condition.size, condition.relation, condition.limit
    if relation == ">=":
        return comparison(size, "<=", limit - 1)
    if relation == "<=":
        return comparison(size, ">=", limit + 1)
    return comparison(size, "!=" if relation == "==" else "==", limit)


def conjuncts(truth: Truth) -> tuple[Condition, ...]:
    """The conditions that must all hold; none for True."""
    if truth is False:
        raise ValueError("False is no conjunction of conditions")
    if truth is True:
        return ()
    return truth.parts if isinstance(truth, Conjunction) else (truth,)


def all_of(truths: Iterable[Truth]) -> Truth:
    """The conjunction. Nothing after a False is drawn from `truths`."""
    parts = set()
    for truth in truths:
        if isinstance(truth, Condition):
            parts.add(truth)
        elif not truth:
            return False
    if len(parts) < 2:
        return parts.pop() if parts else True
    return _conjoin(frozenset(parts))


def any_of(truths: Iterable[Truth]) -> Truth:
    """The disjunction. Nothing after a True is drawn from `truths`."""
    return negate(all_of(map(negate, truths)))


def join_parts(condition: Junction, judge: Callable[[Condition], Truth]) -> Truth:
    """An undefined part matters only where no other part decides."""
    deciding = not isinstance(condition, Conjunction)
    remaining, undefined = [], None
    for part in condition.parts:
        try:
            truth = judge(part)
        except ZeroDivisionError as error:
            undefined = error
            continue
        if truth is deciding:
            return deciding
        if isinstance(truth, Condition):
            remaining.append(truth)
    if remaining:
        return any_of(remaining) if deciding else all_of(remaining)
    if undefined is not None:
        raise undefined
    return not deciding


def implies(premise: Truth, conclusion: Truth) -> bool:
    """Whether the normal forms show it. False means only that they do not."""
    return all_of((premise, negate(conclusion))) is False


@dataclass(slots=True)
class _Range:
    """What comparisons leave of the values of one size."""

    lo: Bound
    hi: Bound
    holes: set[int] = field(default_factory=set)

    def restrict(self, part: Comparison) -> None:
        if part.relation == "!=":
            self.holes.add(part.limit)
        if part.relation in (">=", "=="):
            self.lo = max(self.lo, part.limit)
        if part.relation in ("<=", "=="):
            self.hi = min(self.hi, part.limit)
        while self.lo in self.holes:
            self.lo += 1
        while self.hi in self.holes:
            self.hi -= 1

    def ensures(self, part: Comparison) -> bool:
        if part.relation == "!=":
            return part.limit in self.holes or not self.lo <= part.limit <= self.hi
        if part.relation == "==":
            return self.lo == self.hi == part.limit
        return self.lo >= part.limit if part.relation == ">=" else self.hi <= part.limit

    def conditions(self, size: Expr) -> list[Condition]:
        if self.lo == self.hi and size.lo < self.lo < size.hi:
            return [comparison(size, "==", int(self.lo))]
        found: list[Condition] = [
            comparison(size, "!=", hole) for hole in self.holes if self.lo < hole < self.hi
        ]
        if self.lo > size.lo:
            found.append(comparison(size, ">=", int(self.lo)))
        if self.hi < size.hi:
            found.append(comparison(size, "<=", int(self.hi)))
        return found


@memoised
def _conjoin(conditions: frozenset[Condition]) -> Truth:
    ranges: dict[Expr, _Range] = {}
    clauses: set[Disjunction] = set()
    for condition in conditions:
        for part in conjuncts(condition):
            if isinstance(part, Comparison):
                size = part.size
                ranges.setdefault(size, _Range(size.lo, size.hi)).restrict(part)
            elif isinstance(part, Disjunction):
                clauses.add(part)
    if any(values.lo > values.hi for values in ranges.values()):
        return False

    def ensured(part: Condition) -> bool:
        if isinstance(part, Comparison):
            return part.size in ranges and ranges[part.size].ensures(part)
        if isinstance(part, Conjunction):
            return all(map(ensured, part.parts))
        assert isinstance(part, Disjunction)
        return part in clauses or any(map(ensured, part.parts))

    # A clause is simplified only by comparisons and by clauses inside it: no two excuse each other.
    parts = [part for size, values in ranges.items() for part in values.conditions(size)]
    shortened = []
    for clause in clauses:
        if not any(map(ensured, clause.parts)):
            options = [option for option in clause.parts if not ensured(opposite(option))]
            if len(options) == len(clause.parts):
                parts.append(clause)
            else:
                shortened.append(any_of(options))
    if shortened or len(parts) < 2:
        return all_of(parts + shortened)
    return junction(Conjunction, parts)
