"""Finds rule files, and those that they import."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Final

from shapewright.language import syntax as s
from shapewright.language.library.outline import Excerpt, outline
from shapewright.language.syntax import cache
from shapewright.language.syntax.source import Fault, Source, refuse
from shapewright.language.syntax.unit import LIBRARY, Unit

__all__ = ["LIBRARY", "ShippedUnit", "link", "shipped"]

PRELUDE: Final = "prelude.shp"


class ShippedUnit(Unit):
    """Parses a declaration when it is first needed, and the whole file only for `module`."""

    def __init__(self, name: str) -> None:
        source = Source.read(LIBRARY / name, name)
        self.outline = outline(source.text)
        imported = [*self.outline.imports, PRELUDE] if name != PRELUDE else []
        super().__init__(source, [shipped(other) for other in imported])
        self._parsed: dict[Excerpt, s.Module] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return shipped, (self.source.name,)

    def rule(self, excerpt: Excerpt) -> s.Rule:
        return self._alone(excerpt).rules[0]  # type: ignore[no-any-return]

    def _own_names(self) -> Iterable[str]:
        return self.outline.definitions

    def _own(self, name: str) -> s.Definition | None:
        excerpt = self.outline.definitions.get(name)
        return self._alone(excerpt).definitions[0] if excerpt else None

    def _alone(self, excerpt: Excerpt) -> s.Module:
        if excerpt not in self._parsed:
            source = self.source._replace(text=excerpt.alone(self.source.text))
            # Of two threads that parse at once, both get the module that was stored first.
            self._parsed.setdefault(excerpt, cache.parsed(source))
        return self._parsed[excerpt]


def link(source: Source, importers: tuple[Path, ...] = ()) -> Unit:
    """Parses a file and those that it imports."""
    module = cache.parsed(source)
    imports = [_imported(source, item, importers) for item in module.imports]
    if (source.name, source.folder) != (PRELUDE, LIBRARY):
        imports.append(shipped(PRELUDE))
    unit = Unit(source, imports)
    unit.module = module
    return unit


@functools.cache
def shipped(name: str) -> ShippedUnit:
    """A file of the library, by its path there."""
    return ShippedUnit(name)


def _imported(source: Source, item: s.Import, importers: tuple[Path, ...]) -> Unit:
    folders = [folder for folder in (source.folder, LIBRARY) if folder]
    # Unlike `Path.is_file`, this takes a name that is too long for a missing file.
    found = [path.resolve() for f in folders if os.path.isfile(path := f / item.path)]  # noqa: PTH113
    if not found:
        refuse([Fault(source, item.at, f"there is no file {item.path!r} to import")])
    path = found[0]
    if path.is_relative_to(LIBRARY.resolve()):
        return shipped(path.relative_to(LIBRARY.resolve()).as_posix())
    if path in importers:
        refuse([Fault(source, item.at, f"{item.path!r} imports itself")])
    return link(Source.read(path), (*importers, path))
