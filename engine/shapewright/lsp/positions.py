"""Between the protocol's positions, in the client's code units, and the language's spans."""

from __future__ import annotations

import re

from lsprotocol import types
from pygls.workspace import PositionCodec

from shapewright.language.syntax import Span


class Text:
    """A file as the client holds it, with its own line ends and perhaps a byte-order mark."""

    def __init__(self, text: str, codec: PositionCodec) -> None:
        self.text, self._codec = text, codec
        # pygls also ends a line at a form feed or U+2028, which the protocol does not.
        self._lines = re.split(r"\r\n|\r|\n", text)

    @property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    @property
    def whole(self) -> types.Range:
        return types.Range(types.Position(0, 0), self.position(len(self._lines) + 1, 1))

    def position(self, line: int, column: int) -> types.Position:
        """A place past the end of its line, or of the text, is taken to be at that end."""
        row = min(line, len(self._lines)) - 1
        stop = column - 1 + self._mark(row) if line <= len(self._lines) else None
        return types.Position(row, self._codec.client_num_units(self._lines[row][:stop]))

    def range(self, at: Span) -> types.Range:
        return types.Range(self.position(*at[:2]), self.position(*at[2:]))

    def point(self, position: types.Position) -> Span:
        row, index = self._index(position)
        line, column = row + 1, max(index - self._mark(row), 0) + 1
        return Span(line, column, line, column)

    def _mark(self, row: int) -> int:
        return row == 0 and self.text.startswith("\ufeff")

    def _index(self, position: types.Position) -> tuple[int, int]:
        if position.line >= len(self._lines):
            return len(self._lines) - 1, len(self._lines[-1])
        line = self._lines[position.line]
        units = min(position.character, self._codec.client_num_units(line))
        found = self._codec.position_from_client_units([line], types.Position(0, units))
        return position.line, found.character
