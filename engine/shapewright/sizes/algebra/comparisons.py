"""Equations and inequalities between sizes, brought to normal form."""

from collections.abc import Callable

from shapewright.sizes.algebra.arithmetic import (
    factorise,
    is_linear,
    lone_quotient,
    primitive,
    replace_atom,
)
from shapewright.sizes.algebra.atoms import Broadcast, Compound, Extreme, Minimum, Quotient, Select
from shapewright.sizes.algebra.conditions import Comparison, comparison
from shapewright.sizes.algebra.interning import memoised
from shapewright.sizes.algebra.logic import all_of, any_of, negate
from shapewright.sizes.algebra.polynomials import atoms_of
from shapewright.sizes.algebra.terms import MAX_WEIGHT, Condition, Expr, Size, Truth

# Opening a choice recurses into the choices inside it, several calls deep for each.
_MAX_OPENED_WEIGHT = 100
# Comparing two extremes part by part takes the product of their sizes.
_MAX_CROSSED_WEIGHT = 24


def at_least(a: Size, b: Size) -> Truth:
    """`a >= b`."""
    if (a if isinstance(a, int) else a.lo) >= (b if isinstance(b, int) else b.hi):
        return True
    if isinstance(b, int):
        return _not_below(a, b)
    return negate(_not_below(b, a + 1)) if isinstance(a, int) else _not_below(a - b, 0)


def equal(a: Size, b: Size) -> Truth:
    """`a == b` as a statement about values; the operator itself compares normal forms."""
    if a == b:
        return True
    if isinstance(b, int) and (isinstance(a, int) or not a.lo <= b <= a.hi):
        return False
    for whole, part in ((a, b), (b, a)):
        if isinstance(whole, Broadcast) and set(members(part)) <= set(whole.parts):
            others = (other for other in whole.parts if other not in members(part))
            return all_of(any_of((equal(other, 1), equal(other, part))) for other in others)
    return _zero(a - b)


def members(size: Size) -> tuple[Size, ...]:
    """The sizes that were broadcast to give this one."""
    return size.parts if isinstance(size, Broadcast) else (size,)


def vanishing(condition: Condition) -> Expr | None:
    """A size that is 0 just where `condition` holds. At a bound, an inequality is an equation."""
    if not isinstance(condition, Comparison):
        return None
    size, relation, limit = condition.size, condition.relation, condition.limit
    if relation == "==" or (relation, limit) in ((">=", size.hi), ("<=", size.lo)):
        difference = size - limit
        assert isinstance(difference, Expr)
        return difference
    return None


def _not_negative(size: Size) -> Truth:
    return _not_below(size, 0)


def _not_below(size: Size, limit: int) -> Truth:
    if isinstance(size, int):
        return size >= limit
    if size.lo >= limit or size.hi < limit:
        return size.lo >= limit
    content, core = primitive(size)
    surplus = size.constant - limit
    if content > 0:
        return _reaches(core, -(surplus // content))
    return negate(_reaches(core, surplus // -content + 1))


@memoised
def _reaches(core: Expr, limit: int) -> Truth:
    """`core >= limit`, which the bounds leave open. Its negation has no rewrites of its own."""
    rewritten = _rewrite_inequality(core, limit) if 1 < core.weight <= MAX_WEIGHT else None
    return comparison(core, ">=", limit) if rewritten is None else rewritten


def _rewrite_inequality(core: Expr, limit: int) -> Truth | None:
    margin = core - limit
    assert isinstance(margin, Expr)
    if not is_linear(core):
        # A product that has a constant and a linear factor has a term of degree 1 too.
        if limit not in (0, 1) and len(core.terms[0][0]) > 1:
            return None
        if (by_sign := _product_not_negative(margin)) is not None:
            return by_sign
        by_sign = _product_not_negative(-1 - margin)
        return None if by_sign is None else negate(by_sign)
    if _only(core, Quotient) is not None and (fraction := lone_quotient(margin)) is not None:
        return _not_negative(fraction[0])
    atoms = [atom for atom in atoms_of(core) if isinstance(atom, Extreme | Select)]
    if len(atoms) == 1 and core.weight <= _MAX_OPENED_WEIGHT:
        (atom,) = atoms
        if isinstance(atom, Select):
            return _by_arms(margin, atom, _not_negative)
        return _by_parts(margin, atom)
    if len(atoms) == 2 and isinstance(atoms[1], Extreme) and core.weight <= _MAX_CROSSED_WEIGHT:
        crossed = _by_parts(margin, atoms[1])
        if isinstance(crossed, bool) or crossed.weight <= core.weight:
            return crossed
    return None


def _by_parts(size: Expr, atom: Extreme) -> Truth:
    """`size >= 0` for every part in the atom's place, or for any, as the atom's sign has it."""
    every = isinstance(atom, Minimum) == (dict(size.terms)[atom,] > 0)
    cases = (_not_negative(replace_atom(size, atom, part)) for part in atom.parts)
    return all_of(cases) if every else any_of(cases)


def _product_not_negative(size: Size) -> Truth | None:
    """By the signs of the factors, if at most one of them can have either."""
    number, factors = factorise(size)
    signed = [factor for factor in factors if factor.lo < 0 < factor.hi]
    if len(factors) < 2 or len(signed) > 1:
        return None
    one_sided = [factor for factor in factors if factor not in signed]
    for factor in one_sided:
        number = number if factor.lo >= 0 else -number
    return any_of([_not_negative(number * signed[0] if signed else number), *map(_zero, one_sided)])


def _zero(size: Size) -> Truth:
    if isinstance(size, int):
        return size == 0
    if size.lo > 0 or size.hi < 0:
        return False
    content, core = primitive(size)
    return False if size.constant % content else _equals(core, -size.constant // content)


@memoised
def _equals(core: Expr, limit: int) -> Truth:
    difference = core - limit
    assert isinstance(difference, Expr)
    if core.weight <= MAX_WEIGHT and not is_linear(core):
        number, factors = factorise(difference)
        if len(factors) != 1 or not number:
            return any_of([number == 0, *map(_zero, factors)])
    if limit == core.lo:
        return _not_negative(-difference)
    if limit == core.hi:
        return _not_negative(difference)
    if core.weight <= _MAX_OPENED_WEIGHT and is_linear(core):
        atom = _only(core, Extreme, Select)
        if isinstance(atom, Select):
            if (by_arms := _by_arms(difference, atom, _zero)) is not None:
                return by_arms
        elif _is_staircase(core):
            return all_of((_not_negative(difference), _not_negative(-difference)))
    return comparison(core, "==", limit)


def _is_staircase(core: Expr) -> bool:
    """Whether both of its inequalities with a number become simpler than the equation."""
    if isinstance(core, Quotient):
        return isinstance(core.parts[1], int)
    return isinstance(core, Extreme) and len(core.symbols) == 1


def _only(size: Expr, *kinds: type[Compound]) -> Compound | None:
    found = [atom for atom in atoms_of(size) if isinstance(atom, kinds)]
    return found[0] if len(found) == 1 else None


def _by_arms(size: Expr, atom: Select, test: Callable[[Size], Truth]) -> Truth | None:
    """`test(size)` in terms of the select's own condition, if one of its arms decides the test."""
    condition, chosen, other = atom.parts
    yes, no = (test(replace_atom(size, atom, arm)) for arm in (chosen, other))
    if isinstance(no, bool):
        deciding, decided, remaining = negate(condition), no, yes
    elif isinstance(yes, bool):
        deciding, decided, remaining = condition, yes, no
    else:
        return None
    if isinstance(remaining, Condition) and remaining.partial:
        return None
    return any_of((deciding, remaining)) if decided else all_of((negate(deciding), remaining))
