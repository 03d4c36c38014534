"""A layout must have room for every element."""

import pytest

import shapewright
from building import model, node, placeholder
from shapewright import InputError, ShapeError


def stored(layout, shape="[n, 3]", **options):
    result = shapewright.infer(model(placeholder("x")), {"x": shape}, **options)
    return result.stored(layout)["x:0"]


@pytest.mark.parametrize(
    ("layout", "shape", "message"),
    [
        (lambda s, _: [-1], "[2, 3]", r"\[-1\] has a negative size$"),
        (lambda s, _: [-2, -3], "[2, 3]", "negative size"),
        (lambda s, _: [s[0] - 1, 9], "[n, 3]", r"negative size for \[0, 3\]"),
        (lambda s, _: [5], "[2, 3]", r"\[5\] has too few elements$"),
        (lambda s, _: s[:1], "[n, m]", r"\[n\] has too few elements for \[7, 7\]"),
        (lambda s, _: [s[0] // 8 * 8, 3], "[n, 3]", "too few elements"),
        (lambda s, _: [512, 3], "[n, 3]", "too few elements"),
    ],
)
def test_a_layout_with_no_room_is_an_error(layout, shape, message):
    with pytest.raises(ShapeError, match=message):
        stored(layout, shape)


def test_only_valid_sizes_count():
    assert stored(lambda s, _: [512, 3], assume=["n <= 512"]).bytes == 6144
    assert str(stored(lambda s, _: [s[0] // 8 * 8, 3], assume=["n % 8 == 0"]).bytes) == "12 * n"
    assert stored(lambda s, _: [s[1], s[1]], "[n, m]", assume=["n <= m"]).shape is not None


def test_a_layout_must_give_a_list():
    with pytest.raises(InputError, match="a list of sizes, not 6"):
        stored(lambda s, _: 6)


def test_a_layout_sees_unknowns_under_the_names_that_commands_show():
    def refuse(shape, dtype):
        if dtype == "int64":
            raise ValueError(f"no room for {shape[0]}")
        return shape

    result = shapewright.infer(model(placeholder("x", [99], "float32"), node("v", "Where", "x")))
    assert str(result.stored("flat")["v:0"].bytes) == "8 * _n1"
    with pytest.raises(ShapeError, match=r"no room for _n1$"):
        result.stored(refuse)
