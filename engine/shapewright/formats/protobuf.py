"""Parsing protobuf, and schemas that leave attributes unparsed.

Reading a message field by field from Python is slow, and networks repeat their attributes. Under
a *packed* schema a node's attributes are plain bytes, which serve as the key of a memo. In a large
file the nodes are packed too, as all of them parsed at once would take ten times the file's size.
"""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Final

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from google.protobuf.message import DecodeError

from shapewright.errors import InputError
from shapewright.formats.foreign import refuse_foreign

MAX_MESSAGE_BYTES: Final = 2**31 - 1
MANY_NODES: Final = 2 << 20
"""The bytes of a message, less its weights, from which its nodes are parsed one at a time."""


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """A file that should hold a message."""
    with path.open("rb") as file:
        refuse_foreign(file.read(512), path.suffix.lower())
        file.seek(0)
        yield file


def read(path: Path) -> bytes:
    with opened(path) as file:
        return file.read()


def dump(message: Any, binary: bool) -> bytes:
    if binary:
        return bytes(message.SerializeToString(deterministic=True))
    refuse_unknown_fields(message)
    return text_format.MessageToString(message).encode()


def refuse_unknown_fields(message: Any) -> None:
    size = message.ByteSize()
    message.DiscardUnknownFields()
    if message.ByteSize() != size:
        raise InputError("the model has fields that text cannot hold; write a binary file")


def packed_schema(schema: Any, fields: Mapping[str, str]) -> Any:
    """A twin of the message class `schema`, in which a field of each of these messages is bytes."""
    pool = descriptor_pool.DescriptorPool()
    added = set()

    def add(file: Any) -> None:
        if file.name in added:
            return
        added.add(file.name)
        for dependency in file.dependencies:
            add(dependency)
        copy = descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb)
        for message in copy.message_type:
            if field := fields.get(message.name):
                (packed,) = (each for each in message.field if each.name == field)
                packed.type = packed.TYPE_BYTES
                packed.ClearField("type_name")
        pool.Add(copy)

    add(schema.DESCRIPTOR.file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(schema.DESCRIPTOR.full_name))


class _Unpacking(Sequence[Any]):
    def __init__(self, schema: Any, items: Any) -> None:
        self._schema, self._items = schema, items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        return parse_binary(self._schema, self._items[index])


def unpacked(message: Any, field: str, kind: str) -> Sequence[Any]:
    """The messages in a repeated field. If they are packed, each is parsed when it is read."""
    items: Sequence[Any] = getattr(message, field)
    if not items or type(items[0]) is not bytes:
        return items
    descriptor = message.DESCRIPTOR
    found = descriptor.file.pool.FindMessageTypeByName(f"{descriptor.file.package}.{kind}")
    return _Unpacking(message_factory.GetMessageClass(found), items)


def parse_binary(schema: Any, data: bytes) -> Any:
    try:
        return schema.FromString(data)
    except (DecodeError, UnicodeDecodeError):
        raise invalid(schema) from None


def invalid(schema: Any) -> InputError:
    kind = schema.DESCRIPTOR.name
    return InputError(f"not a valid {kind}: truncated, damaged or of another format")


def decode_text(data: bytes) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start} is not UTF-8 text, as the name promises") from None


def parse_text(schema: Any, data: bytes) -> Any:
    source = decode_text(data)
    try:
        return text_format.Parse(source, schema(), descriptor_pool=schema.DESCRIPTOR.file.pool)
    except (text_format.ParseError, ValueError, RecursionError) as error:
        # The parser quotes the whole line, which may hold megabytes of weights.
        cause = re.sub(r'(?<=type ")[a-z]+\.', "", str(error))
        cause = cause if len(cause) < 300 else f"{cause[:100]} ... {cause[-150:]}"
        raise InputError(f"not a valid {schema.DESCRIPTOR.name} in text form: {cause}") from None
