"""Gives a name to each long part that several formulas share."""

from __future__ import annotations

import ast
import itertools
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, Final

LONG: Final = 40
"""A formula of up to this many characters is read at a glance, and is left as it is."""

_SHORTEST_PART: Final = 20
_MAX_PARTS: Final = 40
_MAX_FORMULAS: Final = 200
_SIZES: Final = (ast.BinOp, ast.Call, ast.IfExp)


def abbreviate(
    formulas: Iterable[str], taken: Collection[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """The short form of each formula, and the parts by name."""
    uses = Counter(formulas)
    long = [text for text, _ in uses.most_common() if len(text) > LONG][:_MAX_FORMULAS]
    short = {text: text for text in long}
    parts: dict[str, str] = {}
    names = (name for number in itertools.count(1) if (name := f"_s{number}") not in taken)
    while len(parts) < _MAX_PARTS:
        texts = [*((short[text], uses[text]) for text in long), *((t, 1) for t in parts.values())]
        if (part := _most_repeated(texts)) is None:
            break
        name = next(names)
        short = {old: _replaced(text, part, name) for old, text in short.items()}
        parts = {old: _replaced(text, part, name) for old, text in parts.items()} | {name: part}
    return {text: short.get(text, text) for text in uses}, parts


def _most_repeated(texts: Iterable[tuple[str, int]]) -> str | None:
    """The part whose name would save most characters."""
    counts: Counter[str] = Counter()
    for text, uses in texts:
        for part, *_ in _parts(text) if len(text) > LONG else ():
            counts[part] += uses
    repeated = [part for part, count in counts.items() if count > 1]
    return max(repeated, key=lambda part: (counts[part] - 1) * len(part), default=None)


def _parts(text: str) -> list[tuple[str, int, int]]:
    """Each with its start and end, in bytes, and with the parentheses that only it needs."""
    source, found = text.encode(), []
    nodes: Any = ast.walk(ast.parse(text, mode="eval"))
    for node in nodes:
        if isinstance(node, _SIZES) and (end := node.end_col_offset or 0):
            start = node.col_offset
            if len(part := source[start:end].decode()) >= _SHORTEST_PART:
                is_argument = source[: max(start - 1, 0)][-1:].isalnum()
                wrapped = source[start - 1 : start] + source[end : end + 1] == b"()"
                margin = wrapped and not is_argument
                found.append((part, start - margin, end + margin))
    return found


def _replaced(text: str, part: str, name: str) -> str:
    if part not in text:
        return text
    source = text.encode()
    for start, end in sorted((span[1:] for span in _parts(text) if span[0] == part), reverse=True):
        source = source[:start] + name.encode() + source[end:]
    return source.decode()
