"""What a condition that is known to hold says of its symbols."""

from collections.abc import Callable
from math import lcm
from typing import Any, TypeAlias

from shapewright.sizes.algebra.arithmetic import collect, is_linear
from shapewright.sizes.algebra.comparisons import at_least, equal, vanishing
from shapewright.sizes.algebra.conditions import Comparison, Conjunction
from shapewright.sizes.algebra.intervals import ABOVE_ALL, BELOW_ALL, Bound, as_bound
from shapewright.sizes.algebra.logic import all_of
from shapewright.sizes.algebra.periodic import solutions
from shapewright.sizes.algebra.polynomials import atoms_of, expand, split
from shapewright.sizes.algebra.substitution import substitute
from shapewright.sizes.algebra.terms import (
    MAX_AXIS,
    Condition,
    Expr,
    Size,
    Steps,
    Symbol,
    Truth,
    bounds,
    symbol,
    symbols_of,
)

Order: TypeAlias = Callable[[Symbol], Any]

_FAR = 2**23


def narrow(
    unknown: Symbol, lo: Bound = BELOW_ALL, hi: Bound = ABOVE_ALL, step: int = 1
) -> Size | None:
    """The symbol of the same name that also keeps to these; None if no value does."""
    step = lcm(step, unknown.step)
    lo, hi = max(as_bound(lo), unknown.lo), min(as_bound(hi), unknown.hi)
    return symbol(unknown.name, lo, hi, step) if -(-lo // step) <= hi // step else None


def fits(size: Size, unknown: Symbol) -> Truth:
    """Whether `size` keeps to the step and bounds of `unknown`, but for a bound of `MAX_AXIS`."""
    lo, hi = unknown.lo, unknown.hi
    return all_of(
        (
            isinstance(lo, float) or at_least(size, lo),
            isinstance(hi, float) or hi + unknown.step > MAX_AXIS or at_least(hi, size),
            equal(size % unknown.step, 0),
        )
    )


def solve(condition: Truth, order: Order) -> dict[Symbol, Size]:
    """Replacements that `condition` implies, to be made all at once. They may not exhaust it.

    `order` gives None for a symbol that must stay, and otherwise a sortable key: an equation is
    solved only for the symbol with the greatest. A condition that nothing meets teaches nothing.
    """
    if isinstance(condition, bool):
        return {}
    if len(condition.symbols) == 1:
        (unknown,) = condition.symbols
        narrower = None if order(unknown) is None else _narrowed(condition, unknown)
        return {} if narrower is None or narrower is unknown else {unknown: narrower}
    if isinstance(condition, Conjunction):
        return next(filter(None, (solve(part, order) for part in condition.parts)), {})
    zero = vanishing(condition)
    if zero is None or len({s.name for s in zero.symbols}) < len(zero.symbols):
        return {}
    return _at_their_ends(zero, order) or _eliminated(zero, order)


def _narrowed(condition: Condition, unknown: Symbol) -> Size | None:
    if isinstance(condition, Comparison) and isinstance(condition.size, Symbol | Steps):
        limit, relation = condition.limit * unknown.step, condition.relation
        lo = limit if relation in (">=", "==") else BELOW_ALL
        return narrow(unknown, lo, limit if relation in ("<=", "==") else ABOVE_ALL)
    if (modulus := _sole_modulus(condition, unknown)) is not None:
        return narrow(unknown, step=modulus)
    values = solutions(condition, unknown)
    if values is None or not values.runs:
        return None
    # Where a pattern merely runs out near a far end, the new bound would tell nobody anything.
    lo = BELOW_ALL if values.lo - values.period < unknown.lo < -_FAR else values.lo
    hi = ABOVE_ALL if values.hi + values.period > unknown.hi > _FAR else values.hi
    return narrow(unknown, lo, hi, values.step)


def _sole_modulus(condition: Condition, unknown: Symbol) -> int | None:
    """`m`, if the condition is `unknown % m == 0`: the common case, and `m` may be large."""
    if not isinstance(condition, Comparison) or len(condition.size.terms) != 2:
        return None
    modulus = abs(condition.size.terms[1][1]) * unknown.step
    return modulus if equal(unknown % modulus, 0) is condition else None


def _at_their_ends(zero: Expr, order: Order) -> dict[Symbol, Size]:
    """A sum of symbols is at its bound only if each of them is: `a + b == 0`."""
    if 0 not in (zero.lo, zero.hi) or not is_linear(zero):
        return {}
    if not all(isinstance(atom, Symbol | Steps) for atom in atoms_of(zero)):
        return {}
    return {
        unknown: int(unknown.lo if (coefficient > 0) == (zero.lo == 0) else unknown.hi)
        for (atom,), coefficient in zero.terms
        for unknown in atom.symbols
        if order(unknown) is not None
    }


def _eliminated(zero: Expr, order: Order) -> dict[Symbol, Size]:
    keys = {s: key for s in zero.symbols if (key := order(s)) is not None}
    if not keys:
        return {}
    unknown = max(keys, key=keys.__getitem__)
    if any(key == keys[unknown] for s, key in keys.items() if s is not unknown):
        return {}
    slope, rest = split(expand(zero), unknown.terms[0][0][0])
    if any(unknown in atom.symbols for monomial in (*slope, *rest) for atom in monomial):
        return {}
    divisor = collect(slope)
    if equal(divisor, 0) is not False:
        return {}
    value = -collect(rest) // divisor * unknown.step
    if bounds(value)[0] > unknown.hi or bounds(value)[1] < unknown.lo:
        return {}
    # What was known of the symbol passes to the one that replaces it.
    learnt = solve(fits(value, unknown), order) if len(symbols_of(value)) == 1 else {}
    return {unknown: substitute(value, lambda s: learnt.get(s, s)), **learnt}
