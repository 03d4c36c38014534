"""The text of a `.shp` file, and faults that point into it."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from shapewright.errors import RuleError
from shapewright.language.syntax.nodes import Span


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


class Fault(NamedTuple):
    source: Source
    at: Span
    message: str
    related: Fault | None = None

    def __str__(self) -> str:
        line, column = self.at[:2]
        lines = self.source.text.split("\n")
        text = lines[min(line, len(lines)) - 1]
        caret = " " * len(text[: column - 1].expandtabs(4)) + "^"
        shown = f"{self.source.name}:{line}:{column}: {self.message}"
        shown += f"\n    {text.expandtabs(4).rstrip()}\n    {caret}"
        return f"{shown}\n{self.related}" if self.related else shown


class FaultError(RuleError):
    """A RuleError whose arguments are the faults that it shows."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))


def refuse(faults: Iterable[Fault]) -> None:
    """Raises one error that shows all the faults, if there are any."""
    if found := tuple(faults):
        raise FaultError(*found)
