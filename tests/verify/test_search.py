"""Hypothesis makes the choices, and shrinks them."""

from random import Random
from typing import NamedTuple

from shapewright.verify.search import search


class Found(NamedTuple):
    numbers: list[int]

    def kind(self):
        return "large"


def large_sum(choose):
    numbers = [choose.below(50) for _ in range(3)]
    return Found(numbers) if sum(numbers) >= 60 else None


def test_hypothesis_shrinks_the_choices():
    first, shrunk = (search(large_sum, lambda: False, Random(0), 50, most) for most in (0, 500))
    assert sum(first.numbers) > 60
    assert shrunk.numbers == [0, 11, 49]


def test_the_search_ends_when_it_is_done():
    drawn = []
    search(lambda c: drawn.append(c.below(1000)), lambda: len(drawn) == 7, Random(0), 50, 0)
    assert len(drawn) == 7
