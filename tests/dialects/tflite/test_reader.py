"""From a file to shapes, as a user sees it."""

import json

import numpy as np
import pytest
from flatbuffers import flexbuffers
from tensorboard.compat.proto.node_def_pb2 import NodeDef

import shapewright
from dialects.tflite import models
from dialects.tflite.models import classifier, ints, stateful, step
from shapewright.dialects.tflite.building import ModelBuilder
from shapewright.errors import InputError

SIZES = {"dtype": "int32", "out_type": "int32"}


def infer(builder, inputs=None, **options):
    return shapewright.infer(builder.serialized(), inputs, **options)


def shape(tensor):
    return None if tensor.shape is None else [n if type(n) is int else str(n) for n in tensor.shape]


def one_graph():
    builder = ModelBuilder()
    return builder, builder.subgraph()


def test_the_signature_counts_and_not_the_default():
    assert shape(infer(classifier())["logits"]) == [1, 5]
    result = infer(classifier(batch=-1))
    assert shape(result["logits"]) == ["image_0", 5]
    assert (result.inputs, result.outputs, result.warnings) == (("image",), ("logits",), ())


def test_an_input_is_resized_without_a_warning():
    result = infer(classifier(), {"image": "[n, 16, 8, 3]"})
    assert shape(result["logits"]) == ["2 * n", 5]
    assert (result.errors, result.warnings) == ((), ())


def test_requires_tells_which_sizes_run():
    model = classifier().serialized()
    requires = shapewright.infer(model, {"image": "[1, h, w, c]"}).requires
    for sizes in [(h, w, c) for h in (0, 1, 3, 8, 16) for w in (4, 7, 8) for c in (2, 3, 6, 9)]:
        try:
            ran = bool(models.shapes_in_run(model, {"image": (1, *sizes)}))
        except RuntimeError:
            ran = False
        assert all(eval(c, {}, dict(zip("hwc", sizes, strict=True))) for c in requires) == ran


def test_a_table_of_positions_bounds_a_length():
    builder, graph = one_graph()
    length = step(graph, "SHAPE", [graph.input("float32", [-1], "x")], "s", None, **SIZES)
    length = step(graph, "GATHER", [length, np.array(0, "int32")], "n", None, "int32")
    first, stride = (np.array(n, "int32") for n in (0, 1))
    positions = step(graph, "RANGE", [first, length, stride], "positions", None, "int32")
    row = step(graph, "RESHAPE", [positions, ints(1, -1)], "row", None, "int32")
    step(graph, "GATHER", [np.ones((40, 8), "float32"), row], "y")
    assert infer(builder, {"x": "[seq]"}).requires == ("seq <= 40",)


def test_inner_shapes_are_annotations():
    builder = classifier()
    [conv] = [tensor for tensor in builder.model.subgraphs[0].tensors if tensor.name == "conv"]
    conv.shape = [1, 9, 9, 4]
    result = infer(builder)
    assert shape(result["conv"]) == [1, 4, 4, 4]
    assert "ignored the file's annotation" in result.warnings[0].message


def test_an_op_without_a_rule_is_believed_only_at_the_files_own_sizes():
    builder, graph = one_graph()
    step(graph, "Mine", [graph.input("float32", [-1, 4], "x")], "y", [-1, 8], "int8", factor=2)
    assert shape(infer(builder, {"x": "[n, 4]"})["y"])[1] == 8
    resized = infer(builder, {"x": "[n, 5]"}, trust_annotations=True)["y"]
    assert (resized.dtype, resized.shape) == ("int8", None)


def test_a_custom_op_gets_its_options_and_output_dtype():
    builder, graph = one_graph()
    options = {"factor": 3, "axes": [0, 1], "mode": "fast", "nested": {"a": 1}}
    step(graph, "Mine", [graph.input("float32", [2], "x")], "y", None, "int8", **options)
    text = """dialect tflite
    op Mine(x: [n]; factor: int, axes: [int], mode: "fast", output_dtype: type)
      -> (y: output_dtype[factor * n, len(axes)])"""
    y = infer(builder, rules=shapewright.load_rules("tflite", text=text))["y"]
    assert (y.dtype, y.shape) == ("int8", (6, 2))


def flex(graph, op, inputs, name, dtype="float32", **attrs):
    node = NodeDef(op=op, attr=attrs).SerializeToString()
    output = step(graph, f"Flex{op}", inputs, name, None, dtype)
    options = flexbuffers.Builder()
    with options.Vector():
        options.String(op)
        options.String("?" * len(node))
    graph.table.operators[-1].customOptions = list(options.Finish().replace(b"?" * len(node), node))
    return output


def test_a_flex_op_has_its_tensorflow_rule():
    builder, graph = one_graph()
    sizes = step(graph, "SHAPE", [graph.input("float32", [2, 3], "x")], "s", None, **SIZES)
    flex(graph, "Max", [sizes, ints(0)], "most", "int32", T={"type": 3}, keep_dims={"b": True})
    flex(graph, "Twice", [sizes], "twice", "int32")
    assert infer(builder)["most"].value == (3,)
    assert infer(builder)["twice"].shape is None
    text = "dialect tf\nop Twice(x: T[n]) -> (y: T[2 * n])"
    assert infer(builder, rules=shapewright.load_rules("tflite", text=text))["twice"].shape == (4,)


def test_repeated_and_missing_names():
    builder, graph = one_graph()
    x = graph.input("float32", [2], "a")
    for name in ("a", "a#2", "", "a"):
        x = step(graph, "CONCATENATION", [x, x], name)
    found = {name: tensor.shape for name, tensor in infer(builder).items()}
    assert found == {"a": (2,), "a#3": (4,), "a#2": (8,), "tensor_3": (16,), "a#4": (32,)}


def test_an_empty_shape_is_a_scalar_unless_the_file_states_ranks():
    builder, graph = one_graph()
    graph.input("float32", None, "x")
    assert infer(builder)["x"].shape == ()
    graph.input("float32", [], "y")
    assert [infer(builder)[name].shape for name in "xy"] == [None, ()]


def test_quantized_numbers_are_not_taken_for_their_values():
    builder, graph = one_graph()
    stored = graph.constant(np.array([2, 3], "int8"), "stored")
    step(graph, "DEQUANTIZE", [stored], "real")
    graph.tensor("int4", [8, 8], "packed")
    found = {name: (x.dtype, x.value) for name, x in infer(builder).items()}
    assert found == {"stored": ("int8", None), "real": ("float32", None), "packed": ("int4", None)}


def test_buffers_past_the_flatbuffer(tmp_path):
    data = models.with_buffers_outside(classifier())
    assert models.shapes_in_run(data, {"image": (3, 8, 8, 3)})["flat"] == (3, 64)
    (tmp_path / "model").write_bytes(data)
    assert shapewright.infer(tmp_path / "model", {"image": "[3, 8, 8, 3]"})["flat"].shape == (3, 64)
    with pytest.raises(InputError, match="truncated or damaged: it has"):
        shapewright.infer(data[:-1])


def test_signatures():
    first = infer(stateful(), {"start": "[n, 4]"})
    assert shape(first["end"]) == ["n + 3", 4]
    assert shape(infer(stateful(), {"new": "[n, 2]"}, signature="fill")["turned"]) == [2, "n"]
    with pytest.raises(InputError, match="no signature 'fil'; it has 'fill', 'grow'; did you mean"):
        infer(stateful(), signature="fil")
    with pytest.raises(InputError, match="has no tags"):
        infer(stateful(), tags="serve")


def test_a_variable_may_hold_what_another_signature_or_any_writer_assigns():
    builder = stateful()
    assert [type(size) is int for size in infer(builder)["value"].shape] == [False, True]
    [value] = [tensor for tensor in builder.model.subgraphs[0].tensors if tensor.name == "value"]
    value.shape, value.shapeSignature = [1, 7], None
    assert [type(size) is int for size in infer(builder)["value"].shape] == [True, False]


def test_a_state_keeps_its_shape_unless_it_is_resized_too():
    builder, graph = one_graph()
    weights = [np.ones(each, "float32") for each in ((4, 3), (4, 4), (4,))]
    inputs = [graph.input("float32", [1, 3], "x"), *weights, graph.state("float32", [1, 4], "h")]
    step(graph, "RNN", inputs, "y")
    assert infer(builder, {"x": "[n, 3]"}).requires == ("n == 1",)
    assert shape(infer(builder, {"x": "[n, 3]", "h": "[n, 4]"})["y"]) == ["n", 4]


def test_the_commands(run, tmp_path):
    (path := tmp_path / "model.tflite").write_bytes(classifier().serialized())
    resized = [path, "--input", "image=[1, h, 8, 3]"]
    tensors = json.loads(run("infer", *resized, "--json").stdout)["tensors"]
    assert tensors["conv"] == {"dtype": "float32", "shape": [1, "(h + 1) // 2", 4, 4]}
    assert "RESHAPE 'flat'" in run("requires", *resized).stdout
    assert "CONV_2D 'conv'" in run("explain", *resized, "conv").stdout
    assert run("draw", *resized, "-o", tmp_path / "model.dot").exit_code == 0
    assert "FULLY_CONNECTED" in (tmp_path / "model.dot").read_text()
    failed = run("infer", path, "--input", "image=[1, 6, 8, 3]")
    assert failed.exit_code == 1
    assert "cannot reshape [1, 3, 4, 4] to [-1, 64]" in failed.output
