"""`declare` and `quirk`."""

import pytest

import shapewright
from building import model, node, placeholder
from shapewright import RuleError, sizes

RULES = """dialect tf
op Double(x: T[n]; quirk = 1) -> (y: T[2 * n]) {
  declare = 3 * quirk
  declare macs = declare * prod(y.shape)
  declare pure
  quirk "the kernel crashes on an empty input" when n == 0
}
"""


def inferred(tmp_path, rules):
    (tmp_path / "r.shp").write_text(rules)
    graph = model(placeholder("x"), node("y", "Double", "x"))
    return shapewright.infer(graph, {"x": "[k]"}, rules=[tmp_path / "r.shp"])


def test_a_declaration_sees_the_body_and_the_outputs(tmp_path):
    scope = inferred(tmp_path, RULES)._analysis.scope
    double = scope.plan.graph.nodes["y"]
    assert sizes.to_text(scope.declared(double, "macs")) == "6 * k"
    assert scope.declared(double, "pure") is True
    assert scope.declared(double, "relabels") is None


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("declare macs", "declare mac", "`mac` cannot be declared.*macs"),
        ("declare pure", "declare macs", "a second declaration"),
        ("declare pure", "declar pure", "expected `declare`"),
        ("when n == 0", "when m == 0", "`m`"),
    ],
)
def test_faults(tmp_path, right, wrong, message):
    with pytest.raises(RuleError, match=message):
        inferred(tmp_path, RULES.replace(right, wrong))
