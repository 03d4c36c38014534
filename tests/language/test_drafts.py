"""Parsing one declaration at a time, and what is left of a half-written one."""

from pathlib import Path
from random import Random

import pytest

from shapewright import RuleError
from shapewright.language import syntax as s
from shapewright.language.library.files import LIBRARY
from shapewright.language.syntax.builder import parse_module
from shapewright.language.syntax.drafts import Draft
from shapewright.language.syntax.source import Source

UNTIDY = Source.read(Path(__file__).with_name("untidy.shp")).text
ODD = [
    'dialect onnx\ndomain "a"\nop A(x) -> (y) {\ndef f(n) = n\ndef g(n) = n\nexample -> []\n}\n',
    "  dialect tf\n  def f(x) = x\n  def g(x) = x\n  op A(x) -> (y)\n  override op B() -> ()",
    "",
]


@pytest.mark.parametrize(
    "text", [*ODD, UNTIDY, Source.read(LIBRARY / "tf/slicing.shp").text], ids=range(5)
)
def test_a_sound_file_parses_as_it_does_whole(text):
    draft = Draft(Source("r", text))
    assert draft.faults == []
    assert draft.module[:-1] == parse_module(Source("r", text))[:-1]


@pytest.mark.parametrize(
    "half",
    [
        "if a",
        "match a { 1",
        "iterate s",
        "[b for c",
        "a with {",
        "{ choose c",
        "{ b = a  # so far",
        "g(a, [1 +",
        'a ?? "open',
        "a.",
    ],
)
def test_a_half_written_definition_keeps_its_heading(half):
    draft = Draft(Source("r", f"def f(a) = {half}\ndef g(a, b) = a\n"))
    assert [fault.at.line for fault in draft.faults] == [1]
    assert [(d.name, len(d.parameters)) for d in draft.module.definitions] == [("f", 1), ("g", 2)]


def test_the_lines_after_a_fault_are_kept():
    text = "dialect tf\nop A(x) -> (y) {\n  a = 1 $\n  declar pure\n  ) \n  b = 2\n}\n"
    (rule,) = Draft(Source("r", text)).module.rules
    assert [(each.pattern.name, each.at.line) for each in rule.statements] == [("a", 3), ("b", 6)]
    assert all(isinstance(each, s.Equation) for each in rule.statements)


def test_a_damaged_file_has_faults_exactly_if_it_does_not_parse():
    random = Random(0)
    for _ in range(40):
        start = random.randrange(len(UNTIDY))
        source = Source("r", UNTIDY[:start] + UNTIDY[start + random.choice([1, 3, 40]) :])
        try:
            parses = parse_module(source) is not None
        except RuleError:
            parses = False
        assert (Draft(source).faults == []) == parses, source.text
