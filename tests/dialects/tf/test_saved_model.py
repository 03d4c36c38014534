"""MetaGraphs and SavedModels: tags, signatures, and writing shapes back."""

import pytest
from google.protobuf import text_format

from building import write_annotated
from shapewright.dialects.tf.schema import schema
from shapewright.errors import InputError
from shapewright.facts import DEAD, UNKNOWN, Fact
from shapewright.formats import read_model
from shapewright.graph import INPUT
from shapewright.sizes import symbol

SAVED_MODEL = """
saved_model_schema_version: 1
meta_graphs {
  meta_info_def { tags: "serve" }
  graph_def {
    node { name: "x" op: "Placeholder" }
    node { name: "parts" op: "Split" input: "x"
           attr { key: "_output_shapes" value { list { shape { dim { size: 9 } } } } } }
    node { name: "y" op: "Add" input: "parts" input: "parts:1" }
    node { name: "save" op: "NoOp"
           attr { key: "_output_shapes" value { list { shape { } } } } }
  }
  signature_def { key: "serving_default" value {
    inputs { key: "image" value { name: "x:0" } }
    outputs { key: "sum" value { name: "y:0" } } } }
  signature_def { key: "late" value {
    inputs { key: "half" value { name: "parts:1" dtype: DT_FLOAT tensor_shape { } } }
    outputs { key: "sum" value { name: "y:0" } } } }
  signature_def { key: "last" value {
    inputs { key: "in" value { name: "y:0" dtype: DT_FLOAT } }
    outputs { key: "out" value { name: "y:0" } } } }
}"""
FACTS = {
    "x:0": Fact("float32", (symbol("n"), 4)),
    "parts:0": Fact("float32", (UNKNOWN, 2)),
    "parts:1": DEAD,
}


@pytest.fixture
def message():
    return text_format.Parse(SAVED_MODEL, schema("SavedModel")())


@pytest.fixture
def folder(tmp_path, message):
    (tmp_path / "model/variables").mkdir(parents=True)
    (tmp_path / "model/variables/variables.index").write_bytes(b"weights")
    (tmp_path / "model/saved_model.pb").write_bytes(message.SerializeToString())
    return tmp_path / "model"


def test_every_form_gives_the_whole_graph(folder, message, tmp_path):
    (tmp_path / "saved_model.pbtxt").write_text(SAVED_MODEL)
    (tmp_path / "a.meta").write_bytes(message.meta_graphs[0].SerializeToString())
    files = [folder, folder / "saved_model.pb", tmp_path, tmp_path / "a.meta"]
    for source in [*files, message, message.meta_graphs[0]]:
        model = read_model(source)
        assert list(model.graph.nodes) == ["x", "parts", "y", "save"]
        assert model.aliases == {"image": ("x", 0), "sum": ("y", 0)}


def test_signature_cuts_the_graph(folder):
    graph = read_model(folder, signature="serving_default").graph
    assert (list(graph.nodes), graph.returns) == (["x", "parts", "y"], (("y", 0),))
    assert list(graph.annotations) == [("parts", 0)]


def test_signature_that_feeds_one_output_of_a_node(folder):
    model = read_model(folder, signature="late")
    fed = model.graph.nodes[model.aliases["half"][0]]
    assert (fed.op, fed.attrs["fact"]) == (INPUT, Fact("float32", ()))
    assert model.graph.nodes["y"].inputs == (("parts", 0), (fed.name, 0))


def test_signature_stops_at_its_inputs(folder):
    nodes = read_model(folder, signature="last").graph.nodes
    assert [(node.name, node.op) for node in nodes.values()] == [("y", INPUT)]


def test_tags_pick_a_graph(message):
    other = message.meta_graphs.add()
    other.meta_info_def.tags.extend(["train", "gpu"])
    other.graph_def.node.add(name="step", op="NoOp")
    assert "x" in read_model(message).graph.nodes
    assert list(read_model(message, tags=["gpu", "train"]).graph.nodes) == ["step"]
    with pytest.raises(InputError, match="'serve', 'gpu,train'; did you mean 'serve'"):
        read_model(message, tags=["serving"])


def test_unknown_signature(message):
    with pytest.raises(InputError, match=r"'last', 'late', .*did you mean 'serving_default'"):
        read_model(message, signature="serving_defualt")
    with pytest.raises(InputError, match="GraphDef has no signatures"):
        read_model(message.meta_graphs[0].graph_def, signature="late")


def test_annotated_copy(folder, tmp_path):
    before = (folder / "saved_model.pb").read_bytes()
    write_annotated(folder, tmp_path / "copy", FACTS, str)
    graph = read_model(tmp_path / "copy").graph
    assert graph.annotations == {
        ("x", 0): Fact(UNKNOWN, (UNKNOWN, 4)),
        ("parts", 0): Fact(UNKNOWN, (UNKNOWN, 2)),
        ("parts", 1): Fact(),
        ("save", 0): Fact(UNKNOWN, ()),
    }
    assert graph.nodes["x"].attrs["shape"] == (UNKNOWN, 4)
    assert (tmp_path / "copy/variables/variables.index").read_bytes() == b"weights"
    assert (folder / "saved_model.pb").read_bytes() == before
    assert sorted(each.name for each in tmp_path.iterdir()) == ["copy", "model"]


def test_annotated_in_place(folder):
    write_annotated(folder, folder, FACTS, str)
    assert read_model(folder).graph.nodes["x"].attrs["shape"] == (UNKNOWN, 4)


def test_copy_overwrites_no_other_folder(folder, tmp_path):
    with pytest.raises(InputError, match="already exists"):
        write_annotated(folder, tmp_path, FACTS, str)
    with pytest.raises(InputError, match="inside the original"):
        write_annotated(folder, folder / "variables/copy", FACTS, str)


def test_a_signature_that_feeds_a_computed_tensor_is_named(folder, tmp_path):
    warnings = write_annotated(folder, tmp_path / "copy", FACTS, str)
    assert [each for each in warnings if "'parts:1'" in each and "'late' feeds it" in each]
