"""Polynomials as plain dictionaries: the scratch form, with no bounds and no interning."""

from typing import TypeAlias

from shapewright.sizes.algebra.terms import Expr, Monomial, Size, monomial_order, order_of

# The constant is under the empty monomial. No coefficient is 0.
Polynomial: TypeAlias = dict[Monomial, int]

_MAX_DIVISION_STEPS = 200


def expand(size: Size) -> Polynomial:
    if isinstance(size, int):
        return {(): size} if size else {}
    polynomial = dict(size.terms)
    if size.constant:
        polynomial[()] = size.constant
    return polynomial


def atoms_of(size: Size) -> list[Expr]:
    """The atoms at the top of `size`, each once, in an order that depends on nothing else."""
    if isinstance(size, int):
        return []
    return list({atom: None for monomial, _ in size.terms for atom in monomial})


def add_product(total: Polynomial, a: Polynomial, b: Polynomial) -> Polynomial:
    """Adds `a * b` to `total`, in place."""
    for left, x in a.items():
        for right, y in b.items():
            monomial = tuple(sorted(left + right, key=order_of)) if left and right else left + right
            if coefficient := total.get(monomial, 0) + x * y:
                total[monomial] = coefficient
            else:
                del total[monomial]
    return total


def times(polynomial: Polynomial, factor: int) -> Polynomial:
    return {monomial: c * factor for monomial, c in polynomial.items()}


def split(polynomial: Polynomial, atom: Expr) -> tuple[Polynomial, Polynomial]:
    """`slope` and `rest` of `slope * atom + rest`, where only the slope may hold the atom."""
    slope, rest = {}, {}
    for monomial, coefficient in polynomial.items():
        if atom in monomial:
            at = monomial.index(atom)
            slope[monomial[:at] + monomial[at + 1 :]] = coefficient
        else:
            rest[monomial] = coefficient
    return slope, rest


def divide(numerator: Polynomial, divisor: Polynomial) -> tuple[Polynomial, Polynomial]:
    """A quotient and a remainder. The remainder is empty if the division is exact and not huge."""
    lead = max(divisor, key=monomial_order)
    quotient: Polynomial = {}
    remainder: Polynomial = {}
    left = dict(numerator)
    for _ in range(_MAX_DIVISION_STEPS):
        if not left:
            break
        monomial = max(left, key=monomial_order)
        cofactor = _without(monomial, lead)
        if cofactor is None or left[monomial] % divisor[lead]:
            remainder[monomial] = left.pop(monomial)
        else:
            quotient[cofactor] = left[monomial] // divisor[lead]
            add_product(left, {cofactor: -quotient[cofactor]}, divisor)
    return quotient, remainder | left


def divide_exactly(numerator: Polynomial, divisor: Polynomial) -> Polynomial | None:
    quotient, remainder = divide(numerator, divisor)
    return None if remainder else quotient


def _without(monomial: Monomial, factor: Monomial) -> Monomial | None:
    atoms = list(monomial)
    for atom in factor:
        if atom not in atoms:
            return None
        atoms.remove(atom)
    return tuple(atoms)
