"""Symbolic integers, their bounds, and conditions on them. See specs/sizes.md."""

from shapewright.sizes import operators as operators
from shapewright.sizes.algebra.choices import (
    broadcast,
    broadcastable,
    greatest,
    maximum,
    minimum,
    product,
    select,
)
from shapewright.sizes.algebra.comparisons import at_least, equal
from shapewright.sizes.algebra.division import ceildiv, truncdiv
from shapewright.sizes.algebra.evaluation import evaluate
from shapewright.sizes.algebra.interning import clear_caches
from shapewright.sizes.algebra.logic import all_of, any_of, conjuncts, negate
from shapewright.sizes.algebra.reals import is_finite, real, real_at_least, real_equal, to_integer
from shapewright.sizes.algebra.substitution import linear, substitute
from shapewright.sizes.algebra.terms import (
    MAX_AXIS,
    MAX_WEIGHT,
    Condition,
    Expr,
    Number,
    Real,
    Size,
    Symbol,
    Truth,
    bounds,
    symbol,
    symbols_of,
)
from shapewright.sizes.solving.emptiness import split_at_zero
from shapewright.sizes.solving.equations import fits, narrow, solve
from shapewright.sizes.solving.loops import threshold
from shapewright.sizes.solving.relations import Relations, decide, settles_choices
from shapewright.sizes.solving.requirements import describe, simplest
from shapewright.sizes.solving.search import nearest, satisfiable
from shapewright.sizes.text.compiling import compile_terms
from shapewright.sizes.text.parsing import parse_condition, parse_size
from shapewright.sizes.text.printing import to_text

__all__ = [
    "MAX_AXIS",
    "MAX_WEIGHT",
    "Condition",
    "Expr",
    "Number",
    "Real",
    "Relations",
    "Size",
    "Symbol",
    "Truth",
    "all_of",
    "any_of",
    "at_least",
    "bounds",
    "broadcast",
    "broadcastable",
    "ceildiv",
    "clear_caches",
    "compile_terms",
    "conjuncts",
    "decide",
    "describe",
    "equal",
    "evaluate",
    "fits",
    "greatest",
    "is_finite",
    "linear",
    "maximum",
    "minimum",
    "narrow",
    "nearest",
    "negate",
    "parse_condition",
    "parse_size",
    "product",
    "real",
    "real_at_least",
    "real_equal",
    "satisfiable",
    "select",
    "settles_choices",
    "simplest",
    "solve",
    "split_at_zero",
    "substitute",
    "symbol",
    "symbols_of",
    "threshold",
    "to_integer",
    "to_text",
    "truncdiv",
]
