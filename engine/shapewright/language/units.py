"""A parsed file together with what it imports."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Final

from shapewright.language import cache
from shapewright.language import syntax as s
from shapewright.language.source import Fault, Source, refuse

LIBRARY: Final = Path(str(resources.files("shapewright.rules")))
PRELUDE: Final = "prelude.shp"


class Unit:
    """A name in a file means its own definition, else an imported one, else the prelude's."""

    def __init__(self, source: Source, module: s.Module, imports: Sequence[Unit]) -> None:
        self.source, self.module, self.imports = source, module, imports
        self.definitions = {definition.name: definition for definition in module.definitions}

    def find(self, name: str) -> tuple[Unit, s.Definition] | None:
        for unit in (self, *self.imports):
            if name in unit.definitions:
                return unit, unit.definitions[name]
        return None


def link(source: Source, importers: tuple[Path, ...] = ()) -> Unit:
    """Parses a file and those that it imports."""
    module = cache.parsed(source)
    imports = [_imported(source, item, importers) for item in module.imports]
    if (source.name, source.folder) != (PRELUDE, LIBRARY):
        imports.append(shipped(PRELUDE))
    return Unit(source, module, imports)


@functools.cache
def shipped(name: str) -> Unit:
    """A file of the library, by its path there."""
    return link(Source.read(LIBRARY / name, name))


def _imported(source: Source, item: s.Import, importers: tuple[Path, ...]) -> Unit:
    folders = [folder for folder in (source.folder, LIBRARY) if folder]
    found = [path.resolve() for f in folders if (path := f / item.path).is_file()]
    if not found:
        refuse([Fault(source, item.at, f"there is no file {item.path!r} to import")])
    path = found[0]
    if path.is_relative_to(LIBRARY.resolve()):
        return shipped(path.relative_to(LIBRARY.resolve()).as_posix())
    if path in importers:
        refuse([Fault(source, item.at, f"{item.path!r} imports itself")])
    return link(Source.read(path), (*importers, path))
