"""z3 refutes nothing that the size algebra says, and does refute an algebra with a fault in it.

SIZE_TERMS sets the number of terms. From 2,000 on, every fault below is planted.
"""

import importlib
import inspect
import multiprocessing
import os

import pytest

from shapewright import sizes

pytest.importorskip("z3")

import proving

TERMS = int(os.environ.get("SIZE_TERMS", "600"))
SEARCHED = min(TERMS, 5000)
KINDS = {"form", "bounds", "cases", "solved", "related", "decided", "listed"}

# A function, a piece of its source, and a replacement that makes it unsound.
FAULTS = [
    ("algebra.division:by_constant", "(divisor - 1 - size)", "(divisor - size)"),
    ("algebra.comparisons:_not_below", "surplus // -content + 1", "surplus // -content"),
    ("algebra.division:by_constant", "(inner * divisor)", "(inner + divisor)"),
    ("algebra.division:by_constant", "== (kept[0][1] > 0)", ""),
    ("algebra.division:by_constant", "size.constant // common", "-(-size.constant // common)"),
    ("algebra.division:by_size", "if below >= 0", "if below >= -1"),
    ("algebra.division:by_size", "if above < 0", "if above <= 0"),
    ("algebra.division:ceildiv", "bounds(b)[0] >= 0 and ", ""),
    ("algebra.division:_towards_zero", "> -bounds(b)[0]", ">= -bounds(b)[0]"),
    ("algebra.arithmetic:lone_quotient", "divisor - 1 - numerator", "-numerator"),
    ("algebra.arithmetic:_other_half", "return up if", "return down if"),
    ("algebra.arithmetic:_without_opposed_extremes", "else a + q", "else a + p"),
    ("algebra.arithmetic:scale", "if factor > 0 else", "if factor > -2 else"),
    ("algebra.intervals:product_interval", "a[0] >= 0 and b[0] >= 0", "a[0] >= 0 or b[0] >= 0"),
    ("algebra.intervals:quotient_interval", "max(lo, 1)", "max(lo, 2)"),
    ("algebra.bounding:_least_with_quotient", "if hi > 0:", "if hi > 1:"),
    ("algebra.bounding:_least_opening", "else min(cases)", "else max(cases)"),
    ("algebra.bounding:_rises", "steps_up and ", ""),
    ("algebra.bounding:_margins", "condition.limit - 1", "condition.limit - 2"),
    ("algebra.bounding:_monomial_interval", "power % 2 == 0 and lo < 0", "lo < 0"),
    ("algebra.extremes:_undominated", "> bounds(best)[0]", "> bounds(best)[0] + 1"),
    ("algebra.extremes:_flatten", " or isinstance(atom, kind) != (coefficient > 0)", ""),
    ("algebra.extremes:_at_most_one_step", "step >= max(limit, 2)", "step >= 2"),
    ("algebra.choices:broadcast_all", "1 if min(los) >= 1", "1 if max(los) >= 1"),
    ("algebra.choices:_without_select", "size.lo == 1", "size.lo <= 9"),
    ("algebra.choices:_without_select", " and implies(contrary, below)", ""),
    ("algebra.choices:_product", "equal(factor, 0)", "equal(factor, 1)"),
    ("algebra.choices:_prevailing", "equal(test.size, 1)", "equal(test.size, 0)"),
    ("algebra.comparisons:_equals", "limit == core.lo", "limit <= core.lo + 1"),
    ("algebra.comparisons:_by_parts", " == (dict(size.terms)[atom,] > 0)", ""),
    ("algebra.comparisons:_product_not_negative", ", *map(_zero, one_sided)", ""),
    ("algebra.logic:opposite", "limit + 1", "limit"),
    ("algebra.interpolation:_interpolated", " and _always_zero(size - guess, unknown)", ""),
    ("algebra.periodic:_by_bisection", "[values[reached:]]", "[values[passed:]]"),
    ("solving.equations:_narrowed", " * unknown.step, condition", " * unknown.step**2, condition"),
    ("solving.equations:_eliminated", "-collect(rest) //", "collect(rest) //"),
    ("solving.emptiness:_by_cases", "return all_of((filled, full))", "return full"),
    ("solving.refutation:_sums_clash", "at_least(total, 0)", "at_least(total, 1)"),
    ("solving.refutation:_fails_in_every_case", "and all(", "and any("),
    ("solving.implication:without_implied", "and pool.proves", "or pool.proves"),
    ("solving.requirements:_patterned", "at_least(unknown, lo)", "at_least(unknown, lo + 1)"),
    ("solving.relations:_hides", "at_least(kept, dropped)", "at_least(kept + 1, dropped)"),
    ("text.printing:_product", "factor.at(_Level.PRODUCT)", "factor.at(_Level.DIVISION)"),
]


def test_no_claim_is_refuted():
    terms, kinds, refuted = proving.check(TERMS)
    print(f"\nterms: {dict(terms)}\nclaims: {sorted(kinds.items())}")
    assert refuted == []
    assert terms["proved"] >= 0.97 * TERMS
    assert {kind for kind, _ in kinds} == KINDS


def function_at(place):
    module, name = place.split(":")
    return inspect.unwrap(getattr(importlib.import_module(f"shapewright.sizes.{module}"), name))


def test_every_fault_fits_the_source():
    for place, old, _ in FAULTS:
        assert old in inspect.getsource(function_at(place)), place


def plant(place, old, new):
    function = function_at(place)
    scope = dict(function.__globals__)
    exec(inspect.getsource(function).removeprefix("@memoised\n").replace(old, new, 1), scope)
    function.__code__ = scope[function.__name__].__code__
    sizes.clear_caches()


def is_refuted(fault, sound):
    """Only a claim that the fault changes needs z3. A crash does not count as caught."""
    plant(*fault)
    context = proving.new_context()
    for case, before in sound:
        try:
            changed = [claim for claim in proving.claims(case) if claim not in before]
        except (AssertionError, ArithmeticError, RecursionError, TypeError, ValueError):
            continue
        if any(proving.verdict(case, claim, context) == "refuted" for claim in changed):
            return True
    return False


def test_planted_faults_are_refuted():
    faults = FAULTS if TERMS >= 2000 else FAULTS[:2]
    sound, missed = list(proving.cases(SEARCHED)), []
    for fault in faults:
        # A fault leaves wrong terms behind, so each has a process of its own.
        child = multiprocessing.get_context("fork").Process(
            target=lambda fault=fault: os._exit(0 if is_refuted(fault, sound) else 3)
        )
        child.start()
        child.join()
        assert child.exitcode in (0, 3), fault
        missed += [fault] * (child.exitcode == 3)
    print(f"\n{len(faults) - len(missed)} of {len(faults)} faults caught; missed: {missed}")
    assert len(missed) <= 0.2 * len(faults)
