"""Writing inferred shapes into a GraphDef, a MetaGraph or a SavedModel."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from shapewright.dialects.tf import files
from shapewright.dialects.tf.reader import load
from shapewright.dialects.tf.recording import record
from shapewright.errors import InputError
from shapewright.formats import protobuf
from shapewright.formats.files import blaming, head_of
from shapewright.formats.weights import Weights
from shapewright.formats.writing import replacing, write_file
from shapewright.graph.dialect import Shapes


def write_annotated(source: Path, target: Path, shapes: Shapes) -> list[str]:
    """A new suffix picks binary or text. A SavedModel folder is written as a folder."""
    weights = Weights()
    with blaming(source):
        graph_file = files.graph_file(source)
        message = load(graph_file, weights)
        warnings = record(message, shapes)
        was_text = files.is_text(graph_file, head_of(graph_file))
    keeps_form = source.is_dir() or target.suffix == source.suffix
    with blaming(target):
        is_text = was_text if keeps_form else files.is_text(target, b"")
        data = (
            [protobuf.dump(weights.restored(message), False)] if is_text else weights.dump(message)
        )
    if source.is_dir():
        _write_folder(graph_file, target, data)
    else:
        write_file(target, data)
    return warnings


def _write_folder(graph_file: Path, target: Path, data: Iterable[bytes]) -> None:
    """Copy the SavedModel around `graph_file` to `target`, with `data` in place of that file."""
    folder = graph_file.parent.resolve()
    if target.resolve() in (folder, graph_file.resolve()):
        write_file(graph_file, data)
        return
    with blaming(target):
        _copy_folder(graph_file, target, data)


def _copy_folder(graph_file: Path, target: Path, data: Iterable[bytes]) -> None:
    folder = graph_file.parent.resolve()
    if target.resolve().is_relative_to(folder):
        raise InputError("the copy of a SavedModel cannot lie inside the original")
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise InputError("it already exists; name a new folder, or the SavedModel itself")
    with replacing(target) as draft:
        draft.mkdir()
        for entry in folder.iterdir():
            if entry.is_dir():
                shutil.copytree(entry, draft / entry.name)
            elif entry.name != graph_file.name:
                shutil.copyfile(entry, draft / entry.name)
        with (draft / graph_file.name).open("wb") as file:
            file.writelines(data)
