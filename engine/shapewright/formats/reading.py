"""From a path, bytes or a framework's own object to a model."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from shapewright.errors import InputError
from shapewright.formats.files import HEAD_BYTES, blaming, head_of
from shapewright.gc_pause import gc_paused
from shapewright.graph import Model, registry
from shapewright.graph.dialect import Dialect, Match, ReadOptions


def dialect_of(source: Any) -> Dialect:
    """The dialect that reads a path, the bytes of a file, or a model in memory."""
    if isinstance(source, str | PathLike):
        with blaming(source):
            path = Path(source)
            head = head_of(path)
        found = registry.best(lambda dialect: dialect.recognise(path, head))
    elif isinstance(source, bytes):
        found = registry.best(lambda dialect: dialect.recognise(Path("-"), source[:HEAD_BYTES]))
    else:
        found = registry.best(lambda dialect: Match.CONTENT if dialect.owns(source) else Match.NO)
    if found is None:
        raise InputError(
            "a model is a path, bytes, or a framework's own object such as a GraphDef or a "
            f"ModelProto, not a {type(source).__name__}"
        )
    return found


@gc_paused()
def read_model(
    source: Any,
    *,
    signature: str | None = None,
    tags: Sequence[str] | None = None,
    value_limit: int = ReadOptions().value_limit,
) -> Model:
    """`tags` pick one graph of a file, and `signature` cuts it down to what that signature needs.

    Integer tensors of up to `value_limit` elements are decoded.
    """
    options = ReadOptions(
        signature=signature,
        tags=tags.split(",") if isinstance(tags, str) else tags,
        value_limit=value_limit,
    )
    dialect = dialect_of(source)
    if isinstance(source, str | PathLike):
        source, options = Path(source), options._replace(name=str(source))
    with blaming(options.name):
        return dialect.read(source, options)


@gc_paused()
def read_bytes(data: bytes, dialect: str) -> Model:
    """Reads the content of a file whose dialect is known."""
    options = ReadOptions()
    with blaming(options.name):
        return registry.require(dialect).read(data, options)
