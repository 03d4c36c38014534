"""What may be written at a point. A made-up name is put there, and the checker shows its place."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Final, NamedTuple

from lsprotocol.types import CompletionItemKind as Kind

from shapewright.facts.dtypes import DTYPES
from shapewright.graph import registry
from shapewright.language import syntax as s
from shapewright.language.check import types as t
from shapewright.language.check.checker import Names
from shapewright.language.check.fields import fields_of, written_fields
from shapewright.language.check.rules import PROPERTIES, ROLES
from shapewright.language.codegen.signature import describe
from shapewright.language.runtime.builtins import BUILTINS
from shapewright.language.syntax.names import CONSTANTS, KINDS, dtype_variables
from shapewright.language.syntax.parser import keywords, tokens
from shapewright.language.syntax.source import Source
from shapewright.lsp.descriptions import builtin, comment_above
from shapewright.lsp.occurrences import index_at
from shapewright.lsp.workspace import Document, Workspace

_MARK: Final = "_at_the_cursor_"
_DECLARATIONS: Final = ("def", "dialect", "domain", "import", "op", "override")


class Item(NamedTuple):
    name: str
    kind: Kind
    detail: str = ""
    comment: str = ""


def completions(workspace: Workspace, source: Source, point: s.Span) -> list[Item]:
    lines = source.text.split("\n")
    line = lines[point.line - 1]
    before = re.sub(r"\w+$", "", line[: point.column - 1])
    lines[point.line - 1] = before + _MARK + re.sub(r"^\w+", "", line[point.column - 1 :])
    document = workspace.linked(source._replace(text="\n".join(lines)))
    # A variable does not hide a function of its name.
    nearest: dict[tuple[str, Kind], Item] = {}
    for item in _items(document, point.line, before):
        nearest.setdefault((item.name, item.kind), item)
    return [item for item in nearest.values() if item.name not in (_MARK, "?", "_")]


def _items(document: Document, line: int, before: str) -> Iterable[Item]:
    module, index = document.draft.part_at(line).module, index_at(document, line)
    for node in s.walk(module.code):
        match node:
            case s.Field(base) if _is_marked(node):
                return _fields(document, index.types.get(base.at, t.ANY))
            case s.Update(base, fields) if any(map(_is_marked, fields)):
                return _fields(document, index.types.get(base.at, t.ANY))
            case s.Example(settings=settings) if any(map(_is_marked, settings)):
                rule = next(rule for rule in module.rules if node in rule.examples)
                return _attributes(rule, {setting.name for setting in settings})
            case s.Kind() if _is_marked(node):
                return _words([*KINDS, *DTYPES], Kind.TypeParameter)
            case s.Declaration() if _is_marked(node):
                return _typed(PROPERTIES, Kind.Property)
    for found in index.occurrences.values():
        if found.name == _MARK and found.at not in index.definitions:
            return _in_sight(document, found.names)
    match tokens(before + _MARK):
        case [_] if not before:
            return _words(_DECLARATIONS, Kind.Keyword)
        case ["dialect", _]:
            return _words(registry.names(), Kind.Module)
        case [*_, "as", word] if word == _MARK:
            return _words(ROLES, Kind.Keyword)
    return ()


def _is_marked(node: Any) -> bool:
    return bool(node.name == _MARK)


def _words(names: Iterable[str], kind: Kind) -> list[Item]:
    return [Item(name, kind) for name in names]


def _typed(types: Mapping[str, t.Type], kind: Kind) -> list[Item]:
    return [Item(name, kind, t.spelt(found)) for name, found in types.items()]


def _fields(document: Document, base: t.Type) -> list[Item]:
    options = t.options_of(base)
    items = [item for option in options for item in _typed(fields_of(option), Kind.Field)]
    if any(option in (t.ANY, t.NOTHING, t.RECORD) for option in options):
        units = (document.unit, *document.unit.imports)
        items += _typed(t.TENSOR_FIELDS, Kind.Field)
        items += _words(sorted(set().union(*map(written_fields, units))), Kind.Field)
    return items


def _attributes(rule: s.Rule, taken: set[str]) -> list[Item]:
    items = [Item(each.name, Kind.Property, describe(each.choices)) for each in rule.attributes]
    items += [Item(name, Kind.Property, "type") for name in sorted(dtype_variables(rule.inputs))]
    return [item for item in items if item.name not in taken]


def _in_sight(document: Document, names: Names) -> Iterator[Item]:
    """The nearest first."""
    yield from _typed({name: each.type for name, each in names.variables.items()}, Kind.Variable)
    defined = [(document.source, closure.definition) for closure in names.functions.values()]
    for each in (document, *document.imported):
        defined += [(each.source, definition) for definition in each.unit.module.definitions]
    for source, definition in defined:
        heading = f"{definition.name}({', '.join(each.name for each in definition.parameters)})"
        yield Item(definition.name, Kind.Function, heading, comment_above(source, definition))
    yield from (Item(name, Kind.Function, *builtin(name)) for name in BUILTINS)
    yield from _words(CONSTANTS, Kind.Constant)
    yield from _words(
        sorted({*keywords(), "declare", "quirk"} - {*_DECLARATIONS[1:]}), Kind.Keyword
    )
