import re
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from shapewright.errors import RuleError
from shapewright.language import format as formatting
from shapewright.language.format import formatted
from shapewright.language.library.files import LIBRARY
from shapewright.language.syntax import Span
from shapewright.language.syntax.builder import parse_module
from shapewright.language.syntax.source import Source

UNTIDY = Path(__file__).with_name("untidy.shp").read_text("utf-8")


def tidy(text):
    return formatted(Source("test.shp", text))


def meaning(text):
    """The syntax objects, with their positions blanked."""

    def placeless(node):
        if hasattr(node, "serialize"):
            return {k: placeless(v) for k, v in node.serialize().items() if k not in ("at", "end")}
        if isinstance(node, str) or not hasattr(node, "__iter__"):
            return node
        if isinstance(node, Span):
            return None
        return type(node), [
            placeless(part) for part in (node[:-1] if hasattr(node, "at") else node)
        ]

    return placeless(parse_module(Source("test.shp", text)))


def comments(text):
    return re.findall(r"#.*", text)


def test_every_construct(golden):
    text = tidy(UNTIDY)
    golden("fmt.shp", text)
    assert meaning(text) == meaning(UNTIDY)
    assert comments(text) == comments(UNTIDY)
    assert max(map(len, text.splitlines())) <= 100
    assert tidy(text) == text


@pytest.mark.parametrize("name", ["prelude.shp", "tf/slicing.shp", "onnx/control.shp"])
def test_form_does_not_depend_on_the_layout(name):
    text = re.sub(r"(?m)^ *#.*\n", "", (LIBRARY / name).read_text("utf-8"))
    squeezed = re.sub(r"(?m)^ +", "\t", re.sub(r",\n *|\n *(?=else |then |-> )", r"\g<0> ", text))
    squeezed = re.sub(r"(,)\n\s*|\n\s*(else |then |-> )", r"\1 \2", squeezed)
    assert squeezed.count("\n") < text.count("\n")
    assert tidy(squeezed) == tidy(text)
    assert meaning(tidy(text)) == meaning(text)


@settings(max_examples=12, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
@given(st.randoms(use_true_random=True))
def test_comments_survive_wherever_a_line_may_break(random):
    def with_comment(match):
        number = match.start()
        remarks = [f" # {number}\n", f"\n# {number}\n", f" # {number}\n\n# more\n"]
        after = random.choice(remarks) if match[1] and random.random() < 0.15 else ""
        return match.group() + after

    places = r'#.*|"[^"]*"|(->|=>|[=<>!]=|\*\*|[,(\[{|+=]| then | else | and )'
    text = re.sub(places, with_comment, UNTIDY)
    once = tidy(text)
    assert comments(once) == comments(text)
    assert meaning(once) == meaning(UNTIDY)
    assert tidy(once) == once


@pytest.mark.parametrize(
    ("text", "expected"),
    [("", ""), ("\n \n", ""), ("#a", "#a\n"), ("#a\n\n\n#b \n\n", "#a\n\n#b\n")],
)
def test_files_without_declarations(text, expected):
    assert tidy(text) == expected


@pytest.mark.parametrize(
    "opener", ["[", "f(a_long_argument, ", "(1 + ", "{a: ", "if a then 1 else "]
)
def test_deep_nesting_is_formatted_or_refused(opener):
    closer = {"[": "]", "f": ")", "(": ")", "{": "}", "i": ""}[opener[0]]
    text = f"def f() = {opener * 45}1{closer * 45}"
    assert meaning(tidy(text)) == meaning(text)
    with pytest.raises(RuleError, match="nested more than"):
        tidy(f"def f() = {opener * 500}1{closer * 500}")


@pytest.mark.parametrize("wrong", ["def f() = 2\n", "def f() =\n"])
def test_a_layout_that_changes_the_meaning_is_refused(wrong, monkeypatch):
    monkeypatch.setattr(formatting, "render", lambda _document: wrong)
    with pytest.raises(RuleError, match="would change what this file means"):
        tidy("def f()=1")
