"""Files that were written for version 0.1.0 still load, and mean what they meant."""

import re
from pathlib import Path

import pytest

from shapewright import RuleError, load_rules
from shapewright.language.authoring.examples import failed_examples
from shapewright.language.authoring.review import review
from shapewright.language.library.files import shipped

RELEASED = Path(__file__).with_name("released")


@pytest.fixture(scope="module")
def rules():
    return load_rules("onnx", RELEASED / "rules.shp")


@pytest.mark.parametrize("op", ["Words", "Loose"])
def test_new_words_and_harmless_faults_do_not_stop_a_load(rules, op):
    assert list(failed_examples(rules.find(f"com.example.{op}"))) == []


def test_check_reports_the_harmless_faults():
    assert [fault.message for fault in review([RELEASED / "rules.shp"]).faults] == [
        "text is never equal to a size",
        "a list of sizes is never equal to a size",
        "text is never equal to a size",
        "a size is never equal to text",
        "this branch gives a tensor",
    ]


@pytest.mark.parametrize(("op", "first_shipped"), [("Add", 7), ("AveragePool", 2)])
def test_a_rule_that_the_library_has_gained_gives_way(rules, op, first_shipped):
    found = [rules.find(op, version) for version in (1, first_shipped - 1, first_shipped, None)]
    assert [entry.unit.is_shipped for entry in found] == [False, False, True, True]


def test_a_reserved_rule_still_needs_an_override():
    with pytest.raises(RuleError, match="write `override op`"):
        load_rules("onnx", text="dialect onnx\nop Add(a, b) since 7 -> (c)")


def test_a_file_of_definitions_may_leave_their_branches_to_its_importers(tmp_path):
    (tmp_path / "a.shp").write_text("def one(listed) = if listed then [1] else 1")
    (tmp_path / "b.shp").write_text('import "a.shp"\ndialect toy\nop A(x) -> (y: [*one(true)])')
    assert review([tmp_path]).faults == []


def test_a_copy_of_a_folder_of_the_library_imports_its_own_definitions(tmp_path):
    (tmp_path / "tf").mkdir()
    (tmp_path / "tf" / "shape.shp").write_text("dialect tf\ndef mine() = 7\nop Tanh(x) -> (y)")
    path = tmp_path / "tf" / "a.shp"
    path.write_text('import "tf/shape.shp"\ndialect tf\nop A() -> (y: [mine()]) { example -> [7] }')
    assert review([path])[2:] == (1, [], [])


def test_what_could_be_imported_still_can():
    """Each entry is a file, then its definitions with their numbers of parameters."""
    lost = []
    for entry in re.split(r"\n(?! )", (RELEASED / "definitions.txt").read_text().strip()):
        file, *definitions = entry.split()
        for name, count in (each.split("/") for each in definitions):
            found = shipped(file).find(name)
            home = found and found[0].source.name
            if home not in (file, "prelude.shp") or len(found[1].parameters) != int(count):
                lost.append(f"{file}: {name}")
    assert lost == []
