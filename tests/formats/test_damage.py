"""However a model is damaged, reading it gives a model or an InputError."""

from contextlib import suppress

import pytest
from google.protobuf import text_format
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import parser

from shapewright.dialects.tf.schema import schema
from shapewright.errors import InputError
from shapewright.formats import read_bytes, read_model

META_GRAPH = text_format.Parse(
    r"""graph_def {
      node { name: "x" op: "Placeholder"
             attr { key: "shape" value { shape { dim { size: -1 } } } }
             attr { key: "_output_shapes" value { list { shape { dim { size: 2 } } } } } }
      node { name: "c" op: "Const"
             attr { key: "a" value { tensor { dtype: DT_HALF half_val: 1
                                              tensor_shape { dim { size: 2 } } } } }
             attr { key: "b" value { tensor { dtype: DT_VARIANT variant_val {
                 type_name: "k" tensors { dtype: DT_INT16 tensor_content: "\1\0" } } } } } }
      node { name: "y" op: "Call" input: "x" input: "c:0" input: "^c"
             attr { key: "f" value { func { name: "f" attr { key: "T" value { type: 1 } } } } } }
      library { function {
        signature { name: "f" input_arg { name: "a" type: 1 } output_arg { name: "r" }
                    attr { name: "T" default_value { list { i: 1 } } } }
        node_def { name: "n" op: "Neg" input: "a" attr { key: "T" value { placeholder: "T" } } }
        ret { key: "r" value: "n:y:0" } } } }
    signature_def { key: "s" value { inputs { key: "i" value { name: "c:1" } }
                                     outputs { key: "o" value { name: "y:0" } } } }""",
    schema("MetaGraphDef")(),
)
ONNX_MODEL = parser.parse_model("""<ir_version: 10, opset_import: ["" : 18, "local" : 1]>
    g (float["a b", "n + 1", 3] x, seq(bool) c) => (float[n] y) <int8[2] w = {1, 2}, float[n] k> {
        k = Constant <value = float16[1] {1}> ()
        [pick] y = If(c) <then_branch = t () => (float r) { r = local.F <n = [1]> (x, w) }>
    }
    <domain: "local", opset_import: ["" : 13]>
    F <n: ints = [4]> (a, b) => (r) { r = Selu <alpha: float = @n> (a) }""")

NUMBERS = st.sampled_from([0, 1, 2, 3, 5, 7, 8, 9, 14, 16, 21, 300, -1, -2, 2**31 - 1, 2**62])
TEXTS = st.sampled_from(["", "x", "c", "a", "y:9", "^", ":", "a:b", "n:y:²", "n //", "1//0", "\0"])
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=300)


def read_all(read):
    """Force everything that is converted lazily, and hash what the solver will hash."""
    with suppress(InputError):
        model = read()
        for graph in (model.graph, *model.functions.values()):
            hash((*graph.nodes.values(), *graph.annotations.items()))
            for name, node in graph.nodes.items():
                assert name == node.name
                assert {type(name), type(node.op), *map(type, node.attrs)} == {str}
                model.functions.get(node.op)


def messages_in(message):
    yield message
    for field, value in message.ListFields():
        if field.message_type is None:
            continue
        if hasattr(value, "DESCRIPTOR"):
            children = [value]
        else:
            children = [value[key] for key in sorted(value)] if hasattr(value, "keys") else value
        for child in children:
            if hasattr(child, "DESCRIPTOR"):
                yield from messages_in(child)


def damage(message, draw):
    """Clear a field, or give it an odd value."""
    field = draw(st.sampled_from(list(message.DESCRIPTOR.fields)))
    current = getattr(message, field.name)
    if draw(st.booleans()) or hasattr(current, "keys"):
        message.ClearField(field.name)
    elif hasattr(current, "DESCRIPTOR"):
        current.SetInParent()
    elif field.message_type is not None:
        current.extend(current[:1] or [field.message_type._concrete_class()])
    else:
        kinds = {field.TYPE_STRING: TEXTS, field.TYPE_BYTES: st.binary(max_size=9)}
        value = draw(kinds.get(field.type, NUMBERS))
        with suppress(TypeError, ValueError):
            if hasattr(current, "append"):
                current.append(value)
            else:
                setattr(message, field.name, value)


@pytest.mark.parametrize("dialect", ["tf", "onnx"])
@SEEDED
@given(data=st.data())
def test_damaged_messages(dialect, data):
    original = META_GRAPH if dialect == "tf" else ONNX_MODEL
    message = type(original).FromString(original.SerializeToString())
    for _ in range(data.draw(st.integers(1, 3))):
        parts = list(messages_in(message))
        damage(parts[data.draw(st.integers(0, len(parts) - 1))], data.draw)
    read_all(lambda: read_model(message, signature="s" if dialect == "tf" else None))
    bare = message.graph_def if dialect == "tf" else message
    read_all(lambda: read_bytes(bare.SerializeToString(), dialect))


@pytest.mark.parametrize("dialect", ["tf", "onnx"])
@SEEDED
@given(data=st.data())
def test_damaged_bytes(dialect, data):
    original = META_GRAPH.graph_def if dialect == "tf" else ONNX_MODEL
    content = bytearray(original.SerializeToString(deterministic=True))
    places = st.integers(0, len(content) - 1)
    for place, byte in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), max_size=3)):
        content[place] = byte
    end = data.draw(st.none() | places)
    read_all(lambda: read_bytes(bytes(content[:end]), dialect))


def test_the_undamaged_models_read():
    assert list(read_model(META_GRAPH, signature="s").functions) == ["f"]
    assert list(read_model(ONNX_MODEL).functions) == ["pick/then_branch", "local.F"]
