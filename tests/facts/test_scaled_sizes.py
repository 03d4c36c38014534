"""A size times a fraction is floored to what float arithmetic gives, or else is unknown."""

import numpy as np
import pytest

from shapewright.facts import UNKNOWN, elements
from shapewright.facts.conversion import convert
from shapewright.sizes import substitute, symbol


def scaled(size, scale, dtype):
    return convert(dtype, elements.multiply(size, scale))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("scale", [0.5, 0.75, 1.25, 1.5, 1.75, 2.5])
def test_formula_rounds_as_the_float_does(scale, dtype):
    product = scaled(symbol("n", 1), scale, dtype)
    near = [
        10,
        *(int(2**bits / max(scale, 0.6)) for bits in (21, 22, 23)),
        int(2**24 / max(scale, 1)) - 10,
    ]
    for n in (middle + offset for middle in near for offset in range(-9, 10)):
        real = np.dtype(dtype).type(n) * np.dtype(dtype).type(scale)
        assert substitute(elements.floor(product), lambda _, n=n: n) == np.floor(real)
        assert substitute(elements.ceil(product), lambda _, n=n: n) == np.ceil(real)


@pytest.mark.parametrize(("scale", "top", "bottom"), [(1.5, 3, 2), (0.625, 5, 8)])
def test_a_bounded_size_needs_no_rounding(scale, top, bottom):
    n = symbol("n", 1, 4096)
    assert elements.floor(scaled(n, scale, "float32")) == top * n // bottom


@pytest.mark.parametrize(
    ("scale", "dtype"), [(0.7, "float32"), (0.625, "float32"), (1.5, "float16")]
)
def test_other_products_are_unknown(scale, dtype):
    assert scaled(symbol("n", 1), scale, dtype) is UNKNOWN
