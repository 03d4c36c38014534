"""Parsed text, kept on disk by content so that a warm start does not load the parser.

An entry is plain JSON under a checksum. One that is missing or damaged is parsed again.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import os
import re
import threading
from importlib.util import source_hash
from pathlib import Path
from typing import Any, Final

from pyrsistent import PClass

from shapewright.language.syntax import nodes
from shapewright.language.syntax.source import Source

MAX_ENTRIES = 8192
"""Past about this many, the older half is removed. The whole library needs under half."""

_OWN_FILE: Final = r"[0-9a-f]{16,32}\.(json|\d+\.\d+)"

_PARSER: Final = ("nodes", "source", "parser", "builder", "cache")
_CLASSES: Final[dict[str, Any]] = {
    name: kind
    for name, kind in vars(nodes).items()
    if isinstance(kind, type) and kind.__module__ == nodes.__name__
}


def parsed(source: Source) -> nodes.Module:
    return _cached(source, "parse_module")  # type: ignore[no-any-return]


def outlined(source: Source) -> nodes.Outline:
    return _cached(source, "parse_outline")  # type: ignore[no-any-return]


def _cached(source: Source, parse: str) -> Any:
    key = _digest(_parser_version() + parse.encode() + source.text.encode(errors="surrogatepass"))
    path = _folder() / f"{key}.json"
    with contextlib.suppress(OSError):
        checksum, _, body = path.read_bytes().partition(b"\n")
        if checksum == _digest(key.encode() + body).encode():
            return json.loads(body, object_hook=_decode)

    from shapewright.language.syntax import builder

    module = getattr(builder, parse)(source)
    body = json.dumps(_encode(module), separators=(",", ":")).encode()
    _store(path, _digest(key.encode() + body).encode() + b"\n" + body)
    # Listing the folder costs more than a write, so one write in 16 does it.
    if key.startswith("0"):
        _prune(path.parent)
    return module


def package_folder(name: str) -> Path:
    """Where a package's data lies. Importing `importlib.resources` would slow every start."""
    return Path(importlib.import_module(name).__path__[0])


def _digest(data: bytes) -> str:
    """The hash by which Python checks its own cached bytecode. hashlib would load OpenSSL."""
    return source_hash(data).hex()


def _folder() -> Path:
    chosen = os.environ.get("SHAPEWRIGHT_CACHE")
    return Path(chosen) if chosen else _usual_folder()


@functools.cache
def _usual_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("shapewright")


@functools.cache
def _parser_version() -> bytes:
    """The files that decide what a text parses to."""
    files = [Path(__file__).with_name(f"{name}.py") for name in _PARSER]
    files.append(package_folder("shapewright.grammar") / "shp.lark")
    return _digest(b"".join(file.read_bytes() for file in files)).encode()


def _store(path: Path, data: bytes) -> None:
    scratch = path.with_suffix(f".{os.getpid()}.{threading.get_ident()}")
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.write_bytes(data)
        scratch.replace(path)
        return
    with contextlib.suppress(OSError):
        scratch.unlink()


def _prune(folder: Path) -> None:
    """The folder may be one that the user shares with other files, which stay."""
    with contextlib.suppress(OSError):
        entries = [path for path in folder.iterdir() if re.fullmatch(_OWN_FILE, path.name)]
        if len(entries) > MAX_ENTRIES:
            entries.sort(key=lambda path: path.stat().st_mtime_ns)
            for path in entries[: len(entries) - MAX_ENTRIES // 2]:
                path.unlink(missing_ok=True)


def _encode(value: Any) -> Any:
    if isinstance(value, PClass):
        return {type(value).__name__: [[k, _encode(v)] for k, v in value.serialize().items()]}
    if isinstance(value, nodes.Node):
        return {type(value).__name__: [*map(_encode, value[:-1]), [*value[-1]]]}
    if type(value) is nodes.Span:
        return {"Span": [*value]}
    return [*map(_encode, value)] if type(value) is tuple else value


def _decode(entry: dict[str, Any]) -> Any:
    ((name, fields),) = entry.items()
    kind = _CLASSES[name]
    if issubclass(kind, nodes.Node):
        fields[-1] = tuple.__new__(nodes.Span, fields[-1])
    elif issubclass(kind, PClass):
        return kind(**dict(_frozen(fields)))
    return tuple.__new__(kind, _frozen(fields))


def _frozen(items: list[Any]) -> tuple[Any, ...]:
    return tuple([_frozen(item) if type(item) is list else item for item in items])
