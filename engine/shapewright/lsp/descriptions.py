"""What a hover says of a name, and a completion of its item."""

from __future__ import annotations

import inspect
import itertools
import re
import textwrap
from typing import NamedTuple

from shapewright.language import syntax as s
from shapewright.language.check import builtins
from shapewright.language.check.types import ANY, Type, spelt
from shapewright.language.runtime.builtins import BUILTINS
from shapewright.language.syntax.parser import written
from shapewright.language.syntax.source import Source
from shapewright.lsp.occurrences import Occurrence, index_at
from shapewright.lsp.workspace import Document


class Description(NamedTuple):
    code: str
    comment: str = ""

    @property
    def markdown(self) -> str:
        """A comment stays text, but for its code in backticks."""
        fence = "`" * max([3, *[len(run) + 1 for run in re.findall("`+", self.code)]])
        escaped = re.sub(
            r"(?<!`)(`[^`\n]+`)(?!`)|([\\`*_\[\]<>&!#~|])",
            lambda found: found[1] or f"\\{found[2]}",
            " ".join(self.comment.split()),
        )
        return f"{fence}shp\n{self.code}\n{fence}\n{escaped}".rstrip()


def described(document: Document, found: Occurrence) -> Description | None:
    if found.kind != "function":
        return Description(f"{written(found.name)}: {spelt(found.type)}")
    if found.origin is None:
        return builtin(found.name, found.type) if found.name in BUILTINS else None
    source, at = found.origin
    home = next(each for each in (document, *document.imported) if each.source == source)
    index = index_at(home, at.line)
    definition, variables = index.definitions[at], index.occurrences[at].names.variables
    parameters = [_typed(each.name, variables[each.name].type) for each in definition.parameters]
    heading = f"def {written(found.name)}({', '.join(parameters)}) -> {spelt(found.type)}"
    if comment := comment_above(source, definition):
        return Description(heading, comment)
    # A definition with no comment is meant to speak for itself.
    text = textwrap.dedent(source.lines(definition.at.line, definition.at.end_line + 1))
    return Description(f"{heading}\n\n{text}")


def builtin(name: str, result: Type = ANY) -> Description:
    parameters = builtins.parameters_of(name)
    types = builtins.parameter_types(name, len(parameters) + 1)
    shown = [
        _typed("*" * (each.kind is each.VAR_POSITIONAL) + each.name, found)
        for each, found in zip(parameters, types, strict=False)
    ]
    arrow = "" if result is ANY else f" -> {spelt(result)}"
    return Description(f"{name}({', '.join(shown)}){arrow}", inspect.getdoc(BUILTINS[name]) or "")


def comment_above(source: Source, definition: s.Definition) -> str:
    above = reversed(source.lines(1, definition.at.line).split("\n"))
    comments = list(itertools.takewhile(lambda line: line.lstrip().startswith("#"), above))
    return "\n".join(line.lstrip().removeprefix("#").strip() for line in reversed(comments))


def _typed(name: str, found: Type) -> str:
    return name if found is ANY else f"{name}: {spelt(found)}"
