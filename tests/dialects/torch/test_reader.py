"""What is read of an archive or a program in memory, and what is refused."""

import io
import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import torch
from torch.export import Dim

import shapewright
from dialects.torch.programs import (
    PROGRAM,
    Calls,
    edited,
    exported,
    forget_records,
    input_shapes,
    members,
    saved,
    zipped,
)
from shapewright import InputError
from shapewright.dialects.torch.archive import MAX_INFLATED
from shapewright.dialects.torch.reader import SCHEMA_MAJOR
from shapewright.dialects.torch.records import DTYPES

PATH = Path(__file__).parents[3] / "examples" / "tagger.pt2"
TAGGER = PATH.read_bytes()
NAMED = {"tokens": "[batch, seq]"}


def graph(program):
    return program["graph_module"]["graph"]


def node(program, name):
    return next(each for each in graph(program)["nodes"] if each["name"] == name)


def scores(result):
    return str(result[result.outputs[0]])


# ---------------------------------------------------------------- files


def test_the_version_and_the_dtypes_are_those_of_torch():
    from torch._export.serde import schema, serialize

    assert schema.SCHEMA_VERSION[0] == SCHEMA_MAJOR
    theirs = {int(code): str(dtype) for dtype, code in serialize._TORCH_TO_SERIALIZE_DTYPE.items()}
    assert {code: f"torch.{name}" for code, name in DTYPES.items()}.items() <= theirs.items()


@pytest.mark.parametrize("minor", [0, 99])
def test_any_minor_version_is_read(minor):
    data = edited(TAGGER, lambda program: program["schema_version"].update(minor=minor))
    assert scores(shapewright.infer(data, NAMED)) == "float32[batch, seq // 2, 50]"


@pytest.mark.parametrize(
    ("version", "spelt"),
    [({"major": 7, "minor": 3}, "7.3"), ({"major": 9, "minor": 1}, "9.1"), (2, "2")],
)
def test_other_versions_are_refused_by_name(version, spelt):
    data = edited(TAGGER, lambda program: program.update(schema_version=version))
    with pytest.raises(InputError, match=f"schema version {spelt}, and only versions 8.x"):
        shapewright.infer(data)


def test_another_version_of_the_archive_is_refused():
    with pytest.raises(InputError, match="the archive has version '1'"):
        shapewright.infer(zipped(members(TAGGER) | {"archive_version": "1"}))


def test_one_of_several_programs_is_picked_by_name():
    contents = members(TAGGER)
    contents["models/encode.json"] = contents["models/decode.json"] = contents.pop(PROGRAM)
    assert shapewright.infer(zipped(contents), signature="decode").inputs == ("tokens", "weights")
    with pytest.raises(InputError, match=r"--signature: \['decode', 'encode'\]"):
        shapewright.infer(zipped(contents))


@pytest.mark.parametrize(
    ("stated", "message"), [(MAX_INFLATED + 1, "the limit is 256 MiB"), (100, "is damaged")]
)
def test_no_member_inflates_past_the_limit_or_its_stated_size(stated, message):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"model/{PROGRAM}", b" " * 2**20)
        archive.filelist[0].file_size = stated
    with pytest.raises(InputError, match=message):
        shapewright.infer(file.getvalue())


def test_no_weight_or_pickle_is_opened(monkeypatch):
    opened, real = [], zipfile.ZipFile.open
    monkeypatch.setattr(
        zipfile.ZipFile, "open", lambda self, info: opened.append(info.filename) or real(self, info)
    )
    shapewright.infer(PATH)
    others = {Path(name).name for name in opened if not name.endswith(".json")}
    assert others == {"archive_version", "byteorder"}


class Planted:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(
    "save",
    [
        torch.save,
        lambda value, path: torch.save(value, path, _use_new_zipfile_serialization=False),
        lambda value, path: path.write_bytes(pickle.dumps(value)),
    ],
)
@pytest.mark.parametrize("suffix", [".pt", ".pth", ".pt2"])
def test_a_checkpoint_is_not_unpickled_and_its_message_says_how_to_export(
    save, suffix, run, tmp_path
):
    save({"weight": Planted(tmp_path / "made")}, path := tmp_path / f"model{suffix}")
    result = run("infer", path)
    assert result.exit_code == 2
    assert "pickled PyTorch checkpoint" in result.output
    assert "torch.export.save(torch.export.export(" in result.output
    assert not (tmp_path / "made").exists()


def test_a_formula_is_not_evaluated(tmp_path):
    def plant(program):
        size = graph(program)["tensor_values"]["weights"]["sizes"][0]
        size["as_expr"]["expr_str"] = f"open({str(tmp_path / 'made')!r}, 'w')"

    assert not shapewright.infer(edited(TAGGER, plant)).errors
    assert not (tmp_path / "made").exists()


def test_a_plain_read_imports_neither_torch_nor_sympy():
    script = (
        "import sys; from shapewright.cli import main;"
        "main(['infer', sys.argv[1]], standalone_mode=False);"
        "print([name for name in ('torch', 'sympy', 'numpy') if name in sys.modules])"
    )
    output = subprocess.check_output([sys.executable, "-c", script, PATH], text=True)
    assert "resolved" in output
    assert output.endswith("\n[]\n")


# ---------------------------------------------------------------- sizes


def test_a_new_name_reaches_every_input_that_has_the_symbol():
    result = shapewright.infer(PATH, NAMED)
    assert str(result["weights"]) == "float32[batch, seq]"
    assert not result.warnings
    assert scores(shapewright.infer(PATH, {"weights": "[7, 2 * n]"})) == "float32[7, n, 50]"


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"tokens": "[1, 66]"}, "axis 1 was exported for at most 64, not 66"),
        ({"tokens": "[1, 9]"}, "does not fit the exported sizes"),
        ({"tokens": "[2, 8]", "weights": "[1, 8]"}, "does not fit the exported sizes"),
    ],
)
def test_sizes_that_the_program_was_not_exported_for_are_errors(inputs, message):
    assert message in str(shapewright.infer(PATH, inputs).errors[0])


def test_requires_is_what_torch_checks():
    def forward(self, x, y):
        torch._check(x.shape[0] <= y.shape[0] + 2)
        return x.sum() + y.sum()

    axes = ({0: Dim.DYNAMIC(min=3, max=6)}, {0: Dim.DYNAMIC})
    examples = torch.ones(4), torch.ones(5)
    program = torch.export.export(Calls(forward), examples, dynamic_shapes=(axes,))
    requires = shapewright.infer(saved(program), input_shapes(["n", "m"])).requires
    module = program.module()

    def runs(n, m):
        try:
            return module(torch.ones(n), torch.ones(m)) is not None
        except (AssertionError, RuntimeError):
            return False

    grid = [{"n": n, "m": m} for n in range(8) for m in range(6)]
    allowed = [sizes for sizes in grid if all(eval(text, {}, sizes) for text in requires)]
    assert allowed == [sizes for sizes in grid if runs(**sizes)]
    assert 10 < len(allowed) < 20


def test_an_assertion_on_data_bounds_the_size_that_it_gives():
    def forward(self, x):
        rows = x.nonzero()
        torch._check(rows.shape[0] >= 4)
        return rows[:4]

    result = shapewright.infer(edited(saved(exported(Calls(forward), "m")), forget_records))
    assert scores(result) == "int64[4, 1]"


def test_a_constant_gives_a_size_until_something_is_written():
    def forward(self, x):
        x.relu_()
        counts = torch.tensor([2, 3])
        before = x.repeat_interleave(counts, 0)
        counts[0] += 1
        return before, x.repeat_interleave(counts, 0)

    program = exported(Calls(forward), "2, m")
    for model in (program, saved(program)):
        result = shapewright.infer(model)
        before, after = (result[name].shape[0] for name in result.outputs)
        assert before == 5
        assert not isinstance(after, int)


# ---------------------------------------------------------------- records


def test_the_rules_alone_give_what_torch_recorded():
    blank, whole = (shapewright.infer(x, NAMED) for x in (edited(TAGGER, forget_records), TAGGER))
    assert dict(blank) == dict(whole)
    assert not whole.warnings


def test_a_false_record_gets_a_warning_and_is_not_believed():
    def falsify(program):
        graph(program)["tensor_values"]["conv1d"]["sizes"][1] = {"as_int": 9}

    result = shapewright.infer(edited(TAGGER, falsify), NAMED)
    assert result["conv1d"].shape[1] == 8
    assert "ignored the file's annotation float32[batch, 9," in str(result.warnings[0])


def test_a_record_is_believed_where_no_rule_exists():
    data = edited(TAGGER, lambda p: node(p, "conv1d").update(target="torch.ops.my.pairs.default"))
    assert scores(shapewright.infer(data, NAMED)) == "float32[batch, seq // 2, 50]"
    assert "seq" not in str(shapewright.infer(edited(data, forget_records), NAMED)["conv1d"])


# ---------------------------------------------------------------- other ways in and out


def test_a_module_must_be_exported_first():
    with pytest.raises(InputError, match=r"pass `torch\.export\.export\("):
        shapewright.infer(torch.nn.ReLU())


def test_explain_names_the_rule_and_the_weight(run):
    result = run("explain", PATH, "conv1d", "--input", "tokens=[batch, seq]")
    assert result.exit_code == 0
    for part in ("seq // 2", "aten.conv1d", "p_pairs_weight"):
        assert part in result.output


def test_requires_names_the_check_of_the_input(run):
    answer = json.loads(run("requires", PATH, "--input", "tokens=[n, seq]", "--json").stdout)
    nodes = {each["condition"]: each["node"] for each in answer["requirements"]}
    assert nodes["seq <= 64"] == nodes["seq % 2 == 0"] == "tokens range"


def test_draw(run, tmp_path):
    target = tmp_path / "tagger.dot"
    assert run("draw", PATH, "-o", target, "--input", "tokens=[batch, seq]").exit_code == 0
    assert "aten.conv1d" in target.read_text()
    assert "[batch, 8, seq // 2]" in target.read_text()


def test_annotate_says_that_the_file_has_its_shapes(run, tmp_path):
    result = run("annotate", PATH, "-o", tmp_path / "copy.pt2")
    assert (result.exit_code, "has its shapes already" in result.output) == (2, True)
    assert not list(tmp_path.iterdir())
