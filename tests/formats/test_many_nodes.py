"""A large file's nodes are parsed one at a time, and its JSON is written in parts."""

import json

import pytest

import chains
import shapewright
import synthetic
from shapewright.errors import InputError
from shapewright.formats import protobuf, read_bytes
from shapewright.report.inference import as_json, json_parts


def annotated_graph_def():
    graph = synthetic.functional_loops(2)
    synthetic.set_shape(graph.node[0].attr["_output_shapes"].list.shape.add(), [-1, 8])
    return graph.SerializeToString()


@pytest.mark.parametrize(
    ("dialect", "data"), [("tf", annotated_graph_def()), ("onnx", chains.onnx_chain(5))]
)
def test_packed_nodes_read_as_parsed_ones(dialect, data, monkeypatch):
    whole = read_bytes(data, dialect)
    monkeypatch.setattr(protobuf, "MANY_NODES", 0)
    packed = read_bytes(data, dialect)
    assert packed.graph.nodes == whole.graph.nodes
    assert dict(packed.graph.annotations) == dict(whole.graph.annotations)
    assert list(packed.functions) == list(whole.functions)


def test_a_damaged_packed_node_is_refused(monkeypatch):
    monkeypatch.setattr(protobuf, "MANY_NODES", 0)
    with pytest.raises(InputError, match="not a valid NodeDef"):
        read_bytes(synthetic.chain(3).SerializeToString() + b"\x0a\x02\x0a\x05", "tf")


@pytest.mark.parametrize("n", [1, 9000])
def test_the_parts_of_the_json_make_the_whole(n):
    answer = as_json(shapewright.infer(synthetic.chain(n)))
    assert "".join(json_parts(answer)) == json.dumps(answer)


@pytest.mark.parametrize("build", [chains.onnx_chain, chains.tflite_chain, chains.torch_chain])
def test_a_chain_in_each_format(build):
    result = shapewright.infer(build(3))
    assert result["x3"].shape == result["x0"].shape
    assert not result.warnings
