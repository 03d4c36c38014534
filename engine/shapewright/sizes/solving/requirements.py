"""Conditions in the form that a person wants to read: few, short, and none implied by the rest."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Sequence
from math import gcd
from typing import TypeVar

from shapewright.sizes.algebra.comparisons import at_least, equal
from shapewright.sizes.algebra.conditions import Comparison, Relation, comparison
from shapewright.sizes.algebra.logic import all_of, any_of, conjuncts, negate
from shapewright.sizes.algebra.periodic import Solutions, solutions
from shapewright.sizes.algebra.substitution import substitute
from shapewright.sizes.algebra.terms import Condition, Size, Symbol, Truth, order_of, symbol
from shapewright.sizes.solving.emptiness import split_at_zero
from shapewright.sizes.solving.equations import narrow
from shapewright.sizes.solving.implication import without_implied
from shapewright.sizes.solving.residues import separated

_Tag = TypeVar("_Tag")

_MAX_HOLES = 3
_MAX_LISTED = 8
_MIRRORED: dict[Relation, Relation] = {">=": "<=", "<=": ">="}


def describe(narrower: Size, wide: Symbol) -> list[Condition]:
    """The conditions on `wide` that say what `narrower`, a symbol or a number, says of it."""
    if not isinstance(narrower, Symbol):
        return _open([equal(wide, narrower)])
    stepped = narrow(wide, step=narrower.step)
    assert isinstance(stepped, Symbol)
    return _open(
        [
            narrower.lo <= stepped.lo or at_least(wide, int(narrower.lo)),
            narrower.hi >= stepped.hi or at_least(int(narrower.hi), wide),
            equal(wide % narrower.step, 0),
        ]
    )


def _open(truths: Iterable[Truth]) -> list[Condition]:
    return [part for truth in truths for part in conjuncts(truth)]


def simplest(conditions: Sequence[tuple[Condition, _Tag]]) -> list[tuple[Condition, _Tag]]:
    """An equivalent, short list. Each result has the tag of a condition that imposes it.

    Results are over the widest symbol of each name, and say what the narrower ones said.
    Conditions that contradict each other are kept.
    """
    try:
        tags = _widened(conditions)
    except (ValueError, ZeroDivisionError):
        return list(conditions)
    own: dict[Symbol, dict[Condition, _Tag]] = {}
    shared: dict[Condition, _Tag] = {}
    for condition, tag in tags.items():
        unknown, *others = condition.symbols
        (shared if others or condition.partial else own.setdefault(unknown, {}))[condition] = tag
    kept: dict[Condition, _Tag] = {}
    for unknown in sorted(own, key=order_of):
        kept |= _restated(own[unknown], unknown)
    kept |= _with_equations(shared)
    needed = without_implied(kept)
    return [(condition, tag) for condition, tag in kept.items() if condition in needed]


def _widened(conditions: Sequence[tuple[Condition, _Tag]]) -> dict[Condition, _Tag]:
    """Each conjunct with its first tag. Raises ValueError if one is false."""
    widest: dict[Hashable, Symbol] = {}
    users: dict[Symbol, _Tag] = {}
    for condition, tag in conditions:
        for s in sorted(condition.symbols, key=order_of):
            users.setdefault(s, tag)
            t = widest.get(s.name, s)
            hull = symbol(s.name, min(s.lo, t.lo), max(s.hi, t.hi), gcd(s.step, t.step))
            assert isinstance(hull, Symbol)
            widest[s.name] = hull
    tags: dict[Condition, _Tag] = {}
    for condition, tag in conditions:
        wide = conjuncts(substitute(condition, lambda s: widest[s.name]))
        for part in _open(map(split_at_zero, wide)):
            for plain in conjuncts(separated(part)) if len(part.symbols) > 1 else (part,):
                tags.setdefault(plain, tag)
    for s, tag in users.items():
        for part in describe(s, widest[s.name]):
            tags.setdefault(part, tag)
    return tags


def _with_equations(tags: dict[Condition, _Tag]) -> dict[Condition, _Tag]:
    """`a <= b` and `a >= b` become `a == b`, with the tag of the later one."""
    found: dict[Condition, _Tag] = {}
    for condition, tag in tags.items():
        if isinstance(condition, Comparison) and condition.relation in _MIRRORED:
            size, limit = condition.size, condition.limit
            if (mirrored := comparison(size, _MIRRORED[condition.relation], limit)) in found:
                del found[mirrored]
                found.update(dict.fromkeys(_open([all_of((condition, mirrored))]), tag))
                continue
        found[condition] = tag
    return found


def _restated(tags: dict[Condition, _Tag], unknown: Symbol) -> dict[Condition, _Tag]:
    """Conditions on one symbol, said afresh from the set of values that meet them all."""
    values = solutions(all_of(tags), unknown)
    if values is None or not values.runs:
        return tags
    plain = _stated(values, unknown)
    if plain is None:
        return tags
    return {part: _imposer(part, tags, unknown) for part in plain}


def _imposer(part: Condition, tags: dict[Condition, _Tag], unknown: Symbol) -> _Tag:
    """The first of the earliest run of conditions that imply `part`, cut as short as can be."""

    def ensures(premise: Truth) -> bool:
        exceptions = solutions(all_of((premise, negate(part))), unknown)
        return exceptions is not None and not exceptions.runs

    listed = list(tags)
    last = bisect_left(range(1, len(listed)), True, key=lambda end: ensures(all_of(listed[:end])))
    run = listed[: last + 1]
    starts = (start for start in range(last, 0, -1) if ensures(all_of(run[start:])))
    return tags[run[next(starts, 0)]]


def _stated(values: Solutions, unknown: Symbol) -> list[Condition] | None:
    if (regular := _regular(values, unknown)) is not None:
        return regular
    if isinstance(raised := narrow(unknown, values.lo), Symbol) and raised is not unknown:
        rest = _stated(values, raised)
        wide = (part.substitute({raised: unknown}) for part in rest or ())
        return None if rest is None else _open([at_least(unknown, values.lo), *wide])
    # Small sizes often pass by luck, such as by broadcasting, before a pattern sets in.
    period, lo, hi = values.period, values.lo, values.hi
    early = [last for _, last in values.runs if last + period <= hi]
    if not early:
        return None
    halves = [
        _regular(half, unknown)
        for half in (values.within(lo, max(early)), values.within(max(early) + 1, hi))
    ]
    options = [all_of(half) for half in halves if half is not None]
    return _open([any_of(options)]) if len(options) == 2 else None


def _regular(values: Solutions, unknown: Symbol) -> list[Condition] | None:
    """The shorter of a pattern and a list of the values."""
    pattern = _patterned(values, unknown)
    if values.total() > _MAX_LISTED:
        return pattern
    listed = _open([any_of(equal(unknown, value) for value in values.upwards(values.lo))])
    forms = [listed] if pattern is None else [listed, pattern]
    return min(forms, key=lambda form: sum(part.weight for part in form))


def _patterned(values: Solutions, unknown: Symbol) -> list[Condition] | None:
    """As bounds, remainders and a few excluded values."""
    lo, hi, total = values.lo, values.hi, values.total()
    for modulus in range(unknown.step, values.period + 1, unknown.step):
        if values.period % modulus:
            continue
        residues = {first % modulus for first, _ in values.runs}
        firsts = sorted(lo + (residue - lo) % modulus for residue in residues)
        pattern = Solutions(
            modulus, tuple((first, hi - (hi - first) % modulus) for first in firsts)
        )
        missing = pattern.total() - total
        if missing > _MAX_HOLES or (remainders := _among(unknown, modulus, residues)) is None:
            continue
        below = max(first - modulus for first in firsts)
        above = min(last + modulus for _, last in pattern.runs)
        return _open(
            [
                below < unknown.lo or at_least(unknown, lo),
                above > unknown.hi or at_least(hi, unknown),
                remainders,
                *(negate(equal(unknown, hole)) for hole in _holes(pattern, values)),
            ]
        )
    return None


def _holes(pattern: Solutions, values: Solutions) -> list[int]:
    """The few values of `pattern` that `values` lacks, found by halving."""
    if pattern.total() == values.total():
        return []
    lo, hi = pattern.lo, pattern.hi
    if lo == hi:
        return [lo]
    halves = ((lo, (lo + hi) // 2), ((lo + hi) // 2 + 1, hi))
    return [v for half in halves for v in _holes(pattern.within(*half), values.within(*half))]


def _among(unknown: Symbol, modulus: int, residues: set[int]) -> Truth | None:
    """That the remainder is one of `residues`; None if that takes a long list."""
    remainder, step = unknown % modulus, unknown.step
    others = [r for r in range(0, modulus, step) if r not in residues]
    starts = [r for r in residues if (r - step) % modulus not in residues]
    if len(starts) == 1 and len(residues) > 1 and len(others) > 1:
        first, span = starts[0], (len(residues) - 1) * step
        if first + span < modulus:
            return all_of((at_least(remainder, first), at_least(first + span, remainder)))
        return any_of((at_least(remainder, first), at_least(first + span - modulus, remainder)))
    if min(len(residues), len(others)) > _MAX_LISTED:
        return None
    if len(residues) <= len(others):
        return any_of(equal(remainder, r) for r in sorted(residues))
    return all_of(negate(equal(remainder, r)) for r in others)
