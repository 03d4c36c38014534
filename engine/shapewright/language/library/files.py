"""Finds rule files, and those that they import."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Final, TypeAlias

from shapewright.graph import registry
from shapewright.language import syntax as s
from shapewright.language.syntax import cache
from shapewright.language.syntax.source import Fault, FaultError, Source
from shapewright.language.syntax.unit import LIBRARY, Unit

__all__ = [
    "LIBRARY",
    "PRELUDE",
    "Excerpt",
    "ShippedRules",
    "ShippedUnit",
    "imported_path",
    "link",
    "reserved_versions",
    "shipped",
]

PRELUDE: Final = "prelude.shp"
_HEADING: Final = re.compile(r"\n(?:op|domain) [^(\n]*(?:\n [^(\n]*)*")
"""It only spares the parser the files in which an op's name does not stand."""


class ShippedUnit(Unit):
    """Parses a declaration when it is first needed, and the whole file only for `module`."""

    def __init__(self, name: str) -> None:
        source = _read(name)
        self.outline = cache.outlined(source)
        imported = [*self.outline.imports, PRELUDE] if name != PRELUDE else []
        super().__init__(source, [shipped(other) for other in imported])
        self._lines = {each[0]: each[1:] for each in self.outline.definitions}
        self._parsed: dict[int, s.Module] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return shipped, (self.source.name,)

    def alone(self, start: int, stop: int, header: str = "") -> s.Module:
        """A file with just the declaration on these lines."""
        if start not in self._parsed:
            gap = "\n" * (start - 1 - header.count("\n"))
            source = self.source._replace(text=header + gap + self.source.lines(start, stop))
            # Of two threads that parse at once, both get the module that was stored first.
            self._parsed.setdefault(start, cache.parsed(source))
        return self._parsed[start]

    def _own_names(self) -> Iterable[str]:
        return self._lines

    def _own(self, name: str) -> s.Definition | None:
        return self.alone(*self._lines[name]).definitions[0] if name in self._lines else None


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


@functools.cache
def _read(name: str) -> Source:
    return Source.read(LIBRARY / name, name)


Excerpt: TypeAlias = tuple[ShippedUnit, int, int, str]
"""A file, and the arguments of its `alone`."""


class ShippedRules(Mapping[str, Sequence[Excerpt]]):
    """Where the rules of each op stand. Only a file whose headings have its words is outlined."""

    def __init__(self, folder: Path) -> None:
        prefix = folder.relative_to(LIBRARY).as_posix()
        names = [f"{prefix}/{path.name}" for path in sorted(folder.glob("*.shp"))]
        self._words = {name: _words(" ".join(_HEADING.findall(_read(name).text))) for name in names}
        self._found = functools.lru_cache(maxsize=4096)(self._find)

    def __getitem__(self, op: str) -> Sequence[Excerpt]:
        if found := isinstance(op, str) and self._found(op):
            return found
        raise KeyError(op)

    def _find(self, op: str) -> Sequence[Excerpt]:
        wanted = _words(op)
        names = [name for name, words in self._words.items() if wanted <= words]
        rules = [(unit, rule) for unit in map(shipped, names) for rule in unit.outline.rules]
        return tuple([(unit, *rule[1:]) for unit, rule in rules if rule[0] == op])

    def __iter__(self) -> Iterator[str]:
        return iter({rule[0] for name in self._words for rule in shipped(name).outline.rules})

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def reserved_versions(dialect: str, op: str) -> Sequence[int] | None:
    """Those at which the library's rule gives way only to an `override`. None stands for all."""
    listed = _reserved(dialect)
    return None if listed is None else listed.get(op, ())


@functools.cache
def _reserved(dialect: str) -> Mapping[str, Sequence[int]] | None:
    folder = registry.named(dialect).rules
    if folder is None or not (path := folder / "reserved.txt").is_file():
        return None
    rows = [line.partition("#")[0].split() for line in path.read_text("utf-8").splitlines()]
    return {op: [*map(int, versions)] or [0] for op, *versions in filter(None, rows)}


def imported_path(
    source: Source, item: s.Import, importers: Sequence[Path] = ()
) -> tuple[Path, bool]:
    """The file that an import means, and whether it lies beside the importer."""
    folders = [source.folder] if source.folder else []
    # A copy of one of the library's folders imports its own files.
    if source.path and item.path.startswith(f"{source.path.parent.name}/"):
        folders.append(source.path.parent.parent)
    for folder in (*folders, LIBRARY):
        # Unlike `Path.is_file`, this takes a name that is too long for a missing file.
        if os.path.isfile(path := folder / item.path):  # noqa: PTH113
            if path.resolve() in importers:
                raise FaultError(Fault(source, item.at, f"{item.path!r} imports itself"))
            return path.resolve(), folder == source.folder
    raise FaultError(Fault(source, item.at, f"there is no file {item.path!r} to import"))


def _imported(source: Source, item: s.Import, importers: tuple[Path, ...]) -> Unit:
    path, brings_rules = imported_path(source, item, importers)
    if path.is_relative_to(LIBRARY.resolve()):
        return shipped(path.relative_to(LIBRARY.resolve()).as_posix())
    unit = link(Source.read(path), (*importers, path))
    return unit if brings_rules else unit.without_rules()
