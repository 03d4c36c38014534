"""An annotated copy has the new shape signatures, and runs as the original does."""

import io
import zipfile

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as objects

import shapewright
from dialects.tflite import models
from dialects.tflite.models import classifier, stateful
from shapewright.dialects.tflite import writer
from shapewright.errors import InputError


@pytest.fixture
def annotated(tmp_path):
    def write(data, inputs, **options):
        (tmp_path / "in.tflite").write_bytes(data)
        shapewright.infer(tmp_path / "in.tflite", inputs, **options).annotate(tmp_path / "out")
        return (tmp_path / "out").read_bytes()

    return write


def recorded(data, subgraph=0):
    """The shape and the signature of each named tensor, as LiteRT's schema reads them."""
    tensors = objects.ModelT.InitFromPackedBuf(data).subgraphs[subgraph].tensors
    sides = {x.name.decode(): (x.shape, x.shapeSignature) for x in tensors if x.name}
    return {name: [None if s is None else list(s) for s in pair] for name, pair in sides.items()}


@pytest.mark.parametrize("save", [lambda model: model.serialized(), models.with_buffers_outside])
def test_the_copy_runs_as_the_original(annotated, save):
    original = save(classifier())
    copy = annotated(original, {"image": "[n, 8, 8, 3]"})
    assert recorded(copy)["conv"] == [[1, 4, 4, 4], [-1, 4, 4, 4]]
    for size in [(1, 8, 8, 3), (3, 8, 8, 3), (1, 16, 8, 3)]:
        feeds = {"image": np.random.default_rng(0).normal(size=size).astype("float32")}
        assert models.outputs(copy, feeds) == models.outputs(original, feeds)
    models.interpreter(copy).resize_tensor_input(0, [5, 8, 8, 3], strict=True)
    again = shapewright.infer(copy)
    assert (str(again["logits"].shape[0]), again.warnings) == ("image_0", ())


def test_a_default_follows_a_size_that_the_user_fixes(annotated):
    copy = annotated(classifier(batch=-1).serialized(), {"image": "[2, 16, 8, 3]"})
    assert recorded(copy)["logits"] == [[4, 5], [4, 5]]


def test_a_file_that_has_its_shapes_is_copied_as_it_is(annotated):
    assert annotated(original := classifier(batch=-1).serialized(), {}) == original


def test_all_else_is_kept(annotated):
    builder = classifier()
    builder.model.description, builder.model.metadata = "notes", [objects.MetadataT("meta", 1)]
    file = io.BytesIO(builder.serialized())
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", "cat")
    copy = annotated(file.getvalue(), {"image": "[n, 8, 8, 3]"})
    model = objects.ModelT.InitFromPackedBuf(copy)
    assert (model.description, model.metadata[0].name) == (b"notes", b"meta")
    assert zipfile.ZipFile(io.BytesIO(copy)).read("labels.txt") == b"cat"


def test_only_the_chosen_signature_gets_shapes(annotated):
    original = stateful().serialized()
    copy = annotated(original, {"new": "[6, 4]"}, signature="fill")
    assert recorded(copy, 1)["columns"] == [[4, 6], [4, 6]]
    assert [recorded(copy, i) for i in (0, 4)] == [recorded(original, i) for i in (0, 4)]


def test_called_subgraphs_lose_the_sizes_that_may_be_stale(annotated):
    copy = annotated(original := stateful().serialized(), {"x": "[n, m]"})
    assert recorded(copy, 4) == recorded(original, 4)  # The loop requires that m == 4.
    builder = stateful()
    builder.model.subgraphs[0].tensors[1].shapeSignature = None
    copy = annotated(builder.serialized(), {"x": "[n, 4]"})
    assert recorded(copy, 4)["longer"] == [[1, 4], [-1, -1]]
    assert models.shapes_in_run(copy, {"x": (2, 4)})["grown"] == (5, 4)


def test_a_field_of_a_newer_schema_is_refused_and_nothing_is_written(
    annotated, monkeypatch, tmp_path
):
    monkeypatch.setattr(writer, "TENSOR", writer.TENSOR._replace(fields=writer.TENSOR.fields[:8]))
    with pytest.raises(InputError, match="a Tensor has a field of a newer schema"):
        annotated(classifier().serialized(), {"image": "[n, 8, 8, 3]"})
    assert [path.name for path in tmp_path.iterdir()] == ["in.tflite"]


def test_in_place(tmp_path):
    (path := tmp_path / "model.tflite").write_bytes(classifier().serialized())
    shapewright.infer(path, {"image": "[n, 8, 8, 3]"}).annotate(path)
    assert recorded(path.read_bytes())["logits"] == [[1, 5], [-1, 5]]
