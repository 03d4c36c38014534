"""`check`, `try`, `rules` and `fmt`."""

import json
import shlex
from pathlib import Path

import pytest

from shapewright.language import load_rules
from shapewright.language.library.files import LIBRARY

GOOD = """dialect tf

# Größe: twice as long.
op Twice(x: T[n]; names: [string] = [], times = 2, label = "") -> (y: T[times * n], z: [size]) {
  size = len(names) + len(chars(label))

  example [3] -> [6]
}
"""


@pytest.fixture
def write(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name, text: Path(name).write_bytes(text.encode())


@pytest.mark.parametrize("command", ["check", "try", "rules", "new", "fmt"])
def test_help_has_examples(run, command):
    assert f"  shapewright {command} " in run(command, "--help").stdout.partition("Examples:")[2]


def test_check_shows_all_static_faults_once(run, write, golden):
    write("a.shp", "dialect tf\nop A(x) -> y\nop Fine(x) -> (y)\nop B(x -> (y)\n")
    write("b.shp", 'import "a.shp"\n')
    write("c.shp", "dialect tf\nop C(x) -> (y: [m, size(x)])\nop C(x) -> (y) { example -> [] }\n")
    write("d.shp", 'dialect tf\nimport "c.shp"\nop D(x) -> (y: [q]) # \x1b[31m\n')
    result = run("check", ".", "c.shp")
    assert result.exit_code == 2
    golden("check_faults.txt", result.output)
    answer = json.loads(run("check", "c.shp", "--json").stdout)
    assert [(f["line"], f["column"]) for f in answer["faults"]] == [(2, 17), (2, 20), (3, 1)]
    assert (answer["faults"][2]["related"]["line"], answer["examples"]) == (2, 0)


def test_check_runs_the_examples(run, write, golden):
    write("good.shp", GOOD)
    assert run("check", "good.shp").exit_code == 0
    write("bad.shp", GOOD.replace("[6]", '[7]\n  example [] -> []\n  example [1] -> error "no"'))
    result = run("check", "bad.shp")
    assert result.exit_code == 1
    golden("check_examples.txt", result.output)
    assert len(json.loads(run("check", "bad.shp", "--json").stdout)["failures"]) == 3


def test_check_takes_shipped_files_but_not_copies_of_them(run, write):
    shipped = LIBRARY / "tf" / "slicing.shp"
    assert run("check", shipped, LIBRARY / "prelude.shp").exit_code == 0
    write("copy.shp", shipped.read_text("utf-8"))
    assert "`Slice` already has a rule" in run("check", "copy.shp").stderr


@pytest.mark.parametrize("command", ["check", "fmt"])
@pytest.mark.parametrize(
    ("path", "cause"),
    [("gone.shp", "cannot read"), ("x" * 300, "cannot read"), (".", "no .shp file")],
)
def test_unusable_paths(run, write, command, path, cause):
    result = run(command, path)
    assert (result.exit_code, cause in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("line", "first"),
    [
        ("BatchMatMulV2 '[8, ?, 3]' '[3, n]'", "output: [8, ?, n]"),
        ("MatMul '[8, ?, 3]' '[3, n]' --dialect onnx", "Y: [8, ?, n]"),
        ("MatMul '[2, 3]' '[n, 3]' --attr transpose_b=True", "product: [2, n]"),
        ("Einsum '[a, b]' '[b, c]' --attr 'equation=ij,jk->ik'", "output: [a, c]"),
        ("Shape '[n, 3]' --attr out_type=int64", "output: int64[2] = [n, 3]"),
        ("Unsqueeze '[n]' --attr 'axes=[0]' --opset 11", "expanded: [1, n]"),
        ("Unsqueeze '[n]' '= [1]' --opset 13", "expanded: [n, 1]"),
        ("Split '[6]' --opset 13 --outputs 3", "outputs[0]: [2]"),
        ("Switch '[n]' '= true'", "output_false: dead"),
        ("FastGelu '[n]'", "Y: [n]"),
        ("Twice '[n]' --attr times=3 --rules good.shp", "y: [3 * n]"),
    ],
)
def test_try(run, write, line, first):
    write("good.shp", GOOD)
    result = run("try", *shlex.split(line))
    assert (result.exit_code, result.stdout.splitlines()[0], result.stderr) == (0, first, "")


def test_try_reads_words_as_strings_and_warns_of_a_slip(run, write):
    write("good.shp", GOOD)
    attrs = ["--attr=names=[Relu, Tanh]", "--attr=label=1+2", "--attr=time=3"]
    result = run("try", "Twice", "[n]", *attrs, "--rules", "good.shp")
    assert result.stdout == "y: [2 * n]\nz: [5]\nrule: good.shp:4\n"
    assert "'time'; did you mean 'times'?" in result.stderr


def test_try_reports_a_rejection_as_json(run):
    result = run("try", "MatMul", "[2, 3]", "[4, 5]", "--json")
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["outputs"]) == (1, [])
    assert {"3", "4"} <= set(answer["error"]["message"])


def test_try_refuses_what_it_cannot_read(run, write, golden):
    write("good.shp", GOOD)
    samples = ["[3,", "flaot32[3]", "[-1]", "[None]", "[0.5]", "[[1]]", "[1 // 0]", "[lenn(a)]", ""]
    calls = [["Twice", sample] for sample in samples]
    calls += [["Twice", "[1]", "--attr", attr] for attr in ("times", "names=[1,", "times=f(1)")]
    calls += [["twice"], ["Twice", "--attr=a=1", "--attr=a=2"], ["Range", "--opset=3"]]
    results = [run("try", *words, "--rules", "good.shp") for words in calls]
    assert {result.exit_code for result in results} == {2}
    golden("try_refusals.txt", "".join(result.output for result in results))


def test_rules_lists_the_ops(run):
    ops = list(load_rules("onnx"))
    assert run("rules", "--dialect", "onnx").stdout.splitlines() == [f"onnx  {op}" for op in ops]
    listed = json.loads(run("rules", "--json").stdout)["ops"]
    assert {"tf": list(load_rules("tf")), "onnx": ops}.items() <= listed.items()


def test_rules_shows_every_version_where_it_stands(run):
    found = json.loads(run("rules", "Squeeze", "--json").stdout)["rules"]
    assert {("tf", 0), ("onnx", 13)} < {(rule["dialect"], rule["since"]) for rule in found}
    for rule in found:
        text = (LIBRARY / rule["file"]).read_text("utf-8")
        assert rule["source"] in text
        assert text.split("\n")[rule["line"] - 1].startswith("op Squeeze")


@pytest.mark.parametrize(
    "text",
    [GOOD.replace("\n", "\r\n"), "\ufeff" + GOOD, GOOD.replace("  ", "\t"), GOOD.rstrip()],
    ids=["crlf", "bom", "tabs", "no last newline"],
)
def test_files_from_other_editors(run, write, text):
    write("a.shp", text)
    assert run("check", "a.shp").stdout == "1 file: 1 rule, 1 example, 0 failed\n"
    assert run("fmt", "--check", "a.shp").exit_code == 1
    assert Path("a.shp").read_bytes() == text.encode()
    assert run("fmt", "a.shp").stdout == "formatted a.shp\n1 file: 1 changed\n"
    assert Path("a.shp").read_bytes() == GOOD.encode()
    assert run("fmt", "--check", "a.shp").exit_code == 0


def test_fmt_leaves_a_broken_file_and_formats_the_rest(run, write):
    write("a.shp", "op A(x) -> y")
    write("b.shp", "def f(x)=x")
    result = run("fmt", ".", "--json")
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["changed"]) == (2, ["b.shp"])
    assert "a.shp:1:12" in answer["errors"][0]
    assert "the outputs go in parentheses" in answer["errors"][0]
    texts = {path.name: path.read_text() for path in Path().iterdir()}
    assert texts == {"a.shp": "op A(x) -> y", "b.shp": "def f(x) = x\n"}
