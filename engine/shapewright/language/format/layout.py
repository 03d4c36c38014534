"""Chooses where lines break: the cheapest way to print a document within the width.

A document is a flat list of steps. All the ways through it are followed side by side, and one is
dropped when another is both cheaper and further left, so the time is linear in its length.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Final, NamedTuple, TypeAlias

WIDTH: Final = 100

_MAX_WAYS: Final = 48
_OVERFLOW_COST: Final = 1000
_STRAY_BREAK_COST: Final = 100
_AFTER_COMMENT: Final = 10**9
"""The column once a comment has ended the line."""


class Break(NamedTuple):
    """A new line, `offset` right of the margin. With an `otherwise`, that text may stand for it."""

    offset: int = 0
    cost: int = 0
    otherwise: str | None = None


class Open(NamedTuple):
    """Until its `Close`, the margin is the line's indent, plus `hang` if the line has begun."""

    hang: int = 0


class Close(NamedTuple):
    """Restores the margin."""


class Shortcut(NamedTuple):
    """Text that may stand for the next `skip` steps. If `eager`, it does whenever it fits.

    Taking the steps instead costs the `toll`, unless they start a line.
    """

    text: str
    skip: int
    toll: int = 0
    eager: bool = False


class Comment(NamedTuple):
    text: str
    own_line: bool


Step: TypeAlias = str | Break | Open | Close | Shortcut | Comment
Document: TypeAlias = list[Step]


def flat(document: Document) -> str | None:
    """The document on one line, if it can be."""
    texts, position = [], 0
    while position < len(document):
        step = document[position]
        position += 1
        if isinstance(step, str):
            texts.append(step)
        elif isinstance(step, Shortcut):
            texts.append(step.text)
            position += step.skip
        elif isinstance(step, Break) and step.otherwise is not None:
            texts.append(step.otherwise)
        elif isinstance(step, Break | Comment):
            return None
    return "".join(texts)


class _Way(NamedTuple):
    """One layout of the steps so far. `printed` is a linked list of texts, the last one first."""

    cost: int
    column: int
    indent: int
    margins: tuple[int, ...]
    printed: Any

    def write(self, text: str) -> _Way:
        if self.column == _AFTER_COMMENT:
            return self.stray_line().write(text.lstrip()) if text.strip() else self
        column = self.column + len(text)
        cost = self.cost + _OVERFLOW_COST * max(0, column - max(WIDTH, self.column))
        return _Way(cost, column, self.indent, self.margins, (text, self.printed))

    def new_line(self, indent: int, cost: int = 0) -> _Way:
        printed = ("\n" + " " * indent, self.printed)
        return _Way(self.cost + cost, indent, indent, self.margins, printed)

    def stray_line(self) -> _Way:
        """A break that only a comment asks for."""
        return self.new_line(self.margins[-1] + 2, _STRAY_BREAK_COST)

    def comment(self, comment: Comment) -> _Way:
        if not comment.own_line:
            return self._replace(column=_AFTER_COMMENT, printed=(f"  {comment.text}", self.printed))
        way = self if self.column == self.indent else self.stray_line()
        return way._replace(printed=(comment.text, way.printed)).new_line(way.indent)


def render(document: Document) -> str:
    arriving = {0: [_Way(0, 0, 0, (0,), None)]}
    for position, step in enumerate(document):
        for way in _best(arriving.pop(position)) if position in arriving else ():
            for skip, onward in _advance(way, step):
                arriving.setdefault(position + 1 + skip, []).append(onward)
    texts, printed = [], _best(arriving[len(document)])[0].printed
    while printed:
        text, printed = printed
        texts.append(text)
    return "\n".join(line.rstrip(" ") for line in "".join(reversed(texts)).split("\n"))


def _advance(way: _Way, step: Step) -> Iterator[tuple[int, _Way]]:
    """The ways past a step, each with the number of further steps that it skips."""
    if isinstance(step, str):
        yield 0, way.write(step)
    elif isinstance(step, Break):
        if step.otherwise is not None:
            yield 0, way.write(step.otherwise)
        yield 0, way.new_line(way.margins[-1] + step.offset, step.cost)
    elif isinstance(step, Shortcut):
        yield step.skip, way.write(step.text)
        if not step.eager or way.column + len(step.text) > WIDTH:
            yield 0, way._replace(cost=way.cost + step.toll) if way.column > way.indent else way
    elif isinstance(step, Open):
        margin = way.indent + (step.hang if way.column > way.indent else 0)
        yield 0, _Way(way.cost, way.column, way.indent, (*way.margins, margin), way.printed)
    elif isinstance(step, Close):
        yield 0, _Way(way.cost, way.column, way.indent, way.margins[:-1], way.printed)
    else:
        yield 0, way.comment(step)


def _best(ways: list[_Way]) -> list[_Way]:
    """The ways that no other beats, cheapest first."""
    if len(ways) == 1:
        return ways
    ways.sort(key=lambda way: way[:2])
    kept: list[_Way] = []
    leftmost: dict[object, int] = {}
    for way in ways:
        key = (way.indent, way.margins)
        if way.column < leftmost.get(key, _AFTER_COMMENT + 1):
            leftmost[key] = way.column
            kept.append(way)
            # A way that has run further past the width than the best is not worth following.
            if way.cost >= ways[0].cost + _OVERFLOW_COST:
                return kept[:-1]
    return kept[:_MAX_WAYS]
