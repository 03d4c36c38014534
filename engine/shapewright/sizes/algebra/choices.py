"""Sizes that are one of several others: min, max, broadcast and select."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from shapewright.sizes.algebra.arithmetic import replace_atom
from shapewright.sizes.algebra.atoms import Broadcast, Maximum, Minimum, Select, compound
from shapewright.sizes.algebra.bounding import select_interval
from shapewright.sizes.algebra.comparisons import at_least, equal, members, vanishing
from shapewright.sizes.algebra.conditions import Comparison, Disjunction
from shapewright.sizes.algebra.extremes import extreme
from shapewright.sizes.algebra.interning import memoised
from shapewright.sizes.algebra.interpolation import plainer
from shapewright.sizes.algebra.logic import all_of, any_of, conjuncts, implies, negate, opposite
from shapewright.sizes.algebra.polynomials import atoms_of
from shapewright.sizes.algebra.terms import (
    Condition,
    Expr,
    Size,
    Steps,
    Symbol,
    Truth,
    bounds,
    is_total,
    order_of,
    symbols_of,
)


def minimum(a: Size, b: Size) -> Size:
    (a_lo, a_hi), (b_lo, b_hi) = bounds(a), bounds(b)
    least = a if a_hi <= b_lo else b if b_hi <= a_lo else extreme(Minimum, frozenset((a, b)))
    return plainer(least)


def maximum(a: Size, b: Size) -> Size:
    (a_lo, a_hi), (b_lo, b_hi) = bounds(a), bounds(b)
    most = b if a_hi <= b_lo else a if b_hi <= a_lo else extreme(Maximum, frozenset((a, b)))
    return plainer(most)


def product(a: Size, b: Size) -> Size:
    """`a * b`, less the arms of either that are only taken where the other is 0."""
    if isinstance(a, int) or isinstance(b, int):
        return a * b
    return _product(a, b)


@memoised
def _product(a: Expr, b: Expr) -> Size:
    def beside(size: Size, factor: Size) -> Size:
        if not any(isinstance(atom, Select) for atom in atoms_of(size)):
            return size
        counts = negate(equal(factor, 0))
        kept = _drop_decided(size, counts) if isinstance(counts, Condition) else size
        return kept if is_total(kept) else size

    return (first := beside(a, b)) * beside(b, first)


def greatest(candidates: Iterable[Size]) -> Size:
    """The maximum of many long sums. They are compared term by term, so a needless one may stay."""
    kept: dict[Size, dict[Any, int]] = {}
    for size in candidates:
        own = {(): size} if isinstance(size, int) else {(): size.constant, **dict(size.terms)}
        if not any(_covers(other, own) for other in reversed(kept.values())):
            kept = {s: other for s, other in kept.items() if not _covers(own, other)} | {size: own}
    if len(kept) == 1:
        only: Size = next(iter(kept))
        return only
    los, his = zip(*map(bounds, kept), strict=True)
    return compound(Maximum, tuple(sorted(kept, key=order_of)), max(los), max(his))


def _covers(a: dict[Any, int], b: dict[Any, int]) -> bool:
    """Whether the sum with the coefficients `a` is never less than that with `b`."""
    return all(
        (gap := a.get(monomial, 0) - b.get(monomial, 0)) == 0
        or (gap > 0 and all(atom.lo >= 0 for atom in monomial))
        for monomial in chain(b, a)
    )


def broadcast(a: Size, b: Size) -> Size:
    """The size of a broadcast axis, given that `broadcastable(a, b)` holds."""
    if a == b or b == 1:
        return a
    return b if a == 1 else broadcast_all((a, b))


@memoised
def broadcast_all(sizes: tuple[Size, ...]) -> Size:
    parts = sorted({part for size in sizes for part in members(size)} - {1}, key=order_of)
    if len(parts) < 2:
        return parts[0] if parts else 1
    for part in parts:
        if _is_never_one(part):
            return part
    if len(parts) == 2 and symbols_of(parts[0]) == symbols_of(parts[1]) and equal(*parts) is True:
        return parts[0]
    los, his = zip(*map(bounds, parts), strict=True)
    lo = 1 if min(los) >= 1 else min(los)
    return compound(Broadcast, tuple(parts), lo, max(his))


@memoised
def _is_never_one(size: Size) -> bool:
    return equal(size, 1) is False


def broadcastable(a: Size, b: Size) -> Truth:
    """Whether the sizes are equal or one of them is 1."""
    if a == b or a == 1 or b == 1:
        return True
    return _broadcastable(a, b)


@memoised
def _broadcastable(a: Size, b: Size) -> Truth:
    left, right = set(members(a)), set(members(b))
    if left <= right or right <= left:
        return True
    return any_of((equal(a, b), equal(a, 1), equal(b, 1)))


def select(condition: Truth, chosen: Size, other: Size) -> Size:
    """`chosen if condition else other`. An arm may be undefined where it is not the one taken."""
    if not isinstance(condition, Condition):
        return chosen if condition else other
    if chosen == other:
        return chosen
    if isinstance(condition, Disjunction) or (
        isinstance(condition, Comparison) and condition.relation in ("!=", "<=")
    ):
        return _select(opposite(condition), other, chosen)
    return _select(condition, chosen, other)


@memoised
def _select(condition: Condition, chosen: Size, other: Size) -> Size:
    contrary = opposite(condition)
    chosen, other = _drop_decided(chosen, condition), _drop_decided(other, contrary)
    if (plain := _without_select(condition, chosen, other)) is not None:
        return plain
    simple = []
    for arm, rival, given in ((chosen, other, condition), (other, chosen, contrary)):
        pinned = _under_equations(arm, given)
        # An arm that is undefined wherever it is taken is never taken.
        if pinned is None or (is_total(rival) and pinned == _under_equations(rival, given)):
            return rival
        simple.append(pinned)
    if simple[0] == simple[1]:
        return simple[0]
    lo, hi = select_interval(condition, *simple)
    return plainer(compound(Select, (condition, *simple), lo, hi))


def _without_select(condition: Condition, chosen: Size, other: Size) -> Size | None:
    """The same size as one arm, an extreme of both, or a polynomial."""
    gap = chosen - other
    tested = atoms_of(condition.size) if isinstance(condition, Comparison) else []
    # Each result evaluates an arm where it was not taken, so that must be known to be defined.
    one_sided = set(atoms_of(chosen)) ^ set(atoms_of(other))
    if any(atom.partial and atom not in tested for atom in one_sided):
        return None
    if isinstance(gap, int):
        if gap == 0:
            return min(chosen, other, key=order_of)
        if isinstance(condition, Comparison) and condition.size.hi - condition.size.lo == 1:
            return chosen + gap * (condition.size - condition.limit)
        return None
    if gap.symbols.isdisjoint(condition.symbols):
        return None
    contrary = opposite(condition)
    same, above, below = (
        equal(gap, 0),
        at_least(gap, 0),
        at_least(0, gap),
    )
    if implies(condition, same):
        return other
    if implies(contrary, same):
        return chosen
    if implies(condition, above) and implies(contrary, below):
        return maximum(chosen, other)
    if implies(condition, below) and implies(contrary, above):
        return minimum(chosen, other)
    return None


def _drop_decided(size: Size, given: Condition) -> Size:
    """`size` without the selects and broadcasts at its top that `given` decides."""
    for atom in atoms_of(size):
        if isinstance(atom, Select) and isinstance(size, Expr):
            condition, chosen, other = atom.parts
            if implies(given, condition):
                size = replace_atom(size, atom, chosen)
            elif all_of((given, condition)) is False:
                size = replace_atom(size, atom, other)
        elif isinstance(atom, Broadcast) and isinstance(size, Expr):
            size = replace_atom(size, atom, _prevailing(atom, given))
    return size


def _prevailing(whole: Broadcast, given: Condition) -> Expr:
    """A part of the broadcast that `given` shows not to be 1, or else the whole."""
    for test in conjuncts(given):
        if not isinstance(test, Comparison) or all_of((test, equal(test.size, 1))) is not False:
            continue
        if set(members(test.size)) < set(whole.parts):
            return test.size
    return whole


def _under_equations(size: Size, given: Condition) -> Size | None:
    """`size` without the symbols that `given` equates to something; None if undefined then."""
    for part in conjuncts(given):
        zero = vanishing(part)
        if zero is None or isinstance(size, int) or len(zero.terms) > 2:
            continue
        monomial, sign = zero.terms[-1]
        atom = monomial[0]
        plain = all(len(m) == 1 and isinstance(m[0], Symbol | Steps) for m, _ in zero.terms)
        if plain and sign in (1, -1) and atom.symbols <= size.symbols:
            (unknown,) = atom.symbols
            try:
                size = size.substitute({unknown: (atom - sign * zero) * unknown.step})
            except ZeroDivisionError:
                return None
    return size
