"""A dialect that one `.shp` file makes, with no Python."""

import pytest

from shapewright import InputError, Refiner, ShapeError, load_rules

RULES = """dialect toy

# Cuts a signal into frames that do not overlap.
op frames(x: T[*batch, n]; size: int >= 1) -> (y: T[*batch, n // size, size]) {
  require n >= size else "{n} is less than one frame"

  example [2, 10]; size = 4 -> [2, 2, 4]
}
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "toy.shp").write_text(RULES)
    return tmp_path / "toy.shp"


def test_a_refiner_takes_its_rules(path):
    graph = Refiner(load_rules("toy", path)).add_input("x", "float32", ["b", 10])
    framed = graph.add_node("y", "frames", ["x"], {"size": 4})
    assert [str(axis) for axis in framed["y"].shape] == ["b", "2", "4"]
    with pytest.raises(ShapeError, match="10 is less than one frame"):
        graph.add_node("y", "frames", ["x"], {"size": 11})


def test_it_exists_only_with_its_file():
    with pytest.raises(InputError, match="'toy'"):
        load_rules("toy")


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (["check"], "1 rule, 1 example, 0 failed"),
        (["try", "frames", "[n]", "--attr", "size=3", "--rules"], "y: [n // 3, 3]"),
        (["rules", "frames", "--rules"], "# Cuts a signal"),
        (["rules", "--dialect", "toy", "--rules"], "frames"),
    ],
)
def test_commands(run, path, words, shown):
    result = run(*words, path)
    assert result.exit_code == 0
    assert shown in result.output


def test_fmt(run, path):
    path.write_text(RULES.replace(" -> ", "->"))
    assert run("fmt", path).exit_code == 0
    assert path.read_text() == RULES


def test_an_example_of_a_rule_with_fewer_conditions_than_outputs(run, path):
    path.write_text(
        "dialect toy\nop A(x) -> (ys... = [x, x] when true) { example [1] -> [1], [1] }"
    )
    assert run("check", path).exit_code == 0


def test_an_example_without_a_result_fails_and_is_told_it(run, path):
    text = RULES.replace(" -> [2, 2, 4]", "\n  example []; size = 1 ->;\n  example [1]; size = 1")
    path.write_text(text)
    assert run("fmt", "--check", path).exit_code == 0
    result = run("check", path)
    assert result.exit_code == 1
    assert "this example has no result yet; the rule gives [2, 2, 4]" in result.output
