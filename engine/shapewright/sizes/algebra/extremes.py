"""The least or greatest of several sizes."""

from collections.abc import Iterable
from operator import ge

from shapewright.sizes.algebra.arithmetic import primitive, replace_atom
from shapewright.sizes.algebra.atoms import Extreme, Maximum, Minimum, compound
from shapewright.sizes.algebra.comparisons import at_least
from shapewright.sizes.algebra.evaluation import at_ends
from shapewright.sizes.algebra.interning import memoised
from shapewright.sizes.algebra.polynomials import atoms_of
from shapewright.sizes.algebra.terms import Expr, Size, bounds, order_of, symbols_of

# Past this many parts, an extreme no longer compares each with each.
_MAX_COMPARED = 12


@memoised
def extreme(kind: type[Extreme], sizes: frozenset[Size]) -> Size:
    whole = _undominated(kind, sizes)
    if len(whole) == 1:
        return whole[0]
    parts = _undominated(kind, {part for size in whole for part in _flatten(kind, size)})
    if len(parts) == 1:
        return parts[0]
    if kind is Minimum and len(parts) == 2 and (flag := _at_most_one_step(*parts)) is not None:
        return flag
    pick = min if kind is Minimum else max
    los, his = zip(*map(bounds, parts), strict=True)
    lo, hi = pick(los), pick(his)
    if len(parts) == 2 and symbols_of(parts[0]) & symbols_of(parts[1]):
        # The mean lies between the two, which shows that `max(x, -x)` is not negative.
        least, most = bounds(parts[0] + parts[1])
        lo, hi = (lo, min(hi, most // 2)) if kind is Minimum else (max(lo, -(-least // 2)), hi)
    return compound(kind, tuple(parts), lo, hi)


def _at_most_one_step(limit: Size, size: Size) -> Size | None:
    """`min(5 * n, 3)` is `3 * min(n, 1)`."""
    if isinstance(size, int) or not isinstance(limit, int) or size.lo != 0 or size.constant:
        return None
    step, core = primitive(size)
    return limit * extreme(Minimum, frozenset((core, 1))) if step >= max(limit, 2) else None


@memoised
def absorbed(size: Expr) -> Size:
    """`size` with what is added to its extreme moved inside, if parts of them cancel there."""
    for kind in (Minimum, Maximum):
        if size not in (parts := frozenset(_flatten(kind, size))):
            inside = extreme(kind, parts)
            return inside if isinstance(inside, int) or inside.weight < size.weight else size
    return size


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
        best = min(ordered, key=lambda size: bounds(size)[::-1])
        ordered = [s for s in ordered if s is best or bounds(s)[0] < bounds(best)[1]]
    else:
        best = max(ordered, key=bounds)
        ordered = [s for s in ordered if s is best or bounds(s)[1] > bounds(best)[0]]
    if len(ordered) > _MAX_COMPARED:
        return ordered

    def beats(a: Size, b: Size) -> bool:
        if symbols_of(a).isdisjoint(symbols_of(b)):
            return False
        upper, lower = (b, a) if kind is Minimum else (a, b)
        return all(map(ge, at_ends(upper), at_ends(lower))) and at_least(upper, lower) is True

    kept: list[Size] = []
    for size in ordered:
        if not any(beats(other, size) for other in kept):
            kept = [other for other in kept if not beats(size, other)] + [size]
    return kept
