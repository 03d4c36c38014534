"""What handles and variants are declared to hold."""

import pytest

from shapewright import InputError, Refiner, ShapeError, load_rules

ROWS = [("float32", [2, 3])]
LIKE = {"output_types": ["float32"], "output_shapes": [[None, None]]}


@pytest.fixture
def graph():
    start = Refiner(load_rules("tf")).add_input("h", "variant", []).add_input("x", "float32", None)
    return start.add_node("any", "Const", attrs={"value": -1}).add_input("i", "int32", [])


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "shape"),
    [
        ("TensorListGetItem", ["h", "i", "any"], {"element_dtype": "float32"}, "[2, 3]"),
        ("TensorListStack", ["h", "any"], {"element_dtype": "float32"}, "[_n1, 2, 3]"),
        ("OptionalGetValue", ["h"], LIKE, "[2, 3]"),
        ("DatasetToSingleElement", ["h"], LIKE, "[2, 3]"),
    ],
)
def test_a_variant_holds_what_it_is_declared_to(graph, op, inputs, attrs, shape):
    declared = graph.add_node("y", op, inputs, attrs).set_handle_contents("h", ROWS)
    assert declared.handle_contents("h") == (("float32", (2, 3)),)
    assert str(declared["y"]) == f"float32{shape}" and not declared.warnings
    copy = graph.add_node("y", op, inputs, attrs).set_handle_data("h", declared.handle_data("h"))
    assert str(copy["y"]) == f"float32{shape}"


@pytest.mark.parametrize(
    ("op", "inputs", "attrs"),
    [
        ("TensorListFromTensor", ["x", "any"], {}),
        ("TensorListReserve", ["any", "i"], {"element_dtype": "float32"}),
        ("OptionalFromValue", ["x"], {}),
        ("TensorSliceDataset", ["x"], {}),
    ],
)
def test_declarations_add_up_and_must_agree(graph, op, inputs, attrs):
    made = graph.add_node("v", op, inputs, attrs)
    both = made.set_handle_contents("v", [("float32", [2, None])]).set_handle_contents(
        "v", [(None, [None, 3])]
    )
    assert both.handle_contents("v") == (("float32", (2, 3)),)
    with pytest.raises(ShapeError, match=r"holds \[float32\[2, 3\]\], not"):
        both.set_handle_contents("v", [("float32", [4, 3])])


def test_handle_data_says_which_kind_of_variant_it_is(graph):
    made = graph.add_node("list", "TensorListFromTensor", ["x", "any"])
    made = made.add_node("maybe", "OptionalFromValue", ["x"])
    data = made.handle_data("list")
    assert made.set_handle_data("h", data).handle_data("h") == data != made.handle_data("maybe")
    with pytest.raises(InputError, match="cannot be declared to hold"):
        made.set_handle_data("maybe", data)


def test_handle_data_without_a_type_opens(graph):
    data = bytes.fromhex("0801120c0a0812020802120208031001")
    for dtype in ("resource", "variant"):
        declared = graph.add_input("r", dtype, []).set_handle_data("r", data)
        assert declared.handle_contents("r") == (("float32", (2, 3)),)


def test_a_tensor_of_numbers_holds_nothing(graph):
    with pytest.raises(InputError, match="'x' is float32, and only a resource or a variant"):
        graph.set_handle_contents("x", ROWS)


@pytest.mark.parametrize("source", ["shape", "packed", "joined"])
def test_shapes_are_assembled_even_where_constants_are_not_propagated(source):
    graph = Refiner(load_rules("tf"), propagate_constants=False).add_input("x", "float32", [2, 3])
    for name, value in {
        "zero": 0,
        "two": 2,
        "three": 3,
        "first": [0],
        "one": [1],
        "last": [3],
    }.items():
        graph = graph.add_node(name, "Const", attrs={"value": value})
    graph = (
        graph.add_node("shape", "Shape", ["x"])
        .add_node("packed", "Pack", ["two", "three"])
        .add_node("rows", "StridedSlice", ["shape", "first", "one", "one"])
        .add_node("joined", "ConcatV2", ["rows", "last", "zero"])
        .add_node("sum", "Add", [source, "zero"])
    )
    assert graph.add_node("y", "Fill", [source, "zero"])["y"].shape == (2, 3)
    assert graph.add_node("y", "Fill", ["sum", "zero"])["y"].shape != (2, 3)
