"""Every shipped file passes the static checks, and every example in it holds."""

import re

import pytest

from shapewright.graph import registry
from shapewright.language import load_rules
from shapewright.language.authoring.examples import failed_examples
from shapewright.language.check import check
from shapewright.language.library.files import LIBRARY, shipped
from shapewright.language.library.ruleset import Entry

FILES = sorted(path.relative_to(LIBRARY).as_posix() for path in LIBRARY.rglob("*.shp"))


@pytest.mark.parametrize("name", FILES)
def test_file_is_sound_and_its_examples_hold(name):
    unit = shipped(name)
    faults = check(unit) or [
        fault for rule in unit.module.rules for fault in failed_examples(Entry(unit, rule))
    ]
    assert not faults, "\n".join(map(str, faults))


@pytest.mark.parametrize("dialect", registry.names())
def test_index_finds_each_rule_exactly_once(dialect):
    written = [
        (op, rule.since)
        for name in FILES
        for rule in shipped(name).module.rules
        if rule.dialect == dialect
        for op in rule.ops
    ]
    rules = load_rules(dialect)
    found = [(op, entry.rule.since) for op in rules for entry in rules.versions(op)]
    assert sorted(written) == sorted(found)
    assert [key for key in set(written) if written.count(key) > 1] == []


def test_rules_leave_partial_knowledge_to_the_language():
    """A rule speaks of concrete shapes. These words ask how much is known instead."""
    uses = [
        f"{name}: {word}"
        for name in FILES
        if name != "prelude.shp"
        for word in re.findall(r"\b(?:known|surely|followed|unknown)\b", shipped(name).source.text)
    ]
    assert len(uses) < 30, "\n".join(uses)
