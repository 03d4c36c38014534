"""What a start loads, and that the state of the cache changes no result."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from shapewright.language.library.files import LIBRARY, ShippedUnit, shipped
from shapewright.language.syntax import cache
from shapewright.language.syntax.builder import parse_module
from shapewright.language.syntax.source import Source

FILES = sorted(path.relative_to(LIBRARY).as_posix() for path in LIBRARY.rglob("*.shp"))
MODEL = Path(__file__).parents[2] / "examples" / "classifier.pb"
SCRIPT = """
import json, sys
from shapewright.cli import main
main(["infer", "--json", sys.argv[1]], standalone_mode=False)
print(json.dumps([m for m in ("lark", "numpy", "onnx", "rich", "hypothesis") if m in sys.modules]))
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SHAPEWRIGHT_CACHE", str(tmp_path))
    return tmp_path


def started(seed=0):
    environment = {**os.environ, "PYTHONHASHSEED": str(seed)}
    command = [sys.executable, "-c", SCRIPT, MODEL]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def ended(process):
    """The answer, and the heavy modules that were loaded."""
    answer, modules = process.communicate()[0].splitlines()
    return answer, json.loads(modules)


@pytest.mark.parametrize("name", FILES)
def test_a_declaration_alone_parses_as_it_does_in_its_file(name):
    unit = shipped(name)
    module = unit.module
    assert [item.path for item in module.imports] == list(unit.outline.imports)
    assert [unit.find(each.name) for each in module.definitions] == [
        (unit, each) for each in module.definitions
    ]
    found = [(op, unit.alone(*excerpt).rules[0]) for op, *excerpt in unit.outline.rules]
    assert found == [(op, rule) for rule in module.rules for op in rule.ops]


def test_one_definition_is_all_that_is_parsed(folder):
    assert ShippedUnit("prelude.shp").find("as_shape")
    assert sum(entry.read_text().count('"Definition"') for entry in folder.iterdir()) == 1


def test_two_first_runs_at_once_then_a_warm_one_then_a_damaged_cache(folder):
    first, second = map(ended, [started(1), started(2)])
    answer = first[0]
    assert json.loads(answer)["tensors"]
    assert second[0] == answer
    assert ended(started(3)) == (answer, [])
    entries = sorted(folder.iterdir())
    assert {entry.suffix for entry in entries} == {".json"}
    whole = [entry.read_bytes() for entry in entries]
    for i, entry in enumerate(entries):
        entry.write_bytes((b"", whole[i][:-5], whole[i - 1], os.fsencode(entry))[i % 4])
    assert ended(started(4)) == (answer, ["lark"])


def test_an_entry_of_another_parser_is_not_used(folder, monkeypatch):
    source = Source("a.shp", "def f(x) = x")
    with monkeypatch.context() as older:
        older.setattr(cache, "_parser_version", lambda: b"older")
        older.setattr(cache, "_encode", lambda module: "another layout")
        cache.parsed(source)
    assert cache.parsed(source) == parse_module(source)


def test_a_cache_that_cannot_be_written_is_left_clean(folder):
    source = Source("a.shp", "def f(x) = x")
    cache.parsed(source)
    (entry,) = folder.iterdir()
    entry.unlink()
    entry.mkdir()
    assert cache.parsed(source) == parse_module(source)
    assert list(folder.iterdir()) == [entry]


def test_the_cache_is_bounded_and_spares_other_files(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_ENTRIES", 10)
    (folder / "notes.json").write_text("{}")
    for i in range(400):
        cache.parsed(Source("a.shp", f"def f(x) = {i}"))
    assert len(list(folder.iterdir())) < 300
    assert (folder / "notes.json").exists()
