"""Saves a model, with its external data where a runtime will accept it."""

import filecmp
import os
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import Any, BinaryIO, Final

from google.protobuf.message import EncodeError

from shapewright.dialects.onnx.encodings import dump_text
from shapewright.dialects.onnx.external import entries
from shapewright.dialects.onnx.files import encoding_of
from shapewright.dialects.onnx.writing.traversal import stored_tensors
from shapewright.errors import InputError
from shapewright.formats.files import blaming
from shapewright.formats.weights import Weights
from shapewright.formats.writing import replacing, write_file

_CHUNK: Final = 1 << 24
_ALIGNMENT: Final = 1 << 16
"""A runtime can map a tensor into memory if it starts at a multiple of this."""


def save(model: Any, weights: Weights, source: Path, target: Path) -> list[str]:
    """Writes `model`, whose references hold beside `source`, and gives any warnings.

    Runtimes read only regular files in or below the model's folder. Data that is not there is
    copied to one file beside `target`.
    """
    with blaming(source):
        found = _data_files(model, source.parent)
    with blaming(target):
        if target.exists() and not target.is_file():
            raise InputError("not a regular file")
        if target.resolve() in found:
            raise InputError("it holds the model's weights; choose another name")
        away = {data: ts for data, ts in found.items() if not _repointed(ts, data, target.parent)}
        if not away:
            encoded = _encoded(model, weights, target)
        else:
            beside = target.with_name(f"{target.name}.data")
            while beside.resolve() in found or beside.is_symlink():
                beside = beside.with_name(f"{beside.name}_")
            with replacing(beside) as draft, draft.open("wb") as file:
                for data, tensors in away.items():
                    _copy(tensors, data, file, beside.name)
                file.flush()
                os.fsync(file.fileno())
                encoded = _encoded(model, weights, target)
    write_file(target, encoded)
    homes = (source.parent.resolve(), source.resolve().parent)
    return [
        f"the copy holds data from {data}, which lies outside the model's folder"
        for data in away
        if not any(map(data.is_relative_to, homes))
    ]


def data_file(tensor: Any, folder: Path) -> Path | None:
    """The file that an external tensor names within `folder`, after any symbolic links."""
    try:
        location = PurePath(entries(tensor)["location"])
        path = (folder / location).resolve()
        is_inside = not location.is_absolute() and ".." not in location.parts
        return path if is_inside and path.is_file() else None
    except (KeyError, OSError, RuntimeError, TypeError, ValueError):
        return None


def extent(tensor: Any, data: Path) -> range:
    """The tensor's bytes within its file."""
    stated, size = entries(tensor), data.stat().st_size
    try:
        start = int(stated.get("offset", 0))
        stop = start + int(stated.get("length", size - start))
    except ValueError:
        start = stop = -1
    if not 0 <= start <= stop <= size:
        raise InputError(f"the data of {tensor.name!r} does not lie within {data}")
    return range(start, stop)


def _data_files(model: Any, folder: Path) -> dict[Path, list[Any]]:
    """The tensors in each file. A reference that leads nowhere is kept as it is."""
    found: dict[Path, list[Any]] = {}
    for tensor in stored_tensors(model):
        if tensor.data_location and (data := data_file(tensor, folder)):
            found.setdefault(data, []).append(tensor)
    return found


def _repointed(tensors: Sequence[Any], data: Path, folder: Path) -> bool:
    """Makes the tensors refer to their file, or to its equal, if `folder` has either."""
    folder = folder.resolve()
    if not data.is_relative_to(folder):
        twin = data_file(tensors[0], folder)
        if not (twin and twin.is_relative_to(folder) and filecmp.cmp(data, twin, shallow=False)):
            return False
        data = twin
    for tensor in tensors:
        _refer(tensor, location=data.relative_to(folder).as_posix())
    return True


def _copy(tensors: Sequence[Any], data: Path, file: BinaryIO, location: str) -> None:
    starts: dict[range, int] = {}
    with data.open("rb") as origin:
        for tensor in tensors:
            part = extent(tensor, data)
            if part not in starts:
                alignment = _ALIGNMENT if len(part) >= 16 * _ALIGNMENT else 64
                file.write(bytes(-file.tell() % alignment))
                starts[part] = file.tell()
                origin.seek(part.start)
                for start in part[::_CHUNK]:
                    file.write(origin.read(min(_CHUNK, part.stop - start)))
            _refer(tensor, location=location, offset=starts[part], length=len(part))
            _refer(tensor, checksum=None)


def _refer(tensor: Any, **changes: object) -> None:
    stated = entries(tensor) | changes
    tensor.ClearField("external_data")
    for key, value in stated.items():
        if value is not None:
            tensor.external_data.add(key=key, value=str(value))


def _encoded(model: Any, weights: Weights, target: Path) -> Iterable[bytes]:
    try:
        if encoding_of(target) == "protobuf":
            return weights.dump(model)
        return [dump_text(weights.restored(model), target)]
    except EncodeError:
        raise InputError(
            "it would be larger than 2 GiB; first save the model with external data"
        ) from None
