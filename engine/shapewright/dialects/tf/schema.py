"""TensorFlow's message classes: tensorboard's copies, and the wrapper that it does not ship."""

from functools import cache
from typing import Any, Final

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from tensorboard.compat.proto import graph_pb2, tensor_pb2

from shapewright.formats.protobuf import packed_schema
from shapewright.formats.weights import TensorFields

# The items of a variant (15) hold tensors of their own, and handles (14) are never large.
TENSOR_FIELDS: Final = TensorFields(
    tensor_pb2.TensorProto,
    raw=4,
    typed={*range(5, 14), 16, 17, 18},
    sizes=lambda tensor: [dim.size for dim in tensor.tensor_shape.dim],
)


@cache
def schema(kind: str) -> Any:
    """The class of a "GraphDef", a "MetaGraphDef" or a "SavedModel"."""
    if kind == "GraphDef":
        return graph_pb2.GraphDef
    from tensorboard.compat.proto import meta_graph_pb2

    meta_graph = meta_graph_pb2.MetaGraphDef
    return meta_graph if kind == "MetaGraphDef" else _saved_model(meta_graph.DESCRIPTOR)


@cache
def packed(kind: str, nodes_too: bool = False) -> Any:
    return packed_schema(schema(kind), {"NodeDef": "attr", "GraphDef": "node" if nodes_too else ""})


@cache
def text_schema(kind: str) -> Any:
    """A twin under TensorFlow's own package name, by which text names the content of an `Any`."""
    pool, added = descriptor_pool.DescriptorPool(), set()

    def add(file: Any) -> None:
        added.add(file.name)
        for dependency in file.dependencies:
            if dependency.name not in added:
                add(dependency)
        copy = descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb)
        copy.package = _renamed(copy.package)
        messages = list(copy.message_type)
        for message in messages:
            messages += message.nested_type
            for field in message.field:
                if field.type_name:
                    field.type_name = _renamed(field.type_name)
        pool.Add(copy)

    original = schema(kind).DESCRIPTOR
    add(original.file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(_renamed(original.full_name)))


def _renamed(name: str) -> str:
    return name.replace("tensorboard", "tensorflow", 1)


def _saved_model(meta_graph: Any) -> Any:
    file = descriptor_pb2.FileDescriptorProto(
        name="shapewright/saved_model.proto",
        package="shapewright",
        syntax="proto3",
        dependency=[meta_graph.file.name],
    )
    field = descriptor_pb2.FieldDescriptorProto
    fields = file.message_type.add(name="SavedModel").field
    fields.add(name="saved_model_schema_version", number=1, type=field.TYPE_INT64)
    fields.add(
        name="meta_graphs",
        number=2,
        label=field.LABEL_REPEATED,
        type=field.TYPE_MESSAGE,
        type_name=f".{meta_graph.full_name}",
    )
    pool = descriptor_pool.Default()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("shapewright.SavedModel"))
