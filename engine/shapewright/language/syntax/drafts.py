"""Parses a file that may be half written, one declaration at a time.

An edit is then parsed in the time of its own declaration, and a syntax error spoils no other.
"""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator
from typing import Final, NamedTuple

from lark import Token, Tree

from shapewright.language.syntax import nodes as s
from shapewright.language.syntax.builder import Builder
from shapewright.language.syntax.parser import mended, parse_tree, span
from shapewright.language.syntax.source import Fault, FaultError, Source

# Only `def` can also open a statement, and there it is all but always indented.
_START: Final = re.compile(r"def\b|[ \t]*(op|override|import|dialect|domain)\b")
_MAX_REPAIRS: Final = 4
_EMPTY: Final = s.Module((), (), (), s.NOWHERE)


class Part(NamedTuple):
    """A declaration, with the comments after it."""

    text: str
    line: int
    module: s.Module
    """If there is a `fault`, what is left once the faulty lines are cut short and closed."""
    fault: Fault | None
    header: tuple[str, str]
    """The dialect and the domain at its end."""
    calls: frozenset[str]
    fields: frozenset[str]
    """Those of the records that it makes."""

    def covers(self, line: int) -> bool:
        return self.line <= line <= self.line + self.text.count("\n")


class Draft:
    """With no `faults`, its `module` is the one that the whole file parses to."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.parts: list[Part] = []
        header, line = ("", ""), 1
        for text in _declarations(source.text):
            self.parts.append(_part(text, line, header))
            header, line = self.parts[-1].header, line + text.count("\n") + 1
        modules = [part.module[:-1] for part in self.parts]
        merged = [tuple(itertools.chain(*kind)) for kind in zip(*modules, strict=True)]
        self.module = s.Module._make([*merged, s.NOWHERE])

    @property
    def faults(self) -> list[Fault]:
        """The first of each declaration."""
        found = [part.fault._replace(source=self.source) for part in self.parts if part.fault]
        cut_short = found[:-1] if self.parts[-1].fault else found
        reworded = [
            f._replace(message=f.message.replace("end of the file", "end of the declaration"))
            for f in cut_short
        ]
        return reworded + found[len(cut_short) :]

    def needed_by(self, part: Part) -> list[Part]:
        """The part, and those whose definitions it calls, directly or not."""
        needed, seen = [part], set[str]()
        for each in needed:
            for name in sorted(each.calls - seen):
                needed += self._defining.get(name, ())
            seen |= each.calls
        return needed

    @functools.cached_property
    def _defining(self) -> dict[str, list[Part]]:
        found: dict[str, list[Part]] = {}
        for part in self.parts:
            for definition in part.module.definitions:
                found.setdefault(definition.name, []).append(part)
        return found

    def part_at(self, line: int) -> Part:
        return next((part for part in self.parts if part.covers(line)), self.parts[-1])


def _declarations(text: str) -> Iterator[str]:
    lines = text.split("\n")
    starts = [0, *[i for i, line in enumerate(lines) if i and _START.match(line)], len(lines)]
    pieces = ["\n".join(lines[start:stop]) for start, stop in itertools.pairwise(starts)]
    i = 0
    while i < len(pieces):
        taken = 1
        if pieces[i].count("{") > pieces[i].count("}") and isinstance(_tree(pieces[i]), Fault):
            local = [*itertools.takewhile(lambda piece: piece.startswith("def"), pieces[i + 1 :])]
            if isinstance(_tree("\n".join([pieces[i], *local])), Tree):
                taken += len(local)
        yield "\n".join(pieces[i : i + taken])
        i += taken


@functools.lru_cache(maxsize=4096)
def _tree(text: str) -> Tree[Token] | Fault:
    try:
        return parse_tree(Source("", text))
    except FaultError as error:
        fault: Fault = error.args[0]
        return fault


@functools.lru_cache(maxsize=4096)
def _part(text: str, line: int, header: tuple[str, str]) -> Part:
    first, repaired = None, text
    for repair in range(_MAX_REPAIRS + 2):
        tree = _tree(repaired)
        if isinstance(tree, Fault):
            first = first or tree._replace(at=tree.at.down(line - 1))
            repaired = mended(repaired, drop_rest=repair >= _MAX_REPAIRS)
            continue
        builder = Builder(Source("", ""), lambda part: span(part).down(line - 1))
        builder.dialect, builder.domain = header
        try:
            module = builder.build(tree)
        except FaultError as error:
            first = first or error.args[0]
            # One fault for a missing `dialect` line is enough.
            if not header[0]:
                header = ("?", header[1])
                continue
            at, lines = error.args[0].at, repaired.split("\n")
            lines[at.line - line] = lines[at.line - line][: at.column - 1]
            repaired = "\n".join(lines)
            continue
        return Part(text, line, module, first, (builder.dialect, builder.domain), *_uses(module))
    return Part(text, line, _EMPTY, first, header, *_uses(_EMPTY))


def _uses(module: s.Module) -> tuple[frozenset[str], frozenset[str]]:
    nodes = list(s.walk(module.code))
    calls = [node.name for node in nodes if isinstance(node, s.FunctionCall)]
    fields = [each.name for node in nodes if isinstance(node, s.RecordOf) for each in node.fields]
    return frozenset(calls), frozenset(fields)
