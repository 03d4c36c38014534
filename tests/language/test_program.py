"""Rules compile to Python source, which must hold whatever a rule may say."""

import re

import pytest

from shapewright import sizes
from shapewright.language.codegen.rules import LINKER
from shapewright.language.library.files import link
from shapewright.language.runtime.trial import VALUE_LIMIT, Failure, NoGraph, Overrun, Trial
from shapewright.language.syntax.source import Source


def compiled(text):
    return LINKER.function(link(Source("f.shp", text)), "f")


def run(text, *arguments):
    return compiled(text)(Trial(NoGraph(), VALUE_LIMIT), *arguments)


def test_no_text_of_a_rule_reaches_the_source():
    text = """
def f(zebra) {
  def zebra_too(zebra_x) = {zebra_field: zebra_x + 424242}
  require zebra > 0 else "zebra ') + exit(' {zebra}"
  [zebra_item] = [zebra_too(zebra).zebra_field] else "zebra"
  match zebra_item { 424243 => "zebra\\""; _ => ["zebra" for zebra_i in range(zebra)] }
}"""
    assert not re.search("zebra|4242|exit", compiled(text).source)
    assert run(text, 2) == ("zebra", "zebra")
    with pytest.raises(Failure, match=re.escape("zebra ') + exit(' 0")):
        run(text, 0)


def test_a_rule_may_use_the_names_that_its_code_does():
    text = "def f(trial, v0, k1, ops) = [type + v0 for type in [trial, k1, ops]]"
    assert run(text, 1, 2, 3, 4) == (3, 5, 6)


def test_loops_may_nest_deeper_than_in_python():
    body = "x"
    for level in range(25):
        body = f"[{body} + i{level} for i{level} in [1]][0]"
    assert run(f"def f(x) = {body}", 100) == 125


def test_a_match_may_have_many_arms():
    arms = "\n".join(f"{i} => {i * i}" for i in range(150))
    text = f"def f(x) = match x {{\n{arms}\n}}"
    assert run(text, 149) == 149 * 149
    assert sizes.bounds(run(text, sizes.symbol("n", 11, 12))) == (121, 144)


def test_an_undecided_branch_sees_the_variables_around_it():
    text = """
def f(n, base) {
  def raised(x) = x + base
  [if n > step then raised(step) else raised(0) for step in [3]][0]
}"""
    result = run(text, sizes.symbol("n"), 10)
    assert [result.evaluate({"n": n}) for n in (3, 4)] == [10, 13]


def test_a_list_that_keeps_doubling_is_stopped():
    steps = "\n".join(f"x{i + 1} = [*x{i}, *x{i}]" for i in range(60))
    with pytest.raises(Overrun):
        run(f"def f(x0) {{\n{steps}\nx60\n}}", (1,))
