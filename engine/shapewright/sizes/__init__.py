"""Symbolic integers, their bounds, and conditions on them. See specs/sizes.md."""

# isort: off
# `terms` loads first: it imports the modules that implement its operators.
from shapewright.sizes.terms import (
    MAX_AXIS,
    MAX_WEIGHT,
    Condition,
    Expr,
    Size,
    Symbol,
    Truth,
    bounds,
    symbol,
    symbols_of,
)

# isort: on
from shapewright.sizes.choices import broadcast, broadcastable, maximum, minimum, select, truncdiv
from shapewright.sizes.comparisons import at_least, equal
from shapewright.sizes.division import ceildiv
from shapewright.sizes.interning import clear_caches
from shapewright.sizes.learning import fits, narrow, solve
from shapewright.sizes.logic import all_of, any_of, conjuncts, negate
from shapewright.sizes.loops import threshold
from shapewright.sizes.parsing import parse_condition, parse_size
from shapewright.sizes.printing import to_text
from shapewright.sizes.requirements import describe, simplest
from shapewright.sizes.search import nearest, satisfiable
from shapewright.sizes.substitution import evaluate, linear, substitute

__all__ = [
    "MAX_AXIS",
    "MAX_WEIGHT",
    "Condition",
    "Expr",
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
    "conjuncts",
    "describe",
    "equal",
    "evaluate",
    "fits",
    "linear",
    "maximum",
    "minimum",
    "narrow",
    "nearest",
    "negate",
    "parse_condition",
    "parse_size",
    "satisfiable",
    "select",
    "simplest",
    "solve",
    "substitute",
    "symbol",
    "symbols_of",
    "threshold",
    "to_text",
    "truncdiv",
]
