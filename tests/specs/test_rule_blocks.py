"""Every `shp` block of the specs loads, and its examples hold."""

import re
from pathlib import Path

import pytest

from shapewright.language import load_rules
from shapewright.language.authoring.examples import failed_examples
from shapewright.language.library.files import link
from shapewright.language.library.ruleset import Entry
from shapewright.language.syntax.source import Source

BLOCKS = [
    pytest.param(block, id=f"{page.stem}-{i}")
    for page in sorted((Path(__file__).parents[2] / "specs").glob("*.md"))
    for i, block in enumerate(re.findall(r"```shp\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
]


@pytest.mark.parametrize("block", BLOCKS)
def test_block(block):
    unit = link(Source("block.shp", block))
    rules = unit.module.rules
    load_rules(rules[0].dialect).with_units([unit])
    assert any(rule.examples for rule in rules)
    assert [str(fault) for rule in rules for fault in failed_examples(Entry(unit, rule))] == []
