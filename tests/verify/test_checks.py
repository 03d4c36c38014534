"""Each check, on rules that are right and rules with a planted fault, against NumPy."""

import dataclasses
import re
from pathlib import Path

import pytest

from shapewright.errors import InputError
from shapewright.language.authoring.examples import failed_examples
from shapewright.language.library.files import link
from shapewright.language.library.ruleset import Entry
from shapewright.language.syntax.source import Source
from shapewright.verify import Oracle, verify, verify_rule


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    """Verifies the text of a rule against a function of tests/numpy_kernels.py."""
    oracles = {}

    def run(text, kernel, patience=20, **options):
        if kernel not in oracles:
            with pytest.MonkeyPatch.context() as patch:
                patch.chdir(Path(__file__).parents[1])
                oracles[kernel] = Oracle(f"numpy_kernels:{kernel}", patience=patience)
        entry = entry_of(text, tmp_path_factory.mktemp("rule"))
        return verify_rule(entry, entry.rule.ops[0], oracles[kernel], **options)

    yield run
    for oracle in oracles.values():
        oracle.close()


def entry_of(text, folder):
    path = folder / "my.shp"
    path.write_text(f"dialect tf\n{text}\n")
    unit = link(Source.read(path, "my.shp"))
    return Entry(unit, unit.module.rules[0])


RIGHT = [
    ("op F(x: T[*s]) -> (y: T[*s] = x.value)", "same"),
    ("op F(a: T[m, k], b: T[k, n]) -> (y: T[m, n])", "product"),
    ("op F(a: T[*p], b: T[*q]) -> (y: T[*broadcast(p, q)])", "add"),
    ("op F(x: [*s]) -> (a: int64[n], b: int64[n]) { n = some(0, prod(s)) }", "nonzero"),
]


@pytest.mark.parametrize(("text", "kernel"), RIGHT)
def test_a_right_rule_passes(check, text, kernel):
    report = check(text, kernel)
    assert (report.status, report.valid, report.notes) == ("passed", 100, ())


WRONG = [
    ("op F(x: T[*s]) -> (y: T[*s, 1])", "same", "exact"),
    ("op F(x: T[*s]) -> (y: float32[*s])", "same", "exact"),
    ("op F(x: T[*s]) -> (y: T[*s] = x.value)", "twice", "exact"),
    ("op F(a: T[m, k], b: T[k, n]) -> (y: T[n, m])", "product", "exact"),
    (
        "op F(x: [*s]) -> (a: int64[n], b: int64[n]) { n = some(1, prod(s) + 1) }",
        "nonzero",
        "exact",
    ),
    ("op F(a: T[*s], b: T[*s]) -> (y: T[*s])", "add", "accepts"),
    ("op F(x: T[*s]) -> (y: T[*[if known(n) then n else 1 for n in s]])", "same", "sound"),
    ("op F(x: T[*s]) -> (y: T[*[if known(n) then n else max(n, 1) for n in s]])", "same", "sound"),
    ("op F(x: T[*s]) -> (y: T[*s]) { require known(len(s)) }", "same", "sound"),
    ("op F(x: T[*s]) -> (y: T[*if known(x.value) then [*?] else s])", "same", "monotone"),
]


@pytest.mark.parametrize(("text", "kernel", "kind"), WRONG)
def test_a_fault_is_found_and_its_example_fails(check, tmp_path, text, kernel, kind):
    report = check(text, kernel)
    [failure, *_] = [each for each in report.failures if each.check == kind]
    opened = text.removesuffix("}") if text.endswith("}") else f"{text} {{"
    [fault] = failed_examples(entry_of(f"{opened}\n{failure.example}\n}}", tmp_path))
    assert fault.message.startswith("the rule")


HEAD = "op F(x: T[n], count: I[] = [k]) -> (y: [k]) {{ require k {} 3 * n + 17 }}"
CELL = """op F(x: T[batch, inputs], state: T[{}], weights: T[rows, gates], bias: T[cells])
  -> (y: [batch, cells]) {{ require rows == inputs + cells and gates == 4 * cells }}"""
PADDED = "op F(x: T[n], buffer: T[m]) -> (y: [n]) {{ require m == {} }}"
TENTH = "op F(x: T[*s]) -> (y: T[*s] = [v {} for v in x.value]) {{ given T == float32 }}"


@pytest.mark.parametrize(
    ("form", "right", "wrong", "kernel"),
    [
        pytest.param(HEAD, "<=", "<", "head", id="at an edge that chance does not hit"),
        pytest.param(CELL, "batch, cells", "cells, batch", "cell", id="among tied sizes"),
        pytest.param(PADDED, "7 * n + 40", "n + 1", "padded", id="as the kernel's message tells"),
        pytest.param(TENTH, "* convert(float32, 0.1)", "/ 10", "tenth", id="in the last bit"),
    ],
)
def test_a_subtle_fault_is_found(check, form, right, wrong, kernel):
    assert check(form.format(right), kernel).status == "passed"
    assert check(form.format(wrong), kernel).status == "failed"


def test_a_false_condition_is_unsound(check):
    text = "op F(x: T[*s]) -> (y: T[*s]) { require all([known(n) or n != 2 for n in s]) }"
    assert "requires" in check(text, "same").failures[0].message


def test_outputs_that_share_an_unknown_must_agree(check):
    text = "op F(x: [*s]) -> (a: int64[n], b: int64[n + 1]) { n = some(0, 999) }"
    assert check(text, "nonzero").status == "failed"


def test_a_failure_is_shrunk(check):
    [failure] = check("op F(x: float32[*s]) -> (y: float32[*s, 1])", "same").failures
    assert failure.example == "example float32[] -> float32[]"


def test_sizes_that_must_agree_are_shrunk_together(check):
    text = "op F(a: T[m, k], b: T[k, n]) -> (y: T[m, k]) { example [5, 6], [6, 4] -> [5, 6] }"
    [failure] = check(text, "product", examples=5).failures
    sizes = [int(n) for n in re.findall(r"\b\d+\b", failure.example.partition("->")[0])]
    assert sizes in ([1, 1, 1, 2], [1, 2, 2, 1])


def test_hints_give_attributes_and_data(check):
    rule = "op F(text: string[]; mode: string) -> (y: float32[3])"
    assert check(rule, "parse").status == "unverified"
    hints = '{ given mode in ["csv"]; given text.value == ["1,2,3"] }'
    assert check(f"{rule} {hints}", "parse").status == "passed"


def test_a_hint_excuses_what_the_signature_rejects(check):
    text = "op F(a: T[*s], b: T[*s]) -> (y: T[*s]) { given a.shape == b.shape }"
    assert check(text, "add").status == "passed"


def test_an_example_is_a_seed(check):
    example = 'example string[] = ["1,2,3"]; mode = "csv" -> [3]'
    rule = f"op F(text: string; mode: string) -> (y: [3]) {{ {example} }}"
    assert check(rule, "parse").status == "passed"


def test_unreached_branches_are_listed(check):
    text = "op F(x: T[*s]) -> (y: T[*if true then s\n else []])"
    assert check(text, "same").unreached == ("my.shp:3",)


def test_notes_show_a_lax_rule_and_a_vague_one(check):
    report = check("op F(a: T[m, _], b: T[_, n]) -> (y: T[m, ?])", "product")
    assert (report.status, [note.check for note in report.notes]) == ("passed", ["vague", "lax"])


def test_a_crash_costs_one_case(check):
    report = check("op F(x: T[*s]) -> (y: T[*s])", "fragile", examples=30)
    assert (report.valid, [note.check for note in report.notes]) == (30, ["crash"])


def test_a_kernel_that_hangs_leaves_the_rule_unverified(check):
    report = check("op F(x: T[*s]) -> (y: T[*s])", "stuck", patience=0.1)
    assert report.status == "unverified"
    assert "hangs" in report.reason


def test_the_reason_quotes_the_kernel_as_plain_text(check):
    reason = check("op F(x: T[*s]) -> (y: T[*s])", "refuse").reason
    assert "never" in reason
    assert reason.isprintable()


def test_the_seed_alone_decides_the_report(tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1])
    path = tmp_path / "my.shp"
    path.write_text("dialect tf\nop F | G(a: T[m, _], b: T[_, n]) -> (y: T[m, n])\n")

    def run(**options):
        reports = verify(path, oracle="numpy_kernels:product", examples=20, **options)
        return [dataclasses.replace(report, seed=0) for report in reports]

    assert run() == run(jobs=2) != run(seed=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "name the rule files"),
        ({"dialect": "tf", "ops": ["Tanhh"]}, "did you mean 'Tanh'"),
        ({"dialect": "tf", "ops": ["Tanh"], "oracle": "nonsense"}, "module:function"),
        ({"dialect": "tf", "ops": ["Tanh"], "oracle": "no_such_module:f"}, "cannot load"),
    ],
)
def test_an_unusable_call_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        verify(**options)


def test_a_hint_gives_binary_data(check):
    rule = "op F(data: string[]) -> (y: uint8[2, 2])"
    assert check(rule, "picture").status == "unverified"
    hint = '{ given data.value == ["base64:iVBORw=="] }'
    assert check(f"{rule} {hint}", "picture").status == "passed"


def test_an_example_whose_formula_goes_below_zero_is_a_seed(check):
    text = "op F(x: T[*s]) -> (y: T[*s]) { example [n - 9, 2] -> [n - 9, 2] }"
    assert check(text, "same", examples=30).status == "passed"


def test_two_degrees_of_abstraction_are_compared(check):
    """The rule is exact on concrete inputs, so only one view against another shows the fault."""
    text = """op F(x: T[a, b]) -> (y: T[*if known(a) and not known(b) then [*?] else [a, b]]) {
      given len(x.shape) == 2
    }"""
    [failure] = check(text, "same").failures
    assert failure.check == "monotone"


def test_a_rule_that_is_too_slow_to_screen_is_still_judged(check):
    work = "require all([i + j >= 0 for i in range(300) for j in range(300)])"
    assert check(f"op F(x: T[*s]) -> (y: T[*s]) {{ {work} }}", "same", examples=2).valid == 2


def test_an_error_of_the_verifier_fails_one_rule(check, monkeypatch):
    def broken(*_):
        raise KeyError("lost")

    monkeypatch.setattr("shapewright.verify.check.properties.abstracted", broken)
    [failure] = check("op F(x: T[*s]) -> (y: T[*s])", "same").failures
    assert failure.check == "error"
    assert "KeyError: 'lost'" in failure.message


@pytest.mark.parametrize(
    "test",
    [
        'mode != "csv" or text.value != ["1,2,3"]',
        'not (mode == "csv" and text.value in [["1,2,3"]])',
        'mode not in ["csv"] or not text.value == ["1,2,3"]',
    ],
)
def test_a_quirk_steers_as_its_opposite_would(check, test):
    rule = f'op F(text: string[]; mode: string) -> (y: float32[3]) {{ quirk "odd" when {test} }}'
    assert check(rule, "parse", examples=1).status == "passed"


@pytest.mark.parametrize(
    ("hint", "status"),
    [
        ("given a.shape == b.shape", "failed"),
        ('quirk "it broadcasts" when a.shape != b.shape', "passed"),
    ],
)
def test_a_given_that_hides_a_failure_can_be_found(tmp_path, hint, status):
    path = tmp_path / "my.shp"
    path.write_text(f"dialect tf\nop F(a: T[*s], b: T[*s]) -> (y: T[*s]) {{ {hint} }}\n")
    [report] = verify(path, oracle="numpy:add", examples=30, ignore_given=True)
    assert report.status == status


def test_a_named_size_may_be_zero(check):
    """The rule is right of every number, and of every name but one that stands for 0."""
    text = "op F(x: T[n]) -> (y: T[if known(n) then n else max(n, 1)]) { given len(x.shape) == 1 }"
    [failure] = check(text, "same", examples=10).failures
    assert (failure.check, failure.details[1][-3:]) == ("sound", "[0]")


def test_an_op_may_be_named_without_its_domain(tmp_path):
    path = tmp_path / "my.shp"
    path.write_text('dialect onnx\ndomain "com.example"\nop Same(x: T[*s]) -> (y: T[*s])\n')
    [report] = verify(path, ops=["Same"], oracle="numpy:copy", examples=1)
    assert (report.op, report.status) == ("com.example.Same", "passed")
