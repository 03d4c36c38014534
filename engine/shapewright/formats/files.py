"""Looking at the start of a file, and naming it in errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from shapewright.errors import InputError

TEXT_SUFFIXES: Final = (".pbtxt", ".textproto", ".txtpb", ".prototxt")
"""Those of protobuf's text form."""

HEAD_BYTES: Final = 1 << 16

_FIRST_FIELD: Final = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*(\w+)", re.MULTILINE)


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of a file before the errors that concern it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except OSError as error:
        raise InputError(f"{source}: {(error.strerror or str(error)).lower()}") from None


def head_of(path: Path) -> bytes:
    """The first bytes of a file, which must have some. A folder has none."""
    if "\0" in str(path):
        raise InputError("no such file or directory")
    if path.is_dir():
        return b""
    path.stat()
    if not path.is_file():
        raise InputError("not a regular file")
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if not head:
        raise InputError("the file is empty")
    if head.startswith(b"version https://git-lfs"):
        raise InputError(
            "this is a Git LFS pointer, not the model itself; fetch the model with `git lfs pull`"
        )
    return head


def first_field(head: bytes) -> bytes:
    """The name of the first field of a message in protobuf's text form."""
    found = _FIRST_FIELD.search(head)
    return found[1] if found else b""
