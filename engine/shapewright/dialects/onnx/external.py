"""Tensors whose elements lie in a file beside the model."""

from pathlib import Path
from typing import Any


def _data_file(tensor: Any, folder: Path) -> Path | None:
    """The regular file that holds an external tensor, if there is one inside `folder`."""
    try:
        path = (folder / entries(tensor)["location"]).resolve()
        return path if path.is_relative_to(folder.resolve()) and path.is_file() else None
    except (KeyError, OSError, RuntimeError, TypeError, ValueError):
        return None


def read_external(tensor: Any, folder: Path, length: int) -> bytes | None:
    """The tensor's bytes, if they are there and `length` of them are declared."""
    path, stated = _data_file(tensor, folder), entries(tensor)
    try:
        if path is None or int(stated.get("length", length)) != length:
            return None
        with path.open("rb") as file:
            file.seek(int(stated.get("offset", 0)))
            return file.read(length)
    except (OSError, OverflowError, ValueError):
        return None


def entries(tensor: Any) -> dict[str, str]:
    return {entry.key: entry.value for entry in tensor.external_data}
