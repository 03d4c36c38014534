"""Equal forms are one object, whatever was computed before, by whom, and under which hash seed."""

import copy
import gc
import math
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest

from shapewright import sizes
from shapewright.sizes import symbol


class Place(NamedTuple):
    node: str
    axis: int


def test_name_bounds_and_step_are_a_symbols_identity():
    assert symbol("n", 1, 40, 4) is symbol("n", 4, 43, 4)
    assert symbol("n", 1) is not symbol("n", 2)
    assert symbol(Place("conv", 1)) is symbol(Place("conv", 1))
    assert symbol("n", 5, 9, 4) == 8
    with pytest.raises(ValueError, match="no value fits"):
        symbol("n", 5, 7, 4)


def test_identity_survives_copies_and_cleared_caches():
    def term():
        return sizes.maximum(symbol("h", step=4) // 2 + symbol(Place("pool", 2)) // 3, 5)

    first = term()
    sizes.clear_caches()
    assert term() is first is copy.copy(first) is copy.deepcopy(first)


def test_unused_terms_are_freed():
    watched = weakref.ref(symbol("fleeting", step=2) // 6 + 1)
    sizes.clear_caches()
    gc.collect()
    assert watched() is None


def test_threads_agree():
    def terms(_):
        return [(symbol(f"t{i}") + i) // 3 >= symbol("limit") for i in range(200)]

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(terms, range(4))
    assert all(other == first for other in others)


def test_text_depends_on_neither_hash_seed_nor_order_of_creation():
    program = """
import sys
from functools import reduce
from shapewright.sizes import *
s = [symbol(name) for name in sys.argv[1]]
print(sum(s), reduce(maximum, s), reduce(broadcast, s), any_of(x % 3 >= 1 for x in s))
"""
    texts = {
        subprocess.check_output(
            [sys.executable, "-c", program, names], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for names, seed in (("abcd", "1"), ("dbca", "2"))
    }
    assert len(texts) == 1


def test_a_condition_is_not_a_bool():
    with pytest.raises(TypeError, match="n >= 3"):
        bool(symbol("n") >= 3)


@pytest.mark.parametrize("grow", [lambda x: x * x, lambda x: x * 2**64, lambda x: x * x + x + 1])
def test_growth_soon_passes_the_weight_limit(grow):
    size = symbol("n", -math.inf, math.inf) + symbol("m")
    for _ in range(100):
        size = grow(size)
        if size.weight > sizes.MAX_WEIGHT:
            return
    pytest.fail(f"the weight is only {size.weight}")


def test_the_deepest_term_under_the_weight_limit_can_be_used():
    size, values = symbol("n"), {"n": 7}
    while size.weight < sizes.MAX_WEIGHT - 3:
        pick = sizes.minimum if len(values) % 2 else sizes.maximum
        name = f"s{len(values)}"
        size, values[name] = pick(size, symbol(name)), 7
    condition = sizes.substitute(size, lambda s: s + 1) >= 8
    assert condition.evaluate(values)
    assert str(size).count("(") == len(values) - 1
