"""Type faults are found at load, rules that work are never refused, and faults at run time."""

import pytest

import shapewright
from building import model, node, placeholder
from planted_type_faults import plant
from shapewright import Refiner, RuleError, load_rules
from shapewright.language.authoring.examples import failed_examples
from shapewright.language.check import check
from shapewright.language.check.builtins import SIGNATURES
from shapewright.language.library.files import link
from shapewright.language.runtime.builtins import BUILTINS
from shapewright.language.syntax.source import Source

HEAD = 'op A(x: T[*s], ys...; n: int = 1, mode: string = "a", flag: bool = true, free = none)'


def rule(body, output="y: T[*s]"):
    return f"dialect toy\n{HEAD}\n  -> ({output}) {{\n{body}\n}}\n"


def faults(text):
    """Each one's text and message."""
    lines = text.split("\n")
    return [
        (lines[f.at.line - 1][f.at.column - 1 : f.at.end_column - 1], f.message)
        for f in check(link(Source("r.shp", text)))
    ]


@pytest.mark.parametrize(
    ("body", "span", "message"),
    [
        ("do x.shpae", "x.shpae", "a tensor has no field `shpae`; did you mean 'shape'?"),
        ("do {first: 1}.frist", "{first: 1}.frist", "did you mean 'first'?"),
        ("do s.shape", "s.shape", "a list of sizes has no field `shape`"),
        ("do x.contents.shpae", "x.contents.shpae", "did you mean 'shape'?"),
        ("do x with {shap: s}", "shap: s", "did you mean 'shape'?"),
        ("do x with {shape: n}", "n", "a tensor's shape needs a list of sizes, not a size"),
        ('do len(s) + "a"', '"a"', "`+` needs a number, not text"),
        ("do s + [1]", "s", "`+` needs a number, not a list of sizes"),
        ("do n + none", "none", "not `none`"),
        ("do not mode", "mode", "`not` needs a bool, not text"),
        ("do n[0]", "n", "needs a list or a dtype, not a size"),
        ("do s[x]", "x", "an index needs a size, not a tensor"),
        ("do T[s, 1]", "s", "an axis needs a size, not a list of sizes"),
        ("do [*n]", "n", "`*` needs a list, not a size"),
        ("do [1 for y in x]", "x", "`for` needs a list, not a tensor"),
        ("[a, b] = n", "n", "this pattern needs a list, not a size"),
        ("s = n", "s", "`s` is a list of sizes, so it cannot be matched with a size"),
        ("require s == 3", "s == 3", "a list of sizes is never equal to a size"),
        ('require flag else "é \\" {x.rank}"', "x.rank", "no field `rank`"),
        ("do len(x)", "x", "`len` needs a list or text, not a tensor"),
        ("do prod(ys)", "ys", "`prod` needs a list of numbers, not a list of tensors"),
        ("do axis_in(n, s)", "s", "`axis_in` cannot take a list of sizes as `rank`"),
        ("do reduced(x, [0], flag)", "x", "`reduced` cannot take a tensor as `shape`"),
        ("def f(t) = if flag then t.shpae else []\ndo f(x)", "t.shpae", "did you mean 'shape'?"),
        ("do [y + i for [i, y] in enumerate(ys)]", "y", "not a tensor"),
        ("do free + 1\ndo free.shape", "free.shape", "a number has no field"),
        ('m = if flag then 1 else "a"', '"a"', "this branch gives text"),
        ("do 1 + (if flag then n else s)", "s", "`+` needs a number, not a list of sizes"),
        ('m = match mode { "a" => s; _ => n }\ndo [*m]', "m", "`*` needs a list, not a size"),
        ("do if mode == 1 then 1 else 2", "mode == 1", "text is never equal to a size"),
        ("do [free] ?? []", "[free]", "this is never `none`"),
        ("def f(k) = if k == 0 then 1 else k\ndo f(s) + 1", "f(s)", "not a list of sizes"),
        ('do T == "float"', 'T == "float"', "a dtype is never equal to text"),
        ("do n in mode", "n", "`in` text needs text, not a size"),
        ("do n is 1", "1", "write `==`"),
        ('def f(v) = if known(v) then v else ?\ndo f("a") + 1', 'f("a")', "not text"),
        ("declare macs = s", "s", "`macs` needs a size"),
        ("declare relabels = s", "s", "`relabels` needs a tensor"),
        ('quirk "why" when mode', "mode", "`when` needs a bool"),
        ("given x", "x", "`given` needs a bool"),
    ],
)
def test_a_fault_has_its_span(body, span, message):
    found = faults(rule(body))
    assert found[0][0] == span
    assert message in found[0][1]


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("y: T[s]", "an axis needs a size"),
        ("y: n[1]", "needs a dtype"),
        ('y: T[*put(s, 0, "a")]', "not a list of text"),
        ("y: T[] = n", "the value of `y` needs a list"),
        ("y = s", "needs a tensor"),
        ("y... = x", "needs a list of tensors"),
        ("y = x when mode", "`when` needs a bool"),
    ],
)
def test_outputs(output, message):
    ((_, found),) = faults(rule("", output))
    assert message in found


WORKING = [
    # A test tells the branches apart again.
    "v = if flag then 3 else [3]\nm = if flag then v else v[0]",
    "v = if flag then 3 else [3]\nother = not flag\nm = if other then v[0] else v",
    'v = if n > 1 then "many" else 3\nm = if v == "many" then 0 else v',
    'v = if n > 1 then "many" else n\nrequire flag else "{v}"\nm = 3',
    # One definition serves several types.
    "def first(xs) = xs[0]\nm = first(s) + 0 * len(first([x]).shape)",
    "def size(v, is_tensor) = if is_tensor then v.shape[0] else v\nm = size(3, false)",
    "def get(v, k) = if k == 0 then v else v[0]\nm = get(3, 0) * get([1], 1)",
    "def get(v, listed) = if listed then v[0] else v\n"
    "m = if flag then get([3], flag) else get(3, flag)",
    "def get(v) = if flag then v[0] else v\nm = if flag then get([3]) else get(3)",
    'def pad(v) = if v == "same" then 3 else v + 1\nm = pad("same")',
    "def one(listed) = if listed then [3] else 3\ndef two(k) = one(k)\nm = two(false)",
    'def pad(v) = match v { "same" => 0; _ => v + 1 }\nm = pad(s[0] - 1)',
    "r = {a: if flag then 3 else [3]}\nm = if flag then r.a else r.a[0]",
    'd = if flag then "auto" else T\nm = if d == "auto" and "flo" in T then 3 else 0',
    'v = if flag then 3 else "a"\ndef f() = if v == "a" then 0 else v\nm = f()',
    'v = if flag then 3 else "a"\nm = match v { "a" => 0; _ => v }',
    "v = if flag then 3 else [3]\ndef f() = if flag then v else v[0]\nm = f()",
    "def one(v) = match v { 3 => v; [a] => a }\nm = one(3)",
    'def by(how, pads) = if how == "explicit" then pads[0] else 3\nm = by(mode, 0)',
    "def rank(t) = if t is none then 3 else len(t.shape)\nm = rank(none)",
    # Lists and records of several types.
    '[name, m, t] = ["a", 3, x]\ndo [chars(name), t.shape]',
    '[name, *rest] = ["a", *s]\nm = rest[0] + 0 * len(name)',
    'm = sum([v for v in ["skip", 3] if v != "skip"])',
    "r = if flag then {a: 3} else {b: 3}\nm = if flag then r.a else r.b",
    "[i, *rows] = iterate [i, *rows] = [0, *repeat(dead, 1)] while i < 1 {\n"
    "[i + 1, *[if r is dead then x else T[*r.shape] for r in rows]] }\nm = 3",
    # What the run time takes.
    'm = true + true + len("a")\nrequire len(s)',
    'do ["float32"[2], T == "int32", s[none:], sorted("ba"), min(*s, 9), min(*[s])]\nm = 3',
    'do if flag then write(x, 1) else []\nm = if flag then 3 else { require false; "no" }',
    "do [x.contents.values, x.contents.type, x.contents.share, x.contents.k_shape]\nm = 3",
    # A file's own definitions hide the builtins and the prelude, without changing the prelude.
    "def len(a, b) = a + b\ndef count(t) = t.shape\nm = len(count(x)[0], sign(0))",
    "def all(v) = v > 0\nrequire all(3)\nm = 3",
]


@pytest.mark.parametrize("body", WORKING)
def test_a_rule_that_works_is_not_refused(body):
    text = rule(f"{body}\nexample float32[3] -> [3]", "y: T[m]")
    (entry,) = load_rules("toy", text=text).versions("A")
    assert list(failed_examples(entry)) == []
    assert faults(text) == []


def test_a_top_level_definition_hides_a_builtin_and_the_prelude():
    text = "dialect toy\ndef len(a, b) = a + b\ndef from_end(t) = t.shape[0]\n"
    text += "op A(x: [*s]) -> (y: [len(from_end(x), axis_in(-1, 4))])"
    graph = Refiner(load_rules("toy", text=text)).add_input("x", "float32", [2])
    assert graph.add_node("y", "A", ["x"])["y"].shape == (5,)


def test_an_attribute_without_a_domain_may_be_anything_but_its_default_must_work():
    head = "dialect toy\nop A(x; k = 1, flag = false) -> "
    assert faults(head + "(y: [if flag then k[0] else k])") == []
    assert faults(head + '(y: [if k == "same" then 0 else k])') == []
    assert faults(head + "(y: [*k])")[0][0] == "k"


@pytest.mark.parametrize(
    ("step", "depth"),
    [("[{0}(x), {0}([x])]", 16), ("{0}({0}([x, x]))", 16), ("{0}({{a: x, b: x}})", 100)],
)
def test_definitions_that_keep_doubling_are_checked_quickly(step, depth):
    lines = [f"def f{i + 1}(x) = {step.format(f'f{i}')}" for i in range(depth)]
    assert faults("\n".join(["def f0(x) = x", *lines])) == []


def test_every_signature_is_that_of_a_builtin():
    assert SIGNATURES.keys() <= BUILTINS.keys()


def test_planted_faults_are_found():
    """So small a sample only shows a collapse. The benchmark measures the share."""
    planted = plant(["onnx/joining.shp", "tf/padding.shp", "tf/matmul.shp"], 24, seed=0)
    assert sum(each.found for each in planted) >= 19


def test_a_type_fault_stops_the_load():
    with pytest.raises(RuleError, match=r"<text>:4:4: a tensor has no field `shpae`"):
        load_rules("toy", text=rule("do x.shpae").replace("\n", "\r\n"))


AT_RUN_TIME = """dialect tf
op Grow(x: T[n], extra?; by = none) -> (y: T[m]) {
  step = by ?? len(extra.shape)
  m = n + index_in(step, 9)
}
"""


def grown(tmp_path, strict=False, **attrs):
    (tmp_path / "r.shp").write_text(AT_RUN_TIME)
    graph = model(placeholder("x"), node("y", "Grow", "x", **attrs))
    return shapewright.infer(graph, {"x": "[k]"}, rules=[tmp_path / "r.shp"], strict=strict)


def test_a_fault_at_run_time_is_the_rules_and_has_its_line(tmp_path):
    (warning,) = grown(tmp_path).warnings
    assert warning.rule.endswith("r.shp:3")
    assert f"the rule has a fault at {warning.rule}: none has no field `shape`" in warning.message
    strict = grown(tmp_path, strict=True)
    assert ([error.rule for error in strict.errors], strict.warnings) == ([warning.rule], ())


def test_an_attribute_of_the_wrong_kind_is_the_models(tmp_path):
    result = grown(tmp_path, strict=True, by="two")
    (warning,) = result.warnings
    assert "the attribute `by` is 'two', but `<=` needs a number, not text" in warning.message
    assert "r.shp:4, in prelude.shp:" in warning.rule
    assert not result.errors
