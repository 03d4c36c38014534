"""Decides a condition on several symbols for each combination of their remainders."""

from collections.abc import Iterator
from itertools import product
from math import lcm, prod

from shapewright.sizes.algebra.atoms import Quotient
from shapewright.sizes.algebra.comparisons import equal
from shapewright.sizes.algebra.logic import all_of, any_of
from shapewright.sizes.algebra.substitution import substitute
from shapewright.sizes.algebra.terms import Condition, Size, Symbol, Truth, order_of, symbol
from shapewright.sizes.algebra.walking import subterms

_MAX_CLASSES = 256


def separated(condition: Condition) -> Truth:
    """The same as one condition on each symbol's remainder, if that is all that it says."""
    unknowns = sorted(condition.symbols, key=order_of)
    quotients = [term for term in subterms(condition) if isinstance(term, Quotient)]
    moduli = [lcm(*_divisors(quotients, unknown)) for unknown in unknowns]
    plain = all(s.step == 1 and type(s.lo) is int and type(s.hi) is int for s in unknowns)
    if not plain or not 1 < prod(moduli) <= _MAX_CLASSES:
        return condition
    classes = [_classes(*pair) for pair in zip(unknowns, moduli, strict=True)]
    met = []
    for residues in product(*classes):
        values = {s: sizes[r] for s, sizes, r in zip(unknowns, classes, residues, strict=True)}
        try:
            truth = substitute(condition, values.__getitem__)
        except ZeroDivisionError:
            return condition
        if not isinstance(truth, bool):
            return condition
        if truth:
            met.append(residues)
    allowed = [sorted(set(column)) for column in zip(*met, strict=True)]
    if not met or len(met) != prod(map(len, allowed)):
        return condition
    return all_of(
        len(kept) == len(sizes) or any_of(equal(unknown % modulus, r) for r in kept)
        for unknown, modulus, sizes, kept in zip(unknowns, moduli, classes, allowed, strict=True)
    )


def _classes(unknown: Symbol, modulus: int) -> dict[int, Size]:
    """For each remainder that the symbol can have, the values that have it."""
    found = {}
    for residue in range(modulus):
        lo, hi = -((residue - unknown.lo) // modulus), (unknown.hi - residue) // modulus
        if lo <= hi:
            found[residue] = modulus * symbol(unknown.name, lo, hi) + residue
    return found


def _divisors(quotients: list[Quotient], unknown: Symbol) -> Iterator[int]:
    for quotient in quotients:
        if isinstance(divisor := quotient.parts[1], int) and unknown in quotient.symbols:
            yield divisor
