"""An operator's options, as attributes."""

import struct
from collections.abc import Callable
from typing import Any, Final

from flatbuffers import flexbuffers

from shapewright.dialects.tflite import schema
from shapewright.dialects.tflite.flatbuffer import text
from shapewright.errors import InputError
from shapewright.facts import UNKNOWN
from shapewright.formats.elements import MAX_STRING_BYTES
from shapewright.graph import FunctionRef

MAX_ITEMS: Final = 256
"""A longer list is unknown, and a custom op's map that has more keys is not read."""

MAX_CUSTOM_BYTES: Final = 1 << 16
"""Longer options of a custom op are not read: they hold weights or compiled code."""

_MALFORMED: Final = (struct.error, LookupError, OverflowError, TypeError, ValueError)


def builtin_options(operator: Any, function: Callable[[int], FunctionRef]) -> dict[str, Any]:
    """Named as in the schema, but that `body_subgraph_index` is the function `body_subgraph`."""
    if kind := schema.OPTIONS.get(operator.BuiltinOptionsType()):
        place = operator.BuiltinOptions()
    elif kind := schema.MORE_OPTIONS.get(operator.BuiltinOptions2Type()):
        place = operator.BuiltinOptions2()
    if not kind or place is None:
        return {}
    table, attrs = kind(), dict[str, Any]()
    table.Init(place.Bytes, place.Pos)
    for field in schema.fields(kind):
        value = field_value(table, field)
        if field.name.endswith("_subgraph_index"):
            attrs[field.name.removesuffix("_index")] = function(value)
        elif field.name.endswith("_subgraph_indices") and value is not UNKNOWN:
            attrs[field.name.replace("_indices", "s")] = tuple(map(function, value))
        else:
            attrs[field.name] = value
    return attrs


def field_value(table: Any, field: schema.Field) -> Any:
    if field.is_list:
        vector = getattr(table, f"{field.accessor}AsNumpy")()
        if type(vector) is int:
            return ()
        return tuple(map(_plain, vector.tolist())) if len(vector) <= MAX_ITEMS else UNKNOWN
    value = getattr(table, field.accessor)()
    if value is None or type(value) is bytes:
        return text(value)
    return field.members.get(value) or _plain(value)


def custom_options(data: memoryview) -> dict[str, Any]:
    """The entries of a FlexBuffer map. A custom op may as well keep bytes of its own form there."""
    if not 0 < len(data) <= MAX_CUSTOM_BYTES:
        return {}
    try:
        entries = flexbuffers.GetRoot(bytes(data)).AsMap
        if len(entries) > MAX_ITEMS:
            return {}
        keys, values = entries.Keys, entries.Values
        return {keys[i].AsKey: _flexible(values[i]) for i in range(len(entries))}
    except _MALFORMED:
        return {}


def _flexible(value: Any, is_item: bool = False) -> Any:
    if value.IsBool or value.IsNumeric:
        return _plain(value.Value)
    if value.IsString:
        return text(data) if len(data := value.AsStringBytes) <= MAX_STRING_BYTES else UNKNOWN
    if is_item or value.IsMap or not (value.IsVector or value.IsTypedVector):
        return UNKNOWN
    items = value.AsVector if value.IsVector else value.AsTypedVector
    if len(items) > MAX_ITEMS:
        return UNKNOWN
    return tuple([_flexible(items[i], is_item=True) for i in range(len(items))])


def flex_options(data: memoryview, value_limit: int) -> dict[str, Any]:
    """Those of a Flex op are its name and its NodeDef."""
    from tensorboard.compat.proto.node_def_pb2 import NodeDef

    from shapewright.dialects.tf.attributes import Attributes
    from shapewright.formats.protobuf import parse_binary

    try:
        serialized = bytes(flexbuffers.GetRoot(bytes(data)).AsVector[1].AsStringBytes)
    except _MALFORMED:
        raise InputError("its options hold no NodeDef") from None
    node = parse_binary(NodeDef, serialized)
    return dict(Attributes(value_limit).of_parsed(node.attr))


def _plain(number: Any) -> Any:
    # NaN differs from itself, so attributes that held one could not be memoised.
    return number if number == number else UNKNOWN
