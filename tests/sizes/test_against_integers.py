"""Random expression trees, built as sizes and computed with plain integers, must agree.

A size may be defined where its tree is not, but never the other way round.
"""

import operator
import pickle
from contextlib import suppress
from itertools import count, product

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shapewright import sizes
from shapewright.sizes import Condition, Expr, symbol

seeded = settings(
    max_examples=120,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


class UndefinedError(ArithmeticError):
    pass


def broadcast_numbers(a, b):
    if a != b and 1 not in (a, b):
        raise UndefinedError
    return b if a == 1 else a


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


ARITHMETIC = {
    "+": (operator.add, operator.add),
    "-": (operator.sub, operator.sub),
    "*": (operator.mul, operator.mul),
    "//": (operator.floordiv, operator.floordiv),
    "%": (operator.mod, operator.mod),
    "min": (min, sizes.minimum),
    "max": (max, sizes.maximum),
    "ceil": (lambda a, b: -(-a // b), sizes.ceildiv),
    "trunc": (truncated, sizes.truncdiv),
    "broadcast": (broadcast_numbers, sizes.broadcast),
}
RELATIONS = {
    "==": (operator.eq, sizes.equal),
    "!=": (operator.ne, lambda a, b: sizes.negate(sizes.equal(a, b))),
    ">=": (operator.ge, operator.ge),
    "<": (operator.lt, operator.lt),
    "fits": (lambda a, b: a == b or 1 in (a, b), sizes.broadcastable),
}
OPERATIONS = ARITHMETIC | RELATIONS
JUNCTIONS = {"and": sizes.all_of, "or": sizes.any_of}
DOMAINS = [
    (0, 1, 1),
    (0, 5, 1),
    (1, 6, 1),
    (2, 7, 1),
    (-3, 3, 1),
    (-5, -1, 1),
    (0, 10, 2),
    (4, 20, 4),
    (-6, 9, 3),
    (0, sizes.MAX_AXIS, 1),
    (1, float("inf"), 1),
    (-float("inf"), float("inf"), 1),
]
LONG_DOMAINS = [(0, 70, 1), (1, 150, 1), (-40, 40, 1), (4, 240, 4), (-30, 90, 3)]


def compute(tree, values):
    if not isinstance(tree, tuple):
        return values.get(tree, tree)
    kind, *parts = tree
    if kind == "select":
        return compute(parts[1] if compute(parts[0], values) else parts[2], values)
    if kind == "not":
        return not compute(parts[0], values)
    if kind in JUNCTIONS:
        first = compute(parts[0], values)
        return first if first == (kind == "or") else compute(parts[1], values)
    return OPERATIONS[kind][0](*(compute(part, values) for part in parts))


def build(tree, symbols):
    if not isinstance(tree, tuple):
        return symbols.get(tree, tree)
    kind, *parts = tree
    built = [build(part, symbols) for part in parts]
    if any(getattr(part, "weight", 0) > sizes.MAX_WEIGHT for part in built):
        raise UndefinedError
    if kind in JUNCTIONS:
        return JUNCTIONS[kind](built)
    if kind == "select":
        return sizes.select(*built)
    return sizes.negate(*built) if kind == "not" else OPERATIONS[kind][1](*built)


def values_of(unknown):
    """All values of a bounded symbol; of a wide one, the few nearest to zero and a large one."""
    if unknown.hi - unknown.lo < 1000:
        return range(unknown.lo, unknown.hi + 1, unknown.step)
    return [*range(max(unknown.lo, -2), 5), 1001]


def assignments(symbols):
    for numbers in product(*map(values_of, symbols.values())):
        yield dict(zip(symbols, numbers, strict=True))


def runs(tree, symbols):
    for values in assignments(symbols):
        with suppress(ArithmeticError):
            expected = compute(tree, values)
            yield values, expected


def built(tree, symbols):
    """The term, or None where a part of the tree is too large or divides by the number 0."""
    with suppress(ArithmeticError):
        term = build(tree, symbols)
        return term if getattr(term, "weight", 0) <= sizes.MAX_WEIGHT else None
    return None


def admits(size, number):
    lo, hi = sizes.bounds(size)
    return lo <= number <= hi and number % getattr(size, "step", 1) == 0


def check_term(tree, symbols):
    if (term := built(tree, symbols)) is None:
        return
    cases = list(runs(tree, symbols))
    if not cases:
        return
    text = sizes.to_text(term)
    code = compile(text, "<size>", "eval")
    parse = sizes.parse_condition if isinstance(term, bool | Condition) else sizes.parse_size
    small = getattr(term, "weight", 0) < sizes.MAX_WEIGHT // 4
    reread = parse(text, symbols.get) if small else term
    for values, expected in cases:
        assert sizes.evaluate(term, values) == expected, (text, values)
        # Python tries the parts of `and` and `or` in order, and two of them may divide by zero.
        with suppress(*[ZeroDivisionError] * (" and " in text or " or " in text)):
            assert eval(code, dict(values)) == expected, (text, values)
        assert sizes.evaluate(reread, values) == expected, (text, reread, values)
        assert not isinstance(term, Expr) or admits(term, expected), (text, values)
    if isinstance(term, Condition):
        assert sizes.negate(sizes.negate(term)) is term
        assert sizes.all_of([term, sizes.negate(term)]) is False
    if not isinstance(term, int):
        assert pickle.loads(pickle.dumps(term)) is term
        for values, expected in cases[:: len(cases) // 3 + 1]:
            assert term.substitute(values) == expected, (text, values)
            for name in symbols:
                partly = term.substitute({name: values[name]})
                assert sizes.evaluate(partly, values) == expected, (text, name, values)


def check_solve(tree, symbols):
    if not isinstance(condition := built(tree, symbols), Condition):
        return
    learnt = sizes.solve(
        condition, lambda s: None if s.name == "a" and len(symbols) > 2 else s.name
    )
    for unknown, value in learnt.items():
        for used in sizes.symbols_of(value):
            assert used.name < unknown.name or (used is value and used.name == unknown.name)
    for values, holds in runs(tree, symbols):
        for unknown, value in learnt.items() if holds else ():
            assert sizes.evaluate(value, values) == values[unknown.name], (condition, values)
            assert all(admits(s, values[s.name]) for s in sizes.symbols_of(value))


def check_requirements(trees, symbols):
    conditions = [built(tree, symbols) for tree in trees]
    if not all(isinstance(c, Condition) and not c.partial for c in conditions):
        return
    short = sizes.simplest([(condition, at) for at, condition in enumerate(conditions)])
    valid = []
    for values in assignments(symbols):
        holds = all(condition.evaluate(values) for condition in conditions)
        assert all(c.evaluate(values) for c, _ in short) == holds, (conditions, short, values)
        valid += [values] * holds
    answer = sizes.satisfiable(conditions)
    if any(s.hi - s.lo > 1000 for s in symbols.values()):
        assert answer is not False or not valid
        return
    assert answer is bool(valid), conditions
    start = {name: values_of(s)[len(values_of(s)) // 2] for name, s in symbols.items()}
    for found, sign in zip(sizes.nearest(conditions, start), (-1, 1), strict=True):
        side = [v for v in valid if all((v[name] - start[name]) * sign >= 0 for name in start)]
        assert found in side if side else found is None, (conditions, start, found)
        if side:
            assert sign * sum(found.values()) == min(sign * sum(v.values()) for v in side)


def check_mixed_widths(trees, wide, narrower):
    """One condition is over the wide symbol, the other over a narrower one of its name."""
    conditions = [built(t, {"a": s}) for t, s in zip(trees, (wide, narrower), strict=True)]
    if not all(isinstance(c, Condition) and not c.partial for c in conditions):
        return
    short = sizes.simplest([(condition, None) for condition in conditions])
    for a in values_of(wide):
        holds = admits(narrower, a) and all(c.evaluate({"a": a}) for c in conditions)
        meets = all(admits(*c.symbols, a) and c.evaluate({"a": a}) for c, _ in short)
        assert meets == holds, (conditions, short, a)


def check_threshold(tree, symbols):
    counter = symbol("k", 0, float("inf"))
    if (condition := built(tree, symbols | {"k": counter})) is None:
        return
    if (trips := sizes.threshold(condition, counter)) is None:
        return
    for values in assignments(symbols):
        try:
            expected = next(k for k in count() if k > 50 or not compute(tree, values | {"k": k}))
        except ArithmeticError:
            continue
        assert min(sizes.evaluate(trips, values), 51) == expected, (condition, trips, values)


def check_linear(tree, symbols):
    size = built(tree, symbols)
    if size is not None and (line := sizes.linear(size, symbols["a"])) is not None:
        assert symbols["a"] not in sizes.symbols_of(line[0]) | sizes.symbols_of(line[1])
        for values, expected in runs(tree, symbols):
            slope, start = (sizes.evaluate(part, values) for part in line)
            assert slope * values["a"] + start == expected


def comparisons(sides):
    return st.tuples(st.sampled_from(list(RELATIONS)), sides, sides)


def size_trees(names):
    numbers = st.integers(-4, 9)

    def grow(smaller):
        kinds = st.sampled_from(list(ARITHMETIC))
        return st.one_of(
            st.tuples(kinds, smaller, smaller),
            st.tuples(kinds, smaller, numbers.filter(bool)),
            st.tuples(
                st.just("select"), comparisons(smaller | numbers), smaller, smaller | numbers
            ),
        )

    trees = st.sampled_from(names)
    for _ in range(3):
        trees = grow(trees) | st.sampled_from(names)
    return trees


def condition_trees(names):
    simple = comparisons(size_trees(names) | st.integers(-4, 9))
    joined = st.tuples(st.sampled_from(list(JUNCTIONS)), simple, simple)
    nested = st.tuples(st.sampled_from(list(JUNCTIONS)), st.tuples(st.just("not"), joined), simple)
    return simple | joined | nested


def symbol_sets(names, domains=DOMAINS):
    choices = {name: st.sampled_from([symbol(name, *d) for d in domains]) for name in names}
    return st.fixed_dictionaries(choices)


@seeded
@given(size_trees("abc"), symbol_sets("abc"))
def test_sizes_agree_with_integers(tree, symbols):
    check_term(tree, symbols)
    check_linear(tree, symbols)


@seeded
@given(size_trees("a"), symbol_sets("a", LONG_DOMAINS))
def test_sizes_of_one_symbol_agree_with_integers(tree, symbols):
    check_term(tree, symbols)


@seeded
@given(condition_trees("ab"), symbol_sets("ab"))
def test_conditions_agree_with_integers(tree, symbols):
    check_term(tree, symbols)
    check_solve(tree, symbols)


@seeded
@given(size_trees("ab"), st.integers(-3, 3), symbol_sets("abc"))
def test_a_solved_equation_is_implied(tree, slope, symbols):
    check_solve(("==", ("*", "c", slope), tree), symbols)


@seeded
@given(st.lists(condition_trees("a"), min_size=1, max_size=2), symbol_sets("a", LONG_DOMAINS))
def test_requirements_on_one_symbol_are_exact(trees, symbols):
    check_solve(trees[0], symbols)
    check_requirements(trees, symbols)


@seeded
@given(st.lists(comparisons(size_trees("ab")), min_size=1, max_size=3), symbol_sets("ab"))
def test_requirements_on_two_symbols_are_exact(trees, symbols):
    check_requirements(trees, symbols)


@seeded
@given(st.tuples(condition_trees("a"), condition_trees("a")), st.integers(0, 9), st.integers(1, 4))
def test_requirements_on_a_narrowed_symbol_are_exact(trees, lo, step):
    check_mixed_widths(trees, symbol("a", 0, 60), symbol("a", lo, 50, step))


loop_tests = st.tuples(
    st.sampled_from(["<", ">=", "!=", "=="]),
    st.tuples(st.just("*"), st.just("k"), st.integers(-3, 3)),
    size_trees("ab"),
)


@seeded
@given(
    loop_tests | st.tuples(st.sampled_from(list(JUNCTIONS)), loop_tests, loop_tests),
    symbol_sets("ab"),
)
def test_threshold_counts_the_trips(tree, symbols):
    check_threshold(tree, symbols)
