"""A NodeDef's attributes, converted once for all the nodes that share them."""

from collections.abc import Iterable
from typing import Any, Final

from tensorboard.compat.proto import node_def_pb2

from shapewright.dialects.tf.tensors import read_dtype, read_shape, read_tensor
from shapewright.facts import UNKNOWN, Record
from shapewright.formats import elements
from shapewright.formats.protobuf import parse_binary
from shapewright.graph import AttrRef, FunctionRef

_ENTRY: Final = node_def_pb2.NodeDef.AttrEntry
_LIST_KINDS: Final = ("i", "type", "shape", "s", "f", "b", "tensor", "func")


def entries(node: Any) -> Iterable[tuple[str, Any]]:
    """The names and AttrValues of a node, packed or not."""
    if hasattr(node.attr, "items"):
        return list(node.attr.items())
    return [(entry.key, entry.value) for entry in (parse_binary(_ENTRY, e) for e in node.attr)]


class Attributes:
    """The converter for one model. Nodes with equal attributes get the same Record."""

    def __init__(self, value_limit: int) -> None:
        self._limits = elements.element_limits(value_limit)
        self.has_private = False
        """Whether any node so far had an attribute that starts with `_`. Those are left out."""
        self._by_entry: dict[bytes, tuple[str, Any]] = {}
        self._by_entries: dict[tuple[bytes, ...], Record] = {}
        self._records: dict[frozenset[Any], Record] = {}

    def of_packed(self, packed: Any) -> Record:
        key = tuple(packed[:])
        record = self._by_entries.get(key)
        if record is None:
            known, fields = self._by_entry.get, {}
            for entry in key:
                name, value = known(entry) or self._entry(entry)
                if name[:1] != "_":
                    fields[name] = value
            record = Record(fields)
            record = self._by_entries[key] = self._records.setdefault(record.key, record)
        return record

    def of_parsed(self, attrs: Any) -> Record:
        record = Record(self._fields(attrs, 0))
        self.has_private |= len(record) < len(attrs)
        return self._records.setdefault(record.key, record)

    def value(self, value: Any, depth: int = 0) -> Any:
        kind = value.WhichOneof("value")
        if kind is None:
            return UNKNOWN
        return self._item(kind, getattr(value, kind), depth)

    def _entry(self, data: bytes) -> tuple[str, Any]:
        entry = parse_binary(_ENTRY, data)
        name = entry.key
        is_private = name[:1] == "_"
        self.has_private |= is_private
        field = self._by_entry[data] = (name, None if is_private else self.value(entry.value))
        return field

    def _fields(self, attrs: Any, depth: int) -> dict[str, Any]:
        return {name: self.value(attrs[name], depth) for name in sorted(attrs) if name[:1] != "_"}

    def _item(self, kind: str, item: Any, depth: int) -> Any:
        match kind:
            case "tensor":
                return read_tensor(item, self._limits)
            case "type":
                return read_dtype(item)
            case "s":
                return elements.text(item)
            case "shape":
                return read_shape(item)
            case "list":
                for each in _LIST_KINDS:
                    if items := getattr(item, each):
                        return tuple([self._item(each, one, depth) for one in items[:]])
                return ()
            case "func":
                elements.check_nesting(depth, "attributes")
                return FunctionRef(item.name, Record(self._fields(item.attr, depth + 1)))
            case "placeholder":
                return AttrRef(item)
        return item
