"""The examples of specs/sizes.md are true."""

import doctest
import re
from pathlib import Path

import pytest

from shapewright.sizes import parse_condition, parse_size, symbol, to_text

SPEC = Path(__file__).parents[2] / "specs" / "sizes.md"


def test_session():
    result = doctest.testfile(str(SPEC), module_relative=False, encoding="utf-8")
    assert result.attempted and not result.failed


def named(name):
    bounds = {"k": (0, 4096), "flag": (0, 1), "n": (0,), "m": (0,)}
    return symbol(name, *bounds.get(name, (1,)))


@pytest.mark.parametrize("title", ["## Rewrites", "## Floats", "## Text"])
def test_table_of_rewrites(title):
    section = SPEC.read_text("utf-8").split(title)[1].split("##")[0]
    rows = re.findall(r"^\| `(.+?)` \| `(.+?)` \|", section, re.MULTILINE)
    assert rows
    for written, expected in rows:
        parse = parse_condition if re.search("[<=>]", expected) else parse_size
        term = parse(written, named)
        assert to_text(term) == expected
