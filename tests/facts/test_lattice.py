"""Merge and relax obey the lattice laws, and mean what they say of concrete tensors."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapewright import sizes
from shapewright.facts import ANY_TENSOR, DEAD, UNKNOWN, Fact, Open, Record, lattice
from shapewright.facts.lattice import Contradiction, relax

laws = settings(max_examples=300, derandomize=True, deadline=None)

N, M = sizes.symbol("n", 0, 2), sizes.symbol("m", 0, 2)
SHAPES = [s for rank in range(5) for s in itertools.product((1, 2), repeat=rank)]


def facts(axis):
    axes = st.lists(axis, max_size=2).map(tuple)
    shape = st.one_of(axes, st.builds(Open, axes, axes, st.just(UNKNOWN)))
    dtype = st.sampled_from([UNKNOWN, UNKNOWN, "int32", "float32"])
    contents = st.one_of(st.just(UNKNOWN), axis.map(lambda n: Record({"length": n})))
    shaped = st.builds(Fact, dtype, shape, st.none(), contents)
    elements = st.tuples(st.sampled_from([1, 2]), axis)
    valued = st.builds(Fact, st.just("int32"), st.just((2,)), elements, contents)
    return st.one_of(shaped, shaped, valued, st.just(DEAD))


numeric = facts(st.sampled_from([1, 2, UNKNOWN]))
symbolic = facts(st.sampled_from([1, 2, UNKNOWN, N, M, N + 1]))

TENSORS = [
    Fact(dtype, shape, value, Record({"length": length}))
    for dtype in ("int32", "float32")
    for shape in SHAPES
    for value in (list(itertools.product((1, 2), repeat=2)) if shape == (2,) else [None])
    for length in (1, 2)
]


def fits(known, real):
    if known is UNKNOWN or known is None:
        return True
    if isinstance(known, Open):
        ends = (known.head, real), (known.tail[::-1], real[::-1])
        return fits(known.length, len(real)) and all(fits(k, r[: len(k)]) for k, r in ends)
    if isinstance(known, tuple):
        return real is not None and len(known) == len(real) and all(map(fits, known, real))
    return fits(known["length"], real["length"]) if isinstance(known, Record) else known == real


def meaning(fact, values=None):
    """The concrete tensors that a fact admits."""
    if values:
        fact = lattice.substitute(fact, lambda symbol: values[symbol.name])
    return {i for i, real in enumerate(TENSORS) if fits(fact, real)}


def merge(a, b, conditions=None):
    try:
        return lattice.merge(a, b, (conditions if conditions is not None else []).append)
    except Contradiction:
        return DEAD


@laws
@given(symbolic)
def test_identities(a):
    assert relax(a, a) == relax(a, DEAD) == relax(DEAD, a) == a
    assert merge(a, a) == merge(a, ANY_TENSOR) == merge(ANY_TENSOR, a) == a
    assert relax(a, ANY_TENSOR) == ANY_TENSOR
    assert merge(a, DEAD) is DEAD


@laws
@given(symbolic, symbolic)
def test_commutative(a, b):
    assert relax(a, b) == relax(b, a)
    assert merge(a, b) == merge(b, a)


@laws
@given(symbolic, symbolic, symbolic)
def test_relax_is_associative(a, b, c):
    assert relax(relax(a, b), c) == relax(a, relax(b, c))


@laws
@given(numeric, numeric, numeric)
def test_merge_is_associative(a, b, c):
    assert merge(merge(a, b), c) == merge(a, merge(b, c))


@laws
@given(numeric, numeric)
def test_absorption(a, b):
    assert meaning(merge(a, relax(a, b))) == meaning(a)
    assert meaning(relax(a, merge(a, b))) == meaning(a)


@laws
@given(symbolic, symbolic, st.integers(0, 2), st.integers(0, 2))
def test_merge_is_the_intersection_and_relax_covers_the_union(a, b, n, m):
    values, conditions = {"n": n, "m": m}, []
    merged = merge(a, b, conditions)
    holds = all(condition.evaluate(values) for condition in conditions)
    both = meaning(a, values) & meaning(b, values)
    assert (meaning(merged, values) if holds else set()) == both
    assert meaning(relax(a, b), values) >= meaning(a, values) | meaning(b, values)


def test_a_contradiction_names_both_sides():
    with pytest.raises(Contradiction) as caught:
        lattice.merge((N, 3), (1, 4), [].append)
    assert (caught.value.first, caught.value.second) == (3, 4)
