"""`shapewright lsp`, through a client of the protocol. `‸` marks the cursor in a text."""

import re
import sys
from pathlib import Path
from random import Random

import pytest

pytest.importorskip("pygls")

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.uris import to_fs_path

from editor_client import Editor, offset, position
from shapewright.language.authoring.review import review
from shapewright.language.library.files import LIBRARY

RULES = """dialect toy

# Twice a size, <b>for</b> `x`.
def doublé(n) = 2 * n

op Grow(x: T[*batch, côté]; mode: "😀" | "a" = "a", times: int = 1) -> (y: T[*batch, size]) {
  def scaled(n) = times * doublé(n)
  size = scaled(côté)
  require mode == "😀" or axis_in(-1, len(x.shape)) >= 0 else "😀 {côté}\u2028is wrong"

  example [3, 4]; times = 2 -> [3, 16]
}

op Other(x: [côté]) since 3 -> (y: [doublé(côté)]) {
  example [3] -> [6]
}
""".replace("\n", "\r\n")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("règles à 100%").resolve()


@pytest.fixture(scope="module")
def session(root):
    editor = Editor(root)
    yield editor
    assert editor.leave() == (0, "")
    assert editor.complaints == []


@pytest.fixture
def editor(session, root):
    yield session
    for uri in list(session.texts):
        assert session.close(uri) == []
    for path in root.rglob("*.shp"):
        path.unlink()


@pytest.fixture
def uri(root):
    return (root / "mes règles.shp").as_uri()


@pytest.fixture
def ask(editor, uri):
    """Asks at the cursor, once the first `old` of the rules has become `new`."""

    def ask(method, new, old=None, text=RULES, **fields):
        old = new.replace("‸", "") if old is None else old
        assert old in text
        before, after = text.replace(old, new, 1).split("‸")
        editor.write(uri, before + after)
        return editor.ask(method, uri, position=position(before, len(before)), **fields)

    return ask


def within(text, where):
    return text[offset(text, where.start) : offset(text, where.end)]


def edited(text, edits):
    for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
        start, stop = offset(text, edit.range.start), offset(text, edit.range.end)
        text = text[:start] + edit.new_text + text[stop:]
    return text


def faults(editor, uri, text):
    return [(within(text, each.range), each.message) for each in editor.write(uri, text)]


# ---------------------------------------------------------------- diagnostics


@pytest.mark.parametrize(
    ("old", "new", "span", "message"),
    [
        ("x.shape", "x.shpae", "x.shpae", "no field `shpae`; did you mean 'shape'?"),
        ("{côté}", "{coté}", "coté", "`coté` is not bound; did you mean 'côté'?"),
        (">= 0", ">= ,", ",", "expected an expression"),
        ("[3, 16]", "[3, 8]", "example [3, 4]; times = 2 -> [3, 8]", "the rule gives [3, 16]"),
        ("doublé(côté)", "doublé(x)", "x", "`doublé` cannot take a tensor as `n`"),
        ("Other(x: [côté]) since 3", "Grow(x: [côté])", "op Grow", "already has a rule"),
        ("toy", 'toy\r\nimport "absent.shp"', 'import "absent.shp"', "there is no file"),
        ("dialect toy", "", "op Grow", "needs a `dialect NAME` line"),
    ],
)
def test_a_fault_comes_and_goes(editor, uri, old, new, span, message):
    assert editor.write(uri, RULES) == []
    ((found, said),) = faults(editor, uri, RULES.replace(old, new))
    assert found.startswith(span)
    assert message in said
    assert editor.write(uri, RULES) == []


def test_an_edit_to_a_definition_reaches_the_examples_that_use_it(editor, uri):
    editor.write(uri, RULES)
    found = faults(editor, uri, RULES.replace("2 * n", "3 * n"))
    assert [message for _, message in found] == ["the rule gives [3, 24]", "the rule gives [9]"]


def test_a_half_written_rule_hides_no_fault_of_another(editor, uri):
    text = RULES.replace("scaled(côté)", "scaled(cô").replace("-> [6]", "-> [7]")
    text += 'def wrong(s) = len(s) + "a"\r\nop Last(x: ['
    assert [span for span, _ in faults(editor, uri, text)] == [
        "require",
        "example [3] -> [7]",
        '"a"',
        "[",
    ]


def test_the_callers_of_a_half_written_definition_are_left_alone(editor, uri):
    ((_, message),) = faults(editor, uri, RULES.replace("doublé(n) = 2 * n", "doublé("))
    assert message.endswith("found the end of the declaration")


def test_a_lint_is_a_warning_and_a_second_place_is_related(editor, uri):
    text = RULES.replace("  size =", '  other = if côté > 1 then 1 else "a"\r\n  size =')
    (found,) = editor.write(uri, text)
    assert found.severity == types.DiagnosticSeverity.Warning
    assert within(text, found.related_information[0].location.range) == "1"


def test_a_byte_order_mark_counts_in_its_line(editor, uri):
    assert faults(editor, uri, "\ufeffdef f(x) = y") == [("y", "`y` is not bound")]


def test_an_importer_follows_the_unsaved_text_of_its_import(editor, uri, root):
    (root / "steps.shp").write_text("def step(n) = n + 1")
    text = 'import "steps.shp"\ndialect toy\nop A(x: [n]) -> (y: [step(n)]) { example [1] -> [2] }'
    assert editor.write(uri, text) == []
    for body, message in [("n + 2", "the rule gives [3]"), ("m", "this file has a fault")]:
        editor.write((root / "steps.shp").as_uri(), f"def step(n) = {body}")
        assert [each.message for each in editor.diagnostics(uri, editor.versions[uri])] == [message]
    editor.close((root / "steps.shp").as_uri())
    assert editor.diagnostics(uri, editor.versions[uri]) == []


@pytest.mark.parametrize("name", ["prelude.shp", "tf/matmul.shp"])
def test_a_shipped_file_needs_no_override(editor, name):
    path = LIBRARY / name
    assert editor.write(path.as_uri(), "\n" + path.read_text("utf-8")) == []


def test_a_text_in_no_file(editor):
    assert faults(editor, "untitled:1", "def f(x) = y") == [("y", "`y` is not bound")]


def test_after_any_edits_the_faults_are_those_of_check(editor, uri, root):
    random, path = Random(0), root / "copy.shp"
    slips = [("2 * n", "[n]"), ("2 * n", "n"), ("times * ", ""), ("def doublé", "def double")]
    slips += [("\r\n\r\n", "\r\n\r\n\r\n"), ("x.shape", "x"), ("2 * n", "doublé(n)"), ("[6]", "[]")]
    for _ in range(25):
        text = RULES
        for old, new in random.sample(slips, 2):
            text = text.replace(old, new)
        path.write_bytes(text.encode())
        checked = review([path])
        found = {(each.range.start.line + 1, each.message) for each in editor.write(uri, text)}
        expected = {(f.at.line, f.message) for f in (*checked.faults, *checked.failures)}
        # `check` runs no example while there is a static fault.
        extra = {each for each in found - expected if checked.faults and "rule gives" in each[1]}
        assert found - extra == expected


def test_everything_is_answered_at_any_stage_of_typing(editor, uri):
    for length in range(0, len(RULES), 11):
        text = RULES[:length].removesuffix("\r")
        end = position(text, len(text))
        editor.write(uri, text)
        editor.ask("hover", uri, position=end)
        editor.ask("completion", uri, position=end)
        editor.ask("inlayHint", uri, range=types.Range(types.Position(0, 0), end))
        names = [symbol.name for symbol in editor.ask("documentSymbol", uri)]
        assert ("Grow" in names) == ("op Grow" in text)


# ---------------------------------------------------------------- names


@pytest.mark.parametrize(
    ("place", "shown"),
    [
        ("*ba‸tch", ["batch: [size]"]),
        ("{côté‸}", ["côté: size"]),
        ("x.sh‸ape", ["shape: [size]"]),
        ("len(‸x.", ["x: tensor"]),
        ("ti‸mes = 2", ["times: size"]),
        ("* dou‸blé", ["def doublé(n: number) -> size", r"Twice a size, \<b\>for\</b\> `x`."]),
        ("= sca‸led", ["def scaled(n: number) -> size", "= times * doublé(n)"]),
        ("l‸en(", ["len(items: [?] | text) -> size"]),
    ],
)
def test_hover(ask, place, shown):
    value = ask("hover", place).contents.value
    assert [part for part in shown if part not in value] == []


def test_the_prelude_has_comments_and_can_be_gone_to(ask):
    text = (LIBRARY / "prelude.shp").read_text("utf-8")
    comment, name = re.search(r"([\w ]{12,})\.\ndef (\w+)", text).groups()
    target = ask("definition", f"{name}‸", "axis_in")
    assert Path(to_fs_path(target.uri)) == (LIBRARY / "prelude.shp").resolve()
    assert within(text, target.range) == name
    assert comment.strip() in ask("hover", f"{name}‸", "axis_in").contents.value


def test_definition(ask, uri):
    target = ask("definition", "{cô‸té}")
    assert (target.uri, offset(RULES, target.range.start)) == (uri, RULES.index("côté"))
    assert ask("definition", 'toy\nimport "tf/win‸dows.shp"', "toy").uri.endswith("tf/windows.shp")
    assert ask("definition", "l‸en(") is None
    assert ask("hover", "# Twi‸ce") is None


def test_names_are_known_beyond_a_half_written_line(ask):
    text = RULES.replace("scaled(côté)", "scaled(côté) )")
    assert "côté: size" in ask("hover", "{cô‸té}", text=text).contents.value


@pytest.mark.parametrize(("declared", "lines"), [(True, [5, 7, 8]), (False, [7, 8])])
def test_references_keep_to_one_variable(ask, declared, lines):
    found = ask("references", "(cô‸té)", context=types.ReferenceContext(declared))
    assert [each.range.start.line for each in found] == lines


@pytest.mark.parametrize(
    ("place", "old", "new", "spelt", "count"),
    [
        ("{cô‸té}", "côté", "side", "side", 3),
        ("ti‸mes:", "times", "op", "`op`", 3),
        ("def dou‸blé", "doublé", "twice", "twice", 3),
        ("= sca‸led", "scaled", "size", "size", 2),
        ("x: ‸T", "T[", "U", "U[", 2),
    ],
)
def test_rename(ask, editor, uri, place, old, new, spelt, count):
    text = edited(RULES, ask("rename", place, new_name=new).changes[uri])
    assert text == RULES.replace(old, spelt, count)
    assert editor.write(uri, text) == []


def test_rename_reaches_importers_that_are_not_open(ask, root, uri):
    (root / "below").mkdir(exist_ok=True)
    user, stranger = root / "below" / "user.shp", root / "stranger.shp"
    user.write_text('import "../mes règles.shp"\ndef f(x) = doublé(x)', "utf-8")
    stranger.write_text("def doublé(x) = x\ndef g(x) = doublé(x)", "utf-8")
    Path(to_fs_path(uri)).write_text("")
    changes = ask("rename", "def dou‸blé", new_name="g").changes
    assert set(changes) == {uri, user.as_uri()}
    assert edited(user.read_text("utf-8"), changes[user.as_uri()]).endswith("= g(x)")
    with pytest.raises(JsonRpcException, match="already has a meaning"):
        ask("rename", "def dou‸blé", new_name="f")


@pytest.mark.parametrize(
    ("place", "new", "message"),
    [
        ("(cô‸té)", "size", "already has a meaning"),
        ("ti‸mes:", "n", "already has a meaning"),
        ("(cô‸té)", "float32", "already has a meaning"),
        ("= sca‸led", "doublé", "already has a meaning"),
        ("def dou‸blé", "len", "already has a meaning"),
        ("(cô‸té)", "a b", "is not a name"),
        ("axis‸_in", "mine", "belongs to the shipped library"),
        ("x.sh‸ape", "form", "only a variable or a definition"),
    ],
)
def test_a_rename_that_would_change_a_meaning_is_refused(ask, place, new, message):
    with pytest.raises(JsonRpcException, match=message):
        ask("rename", place, new_name=new)


def test_no_rename_where_a_syntax_error_may_hide_a_use(ask):
    with pytest.raises(JsonRpcException, match=r"syntax error at .*:8 may hide"):
        ask("rename", "{cô‸té}", text=RULES.replace("size =", "size = ,"), new_name="side")


# ---------------------------------------------------------------- writing


@pytest.mark.parametrize(
    ("new", "offered", "withheld"),
    [
        ("x.‸", "shape dtype value contents", "len"),
        ("len(x.sh‸", "shape", "x"),
        ("x with {‸}", "shape", "x"),
        ("{first: 1}.‸", "first", "shape"),
        ("node.‸", "version", "shape"),
        ("ax‸", "axis_in len doublé scaled côté times float32 if", "size shape"),
        ("1 + (‸", "axis_in batch", "shape"),
        ("[‸ for item in batch]", "item", "n"),
        ('1 else "😀 {x.‸}"', "shape", "len"),
        ("1\r\n  req‸", "require example size", "shape"),
        ("1\r\n  example [1]; times = 1, ‸", "mode T", "times len"),
        ("1\r\n  declare ‸", "macs", "len"),
        ("1 # x.‸", "", "shape len"),
        ('"a ‸"', "", "len"),
    ],
)
def test_completion(ask, new, offered, withheld):
    labels = {item.label for item in ask("completion", new, "scaled(côté)").items}
    assert labels >= set(offered.split())
    assert labels.isdisjoint(withheld.split())


@pytest.mark.parametrize(
    ("text", "offered"),
    [("di‸", "dialect"), ("dialect ‸", "onnx"), ("dialect toy\nop A(x; n: ‸", "int")],
)
def test_completion_outside_expressions(ask, text, offered):
    assert offered in {item.label for item in ask("completion", text, "", text="").items}


def test_formatting_keeps_the_line_ends(editor, uri):
    options = types.FormattingOptions(8, False)
    untidy = RULES.replace(" = ", "=").replace("\r\n  ", "\r\n\t")
    editor.write(uri, untidy)
    assert edited(untidy, editor.ask("formatting", uri, options=options)) == RULES
    for text in (RULES, untidy + "op ("):
        editor.write(uri, text)
        assert not editor.ask("formatting", uri, options=options)


def test_outline(editor, uri):
    editor.write(uri, RULES)
    symbols = editor.ask("documentSymbol", uri)
    assert [(within(RULES, each.selection_range), each.detail) for each in symbols] == [
        ("doublé", "(n)"),
        ("Grow", None),
        ("Other", "since 3"),
    ]
    assert [each.name for each in symbols[1].children] == ["scaled"]


def test_an_example_without_a_result_shows_it_and_can_take_it(editor, uri):
    open_ones = (
        'example float32[n]; mode = "😀" ->\r\n  example []\r\n  example [2, k]\r\n  example'
    )
    text = RULES.replace("example", open_ones, 1).replace(" [6]", "")
    editor.write(uri, text)
    whole = types.Range(types.Position(0, 0), position(text, len(text)))
    hints = editor.ask("inlayHint", uri, range=whole)
    assert [hint.label[:20] for hint in hints] == [
        "float32[2 * n]",
        '-> error "the shape ',
        "-> [2, 2 * k]",
        "[6]",
    ]
    finished = edited(text, [edit for hint in hints for edit in hint.text_edits])
    assert editor.write(uri, finished) == []
    assert not editor.ask("inlayHint", uri, range=whole)


def test_a_client_that_counts_in_bytes(root, uri):
    editor = Editor(root, "utf-8")
    (found,) = editor.write(uri, 'def é(x) = ["😀", y]')
    assert found.range.start.character == len('def é(x) = ["😀", '.encode())
    editor.leave()


def test_the_missing_extra_is_named(run, monkeypatch):
    for name in [name for name in sys.modules if name.startswith(("pygls", "shapewright.lsp"))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "pygls", None)
    result = run("lsp")
    assert result.exit_code == 2
    assert "needs the extra `lsp`" in result.output
