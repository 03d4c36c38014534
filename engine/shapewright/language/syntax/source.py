"""The text of a `.shp` file, and faults that point into it."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Final, NamedTuple, TypeAlias

from shapewright.errors import RuleError
from shapewright.language.syntax.nodes import Span

_WORD: Final = re.compile(r"`[^`]+`|\w+")


class Source(NamedTuple):
    name: str
    text: str
    folder: Path | None = None
    """Where its imports are looked for first."""

    @classmethod
    def of(cls, name: str, text: str, folder: Path | None = None) -> Source:
        """Text as `read` would give it, whatever its line ends and byte-order mark."""
        lines = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        return cls(name, lines, folder)

    @classmethod
    def read(cls, path: Path, name: str | None = None) -> Source:
        try:
            return cls(name or str(path), path.read_text(encoding="utf-8-sig"), path.parent)
        except OSError as error:
            raise RuleError(f"{path}: cannot read the rule file: {error.strerror}") from None
        except UnicodeDecodeError as error:
            line = error.object[: error.start].count(b"\n") + 1
            raise RuleError(f"{path}:{line}: a rule file must be saved as UTF-8") from None

    @property
    def path(self) -> Path | None:
        """The file that it stands for, unless it is mere text."""
        return self.folder and self.folder.resolve() / Path(self.name).name

    def paragraphs(self) -> list[tuple[int, int]]:
        """The lines, from and before, of each stretch that starts with a letter in column 1.

        In the canonical form these are the declarations.
        """
        lines = _lines(self.text)
        starts = [number for number, line in enumerate(lines, 1) if line[:1].isalpha()]
        return list(itertools.pairwise([*starts, len(lines) + 1]))

    def headings(self) -> str:
        """Each paragraph up to its first parenthesis."""
        return "\n".join([self.lines(*lines).partition("(")[0] for lines in self.paragraphs()])

    def lines(self, start: int, stop: int) -> str:
        return "\n".join(_lines(self.text)[start - 1 : stop - 1])

    def text_at(self, at: Span) -> str:
        """Of a span within one line."""
        return self.lines(at.line, at.line + 1)[at.column - 1 : at.end_column - 1]

    def word_at(self, at: Span) -> Span:
        """The name with which a node starts."""
        word = _WORD.match(self.lines(at.line, at.line + 1), at.column - 1)
        return Span(at.line, at.column, at.line, word.end() + 1) if word else at


@functools.lru_cache(maxsize=64)
def _lines(text: str) -> list[str]:
    return text.split("\n")


Place: TypeAlias = tuple[Source, Span]


class Fault(NamedTuple):
    source: Source
    at: Span
    message: str
    related: Fault | None = None

    def __str__(self) -> str:
        line, column = self.at[:2]
        lines = _lines(self.source.text)
        text = lines[min(line, len(lines)) - 1]
        end = self.at.end_column - 1 if self.at.end_line == line else column
        start, stop = (len(text[:i].expandtabs(4)) for i in (column - 1, end))
        caret = " " * start + "^" * max(stop - start, 1)
        shown = f"{self.source.name}:{line}:{column}: {self.message}"
        shown += f"\n    {text.expandtabs(4).rstrip()}\n    {caret}"
        return f"{shown}\n{self.related}" if self.related else shown


class Lint(Fault):
    """A fault that cannot stop a run. `check` reports it, and loading passes over it."""


class FaultError(RuleError):
    """A RuleError whose arguments are the faults that it shows."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))


def refuse(faults: Iterable[Fault]) -> None:
    """Raises one error that shows all the faults but lints, if there are any."""
    if found := [fault for fault in faults if not isinstance(fault, Lint)]:
        raise FaultError(*found)
