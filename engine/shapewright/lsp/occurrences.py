"""What each name in a declaration means, as the checker saw it."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from shapewright.language import syntax as s
from shapewright.language.check.checker import Names
from shapewright.language.check.rules import examine
from shapewright.language.check.types import ANY, NOTHING, Type
from shapewright.language.syntax.drafts import Part
from shapewright.language.syntax.source import Place
from shapewright.language.syntax.unit import Unit
from shapewright.lsp.workspace import Document


class Occurrence(NamedTuple):
    name: str
    at: s.Span
    kind: Literal["variable", "function", "field"]
    type: Type
    """For a function, that of its result."""
    origin: Place | None
    """Where the name is introduced, if a rule file introduces it."""
    names: Names
    """Those in sight. At a definition's own name they include its parameters."""


class Index:
    def __init__(self, document: Document, part: Part) -> None:
        self._document, self._part = document, part
        self.occurrences: dict[s.Span, Occurrence] = {}
        self.types: dict[s.Span, Type] = {}
        self.definitions: dict[s.Span, s.Definition] = {}
        """By the place of the name."""
        examine(document.unit, part.module, self._observe)

    def _observe(self, unit: Unit, node: Any, found: Type, names: Names) -> None:
        if unit is not self._document.unit or not self._part.covers(node.at.line):
            return
        # A node is seen again for each call and each use, which may know more of it.
        if found not in (ANY, NOTHING) or node.at not in self.types:
            self.types[node.at] = found
        if new := self._occurrence(node, self.types[node.at], names.copy()):
            first = self.occurrences.setdefault(new.at, new)
            self.occurrences[new.at] = first._replace(type=new.type)

    def _occurrence(self, node: Any, found: Type, names: Names) -> Occurrence | None:
        source = self._document.source
        match node:
            case s.Name(name, at) | s.Setting(name, _, at):
                variable = names.variables.get(name)
                origin = (source, variable.at) if variable and variable.at != s.NOWHERE else None
                found = variable.type if variable and isinstance(node, s.Setting) else found
                return Occurrence(name, source.word_at(at), "variable", found, origin, names)
            case s.FunctionCall(name, _, at):
                origin = self._callee(name, names)
                return Occurrence(name, source.word_at(at), "function", found, origin, names)
            case s.Definition(name, _, _, at):
                self.definitions[at] = node
                return Occurrence(name, at, "function", found, (source, at), names)
            case s.Field(_, name, at):
                is_quoted = (
                    source.lines(at.end_line, at.end_line + 1)[: at.end_column - 1][-1:] == "`"
                )
                start = at.end_column - len(name) - 2 * is_quoted
                word = at._replace(line=at.end_line, column=start)
                return Occurrence(name, word, "field", found, None, names)
        return None

    def _callee(self, name: str, names: Names) -> Place | None:
        if local := names.functions.get(name):
            return self._document.source, local.definition.name_at
        found = self._document.find(name)
        return found and (found[0].source, found[1].name_at)

    @functools.cached_property
    def written(self) -> Mapping[s.Span, Occurrence]:
        """Without the names that the parser makes up, as it does to close a half-written line."""
        text_at = self._document.source.text_at
        return {at: o for at, o in self.occurrences.items() if text_at(at).strip("`") == o.name}


@functools.lru_cache(maxsize=256)
def index_at(document: Document, line: int) -> Index:
    part = document.draft.part_at(line)
    return Index(document, part) if line == part.line else index_at(document, part.line)


def occurrence_at(document: Document, point: s.Span) -> Occurrence | None:
    written = index_at(document, point.line).written
    return next((each for at, each in written.items() if at.holds(point)), None)
