import pytest

from shapewright.errors import InputError
from shapewright.sizes import parse_condition, parse_size, symbol


def test_chains_white_space_and_accents():
    assert str(parse_condition(" 1 <= séq\t<= 512\r\n", symbol)) == "séq >= 1 and séq <= 512"
    assert parse_size("max(a, +b, 0)", symbol) is parse_size("max(b, a)", symbol)


def test_an_arm_that_is_not_taken_may_divide_by_zero():
    assert parse_size("5 // 0 if n < 0 else 2", symbol) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("n +", "invalid syntax"),
        ("n / 2", "write // to divide"),
        ("n // 0", "divides by zero"),
        ("1.5", "'1.5' is not a size"),
        ("n ** 2", "is not a size"),
        ("n > 2", "is not a size"),
        ("True", "is not a size"),
        ("min(n)", "is not a size"),
        ("open('file')", "is not a size"),
        ("n\0", "null bytes"),
        ("n" + " + n" * 5000, "longer than"),
        ("-" * 5000 + "n", "nested more than"),
        ("n" + "+n" * 200, "nested more than"),
        ("(" * 300 + "n" + ")" * 300, "nested"),
        ("*".join(f"(a{i} + b{i})" for i in range(40)), "too large"),
        ("9" * 2000, "too large"),
        ("~0x" + "f" * 9000, "is not a size"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_bad_sizes(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_size(text, symbol)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("n = 3", "write == to compare"),
        ("n", "'n' is not a condition"),
        ("n in (1, 2)", "is not a condition"),
        ("n % 0 == 1 and 1 == 1", "divides by zero"),
    ],
)
def test_bad_conditions(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_condition(text, symbol)


@pytest.mark.parametrize(
    "text",
    ["a + b if flag else a", "a if flag and b >= 2 else 7", "a if not flag and b >= 2 else 7"],
)
def test_a_flag_stands_for_itself_in_a_conditional(text):
    def lookup(name):
        return symbol(name, 0, 1) if name == "flag" else symbol(name)

    size = parse_size(text, lookup)
    assert "flag" in str(size)
    assert "==" not in str(size)
    assert parse_size(str(size), lookup) is size
    for values in ({"a": 3, "b": b, "flag": flag} for b in (1, 2) for flag in (0, 1)):
        assert size.evaluate(values) == eval(text, dict(values)) == eval(str(size), dict(values))
