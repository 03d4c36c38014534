"""A file as its author wrote it: every word in its place in the tree, with its comments."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Final

from lark import Token, Tree

from shapewright.language.syntax.parser import parse_tree, written
from shapewright.language.syntax.source import Source

_SEQUENCES: Final = frozenset({"module", "body", "block", "match"})
_COMMA_LISTS: Final = frozenset({"names", "inputs", "outputs", "attributes", "items"})


@dataclass(slots=True, eq=False)
class Phrase:
    """A production with its `parts`, or a single word, whose `kind` is "" and which has `text`.

    A comment belongs to the largest phrase that it touches. `above` are the lines between the
    previous word and this phrase, "" for a blank one, and `beside` ends its last line.
    """

    kind: str
    parts: list[Phrase]
    text: str = ""
    above: list[str] = field(default_factory=list)
    beside: str = ""


def read_phrases(source: Source) -> tuple[list[Phrase], list[str]]:
    """The declarations, and the lines after the last. Separators that say nothing are dropped."""
    reader = _Reader(source.text + "\n")
    module = parse_tree(source, verbatim=True)
    declarations = [reader.phrase(tree) for tree in module.children if isinstance(tree, Tree)]
    below = reader.lines_before(len(reader.text))
    for declaration in declarations:
        _lift_comments(declaration)
    return declarations, below


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.last: Phrase | None = None

    def phrase(self, tree: Tree[Token]) -> Phrase:
        kind = str(tree.data)
        parts = [
            self.phrase(child) if isinstance(child, Tree) else self.word(child, kind)
            for child in _significant(kind, tree.children)
        ]
        # Most of a file is lone names and numbers, which need no phrase around them.
        if kind in ("name", "number", "string", "unknown", "member"):
            return parts[0]
        return Phrase(kind, parts)

    def word(self, token: Token, within: str) -> Phrase:
        text = str(token)
        if text[0] == "`":
            text = "op" if (within, text) == ("member", "`op`") else written(text[1:-1])
        self.last = Phrase("", [], text, self.lines_before(token.start_pos or 0))
        self.position = token.end_pos or 0
        return self.last

    def lines_before(self, end: int) -> list[str]:
        """Between two words there is only space, dropped separators and comments."""
        *lines, _indent = self.text[self.position : end].split("\n")
        comments = ["".join(line.partition("#")[1:]).rstrip() for line in lines]
        if self.last and comments:
            self.last.beside = comments.pop(0)
        return comments


def _significant(kind: str, children: list[Tree[Token] | Token]) -> Iterable[Tree[Token] | Token]:
    if kind in _SEQUENCES:
        return [child for child in children if isinstance(child, Tree) or child.strip("\n;")]
    if kind in _COMMA_LISTS and children[-1:] == [","]:
        return children[:-1]
    if kind == "record" and children[-2] == ",":
        return [*children[:-2], children[-1]]
    return children


def _lift_comments(phrase: Phrase) -> None:
    for part in phrase.parts:
        if part.parts:
            _lift_comments(part)
    if parts := [part for part in phrase.parts if part.parts or part.text]:
        phrase.above, parts[0].above = parts[0].above, []
        phrase.beside, parts[-1].beside = parts[-1].beside, ""
