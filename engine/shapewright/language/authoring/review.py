"""Everything that can be said of rule files without a kernel: static faults, then examples."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from typing import Final, NamedTuple

from shapewright.language.authoring.examples import failed_examples
from shapewright.language.check import check
from shapewright.language.library.files import link
from shapewright.language.library.ruleset import Entry, dialects_in, installed_rules, rule_files
from shapewright.language.syntax.parser import parse_tree
from shapewright.language.syntax.source import Fault, FaultError, Source
from shapewright.language.syntax.unit import Unit

_RULE_START: Final = re.compile(r"^(?=op |override )", re.MULTILINE)
_MAX_SYNTAX_FAULTS: Final = 20


class Review(NamedTuple):
    files: int
    rules: int
    examples: int
    """How many were run: none if there is a static fault."""
    faults: Sequence[Fault]
    failures: Sequence[Fault]


def review(paths: Iterable[str | PathLike[str]]) -> Review:
    """Raises RuleError only for a file that cannot be read at all."""
    sources = [Source.read(file) for file in rule_files(paths)]
    units, faults = [], []
    for source in sources:
        try:
            units.append(link(source))
        except FaultError as error:
            faults += [*error.args, *_syntax_faults(source, error.args[0])]
    faults += _static_faults(units)
    # A file that several others import, or that has both dialects, is met more than once.
    distinct = {(f.source.text, f.at, f.message, _place(f.source)): f for f in reversed(faults)}
    faults = sorted(distinct.values(), key=lambda f: (f.source.name, f.at, f.message))

    entries = [Entry(unit, rule) for unit in units for rule in unit.module.rules]
    run = [] if faults else entries
    failures = [failure for entry in run for failure in failed_examples(entry)]
    examples = sum(len(entry.rule.examples) for entry in run)
    return Review(len(sources), len(entries), examples, faults, failures)


def _place(source: Source) -> object:
    return source.folder and source.folder.resolve()


def _syntax_faults(source: Source, first: Fault) -> list[Fault]:
    """The parser stops at its first fault, so each later rule is parsed on its own."""
    faults: list[Fault] = []
    line = 1
    for text in _RULE_START.split(source.text):
        if first.source == source and line > first.at[0] and len(faults) < _MAX_SYNTAX_FAULTS:
            try:
                parse_tree(Source(source.name, text.rstrip()))
            except FaultError as error:
                _, at, message, _ = error.args[0]
                at = at._replace(line=line + at.line - 1, end_line=line + at.end_line - 1)
                faults.append(Fault(source, at, message))
        line += text.count("\n")
    return faults


def _static_faults(units: Sequence[Unit]) -> Iterator[Fault]:
    own = [unit for unit in units if not unit.is_shipped]
    # A file of definitions alone has no dialect, and is checked all the same.
    for dialect in dialects_in(own) or [""]:
        try:
            installed_rules(dialect).with_units(own)
        except FaultError as error:
            yield from error.args
    for unit in units:
        if unit.is_shipped:
            try:
                yield from check(unit)
                yield from _library_conflicts(unit)
            except FaultError as error:
                yield from error.args


def _library_conflicts(unit: Unit) -> Iterator[Fault]:
    """The library holds these rules already, so a conflict is a second one beside them."""
    for rule in unit.module.rules:
        entry = Entry(unit, rule)
        for op in rule.ops:
            for other in installed_rules(rule.dialect).versions(op):
                itself = (other.rule.at, other.unit.source.text) == (rule.at, unit.source.text)
                if other.rule.since == rule.since and not itself:
                    yield entry.fault(f"`{op}` has two rules", other.fault("the other is here"))
