"""The rule files as the editor sees them: open ones by their unsaved text, others from disk."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from shapewright.errors import RuleError
from shapewright.language import syntax as s
from shapewright.language.library.files import LIBRARY, PRELUDE, imported_path
from shapewright.language.syntax.drafts import Draft
from shapewright.language.syntax.source import Fault, FaultError, Source
from shapewright.language.syntax.unit import Unit

Key: TypeAlias = Path | str
"""A file's resolved path, or the URI of a text that is in no file."""


class Link(NamedTuple):
    """An import that was found."""

    at: s.Span
    document: Document
    brings_rules: bool


class Document:
    """One text of a file, with one text of each file that it imports."""

    def __init__(
        self,
        draft: Draft,
        links: Sequence[Link],
        prelude: Document | None,
        import_faults: Sequence[Fault],
    ) -> None:
        self.draft, self.source = draft, draft.source
        self.links, self.import_faults = links, import_faults
        self.imported = [*[link.document for link in links], *filter(None, [prelude])]
        units = [link.document._unit(link.brings_rules) for link in links]
        self.unit: Unit = Unit(self.source, [*units, prelude.unit] if prelude else units)
        self.unit.module = draft.module

    def _unit(self, with_rules: bool) -> Unit:
        return self.unit if with_rules else self._definitions

    @functools.cached_property
    def _definitions(self) -> Unit:
        return self.unit.without_rules()

    def find(self, name: str) -> tuple[Document, s.Definition] | None:
        """The top-level definition that a name means here."""
        for document in (self, *self.imported):
            if definition := document.unit.definitions.get(name):
                return document, definition
        return None


def key_of(source: Source) -> Key:
    return source.path or source.name


class Workspace:
    def __init__(self) -> None:
        self.unsaved: dict[Key, str] = {}

    def source(self, key: Key) -> Source:
        """Raises RuleError for a file that cannot be read."""
        if isinstance(key, str):
            return Source.of(key, self.unsaved.get(key, ""))
        if key in self.unsaved:
            return Source.of(str(key), self.unsaved[key], key.parent)
        return Source.read(key)

    def document(self, key: Key) -> Document:
        return self.linked(self.source(key))

    def linked(self, source: Source, importers: tuple[Path, ...] = ()) -> Document:
        links, faults = list[Link](), list[Fault]()
        importers += (source.path,) if source.path else ()
        for item in [i for p in _draft(source).parts if not p.fault for i in p.module.imports]:
            try:
                path, brings_rules = imported_path(source, item, importers)
                links.append(Link(item.at, self.linked(self.source(path), importers), brings_rules))
            except FaultError as error:
                faults += error.args
            except RuleError as error:
                faults.append(Fault(source, item.at, str(error)))
        path = (LIBRARY / PRELUDE).resolve()
        prelude = None if path in importers else self.linked(self.source(path), importers)
        return _document(source, tuple(links), prelude, tuple(faults))

    def mentioning(self, word: str, paths: Iterable[Path]) -> Iterator[Document]:
        """The open files, and those at or below the paths, whose text has this word."""
        keys = [*self.unsaved, *[file for path in paths for file in _rule_files(path)]]
        for key in dict.fromkeys(keys):
            with contextlib.suppress(RuleError):
                if word in (source := self.source(key)).text:
                    yield self.linked(source)


def _rule_files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path.resolve()
    for root, folders, files in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(root, name).resolve() for name in sorted(files) if name.endswith(".shp"))


_draft = functools.lru_cache(maxsize=256)(Draft)


@functools.lru_cache(maxsize=256)
def _document(
    source: Source, links: tuple[Link, ...], prelude: Document | None, faults: tuple[Fault, ...]
) -> Document:
    """The same object for the same texts, so that what is compiled for it is kept."""
    return Document(_draft(source), links, prelude, faults)
