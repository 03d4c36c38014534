"""The zip archive that `torch.export.save` writes. No pickle in it is opened, and no weight."""

from __future__ import annotations

import json
import marshal
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, Final
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from shapewright.dialects.torch import PICKLE_MARK
from shapewright.errors import InputError, suggestion

MAX_INFLATED: Final = 256 * 2**20
"""The most bytes that a member may have for it to be read."""

ARCHIVE_VERSION: Final = "0"
HOW_TO_EXPORT: Final = (
    "load the model in Python and call "
    '`torch.export.save(torch.export.export(model, example_inputs), "model.pt2")`'
)

_CHECKPOINT: Final = f"this is a pickled PyTorch checkpoint, not a graph; {HOW_TO_EXPORT}"
_BY_VALUE: Final = 2
"""The last version of `marshal` in which equal data gives equal bytes."""
_UNTIL_2_7: Final = "serialized_exported_program.json"
_DAMAGE: Final = (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)


@contextmanager
def opened(source: Path | bytes) -> Iterator[Archive]:
    with source.open("rb") if isinstance(source, Path) else BytesIO(source) as file:
        head = file.read(4)
        if head.startswith(PICKLE_MARK[:1]):
            raise InputError(_CHECKPOINT)
        if not head.startswith(b"PK"):
            raise InputError("this is no zip archive, so `torch.export.save` did not write it")
        try:
            members = ZipFile(file)
        except _DAMAGE as error:
            raise InputError(f"the archive is truncated or damaged: {error}") from None
        yield Archive(members)


class Archive:
    def __init__(self, members: ZipFile) -> None:
        self._zip = members
        # All members stand in one folder, whose name is that of the file when it was saved.
        self._members = {
            info.filename.partition("/")[2] or info.filename: info for info in members.infolist()
        }

    def program(self, wanted: str | None) -> tuple[str, Any]:
        """The name and the JSON of the program that is asked for, or else of the main one."""
        if "archive_version" in self._members:
            version = self.read("archive_version")[:20].decode(errors="replace")
            if version != ARCHIVE_VERSION:
                raise InputError(f"the archive has version {version!r}; only 0 is read")
        paths = {
            path.removeprefix("models/").removesuffix(".json"): path
            for path in self._members
            if path.startswith("models/") and path.endswith(".json")
        }
        if _UNTIL_2_7 in self._members:
            paths["model"] = _UNTIL_2_7
        if not paths:
            raise InputError(self._without_a_program())
        name = wanted or (next(iter(paths)) if len(paths) == 1 else "model")
        if name not in paths:
            hint = suggestion(name, paths) or f"; pick one with --signature: {sorted(paths)}"
            raise InputError(f"the archive has no program {name!r}{hint}")
        return name, self.json(paths[name])

    def size(self, path: str) -> int:
        return self._members[path].file_size if path in self._members else 0

    def json(self, path: str) -> Any:
        try:
            return json.loads(self.read(path), object_hook=partial(_compact, {}))
        except InputError:
            raise
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path!r} in the archive is not valid JSON: {error}") from None

    def read(self, path: str, most: int | None = None) -> bytes:
        """A member, or its first bytes. One that is absent is empty."""
        if (info := self._members.get(path)) is None:
            return b""
        if most is None and info.file_size > MAX_INFLATED:
            raise InputError(
                f"{path!r} in the archive inflates to {info.file_size:,} bytes;"
                f" the limit is {MAX_INFLATED >> 20} MiB"
            )
        # Only with these methods does `read` inflate no more than it is asked for.
        if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED) or info.flag_bits & 1:
            raise InputError(f"{path!r} in the archive is encrypted, or oddly compressed")
        try:
            with self._zip.open(info) as member:
                return member.read(info.file_size if most is None else most)
        except _DAMAGE as error:
            raise InputError(f"{path!r} in the archive is damaged: {error}") from None

    def _without_a_program(self) -> str:
        if "constants.pkl" in self._members:
            return f"this is a TorchScript archive, which is not read; {HOW_TO_EXPORT}"
        if "data.pkl" in self._members:
            return _CHECKPOINT
        if any(path.startswith("data/aotinductor/") for path in self._members):
            return "this archive has only compiled code; pass the program it was compiled from"
        return "the archive has no exported program: there is no models/model.json in it"


def _compact(records: dict[bytes, Any], item: dict[str, Any]) -> Any:
    """As dictionaries, the nodes and their records would take several times the memory of the text.

    So like tensors share one record, and a node is packed until `unpacked` reads it.
    """
    if type(item.get("strides")) is list:
        return records.setdefault(marshal.dumps(item, _BY_VALUE), item)
    return marshal.dumps(item) if "target" in item and type(item.get("inputs")) is list else item


def unpacked(node: Any) -> Any:
    """JSON has no bytes, so these can only be what `_compact` made."""
    return marshal.loads(node) if type(node) is bytes else node
