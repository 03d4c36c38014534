"""Whatever an expression gives on partial knowledge is true of every list that it stands for."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapewright import sizes
from shapewright.facts import UNKNOWN, Open, lattice
from shapewright.facts.origins import is_named
from shapewright.language.codegen.rules import LINKER
from shapewright.language.library.files import link
from shapewright.language.runtime.trial import Failure, NoGraph, Trial
from shapewright.language.syntax.source import Source

EXPRESSIONS = [
    "s[i]",
    "s[len(s) - 2]",
    "s[i:]",
    "s[:i]",
    "s[1:-1]",
    "s[-2:]",
    "s[i:len(t)]",
    "s[:len(s) - 3]",
    "[*s, i, *t]",
    "{ [a, *rest, b] = s; [b, *rest, a] }",
    "{ [*p: i, x, *q] = s; [q, x, p] }",
    "{ [*p, *q: len(t)] = s; [p, q] }",
    "{ [a, a, *_] = s; a }",
    "[x + 1 for x in s]",
    "[x for x in s if x != 1]",
    "[x * y for x in s for y in t]",
    "zip(s, t)",
    "enumerate(s)",
    "reversed(s)",
    "range(i, len(s))",
    "range(len(s), i, -2)",
    "repeat(i, len(s))",
    "[sum(s), prod(s), len(s)]",
    "[min(s), max(t)]",
    "[all([x > 0 for x in s]), any([x == i for x in t])]",
    "[s == t, s != [], i in s, s == [1, 2]]",
    "index(s, i)",
    "same(s)",
    "merge(s, t)",
    "distinct(s)",
    "sorted(s)",
    "chunks(s, i)",
    "broadcast(s, t)",
    "if i > 0 then s else t",
    "if len(s) > 1 and s[1] > 1 then 6 // s[0] else i",
    "match s { [] => 0; [x] => x; [x, *_] => x + 10 }",
    "{ choose a in possible_axes(i, len(s)); put(s, a, 9) }",
    "{ choose a in possible_axes(i, len(s)); remove(s, a) }",
    "{ choose a in possible_axes(i, len(s)); concatenated([s, t], a) }",
    "reduced(s, t, false)",
    "permuted(s, t)",
    "{ require s == t or i == 0; i }",
    "[ceildiv(len(s), i), truncdiv(-len(t), i), abs(i), len(s) % i]",
]


@st.composite
def abstracted(draw):
    """The real arguments, what is known of them, and the real value of each symbol."""
    values = {}

    def number(real, lo=0):
        how = draw(st.integers(0, 3))
        if how < 2:
            return real if how == 0 else UNKNOWN
        name = f"v{real}" if how == 2 and real >= 0 else f"u{len(values)}"
        values[name] = real
        return sizes.symbol(name, min(real, 1) if how == 2 else lo, 9)

    def items(real):
        known = tuple(map(number, real))
        if draw(st.booleans()):
            return known
        head, tail = (draw(st.integers(0, len(real))) for _ in range(2))
        length = number(len(real))
        return known if type(length) is int else Open(known[:head], known[tail:], length)

    shapes = st.lists(st.integers(0, 3), max_size=4).map(tuple)
    s, i = draw(shapes), draw(st.integers(-3, 3))
    t = draw(st.one_of(shapes, st.just(s), st.permutations(range(len(s))).map(tuple)))
    return (s, t, i), (items(s), items(t), number(i, -9)), values


def admits(known, real):
    if isinstance(known, Open):
        ends = (known.head, real), (known.tail[::-1], real[::-1])
        return admits(known.length, len(real)) and all(admits(k, r[: len(k)]) for k, r in ends)
    if isinstance(known, tuple):
        return len(known) == len(real) and all(map(admits, known, real))
    if isinstance(known, sizes.Expr):
        return known.lo <= real <= known.hi
    return known is UNKNOWN or isinstance(known, sizes.Condition) or known == real


@pytest.mark.parametrize("expression", EXPRESSIONS)
@settings(max_examples=60, derandomize=True, deadline=None)
@given(abstracted())
def test_sound(expression, case):
    real_arguments, known_arguments, values = case
    function = LINKER.function(link(Source("f.shp", f"def f(s, t, i) = {expression}")), "f")
    try:
        real = function(Trial(NoGraph(), 256), *real_arguments)
    except Failure:
        return
    trial = Trial(NoGraph(), 256)
    known = function(trial, *known_arguments)

    def concrete(x):
        return lattice.substitute(x, lambda s: values[s.name] if is_named(s) else s)

    assert admits(concrete(known), real)
    assert False not in concrete(tuple(trial.conditions))
