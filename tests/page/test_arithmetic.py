"""The page's arithmetic against Python's, in a browser."""

import json
import math
import operator
import os
import random
from fractions import Fraction

import pytest

from building import placeholder, solved
from shapewright import sizes
from shapewright.api.page.terms import Terms
from shapewright.sizes.algebra.evaluation import value_of
from shapewright.sizes.algebra.floats import compute

TERMS = int(os.environ.get("PAGE_TERMS", "700"))
SYMBOLS = [
    sizes.symbol("a"),
    sizes.symbol("b", -(2**63), 2**63),
    sizes.symbol("c", 0, 2**31, 4),
    sizes.symbol("d", 0, 9),
]
NUMBERS = [-7, -2, -1, 1, 2, 3, 5, 16, 448, 2**24 + 1, 2**53 + 1]
REALS = [Fraction(1, 2), Fraction(-5, 2), Fraction(1, 3), Fraction(0.1), Fraction(1.7), 2, 3]
ON_SIZES = [
    *(operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod),
    *(sizes.ceildiv, sizes.truncdiv, sizes.minimum, sizes.maximum, sizes.broadcast),
]
TESTS = [sizes.equal, operator.ge, operator.lt, lambda a, b: sizes.negate(sizes.equal(a, b))]
EVALUATE = """([rows, cases]) => JSON.parse(cases).map(([given, numbers]) => {
    const sizes = given.map((n) => n === null ? OPEN : BigInt(n));
    const value = Terms.evaluator(JSON.parse(rows), sizes);
    return numbers.map((number) => String(value(number))).join(" ");
})"""


@pytest.fixture
def evaluate(opened):
    """From rows, and pairs of sizes and row numbers, to the values as text."""

    page = opened(solved(placeholder("x", [1])))

    def run(rows, cases):
        cases = [([n if n is None else str(n) for n in given], numbers) for given, numbers in cases]
        found = page.evaluate(EVALUATE, [json.dumps(rows), json.dumps(cases)])
        return [line.split() for line in found]

    return run


def size(chance, depth):
    kind = chance.random()
    if depth <= 0:
        return chance.choice(SYMBOLS if kind < 0.7 else NUMBERS)
    if kind < 0.3:
        return sizes.to_integer(chance.choice(("floor", "ceil", "round")), real(chance, depth))
    parts = size(chance, depth - 1), size(chance, chance.randrange(depth))
    if kind < 0.4:
        return sizes.select(condition(chance, depth - 1), *parts)
    return chance.choice(ON_SIZES)(*parts)


def real(chance, depth):
    if depth <= 0:
        return size(chance, 0)
    kind = chance.choice(["+", "-", "*", "/", "*", "/", "min", "max", "sqrt", "root", "if"])
    if kind == "root":
        return sizes.real(kind, SYMBOLS[0] + chance.choice(SYMBOLS[2:]))
    parts = [real(chance, depth - 1), chance.choice([*REALS, size(chance, 0)])]
    parts = {"sqrt": parts[:1], "if": [condition(chance, 0), *parts]}.get(kind, parts)
    exact = sizes.real(kind, *parts)
    width = chance.choice(("float32", "float64", None))
    return sizes.real(width, exact) if width else exact


def condition(chance, depth):
    if depth > 0 and chance.random() < 0.5:
        parts = [condition(chance, depth - 1) for _ in range(2)]
        return chance.choice((sizes.all_of, sizes.any_of))(parts)
    return chance.choice(TESTS)(size(chance, depth), size(chance, 0))


def point(chance):
    a, b, c = (chance.getrandbits(chance.choice((1, 3, 6, 25, top))) for top in (31, 63, 29))
    return [a, b * chance.choice((1, -1)), 4 * c, chance.randrange(10)]


def in_python(work, *arguments):
    try:
        return str(int(work(*arguments)))
    except ZeroDivisionError:
        return "Symbol(undefined)"


def test_random_terms(evaluate):
    chance, terms = random.Random(0), []
    while len(terms) < TERMS:
        try:
            terms.append(chance.choice((size, size, condition))(chance, chance.choice((1, 2, 3))))
        except ZeroDivisionError:
            continue
    table, points = Terms("abcd"), [point(chance) for _ in range(24)]
    numbers = list(map(table.number, terms))
    found = evaluate(table.rows, [(given, numbers) for given in points])
    for given, values in zip(points, found, strict=True):
        named = dict(zip("abcd", given, strict=True))
        for term, value in zip(terms, values, strict=True):
            assert value == in_python(value_of, term, named), (term, named)
    assert {row[0] for row in table.rows if type(row) is tuple} == {
        *("size", "+", "-", "*", "/", "//", "min", "max", "broadcast", "if", "and", "or"),
        *("==", "!=", ">=", "<=", "floor", "ceil", "round", "float32", "float64"),
        *("sqrt", "isqrt", "root"),
    }
    values = {value for line in found for value in line}
    assert "Symbol(undefined)" in values
    assert min(map(int, values - {"Symbol(undefined)"})) < -(2**64)


def test_roundings_at_ties_and_at_the_ends_of_floats(evaluate):
    """Each result is scaled up to an integer, so that all its bits are compared."""
    chance, scale = random.Random(1), 2**1100
    ratios = [(n, 2) for n in range(-7, 8)] + [(2**128 - 2**103 + n, 1) for n in (-(2**80), -1, 0)]
    ratios += [(2**1024 - 2**970 + n, 1) for n in (-1, 0)]
    for bits in (24, 53):
        for _ in range(100):
            tie = 2 * (chance.getrandbits(bits - 1) + 2 ** (bits - 1)) + 1
            top = chance.choice((1, -1)) * (tie * 3**60 + chance.choice((-1, 0, 0, 1)))
            ratios.append((top, 3**60 * 2 ** chance.choice((0, 1, 30, 160, 1090, 1126, 1200))))
    ratios += [(chance.getrandbits(90), chance.getrandbits(70) + 1) for _ in range(100)]
    operations = ["float32", "float64", "sqrt", "floor", "ceil", "round"]
    rows = [("size", 0), ("size", 1), ("/", 0, 1), str(scale)]
    for operation in operations:
        rows += [(operation, 2), ("*", len(rows), 3)]
    found = evaluate(rows, [(ratio, list(range(5, len(rows), 2))) for ratio in ratios])
    for ratio, values in zip(ratios, found, strict=True):
        work = lambda operation, ratio=ratio: compute(operation, Fraction(*ratio)) * scale  # noqa: E731
        assert values == [in_python(work, operation) for operation in operations], ratio


def test_division_and_roots_of_large_integers(evaluate):
    tops = [sign * (n * n + d) for n in (3, 2**27 - 1, 10**20) for d in (-1, 0) for sign in (1, -1)]
    pairs = [(top, bottom) for top in tops for bottom in (3, -3, 2**53 + 1)]
    rows = [("size", 0), ("size", 1), ("//", 0, 1), ("*", 1, 2), ("-", 0, 3), ("isqrt", 0)]
    expected = [[str(n) for n in (a // b, a % b, math.isqrt(max(a, 0)))] for a, b in pairs]
    assert evaluate(rows, [(pair, [2, 4, 5]) for pair in pairs]) == expected


def test_a_size_with_no_number_matters_only_where_it_is_needed(evaluate):
    a, b = SYMBOLS[0], sizes.symbol("b")
    table = Terms("ab")
    terms = [a + b, sizes.select(a >= 5, b, 7), sizes.any_of([a >= 5, b >= 2]), a + SYMBOLS[3]]
    numbers, unknown = list(map(table.number, terms)), "Symbol(open)"
    assert evaluate(table.rows, [([n, None], numbers) for n in (1, 5)]) == [
        [unknown, "7", unknown, unknown],
        [unknown, unknown, "1", unknown],
    ]
