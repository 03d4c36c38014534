"""Writing a copy of a model that records its inferred shapes."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shapewright.errors import InputError
from shapewright.facts import Fact
from shapewright.formats.files import ONNX, blaming, encoding_of, identify

if TYPE_CHECKING:
    from shapewright.sizes import Symbol


def write_annotated(
    source: Path, target: Path, facts: Mapping[str, Fact], name_of: Callable[[Symbol], str]
) -> None:
    """Write the model at `source` to `target`, with `facts` in place of its recorded shapes.

    `facts` are those of the main graph by tensor name, with every output of a node, dead or not.
    The name of `target` picks binary or text. A SavedModel folder is written as a folder.
    """
    from shapewright.formats.encodings import dump, load

    with blaming(source):
        file = identify(source)
        message = load(file)
        if file.kind == ONNX:
            from shapewright.formats.onnx import writer as onnx

            onnx.repoint_external_data(message, file.path, target)
            onnx.annotate(message, facts, name_of)
        else:
            from shapewright.formats.tf import writer as tf

            tf.annotate(message, facts)
    with blaming(target):
        if source.is_dir():
            _write_folder(file.path, target, dump(message, file.encoding))
            return
        encoding = encoding_of(target)
        if encoding != "protobuf" and _has_unknown_fields(message):
            raise InputError("the model has fields that text cannot hold; write a binary file")
        _write_file(target, dump(message, encoding))


def write_file(target: Path, data: bytes) -> None:
    """Write `data` to `target` in one step, or not at all."""
    with blaming(target):
        _write_file(target, data)


def _has_unknown_fields(message: Any) -> bool:
    size = message.ByteSize()
    message.DiscardUnknownFields()
    return bool(message.ByteSize() != size)


def _write_file(target: Path, data: bytes) -> None:
    import shutil

    if target.exists() and not target.is_file():
        raise InputError("not a regular file")
    with _replacing(target) as draft:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)


def _write_folder(graph_file: Path, target: Path, data: bytes) -> None:
    """Copy the SavedModel around `graph_file` to `target`, with `data` in place of that file."""
    import shutil

    folder = graph_file.parent.resolve()
    if target.resolve() in (folder, graph_file.resolve()):
        _write_file(graph_file, data)
        return
    if target.resolve().is_relative_to(folder):
        raise InputError("the copy of a SavedModel cannot lie inside the original")
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise InputError("it already exists; name a new folder, or the SavedModel itself")
    with _replacing(target) as draft:
        draft.mkdir()
        for entry in folder.iterdir():
            if entry.is_dir():
                shutil.copytree(entry, draft / entry.name)
            elif entry.name != graph_file.name:
                shutil.copyfile(entry, draft / entry.name)
        _write_file(draft / graph_file.name, data)


@contextmanager
def _replacing(target: Path) -> Iterator[Path]:
    """A path to build at, which takes the place of `target` in one step if all goes well."""
    from tempfile import TemporaryDirectory

    target = target.resolve()
    with TemporaryDirectory(prefix=".shapewright-", dir=target.parent) as scratch:
        draft = Path(scratch, "draft")
        yield draft
        draft.replace(target)
