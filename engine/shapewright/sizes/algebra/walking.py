"""The parts of terms, whatever their class."""

from collections.abc import Sequence
from typing import Any

from shapewright.sizes.algebra.conditions import Comparison
from shapewright.sizes.algebra.terms import Sum, Term


def parts_of(term: Term) -> Sequence[Any]:
    """The terms and numbers that `term` is directly made of."""
    if isinstance(term, Sum):
        return [atom for monomial, _ in term.terms for atom in monomial]
    return (term.size,) if isinstance(term, Comparison) else getattr(term, "parts", ())


def subterms(term: Term) -> list[Term]:
    """`term` and every term inside it, each once, and each after its own parts."""
    found: dict[Term, None] = {}

    def visit(part: object) -> None:
        if isinstance(part, Term) and part not in found:
            for inner in parts_of(part):
                visit(inner)
            found[part] = None

    visit(term)
    return list(found)
