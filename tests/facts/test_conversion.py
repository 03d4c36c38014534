import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapewright import sizes
from shapewright.facts import UNKNOWN, elements
from shapewright.facts.conversion import convert
from shapewright.facts.origins import Origin

N = sizes.symbol("n", 1)
FED = sizes.symbol(Origin("", "x", 0, "element", 0), -(2**63), 2**63 - 1)


@settings(derandomize=True)
@given(
    st.integers(-(2**40), 2**40),
    st.sampled_from(["int8", "uint8", "int16", "int32", "uint32", "bool", "float32", "float64"]),
)
def test_an_integer_casts_as_in_numpy(number, dtype):
    assert convert(dtype, number) == np.int64(number).astype(dtype).item()


@pytest.mark.parametrize(
    ("dtype", "element", "stored"),
    [
        ("int32", -2.7, -2),
        ("int8", 300.0, UNKNOWN),
        ("int32", float("inf"), UNKNOWN),
        ("int32", N * N, N * N),
        ("uint8", N, UNKNOWN),
        ("float16", N, UNKNOWN),
        ("float32", N, N),
        ("int32", FED, UNKNOWN),
        ("float32", FED, UNKNOWN),
        ("bool", N, True),
    ],
)
def test_conversion(dtype, element, stored):
    assert convert(dtype, element) == stored


def test_float32_rounding_is_followed():
    assert convert("int32", convert("float32", 10 * convert("float32", 0.7))) == 7


def test_exact_float_arithmetic_leaves_no_trace():
    assert elements.floor(elements.multiply(N, 0.25)) is N // 4
    assert elements.ceil(elements.divide(N, 3.0)) is (N + 2) // 3


def test_a_number_that_squares_itself_becomes_unknown():
    for x in (3, N + 1):
        for _ in range(100):
            x = elements.multiply(x, x)
        assert x is UNKNOWN
