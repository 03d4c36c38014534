"""The one canonical form of a `.shp` file."""

from __future__ import annotations

from lark import Token, Tree

from shapewright.errors import RuleError
from shapewright.language.format.layout import render
from shapewright.language.format.phrases import read_phrases
from shapewright.language.format.style import styled
from shapewright.language.syntax.parser import parse_tree
from shapewright.language.syntax.source import Source


def formatted(source: Source) -> str:
    """The canonical text, which parses to the same tree. Raises RuleError on a syntax error."""
    text = render(styled(*read_phrases(source)))
    if text != source.text and not _parses_to(text, _outline(parse_tree(source))):
        raise RuleError(f"{source.name}: formatting would change what this file means")
    return text


def _parses_to(text: str, outline: object) -> bool:
    try:
        return _outline(parse_tree(Source("", text))) == outline
    except RuleError:
        return False


def _outline(tree: Tree[Token] | Token | None) -> object:
    if isinstance(tree, Tree):
        return tree.data, [_outline(child) for child in tree.children]
    return tree and tree.strip("`")
