"""Damaged rules, shapes and assumptions give a result or one of our own errors."""

import contextlib
import re
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from shapewright.api.shapes import SizeNames
from shapewright.errors import InputError, RuleError
from shapewright.language import load_rules
from shapewright.language.authoring.review import review
from shapewright.language.authoring.typed_inputs import try_rule
from shapewright.language.format import formatted
from shapewright.language.syntax.source import Lint, Source

SEEDED = settings(derandomize=True, deadline=None, database=None, phases=[Phase.generate])
RULES = b"""dialect tf
def halve(n) = if n % 2 == 0 then n // 2 else ceildiv(n, 2)  # rounds up
op Probe(x: T[*s], axis? = [a]; parts: int >= 1 = 2, mode: "A" | "B" = "A")
  -> (ys...(parts): T[*put(s, i, n)], z: int32[len(s)] = [halve(k) for k in s]) {
  i = axis_in(a ?? 0, len(s))
  require s[i] % parts == 0 else "{s[i]} does not split into {parts}"
  n = match mode { "A" => s[i] // parts; _ => {size: max(s)}.size }
  example [4, 6] -> [2, 6], [2, 6], = [2, 3]
  example float32[5], = 0; parts = 3 -> error "does not split"
}
"""
TOKEN = re.compile(rb'\w+|"[^"\n]*"|[-=]>|[=<>]=|//|\?\?|\.\.\.|\s+|.')
VALUES = b'none dead ? [] [*?] 0 -1 0.5 1e999 "a" true node float32[2] x s _ 10**99'.split()


def damaged(data, random):
    tokens = TOKEN.findall(data)
    i, j = (random.randrange(len(tokens)) for _ in range(2))
    words = [k for k, token in enumerate(tokens) if len(token) == 1 and token.isalnum()]
    match random.randrange(8):
        case 0:
            return data[: random.randrange(len(data))]
        case 1:
            tokens[i] = random.randbytes(1) + tokens[i][1:]
        case 2:
            tokens[i], tokens[j] = tokens[j], tokens[i]
        case 3:
            i, j = random.sample(words, 2)
            tokens[i], tokens[j] = tokens[j], tokens[i]
        case _:
            # Most other damage stops at the parser. This reaches the checks and the evaluation.
            tokens[random.choice(words)] = random.choice(VALUES)
    return b"".join(tokens)


def exercise(path):
    """Formats, checks, loads and applies a file. Returns how far it got."""
    try:
        text = formatted(Source.read(path))
    except RuleError as error:
        assert "would change" not in str(error)
        return "unparsed"
    assert formatted(Source("again", text)) == text
    if any(not isinstance(fault, Lint) for fault in review([path]).faults):
        with pytest.raises(RuleError):
            load_rules("tf", path)
        return "faulty"
    if entry := load_rules("tf", path).find("Probe"):
        for samples in (["[n, ?]", "= -1"], ["[*?]"], ["= [4, 2]", "int32"]):
            with contextlib.suppress(InputError):
                str(try_rule(entry, "Probe", samples, {}).error)
    return "applied"


def test_damaged_rules(tmp_path, monkeypatch):
    monkeypatch.setenv("SHAPEWRIGHT_CACHE", str(tmp_path))
    path, reached = Path(tmp_path, "damaged.shp"), set()

    @settings(SEEDED, max_examples=70)
    @given(st.randoms(use_true_random=True))
    def attempt(random):
        path.write_bytes(damaged(RULES, random))
        reached.add(exercise(path))

    attempt()
    assert reached == {"unparsed", "faulty", "applied"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("op A(x) -> (y) { example dead.shape -> [] }", "2:18: the example cannot be run"),
        ("op A(x) -> (y) { example [] -> [dead.shape[0]] }", "2:18: the example cannot be run"),
        ("op A(x) -> (y) { example flaot32[2] -> [] }", "did you mean 'float32'"),
        ("op A(x; a: [int; 1.5]) -> ()", "2:12: the length of a list must be a whole number"),
        (
            f'op A() -> () {{ require false else "{{{"1" * 90}}}" }}',
            "2:37: this number is too long",
        ),
        (f'import "{"x" * 5000}"', "2:1: there is no file"),
    ],
    ids=range(6),
)
def test_odd_text_gives_a_fault_at_its_place(text, message, tmp_path):
    (path := tmp_path / "odd.shp").write_text(f"dialect tf\n{text}")
    found = review([path])
    (fault,) = (*found.faults, *found.failures)
    assert message in str(fault)


def test_an_assumption_that_exhausts_the_search_for_sizes_is_kept():
    conditions = SizeNames(["1 <= s <= n and s % 512 == 00"]).conditions
    assert sorted(map(str, conditions)) == ["n >= s", "s % 512 == 0", "s >= 1"]


def test_damaged_shapes_and_assumptions():
    reached = set()

    @settings(SEEDED, max_examples=150)
    @given(st.randoms(use_true_random=True))
    def attempt(random):
        shape = damaged(b"[b, (h + 1) // 2, min(w, 4), ?]", random).decode(errors="surrogateescape")
        condition = damaged(b"0 <= h < 9 and w % 2 == 0", random).decode(errors="surrogateescape")
        for read in (lambda: SizeNames().shape(shape), lambda: SizeNames([condition]).conditions):
            try:
                reached.add(type(read()))
            except InputError:
                reached.add(InputError)

    attempt()
    assert reached >= {tuple, list, InputError}
