import json

import pytest
from onnx import TensorProto, helper

import shapewright.verify
from shapewright.errors import InputError
from shapewright.graph import registry
from shapewright.language.syntax.builder import parse_module
from shapewright.language.syntax.source import Source
from shapewright.report.skeleton import skeleton
from shapewright.report.usage import Usage
from shapewright.verify.definitions import Definition, Parameter

GRAPH = """
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node {
  name: "a" op: "Crop" input: "x" input: "x"
  attr { key: "T" value { type: DT_FLOAT } }
  attr { key: "in" value { list { i: 1 i: 2 } } }
  attr { key: "mode" value { s: "tight" } }
  attr { key: "scale" value { f: 0.1 } }
}
node { name: "b" op: "Crop" input: "a:1" input: "x" attr { key: "x1" value { b: true } } }
node { name: "c" op: "Unpack" input: "x" attr { key: "num" value { i: 2 } } }
"""


@pytest.fixture
def no_framework(monkeypatch):
    def missing(*_):
        raise InputError("it is not installed")

    monkeypatch.setattr(shapewright.verify, "Oracle", missing, raising=False)


@pytest.fixture
def drafted(run, tmp_path):
    """The skeleton, once it has passed `check` and `fmt`, and has let the model through."""

    def draft(op, model):
        result, rules = run("new", op, "--from", model), tmp_path / "new.shp"
        assert result.exit_code == 0, result.output
        rules.write_bytes(result.stdout_bytes)
        assert run("check", rules).exit_code == run("fmt", "--check", rules).exit_code == 0
        answer = json.loads(run("infer", model, "--rules", rules, "--json").stdout)
        assert answer["errors"] == answer["warnings"] == []
        return result.stdout

    return draft


@pytest.fixture
def graph(tmp_path):
    (path := tmp_path / "graph.pbtxt").write_text(GRAPH)
    return path


def onnx_file(folder, *nodes):
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [2])
    graph = helper.make_graph(nodes, "g", [x], [helper.make_empty_tensor_value_info("y")])
    opsets = [helper.make_opsetid(nodes[0].domain, 1)]
    path = folder / "model.onnx"
    path.write_bytes(helper.make_model(graph, opset_imports=opsets).SerializeToString())
    return path


def test_from_a_graph_def(no_framework, drafted, graph, golden):
    golden("new_from_nodes.shp", drafted("Crop", graph))


def test_inputs_that_some_nodes_lack_are_optional(no_framework, drafted, tmp_path):
    first = helper.make_node("Mix", ["x", "", "x"], ["a", "b"], domain="my")
    second = helper.make_node("Mix", ["a", "b"], ["y"], domain="my")
    (rule,) = parse_module(Source("", drafted("Mix", onnx_file(tmp_path, first, second)))).rules
    assert ([port.arity for port in rule.inputs], len(rule.outputs)) == (["", "?", "?"], 2)


def test_text_from_the_model_stays_text(no_framework, drafted, tmp_path):
    attrs = {"a\nop B() -> ()": 1, "b`": 2, "node": 3, "c) -> (": "\x1b[2J\nop C() -> ()", "é": '"'}
    op, domain = "if) -> () #", 'a"\\'
    node = helper.make_node(op, ["x"], ["y"], domain=domain, **attrs)
    text = drafted(op, onnx_file(tmp_path, node))
    (rule,) = parse_module(Source("", text)).rules
    assert rule.ops == (f"{domain}.{op}",)
    assert [attribute.name for attribute in rule.attributes] == ["c) -> (", "é"]
    assert text.replace("\n", "").isprintable()


def test_an_input_keeps_a_name_that_is_also_a_dtype():
    port = Parameter("resource", "resource")
    definition = Definition("Pass", None, (port,), (port,), {}, {})
    text = skeleton(Usage("Pass", registry.named("tf"), [], []), definition, override=False)
    assert "op Pass(resource: [*resource_shape]) -> (resource: [*?]) {" in text


def test_refusals(no_framework, run, graph, tmp_path):
    unspellable = onnx_file(tmp_path, helper.make_node("A\nB", ["x"], ["y"]))
    for words, cause in [
        (["Corp", "--from", graph], "did you mean 'Crop'"),
        (["Crop", "--from", graph, "--load-library", "crop.so"], "not installed"),
        (["A\nB", "--from", unspellable], "cannot spell"),
    ]:
        result = run("new", *words)
        assert (result.exit_code, result.stdout, cause in result.stderr) == (2, "", True)


def test_from_an_onnx_schema(drafted, golden):
    pytest.importorskip("onnxruntime")
    golden("new_from_schema.shp", drafted("Conv", "examples/unet.onnx"))


def test_from_an_op_def(run, graph, golden):
    pytest.importorskip("tensorflow")
    golden("new_from_op_def.shp", run("new", "Unpack", "--from", graph).stdout)
