"""The oracles of TensorFlow and ONNX, and the command."""

import json
from importlib.util import find_spec

import pytest
from click.testing import CliRunner

from shapewright.cli.main import main
from shapewright.facts import Fact, Record
from shapewright.language.library.files import LIBRARY
from shapewright.language.library.ruleset import load_rules
from shapewright.verify import Oracle, verify_rule
from shapewright.verify.cases import Case, Ran
from shapewright.verify.selection import select

needs_tf = pytest.mark.skipif(not find_spec("tensorflow"), reason="needs TensorFlow")
needs_ort = pytest.mark.skipif(not find_spec("onnxruntime"), reason="needs onnxruntime")


@pytest.fixture(scope="module")
def oracles():
    started = {}
    yield lambda name: started.get(name) or started.setdefault(name, Oracle(name, patience=60))
    for oracle in started.values():
        oracle.close()


@pytest.fixture
def check(oracles, tmp_path):
    def run(dialect, op, text=None, **options):
        paths = [tmp_path / "my.shp"] if text else []
        domain, _, name = op.rpartition(".")
        heading = f'dialect {dialect}\ndomain "{domain}"' if domain else f"dialect {dialect}"
        for path in paths:
            path.write_text(f"{heading}\noverride op {name}{text}\n")
        return verify_rule(load_rules(dialect, *paths).find(op), op, oracles(dialect), **options)

    return run


@needs_tf
@pytest.mark.parametrize(
    "op", ["Conv2D", "StridedSlice", "Reshape", "ConcatV2", "Einsum", "GatherV2"]
)
def test_hard_ops_get_their_cases(check, op):
    assert check("tf", op).valid == 100


@needs_tf
@pytest.mark.parametrize(
    ("op", "text"),
    [
        ("BatchMatrixDiag", "(diagonal: T[*s]) -> (output: T[*s])"),
        ("AssignAdd", "(ref: T[*s], value: T[*s]) -> (output_ref: T[*s, 1])"),
        ("Const", "(; value: tensor) -> (output: [7])"),
    ],
)
def test_ops_that_need_a_graph_are_checked(check, op, text):
    assert "exact" in [failure.check for failure in check("tf", op, text, examples=10).failures]


@needs_tf
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(features: T[*s]) -> (y: T[*s])", "outputs are (activations), not (y)"),
        ("(x: T[*s]) -> (activations: T[*s])", "inputs are (features), not (x)"),
        ("(features: T[*s]; alpha = 0.3) -> (activations: T[*s])", "not 0.3"),
        ("(features: T[*s]; alpha: float) -> (activations: T[*s])", "none in the rule"),
        ("(features: T[*s]; beta = 1) -> (activations: T[*s])", "no attribute `beta`"),
    ],
)
def test_a_signature_must_agree_with_the_definition(check, text, message):
    failure = check("tf", "LeakyRelu", text, examples=1).failures[0]
    assert failure.check == "signature"
    assert message in failure.message


@needs_tf
def test_an_op_on_a_handle_is_unverified(check):
    report = check("tf", "VarIsInitializedOp", "(resource) -> (is_initialized: bool[])")
    assert (report.status, report.reason) == ("unverified", "it takes a handle")


@needs_tf
@pytest.mark.parametrize(
    ("held", "status"),
    [
        ("x.contents", "failed"),
        ('{kind: "elements", most: e.most}', "failed"),
        ('{kind: "elements", most: -e.least, total: -e.total}', "passed"),
    ],
)
def test_a_summary_of_elements_is_checked(check, held, status):
    body = 'e = payload(x, "elements"); given T == int32'
    text = f"(x: T[*s]) -> (y: T[*s] holds {held}) {{ {body} }}"
    assert check("tf", "Neg", text, examples=10).status == status


@needs_tf
def test_an_op_on_a_variable_is_checked(check):
    text = "(resource; dtype: type) -> (value: dtype[*read(resource)[0].shape{}])"
    assert check("tf", "ReadVariableOp", text.format(""), examples=20).status == "passed"
    [failure] = check("tf", "ReadVariableOp", text.format(", 1"), examples=5).failures
    assert 'resource[] holds cell("resource", [' in failure.example


def strings(oracle, op, *texts, **settings):
    [definition] = oracle.definitions(op)
    groups = tuple((Fact("string", (), (text,)),) for text in texts)
    return oracle.run(Case(definition, Record(settings), groups))


@needs_tf
def test_no_call_sees_the_files_of_another(oracles):
    assert strings(oracles("tf"), "WriteFile", "note", "text") == Ran(())
    assert "No such file" in strings(oracles("tf"), "ReadFile", "note").message


@needs_tf
@pytest.mark.parametrize("form", ["{}", "file://{}", "../../../../../../../..{}"])
def test_no_file_is_written_outside_the_scratch_folder(oracles, tmp_path, form):
    verdict = strings(oracles("tf"), "WriteFile", form.format(tmp_path / "note"), "text")
    assert (verdict.kind, list(tmp_path.iterdir())) == ("unsupported", [])


@needs_tf
def test_an_op_that_needs_an_address_is_not_run(oracles):
    [definition] = oracles("tf").definitions("DataServiceDataset")
    assert "`address`" in definition.obstacle


@needs_tf
def test_an_op_that_waits_for_another_is_given_up(check):
    assert "hangs" in check("tf", "Unstage").reason


@needs_tf
def test_no_rule_sees_the_state_of_another(check):
    alone = check("tf", "MapStage", examples=20)
    assert alone.valid > 1
    assert check("tf", "MapStage", examples=20) == alone


@needs_ort
def test_the_contents_of_an_optional_are_checked(check):
    text = '(input?) since 15 -> (y: variant[] holds {{kind: "optional", present: {}, item: {}}})'
    right = text.format("input is not none", "input ?? dead")
    assert check("onnx", "Optional", right, examples=30).status == "passed"
    for wrong in (text.format("true", "?"), text.format("?", "bool[7]")):
        assert check("onnx", "Optional", wrong, examples=30).status == "failed"


@needs_ort
def test_each_version_of_an_onnx_op_is_run(check):
    """Squeeze has its axes as an attribute before opset 13, and as an input from then on."""
    text = "(data: T[*s]; axes: [int] = []) -> (squeezed: T[*?])"
    assert check("onnx", "Squeeze", text, last_version=12).status == "passed"
    assert check("onnx", "Squeeze", text).failures[0].check == "accepts"


def test_a_shipped_rule_ends_where_one_in_another_file_begins():
    [target] = select([LIBRARY / "onnx" / "early.shp"], None, ["Add"])
    assert target.last_version == 6


@needs_ort
def test_the_contents_of_a_sequence_are_checked(check):
    text = '(inputs...) since 11 -> (y: variant[] holds {{kind: "sequence", length: {}, item: ?}})'
    assert check("onnx", "SequenceConstruct", text.format("len(inputs)")).status == "passed"
    assert check("onnx", "SequenceConstruct", text.format("2")).status == "failed"


@needs_ort
def test_the_keys_of_maps_are_checked(check):
    text = """(X) -> (Z: variant[] holds {kind: "sequence", length: ?, item: item}) {
      item = variant[] with {contents: {kind: "map", key: int64}}
      example [n, 2]; classlabels_int64s = [1, 2] -> variant[]
      example [n, 2]; classlabels_strings = ["a", "b"] -> variant[]
    }"""
    [failure] = check("onnx", "ai.onnx.ml.ZipMap", text, examples=20).failures
    assert "classlabels_strings" in failure.example


@needs_ort
def test_a_rule_must_accept_what_the_reference_runs_and_the_standard_allows(check):
    text = """(R, T, inputs...) -> (outputs...) {
      require len(inputs) == 0
      example float32[], int64[], float32[n], float32[n], float32[n] -> [n], [n]
    }"""
    report = check("onnx", "ai.onnx.preview.training.Momentum", text, examples=30)
    assert "accepts" in [failure.check for failure in report.failures]


@needs_tf
def test_the_command_shows_a_counterexample(tmp_path):
    wrong = tmp_path / "wrong.shp"
    wrong.write_text("dialect tf\noverride op Tanh(x: T[*s]) -> (y: T[*s, 1])\n")
    result = CliRunner().invoke(main, ["verify", str(wrong)])
    assert result.exit_code == 1
    assert "example float32[] -> float32[]  # seed 0" in result.stdout


@needs_tf
def test_the_command_prints_json():
    result = CliRunner().invoke(main, ["verify", "--dialect", "tf", "--op", "Tanh", "--json"])
    [rule] = json.loads(result.stdout)["rules"]
    assert (result.exit_code, rule["status"], rule["valid"]) == (0, "passed", 100)
