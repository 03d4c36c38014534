"""The TextMate grammar keeps up with the language."""

import json
import re
from pathlib import Path

import pytest

from shapewright.facts.dtypes import DTYPES
from shapewright.language.syntax.names import CONSTANTS
from shapewright.language.syntax.parser import keywords

FOLDER = Path(__file__).parents[2] / "grammar"
GRAMMAR = json.loads((FOLDER / "shp.tmLanguage.json").read_text("utf-8"))


def patterns(rule):
    if "include" in rule:
        yield from patterns(GRAMMAR["repository"][rule["include"][1:]])
    elif "match" in rule or "begin" in rule:
        yield rule
    else:
        for inner in rule["patterns"]:
            yield from patterns(inner)


def scope_of(word):
    for rule in patterns(GRAMMAR):
        if match := re.match(rule.get("match") or rule["begin"], word):
            assert match.group() == word
            captures = rule.get("captures") or rule.get("beginCaptures")
            return rule.get("name") or next(iter(captures.values()))["name"]
    return None


@pytest.mark.parametrize(
    ("words", "scopes"),
    [
        (keywords(), ("keyword.", "storage.")),
        (DTYPES, "support.type."),
        (CONSTANTS.keys() - DTYPES, "constant.language."),
        (["operand", "define", "int32s", "iffy", "größe", "`in`"], "variable.other."),
    ],
)
def test_words_have_their_scope(words, scopes):
    assert words
    assert [word for word in words if not scope_of(word).startswith(scopes)] == []


def test_the_extension_points_at_its_files():
    parts = json.loads((FOLDER / "package.json").read_text("utf-8"))["contributes"]
    (language,), (grammar,) = parts["languages"], parts["grammars"]
    assert json.loads((FOLDER / grammar["path"]).read_text("utf-8")) == GRAMMAR
    assert (grammar["scopeName"], grammar["language"]) == (GRAMMAR["scopeName"], language["id"])
    assert json.loads((FOLDER / language["configuration"]).read_text("utf-8"))["comments"]
