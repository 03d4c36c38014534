import itertools

import pytest

from shapewright.sizes import parse_condition, simplest, symbol, to_text
from shapewright.sizes.solving.residues import separated


def parsed(text, least=1):
    return parse_condition(text, lambda name: symbol(name, least))


WINDOWS = "h * w == 49 * (h // 7) * (w // 7)"


def test_whole_windows_are_a_condition_on_each_side():
    assert [str(c) for c, _ in simplest([(parsed(WINDOWS), "")])] == ["h % 7 == 0", "w % 7 == 0"]


def test_an_identity_is_no_requirement():
    thirds = "(h - (h + 2) // 3) * (w - (w + 2) // 3) == (2 * h // 3) * (2 * w // 3)"
    assert separated(parsed(thirds)) is True


def test_an_area_is_printed_as_a_product():
    text = "(h // 4 - 3) * (w // 4 - 3) == 16"
    assert to_text(parsed(text)) == text


@pytest.mark.parametrize("least", [0, 1, 2])
@pytest.mark.parametrize(
    "text",
    [
        WINDOWS,
        "(h + w) % 2 == 0",
        "h % 3 + w % 4 >= 5",
        "(h % 3) * (w % 2) != 0",
        "(h // 2 - 3) * (w - 2) >= 4",
        "(h - 3) * (5 - w) <= 4",
        "(h + 3) * (w + 1) != 24",
    ],
)
def test_the_meaning_is_kept(text, least):
    condition = separated(parsed(text, least))
    for h, w in itertools.product(range(least, 30), repeat=2):
        values = {"h": h, "w": w}
        assert eval(to_text(condition), {}, values) == eval(text, {}, values)
