"""Syntax errors, static checks, rule sets and the parse cache."""

import subprocess
import sys

import pytest

from shapewright import InputError, Refiner, RuleError, load_rules
from shapewright.language.library.files import LIBRARY
from shapewright.language.syntax import cache
from shapewright.language.syntax.builder import parse_module
from shapewright.language.syntax.source import Source

GOOD = 'dialect tf\n# Café\nop Twice(x: T[n])\n\t-> (y: T[2 * n]) {\n\trequire n > 1 else "é"\n}\n'


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, **others):
        for name, other in {"r": text, **others}.items():
            (tmp_path / f"{name}.shp").write_bytes(other.encode() if type(other) is str else other)
        return load_rules("tf", "r.shp")

    return load


def refusal(load, text, **others):
    with pytest.raises(RuleError) as caught:
        load(text, **others)
    return str(caught.value)


def applied(rules, op, shape):
    graph = Refiner(rules).add_input("x", "float32", shape)
    return graph.add_node("y", op, ["x"])


def test_a_syntax_error_shows_the_place_and_what_was_expected(load):
    assert refusal(load, "dialect tf\nop A(x: [n,, 3]) -> (y)\n") == (
        "r.shp:2:12: expected `*`, `]` or an expression, found `,`\n"
        "    op A(x: [n,, 3]) -> (y)\n"
        "               ^"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("op A(x)", "a signature needs `->`"),
        ("op A(x) -> y", "the outputs go in parentheses"),
        ("def f(x) = if x then 1", "needs both `then` and `else`"),
        ('def f(x) = "open', "not closed"),
        ("def f(x) = x $ 2", "unexpected character '$'"),
        ("def f(x) = [x", "found the end of the file"),
        ("def f(x) = " + "[" * 5000 + "]" * 5000, "nested more than 100 deep"),
        ("def f(x) = " + "9" * 5000, "too long"),
        ('op A(x) -> () { require x else "{1 +}" }', "is not an expression"),
        ("op A(x: [size]) -> (y: [siz])", "`siz` is not bound; did you mean 'size'?"),
        ("def f(x) = brodcast(x)", "did you mean 'broadcast'?"),
        ("def f(x) = len(x, x)", "`len` takes 1 arguments, not 2"),
        ("def f(x) = g(x)\ndef g(x) = f(x)", "cannot call itself"),
        ("def f(x) { def g(y) = g(y); x }", "`g` is not defined"),
        ("def f(x) = x\ndef f(y) = y", "the first is here"),
        ("op A(x, x) -> ()", "a second input"),
        ("op A(x: [*a, *b]) -> ()", "only one run"),
        ("op A(x; n: integer) -> ()", "neither a kind nor a dtype"),
        ("op A(x) -> () as loop", "not a role"),
        ("op A(x) -> (y: [node.rank])", "a node has only the fields"),
        ("op A(x) -> ()\nop A(y) -> ()", "the other rule is here"),
        ("op Tanh(x) -> (y)", "write `override op`"),
        ("dialect tff\nop A(x) -> ()", "is not a dialect"),
        ('import "absent.shp"', "no file 'absent.shp'"),
        ('import "r.shp"', "imports itself"),
    ],
    ids=lambda text: text[:30],
)
def test_faults(load, text, message):
    assert message in refusal(load, f"dialect tf\n{text}\n")


def test_all_static_faults_are_reported_at_once(load):
    text = refusal(load, "dialect tf\nop A(x) -> (y: [a])\nop B(x) -> (y: [b])\n")
    assert [line[:10] for line in text.splitlines()[::3]] == ["r.shp:2:17", "r.shp:3:17"]


@pytest.mark.parametrize(
    "saved",
    [GOOD, GOOD.replace("\n", "\r\n"), "\ufeff" + GOOD, GOOD.rstrip(), GOOD.replace("\n", "\n\n")],
)
def test_files_as_people_save_them(load, saved):
    assert applied(load(saved), "Twice", [3])["y"].shape == (6,)


def test_another_encoding_is_named(load):
    assert refusal(load, GOOD.encode("latin-1")) == "r.shp:2: a rule file must be saved as UTF-8"


def test_an_override_leaves_the_shipped_set_alone(load):
    rules = load("dialect tf\noverride op Tanh(x: T[*s]) -> (y: T[*s, 1])")
    assert applied(rules, "Tanh", [3])["y"].shape == (3, 1)
    assert applied(load_rules("tf"), "Tanh", [3])["y"].shape == (3,)


def test_versions_pick_their_rule(load):
    rules = load("dialect tf\nop A(x) since 5 -> (y: [5])\nop A(x) since 9 -> (y: [9])")
    found = [rules.find("A", version) for version in (4, 5, 8, 9, None)]
    assert [entry and entry.rule.since for entry in found] == [None, 5, 5, 9, 9]


def test_an_import_brings_definitions_and_rules(load):
    shared = "dialect tf\ndef triple(n) = 3 * n\nop Other(x) -> (y: [7])"
    rules = load('dialect tf\nimport "s.shp"\nop A(x: [n]) -> (y: [triple(n)])', s=shared)
    assert [applied(rules, op, [2])["y"].shape for op in ("A", "Other")] == [(6,), (7,)]


def test_a_rule_past_the_limits_gives_unknown(load):
    rules = load(
        "dialect tf\nop Long(x) -> (y: [len(range(10 ** 12)) // 10 ** 6])\n"
        "op Slow(x) -> (y: [len([0 for a in range(4000) for b in range(4000)])])"
    )
    assert applied(rules, "Long", [1])["y"].shape == (10**6,)
    slow = applied(rules, "Slow", [1])
    assert slow["y"].shape is None
    assert "more than 1,000,000 steps" in slow.warnings[0].message


def test_missing_files_and_dialects(tmp_path):
    with pytest.raises(RuleError, match="cannot read"):
        load_rules("tf", tmp_path / "absent.shp")
    with pytest.raises(InputError, match="did you mean 'onnx'"):
        load_rules("onx")


def test_the_cache_gives_back_what_was_parsed_even_when_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("SHAPEWRIGHT_CACHE", str(tmp_path))
    source = Source.read(LIBRARY / "tf" / "slicing.shp")
    expected = parse_module(source)
    assert cache.parsed(source) == expected
    (entry,) = tmp_path.iterdir()
    whole = entry.read_bytes()
    for saved in (whole, b"", whole[:-9], whole.replace(b"begin", b"bogus")):
        entry.write_bytes(saved)
        assert cache.parsed(source) == expected
    monkeypatch.setenv("SHAPEWRIGHT_CACHE", str(entry / "not-a-folder"))
    assert cache.parsed(source) == expected


def test_a_warm_start_does_not_load_the_parser(tmp_path, monkeypatch):
    monkeypatch.setenv("SHAPEWRIGHT_CACHE", str(tmp_path))
    code = "import sys, shapewright\nshapewright.load_rules('tf').find('Const')\n"
    code += "print('lark' in sys.modules)"
    runs = [subprocess.check_output([sys.executable, "-c", code], text=True) for _ in range(2)]
    assert runs == ["True\n", "False\n"]
