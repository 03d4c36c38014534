"""Writing files in one step, or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from shapewright.errors import InputError
from shapewright.formats.files import blaming


def write_file(target: Path, data: bytes | Iterable[bytes]) -> None:
    """Takes the content whole or in parts."""
    import shutil

    with blaming(target):
        if target.exists() and not target.is_file():
            raise InputError("not a regular file")
        with replacing(target) as draft:
            with draft.open("wb") as file:
                file.writelines([data] if isinstance(data, bytes) else data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to build at, which takes the place of `target` in one step if all goes well."""
    from tempfile import TemporaryDirectory

    target = target.resolve()
    with TemporaryDirectory(prefix=".shapewright-", dir=target.parent) as scratch:
        draft = Path(scratch, "draft")
        yield draft
        draft.replace(target)
