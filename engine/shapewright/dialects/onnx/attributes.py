"""A NodeProto's attributes, converted once for all the nodes that share them."""

from collections.abc import Callable
from typing import Any, Final, NamedTuple

from shapewright.dialects.onnx.schema import checked_text, messages, packed
from shapewright.dialects.onnx.tensors import Tensors, read_sparse_tensor, read_type
from shapewright.facts import UNKNOWN, Record
from shapewright.formats.elements import text
from shapewright.formats.protobuf import parse_binary
from shapewright.graph import AttrRef

_TYPE: Final = messages.AttributeProto


class Subgraphs(NamedTuple):
    """The GraphProtos of an attribute, which only the graph around them can convert."""

    graphs: list[Any]
    is_list: bool


class Converted(NamedTuple):
    attrs: Record
    subgraphs: dict[str, Subgraphs]


class Attributes:
    """The converter for one model. Nodes with the same attributes get the same Record."""

    def __init__(self, tensors: Tensors) -> None:
        self._by_bytes: dict[bytes, tuple[str, Any]] = {}
        self._by_node: dict[tuple[Any, ...], Converted] = {}
        self._readers: dict[int, Callable[[Any], Any]] = {
            _TYPE.INT: lambda each: each.i,
            _TYPE.INTS: lambda each: tuple(each.ints[:]),
            _TYPE.FLOAT: lambda each: each.f,
            _TYPE.FLOATS: lambda each: tuple(each.floats[:]),
            _TYPE.STRING: lambda each: text(each.s),
            _TYPE.STRINGS: lambda each: tuple(map(text, each.strings)),
            _TYPE.TENSOR: lambda each: tensors.read(each.t),
            _TYPE.TENSORS: lambda each: tuple(map(tensors.read, each.tensors)),
            _TYPE.SPARSE_TENSOR: lambda each: read_sparse_tensor(each.sparse_tensor),
            _TYPE.SPARSE_TENSORS: lambda each: tuple(map(read_sparse_tensor, each.sparse_tensors)),
            _TYPE.TYPE_PROTO: lambda each: read_type(each.tp),
            _TYPE.TYPE_PROTOS: lambda each: tuple(map(read_type, each.type_protos)),
            _TYPE.GRAPH: lambda each: Subgraphs([each.g], is_list=False),
            _TYPE.GRAPHS: lambda each: Subgraphs(each.graphs[:], is_list=True),
        }

    def convert(self, attributes: list[Any]) -> Converted:
        """`attributes` are AttributeProtos, or their bytes."""
        if not attributes or type(attributes[0]) is not bytes:
            return _split(dict(map(self._field, attributes)))
        key = tuple(attributes)
        converted = self._by_node.get(key)
        if converted is None:
            known = self._by_bytes.get
            fields = dict([known(data) or self._unpack(data) for data in attributes])
            converted = self._by_node[key] = _split(fields)
        return converted

    def _unpack(self, data: bytes) -> tuple[str, Any]:
        field = self._by_bytes[data] = self._field(parse_binary(packed("AttributeProto"), data))
        return field

    def _field(self, attribute: Any) -> tuple[str, Any]:
        name = checked_text(attribute.name)
        if referent := attribute.ref_attr_name:
            return name, AttrRef(checked_text(referent))
        read = self._readers.get(attribute.type)
        return name, read(attribute) if read else UNKNOWN


def _split(fields: dict[str, Any]) -> Converted:
    subgraphs = {}
    if Subgraphs in map(type, fields.values()):
        names = [name for name, value in fields.items() if type(value) is Subgraphs]
        subgraphs = {name: fields.pop(name) for name in names}
    return Converted(Record(fields), subgraphs)
