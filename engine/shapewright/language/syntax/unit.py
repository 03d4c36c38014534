"""A parsed file together with what it imports."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Final

from shapewright.language.syntax import cache
from shapewright.language.syntax import nodes as s
from shapewright.language.syntax.source import Source

LIBRARY: Final = cache.package_folder("shapewright.rules")


class Unit:
    """A name in a file means its own definition, else an imported one, else the prelude's."""

    def __init__(self, source: Source, imports: Sequence[Unit]) -> None:
        self.source, self.imports = source, imports

    @functools.cached_property
    def module(self) -> s.Module:
        return cache.parsed(self.source)

    @functools.cached_property
    def definitions(self) -> dict[str, s.Definition]:
        return {definition.name: definition for definition in self.module.definitions}

    @functools.cached_property
    def is_shipped(self) -> bool:
        folder = self.source.folder
        return folder is not None and folder.resolve().is_relative_to(LIBRARY.resolve())

    def without_rules(self) -> Unit:
        unit = Unit(self.source, self.imports)
        unit.module = self.module._replace(rules=())
        return unit

    def find(self, name: str) -> tuple[Unit, s.Definition] | None:
        for unit in (self, *self.imports):
            if definition := unit._own(name):
                return unit, definition
        return None

    def visible(self) -> list[str]:
        """The names of the definitions that the file can call."""
        return [name for unit in (self, *self.imports) for name in unit._own_names()]

    def _own_names(self) -> Iterable[str]:
        return self.definitions

    def _own(self, name: str) -> s.Definition | None:
        return self.definitions.get(name)
