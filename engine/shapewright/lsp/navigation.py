"""Go to definition, references and rename."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path

from shapewright.errors import InputError
from shapewright.language import syntax as s
from shapewright.language.runtime.builtins import BUILTINS
from shapewright.language.syntax.drafts import Part
from shapewright.language.syntax.names import CONSTANTS
from shapewright.language.syntax.parser import tokens, written
from shapewright.language.syntax.source import Place
from shapewright.lsp.occurrences import Occurrence, index_at, occurrence_at
from shapewright.lsp.workspace import Document, Workspace


def definition(document: Document, point: s.Span) -> Place | None:
    for link in document.links:
        if link.at.holds(point):
            return link.document.source, s.NOWHERE
    found = occurrence_at(document, point)
    return found and found.origin


class Uses:
    """The occurrences of one variable or definition, in all the files that can see it."""

    def __init__(
        self, workspace: Workspace, paths: Iterable[Path], document: Document, of: Occurrence
    ) -> None:
        self._of = of
        self._mentioning = functools.partial(workspace.mentioning, paths=list(paths))
        self._is_global = of.kind == "function" and self._sees(document)
        if self._is_global:
            documents = [document, *self._mentioning(of.name)]
            self._documents = [d for d in dict.fromkeys(documents) if self._sees(d)]
            parts = [(d, p) for d in self._documents for p in d.draft.parts if of.name in p.text]
        else:
            self._documents, parts = [document], [(document, document.draft.part_at(of.at.line))]
        self._parts: Sequence[tuple[Document, Part]] = parts
        self._near = [(d, o) for d, p in parts for o in index_at(d, p.line).written.values()]
        self._own = [(d, each) for d, each in self._near if self._is_same(each)]

    def _is_same(self, other: Occurrence) -> bool:
        of = self._of
        return (other.name, other.kind, other.origin) == (of.name, of.kind, of.origin)

    def _sees(self, document: Document) -> bool:
        """Whether the name means this top-level definition or builtin there."""
        found = document.find(self._of.name)
        return (found and (found[0].source, found[1].name_at)) == self._of.origin

    @property
    def places(self) -> list[Place]:
        return sorted([(d.source, o.at) for d, o in self._own], key=lambda p: (p[0].name, p[1]))

    def renamed(self, typed: str) -> str:
        """The new name as it must be spelt. Raises InputError if it could change a meaning."""
        name = typed.strip("`")
        if tokens(typed) != [typed] or (typed == name and not name.isidentifier()):
            raise InputError(f"{typed!r} is not a name")
        for document, part in self._parts:
            if part.fault:
                where = f"{document.source.name}:{part.fault.at.line}"
                raise InputError(f"the syntax error at {where} may hide a use of this name")
        if name != self._of.name and self._is_taken(name):
            raise InputError(f"`{name}` already has a meaning where this name is in sight")
        return written(name)

    def _is_taken(self, name: str) -> bool:
        if self._of.kind == "variable":
            return name in (*CONSTANTS, "_") or self._meets(name)
        # An importer that never calls the definition may still call another of that name.
        importers = filter(self._sees, self._mentioning(name)) if self._is_global else ()
        documents = [*self._documents, *importers]
        return name in BUILTINS or any(each.find(name) for each in documents) or self._meets(name)

    def _meets(self, name: str) -> bool:
        """Whether one of the two names is in sight where the other stands."""
        is_variable = self._of.kind == "variable"

        def in_sight(word: str, where: Occurrence) -> bool:
            return word in (where.names.variables if is_variable else where.names.functions)

        others = [o for _, o in self._near if (o.name, o.kind) == (name, self._of.kind)]
        return any(in_sight(name, each) for _, each in self._own) or any(
            in_sight(self._of.name, each) for each in others
        )


def renameable(document: Document, point: s.Span) -> Occurrence:
    """Raises InputError unless the user's own files introduce the name at this point."""
    found = occurrence_at(document, point)
    if found is None or found.origin is None:
        raise InputError("only a variable or a definition can be renamed")
    home = document.find(found.name) if found.origin[0] != document.source else None
    if home and home[0].unit.is_shipped and not document.unit.is_shipped:
        raise InputError(f"`{found.name}` belongs to the shipped library")
    return found
