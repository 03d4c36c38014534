"""The rules and definitions of a file, for an editor's outline."""

from __future__ import annotations

from collections.abc import Iterable

from lsprotocol.types import DocumentSymbol, SymbolKind

from shapewright.language import syntax as s
from shapewright.language.syntax.parser import span, tokens
from shapewright.language.syntax.source import Source
from shapewright.lsp.positions import Text
from shapewright.lsp.workspace import Document


def outline(document: Document, text: Text) -> list[DocumentSymbol]:
    module = document.draft.module
    symbols = _definitions(module.definitions, text)
    for rule in module.rules:
        symbol = DocumentSymbol(
            " | ".join(rule.ops),
            SymbolKind.Operator,
            text.range(rule.at),
            text.range(_first_op(document.source, rule)),
            detail=f"since {rule.since}" if rule.since else None,
            children=_definitions(rule.statements, text),
        )
        symbols.append(symbol)
    return sorted(symbols, key=lambda symbol: symbol.range.start)


def _definitions(statements: Iterable[s.Statement], text: Text) -> list[DocumentSymbol]:
    return [
        DocumentSymbol(
            each.name,
            SymbolKind.Function,
            text.range(each.at),
            text.range(each.name_at),
            detail=f"({', '.join(parameter.name for parameter in each.parameters)})",
            children=_definitions(getattr(each.body, "statements", ()), text),
        )
        for each in statements
        if isinstance(each, s.Definition)
    ]


def _first_op(source: Source, rule: s.Rule) -> s.Span:
    line = rule.at.line
    names = [token for token in tokens(source.lines(line, line + 1)) if token.type == "NAME"]
    at = span(names[0]).down(line - 1) if names else rule.at
    return at if rule.at.holds(at) else rule.at
