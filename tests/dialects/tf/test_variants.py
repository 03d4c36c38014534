"""The registry of variant payloads, and the ops that dispatch through it."""

import struct
import subprocess
import sys

import pytest

from building import constant, model, node, placeholder, shape, solved
from shapewright import InputError, Refiner, ShapeError
from shapewright.api.variants import UNKNOWN, register_variant, register_variant_operation
from shapewright.dialects.tf import payloads
from shapewright.facts import Fact, Record, lattice, variants
from shapewright.graph import registry


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    registry.require("tf")
    monkeypatch.setattr(variants, "_kinds", dict(variants._kinds))
    monkeypatch.setattr(variants, "_operations", dict(variants._operations))


def stored(kind, metadata=b"", *parts):
    return Fact("variant", (), None, Record({"kind": kind, "encoded": (metadata, parts)}))


def box(name, size):
    return node(name, "Const", value=stored("Box", bytes([size])))


def register_box(**functions):
    register_variant("Box", shape=lambda box: [box["size"]], **functions)
    register_variant_operation("Box", "decode", lambda metadata, _: {"size": metadata[0]})


def size_of(tensor, *parts):
    result = solved(*parts, node("shape", "Shape", tensor))
    assert not result.errors
    return result["shape"].value


def payload(size):
    return Record({"kind": "Box", "size": size})


def test_a_constant_is_decoded_and_gives_its_shape():
    register_box()
    assert size_of("a", box("a", 4)) == (4,)


def test_a_binary_operation_folds_over_all_inputs():
    register_box()
    register_variant_operation("Box", "add", lambda a, b: {"size": a["size"] + b["size"]})
    assert size_of("sum", box("a", 4), box("b", 1), node("sum", "AddN", "a", "b", "a")) == (9,)


def test_payloads_that_do_not_fit_are_a_shape_error():
    def refuse(_a, _b):
        raise ShapeError("boxes of different sizes")

    register_box()
    register_variant_operation("Box", "add", refuse)
    (error,) = solved(box("a", 4), box("b", 1), node("sum", "AddN", "a", "b")).errors
    assert error.node == "sum" and "size: 4" in error.message and "size: 1" in error.message


@pytest.mark.parametrize(("op", "name"), [("ZerosLike", "zeros_like"), ("OnesLike", "ones_like")])
@pytest.mark.parametrize(("device", "size"), [("", 1), ("/job:a/device:GPU:1", 2), ("/gpu:0", 2)])
def test_a_device_prefers_its_own_operation(op, name, device, size):
    register_box()
    register_variant_operation("Box", name, lambda _: {"size": 1})
    register_variant_operation("Box", name, lambda _: {"size": 2}, device="GPU")
    assert size_of("b", box("a", 4), node("b", op, "a")._replace(device=device)) == (size,)


@pytest.mark.parametrize(
    ("send", "source", "target", "size"),
    [
        ("_Send", "/cpu:0", "/gpu:0", 10),
        ("_Send", "/gpu:0", "/cpu:0", 11),
        ("_Send", "/gpu:0", "/gpu:1", 12),
        ("_HostSend", "/gpu:0", "/gpu:1", 10),
        ("_Send", "/cpu:0", "/cpu:1", 4),
    ],
)
def test_a_transfer_copies_in_its_direction(send, source, target, size):
    register_box()
    for number, direction in enumerate(variants.COPIES, 10):
        register_variant_operation("Box", direction, lambda _, n=number: {"size": n})
    route = {"tensor_name": "t", "send_device": source, "recv_device": target}
    ends = [node("send", send, "a", **route), node("b", "_Recv", tensor_type="variant", **route)]
    assert size_of("b", box("a", 4), *ends) == (size,)


def test_a_missing_entry_is_a_warning_that_names_type_operation_and_device():
    register_box()
    result = solved(box("a", 4), node("b", "ZerosLike", "a")._replace(device="/gpu:0"))
    (warning,) = result.warnings
    assert "no zeros_like is registered for the variant type 'Box' on GPU" in warning.message
    assert not result.errors and str(result["b"]) == "variant[]"


def test_a_constant_of_an_unregistered_type_is_still_a_variant():
    result = solved(box("a", 4))
    assert "no decode is registered" in result.warnings[0].message
    assert not result.errors and str(result["a"]) == "variant[]"


def test_merge_and_relax_go_field_by_field_by_default():
    register_box()
    assert lattice.relax(payload(1), payload(2)) == payload(UNKNOWN)
    assert lattice.merge(payload(UNKNOWN), payload(2), print) == payload(2)


def test_merge_and_relax_are_the_kinds_own():
    register_box(
        merge=lambda a, b: {"size": min(a["size"], b["size"])},
        relax=lambda a, b: {"size": max(a["size"], b["size"])},
    )
    assert lattice.merge(payload(1), payload(2), print) == payload(1)
    either = node("either", "Merge", "a", "b")
    assert size_of("either", box("a", 4), box("b", 6), either) == (6,)


@pytest.mark.parametrize(
    ("register", "message"),
    [
        (lambda: register_variant("Box"), "'Box' is already registered"),
        (lambda: register_variant(payloads.LIST), "already registered"),
        (lambda: register_variant_operation("Box", "decode", dict), "decode is already registered"),
        (lambda: register_variant_operation("Boxx", "add", dict), "did you mean 'Box'"),
        (lambda: register_variant_operation("Box", "negate", dict), "not an operation"),
        (lambda: register_variant_operation("Box", "add", 3), "expected a function"),
        (lambda: register_variant(""), "needs a name"),
    ],
)
def test_a_bad_registration_is_refused(register, message):
    register_box()
    with pytest.raises(InputError, match=message):
        register()


def test_an_edit_after_a_registration_sees_it():
    register_variant("Box", shape=lambda box: [box["size"]])
    before = Refiner.from_model(model(box("a", 4)))
    register_variant_operation("Box", "decode", lambda metadata, _: {"size": metadata[0]})
    after = before.add_node("shape", "Shape", ["a"])
    assert after["shape"].value == (4,) and not after.warnings and before.warnings


@pytest.mark.parametrize(
    ("kind", "layout", "value"),
    [("int", "<i", -3), ("float", "<f", 0.5), ("double", "<d", 0.1), ("bool", "?", True)],
)
def test_a_primitive_decodes_and_has_a_zero(kind, layout, value):
    held = variants.decoded(stored(kind, struct.pack(layout, value))).contents
    assert held["value"] == value and variants.operate("zeros_like", held)["value"] == 0


@pytest.mark.parametrize("kind", [payloads.LIST, payloads.OPTIONAL, payloads.RAGGED, "int"])
@pytest.mark.parametrize("metadata", [b"", b"\xff" * 40, b"\xff\xff\xff\x7f\x01"])
def test_damaged_metadata_leaves_the_payload_unknown(kind, metadata):
    assert variants.decoded(stored(kind, metadata)).contents is UNKNOWN


def test_a_stored_list_gives_its_length_and_its_declared_shape():
    # One gap, at index 1; float32; no limit; the shape [3].
    metadata = b"\x01\x01\x01" + b"\xff" * 9 + b"\x01" + b"\x12\x02\x08\x03"
    result = solved(
        node("list", "Const", value=stored(payloads.LIST, metadata, Fact("float32", (3,)))),
        constant("any", -1),
        node("out", "TensorListStack", "list", "any", element_dtype="float32"),
    )
    assert shape(result, "out") == "[2, 3]"


def test_lists_of_different_lengths_cannot_be_added():
    lists = [node(name, "TensorListFromTensor", f"{name}_rows", "any") for name in "ab"]
    inputs = [placeholder("a_rows", [2, 3]), placeholder("b_rows", [4, 3]), constant("any", -1)]
    (error,) = solved(*inputs, *lists, node("sum", "AddN", "a", "b")).errors
    assert "2 and 4 differ" in error.message


def test_every_op_that_reads_a_shape_sees_the_payloads():
    register_box()
    result = solved(box("a", 6), *[node(op, op, "a") for op in ("Shape", "ShapeN", "Size", "Rank")])
    assert [result[op].value for op in ("Shape", "ShapeN", "Size", "Rank")] == [(6,)] * 3 + [(1,)]


def test_the_kinds_do_not_depend_on_which_dialect_was_used():
    code = (
        "import shapewright.facts.variants as v, shapewright; shapewright.load_rules('onnx');"
        f"v.find({payloads.LIST!r}, 'add')"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
