"""Sizes that pass through floats give what NumPy computes, step by step, or else are unknown."""

import contextlib
import math
import operator
import os
import pickle
import random
from fractions import Fraction

import numpy as np
import pytest

from float_functions import FUNCTIONS
from shapewright import sizes
from shapewright.facts import UNKNOWN, elements, lattice
from shapewright.facts.conversion import convert
from shapewright.sizes import symbol

H, W, SMALL = symbol("h"), symbol("w", 1), symbol("k", 0, 4096)
PROGRAMS = int(os.environ.get("FLOAT_PROGRAMS", "600"))

STEPS = {
    "+": (elements.add, operator.add),
    "-": (elements.subtract, operator.sub),
    "*": (elements.multiply, operator.mul),
    "/": (elements.divide, operator.truediv),
    "min": (elements.minimum, np.minimum),
    "max": (elements.maximum, np.maximum),
    "sqrt": (elements.sqrt, np.sqrt),
    "floor": (elements.floor, np.floor),
    "ceil": (elements.ceil, np.ceil),
    "round": (elements.nearest, np.rint),
}
UNARY = ("sqrt", "floor", "ceil", "round")
CONSTANTS = (0.5, 0.25, 1.5, 0.7, 1.3, 0.1, 0.875, 1, 2, 3, 7, 32, 800, -0.7, -2)


def followed(tree, dtype):
    if not isinstance(tree, tuple):
        return convert(dtype, tree)
    return convert(dtype, STEPS[tree[0]][0](*[followed(part, dtype) for part in tree[1:]]))


def computed(tree, dtype, values):
    """Raises OverflowError past the promise, where a finite step is too large for a float32."""
    if not isinstance(tree, tuple):
        return np.dtype(dtype).type(values[tree.name] if isinstance(tree, sizes.Expr) else tree)
    result = STEPS[tree[0]][1](*[computed(part, dtype, values) for part in tree[1:]])
    if 2**24 <= abs(result) < math.inf:
        raise OverflowError
    return result


def program(pick, depth):
    if depth == 0 or pick.random() < 0.15:
        return pick.choice((H, W, SMALL)) if pick.random() < 0.55 else pick.choice(CONSTANTS)
    step = pick.choice([*STEPS, "*", "/"])
    return (step, *[program(pick, depth - 1) for _ in range(1 if step in UNARY else 2)])


def some_size(pick, unknown):
    near = pick.choice((0, 0, 90, 10 * pick.randrange(400), 2 ** pick.randrange(12, 25)))
    near = pick.choice((near, near, near * 2 // 3, pick.randrange(2**24)))
    return min(max(near + pick.randrange(-3, 4), unknown.lo), unknown.hi, 2**24 - 1)


@np.errstate(all="ignore")
def test_random_programs_give_what_numpy_computes():
    pick, checked = random.Random(0), 0
    for _ in range(PROGRAMS):
        tree, dtype = program(pick, pick.choice((1, 2, 3))), pick.choice(("float32", "float64"))
        try:
            real = followed(tree, dtype)
        except ZeroDivisionError:
            continue
        if not isinstance(size := convert("int64", real), sizes.Expr):
            continue
        assert pickle.loads(pickle.dumps(size)) is size
        reread = sizes.parse_size(str(size), {s.name: s for s in size.symbols}.get)
        above = elements.at_least(real, 2.5)
        for _ in range(12):
            values = {s.name: some_size(pick, s) for s in (H, W, SMALL)}
            try:
                expected = computed(tree, dtype, values)
            except OverflowError:
                continue
            if np.isfinite(expected):
                checked += 1
                case = (tree, dtype, size, values)
                assert size.evaluate(values) == sizes.evaluate(reread, values) == int(expected), (
                    case
                )
                assert size.lo <= int(expected) <= size.hi, case
                assert lattice.substitute(real, lambda s, v=values: v[s.name]) == expected, case
                assert above is UNKNOWN or sizes.evaluate(above, values) == (expected >= 2.5), case
                exact = {name: Fraction(value) for name, value in values.items()}
                assert eval(str(size), FUNCTIONS | exact) == int(expected), case
    assert checked > PROGRAMS * 3


@pytest.mark.parametrize(
    ("tree", "dtype", "text"),
    [
        (("*", H, 0.25), "float32", "h // 4"),
        (("ceil", ("/", H, 3)), "float32", "(h + 2) // 3"),
        (("/", H, W), "float32", "h // w"),
        (("round", ("/", SMALL, 3)), "float32", "(k + 1) // 3"),
        (("*", H, 1.5), "float32", "floor(float32(1.5 * h))"),
        (("*", H, 1.5), "float64", "3 * h // 2"),
        (("*", SMALL, 1.5), "float32", "3 * k // 2"),
        (("*", H, 0.7), "float32", "floor(float32(float32(0.7) * h))"),
        (("*", SMALL, 0.7), "float32", "7 * k // 10"),
        (("*", SMALL, 1.3), "float32", "floor(float32(float32(1.3) * k))"),
        (("ceil", ("+", ("/", H, 2), 1)), "float32", "ceil(float32(h / 2 + 1))"),
        (("ceil", ("+", ("/", SMALL, 2), 1)), "float32", "(k + 3) // 2"),
        (("/", ("-", H, ("*", H, 0.875)), 2), "float64", "h // 16"),
        (("sqrt", H), "float32", "isqrt(h)"),
        (("sqrt", ("*", H, H)), "float32", "h"),
        (("min", ("*", H, 0.5), 7.5), "float32", "min(h // 2, 7)"),
        (("min", ("/", 800, H), 2), "float32", "min(800 // h, 2) if h >= 1 else 2"),
    ],
)
def test_the_formula_is_plain_where_that_is_exact(tree, dtype, text):
    assert str(convert("int64", followed(tree, dtype))) == text


def scaling(pick, size, depth):
    """A program that is linear in one size but for its roundings, with factors near 1."""
    if depth == 0:
        return size
    inner = scaling(pick, size, depth - 1)
    factor = pick.choice((0.3, 0.7, 0.5, 1.5, 2, 1 - 2**-24, 1 + 2**-23, 1 - 2**-53, 1 / 3, 3))
    steps = [("*", inner, factor), ("/", inner, factor), ("+", inner, factor), ("-", size, inner)]
    return pick.choice(steps)


@np.errstate(all="ignore")
def test_bounds_that_see_into_floats_hold():
    pick, refined = random.Random(0), 0
    for _ in range(PROGRAMS):
        unknown, dtype = pick.choice((H, W, SMALL)), pick.choice(("float32", "float64"))
        tree = (pick.choice(UNARY[1:]), scaling(pick, unknown, pick.choice((1, 2, 3))))
        size, times = convert("int64", followed(tree, dtype)), pick.choice((1, 1, 2, 3))
        if not isinstance(size, sizes.Expr):
            continue
        lo, hi = sizes.bounds(unknown - times * size)
        refined += lo > unknown.lo - times * size.hi
        for value in [unknown.lo, 1, *(some_size(pick, unknown) for _ in range(8))]:
            with contextlib.suppress(OverflowError):
                expected = int(computed(tree, dtype, {unknown.name: value}))
                assert size.evaluate({unknown.name: value}) == expected, (tree, dtype, value)
                assert lo <= value - times * expected <= hi, (tree, dtype, times, value)
    assert refined > PROGRAMS / 3


def test_a_share_of_a_size_is_no_more_than_the_size():
    share = convert("int64", followed(("*", H, 0.7), "float32"))
    margin = convert("int64", followed(("/", ("-", H, ("*", H, 0.7)), 2), "float64"))
    assert sizes.minimum(share, H) is share
    assert (margin.lo, (H - 2 * margin).lo) == (0, 0)


def test_nothing_finite_is_made_of_what_may_be_infinite():
    ratio = followed(("floor", ("/", W, H)), "float32")
    assert elements.as_size(ratio) is UNKNOWN
    assert elements.maximum(ratio, 1) is elements.at_least(ratio, 1) is UNKNOWN
    assert elements.divide(1, ratio) is UNKNOWN


def test_only_the_whole_part_of_a_power_of_one_half_is_followed():
    root = convert("float32", elements.power(H, 0.5))
    assert str(convert("int64", root)) == "isqrt(h)"
    assert elements.multiply(root, 2) is elements.ceil(root) is UNKNOWN


def test_a_float16_holds_only_short_sizes():
    assert followed(("*", H, 1.5), "float16") is UNKNOWN
    assert convert("float16", SMALL // 2) is SMALL // 2


def test_a_condition_on_a_scaled_size_is_solved():
    size = convert("int64", followed(("*", H, 0.7), "float32"))
    assert sizes.solve(size >= 7, str)[H].lo == 10
