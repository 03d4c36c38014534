"""Sizes that are one of several others: min, max, broadcast and select."""

from collections.abc import Iterable

from shapewright.sizes import comparisons, division, fitting, substitution
from shapewright.sizes.arithmetic import replace_atom
from shapewright.sizes.bounding import select_interval
from shapewright.sizes.interning import memoised
from shapewright.sizes.logic import all_of, any_of, conjuncts, implies, opposite
from shapewright.sizes.polynomials import atoms_of
from shapewright.sizes.terms import (
    Broadcast,
    Comparison,
    Condition,
    Disjunction,
    Expr,
    Extreme,
    Maximum,
    Minimum,
    Select,
    Size,
    Steps,
    Symbol,
    Truth,
    bounds,
    compound,
    is_total,
    order_of,
    symbols_of,
)

# Past this many parts, an extreme no longer compares each with each.
_MAX_COMPARED = 12


def minimum(a: Size, b: Size) -> Size:
    (a_lo, a_hi), (b_lo, b_hi) = bounds(a), bounds(b)
    least = a if a_hi <= b_lo else b if b_hi <= a_lo else extreme(Minimum, frozenset((a, b)))
    return fitting.plainer(least)


def maximum(a: Size, b: Size) -> Size:
    (a_lo, a_hi), (b_lo, b_hi) = bounds(a), bounds(b)
    most = b if a_hi <= b_lo else a if b_hi <= a_lo else extreme(Maximum, frozenset((a, b)))
    return fitting.plainer(most)


@memoised
def extreme(kind: type[Extreme], sizes: frozenset[Size]) -> Size:
    whole = _undominated(kind, sizes)
    if len(whole) == 1:
        return whole[0]
    parts = _undominated(kind, {part for size in whole for part in _flatten(kind, size)})
    if len(parts) == 1:
        return parts[0]
    pick = min if kind is Minimum else max
    los, his = zip(*map(bounds, parts), strict=True)
    lo, hi = pick(los), pick(his)
    if len(parts) == 2 and symbols_of(parts[0]) & symbols_of(parts[1]):
        # The mean lies between the two, which shows that `max(x, -x)` is not negative.
        least, most = bounds(parts[0] + parts[1])
        lo, hi = (lo, min(hi, most // 2)) if kind is Minimum else (max(lo, -(-least // 2)), hi)
    return compound(kind, tuple(parts), lo, hi)


def _flatten(kind: type[Extreme], size: Size) -> Iterable[Size]:
    """Sizes of which `size` is the extreme: `5 - max(a, b)` is the least of `5 - a`, `5 - b`."""
    inner = [atom for atom in atoms_of(size) if isinstance(atom, Extreme)]
    if isinstance(size, int) or len(inner) != 1:
        return (size,)
    atom = inner[0]
    (monomial, coefficient), *others = (term for term in size.terms if atom in term[0])
    if others or len(monomial) > 1 or isinstance(atom, kind) != (coefficient > 0):
        return (size,)
    return [replace_atom(size, atom, part) for part in atom.parts]


def _undominated(kind: type[Extreme], sizes: Iterable[Size]) -> list[Size]:
    ordered = sorted(sizes, key=order_of)
    if kind is Minimum:
        best = min(ordered, key=lambda size: bounds(size)[1])
        ordered = [s for s in ordered if s is best or bounds(s)[0] < bounds(best)[1]]
    else:
        best = max(ordered, key=lambda size: bounds(size)[0])
        ordered = [s for s in ordered if s is best or bounds(s)[1] > bounds(best)[0]]
    if len(ordered) > _MAX_COMPARED:
        return ordered

    def beats(a: Size, b: Size) -> bool:
        if symbols_of(a).isdisjoint(symbols_of(b)):
            return False
        return (
            comparisons.at_least(b, a) if kind is Minimum else comparisons.at_least(a, b)
        ) is True

    kept: list[Size] = []
    for size in ordered:
        if not any(beats(other, size) for other in kept):
            kept = [other for other in kept if not beats(size, other)] + [size]
    return kept


def truncdiv(a: Size, b: Size) -> Size:
    """`a / b`, rounded towards zero."""
    lo, hi = bounds(b)
    if lo >= 0:
        return _towards_zero(a, b)
    if hi <= 0:
        return -_towards_zero(a, -b)
    return select(comparisons.at_least(b, 0), _towards_zero(a, b), -_towards_zero(a, -b))


def _towards_zero(a: Size, b: Size) -> Size:
    """For a positive `b`."""
    down = a // b
    if bounds(a)[0] >= 0 or down * b == a:
        return down
    if bounds(a)[0] > -bounds(b)[0]:
        return maximum(down, 0)
    return extreme(Maximum, frozenset((down, minimum(division.ceildiv(a, b), 0))))


def broadcast(a: Size, b: Size) -> Size:
    """The size of a broadcast axis, given that `broadcastable(a, b)` holds."""
    if a == b or b == 1:
        return a
    return b if a == 1 else _broadcast(a, b)


@memoised
def _broadcast(a: Size, b: Size) -> Size:
    parts = sorted(_members(a) | _members(b), key=order_of)
    for part in parts:
        if comparisons.equal(part, 1) is False:
            return part
    los, his = zip(*map(bounds, parts), strict=True)
    lo = 1 if min(los) >= 1 else min(los)
    return compound(Broadcast, tuple(parts), lo, max(his))


def _members(size: Size) -> set[Size]:
    return set(size.parts) if isinstance(size, Broadcast) else {size}


def broadcastable(a: Size, b: Size) -> Truth:
    """Whether the sizes are equal or one of them is 1."""
    if a == b or a == 1 or b == 1:
        return True
    return _broadcastable(a, b)


@memoised
def _broadcastable(a: Size, b: Size) -> Truth:
    left, right = _members(a), _members(b)
    if left <= right or right <= left:
        return True
    return any_of((comparisons.equal(a, b), comparisons.equal(a, 1), comparisons.equal(b, 1)))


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
    return fitting.plainer(compound(Select, (condition, *simple), lo, hi))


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
        comparisons.equal(gap, 0),
        comparisons.at_least(gap, 0),
        comparisons.at_least(0, gap),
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
    """`size` without the selects at its top that `given` decides."""
    for atom in atoms_of(size):
        if isinstance(atom, Select) and isinstance(size, Expr):
            condition, chosen, other = atom.parts
            if implies(given, condition):
                size = replace_atom(size, atom, chosen)
            elif all_of((given, condition)) is False:
                size = replace_atom(size, atom, other)
    return size


def _under_equations(size: Size, given: Condition) -> Size | None:
    """`size` without the symbols that `given` equates to something; None if undefined then."""
    for part in conjuncts(given):
        zero = comparisons.vanishing(part)
        if zero is None or isinstance(size, int) or len(zero.terms) > 2:
            continue
        monomial, sign = zero.terms[-1]
        atom = monomial[0]
        plain = all(len(m) == 1 and isinstance(m[0], Symbol | Steps) for m, _ in zero.terms)
        if plain and sign in (1, -1) and atom.symbols <= size.symbols:
            (unknown,) = atom.symbols
            try:
                size = substitution.substitute_one(
                    size, unknown, (atom - sign * zero) * unknown.step
                )
            except ZeroDivisionError:
                return None
    return size
