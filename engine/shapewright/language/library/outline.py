"""Finds the declarations of a shipped file without parsing it.

Shipped files are in canonical form, where only a declaration starts with a keyword in column 0.
"""

from __future__ import annotations

import re
from typing import Final, NamedTuple

# The line break in front lets the search skip from line to line, which `^` would not.
_DECLARATION: Final = re.compile(r"\n(?:(op|def) ([^(]*)|(dialect|domain|import) (.*))")


class Excerpt(NamedTuple):
    """One declaration, from `start` up to `end` in the file's text."""

    header: str
    """The `dialect` and `domain` lines that it stands under."""
    start: int
    end: int

    def alone(self, text: str) -> str:
        """A file with just this declaration, on the lines that it has in `text`."""
        gap = text.count("\n", 0, self.start) - self.header.count("\n")
        return self.header + "\n" * gap + text[self.start : self.end]


class Outline(NamedTuple):
    imports: list[str]
    definitions: dict[str, Excerpt]
    rules: list[tuple[str, Excerpt]]
    """Once for each op, whose name is qualified by its domain."""


def outline(text: str) -> Outline:
    found = Outline([], {}, [])
    heads = list(_DECLARATION.finditer(f"\n{text}"))
    ends = [*[head.start() for head in heads[1:]], len(text)]
    dialect = header = prefix = ""
    for head, end in zip(heads, ends, strict=False):
        keyword, rest = head[1] or head[3], head[2] or head[4]
        if keyword == "op":
            excerpt = Excerpt(header, head.start(), end)
            for op in rest.replace("|", " ").split():
                found.rules.append((prefix + op, excerpt))
        elif keyword == "def":
            found.definitions[rest] = Excerpt("", head.start(), end)
        elif keyword == "import":
            found.imports.append(rest.split('"')[1])
        elif keyword == "dialect":
            dialect = header = f"dialect {rest}\n"
            prefix = ""
        else:
            domain = rest.split('"')[1]
            header, prefix = f"{dialect}domain {rest}\n", domain and f"{domain}."
    return found
