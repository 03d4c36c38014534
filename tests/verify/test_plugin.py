"""The pytest plugin and the hypothesis strategies."""

import subprocess
import sys

from hypothesis import find, given, settings
from hypothesis import strategies as st

from shapewright.facts import Open, lattice
from shapewright.verify import plugin, strategies

RULES = """dialect tf
op Right(x: T[*s]) -> (y: T[*s]) { example [n] -> [n] }
op Wrong(x: T[*s]) -> (y: T[1, *s]) { example [n] -> [n] }
"""
SEEDED = settings(derandomize=True, database=None, deadline=None)


def pytest_in(folder, *options):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "shapewright.verify.plugin", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def test_rule_files_are_collected_on_request(tmp_path):
    (tmp_path / "my.shp").write_text(RULES)
    assert "no tests ran" in pytest_in(tmp_path)
    output = pytest_in(tmp_path, "--shp", "--shp-oracle", "numpy:copy")
    assert "2 failed, 2 passed" in output
    assert "FAILED my.shp::Wrong[kernel]" in output


def test_the_plugin_imports_nothing_heavy():
    code = "import sys, shapewright.verify.plugin; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "shapewright.verify.plugin" in loaded.split()
    assert not {"hypothesis", "numpy", "lark", "shapewright.sizes"} & set(loaded.split())


@SEEDED
@given(st.data(), strategies.tensors())
def test_an_abstraction_is_true_of_its_tensor(data, tensor):
    view = data.draw(strategies.abstractions(tensor))
    told = lattice.substitute(view.inputs[0], lambda symbol: view.numbers[symbol.name])
    conditions = []
    assert lattice.merge(told, tensor, conditions.append) == tensor
    assert not conditions


def test_partial_facts_include_unknown_ranks():
    assert find(strategies.partial_shapes(), lambda s: isinstance(s, Open), settings=SEEDED)
    assert find(strategies.facts(), lambda fact: isinstance(fact.shape, Open), settings=SEEDED)


def test_the_plugin_has_only_hooks_that_every_pytest_knows():
    hooks = {name for name in vars(plugin) if name.startswith("pytest_")}
    assert hooks == {"pytest_addoption", "pytest_configure"}
