"""Everything that can be said of rule files without a kernel: static faults, then examples."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from typing import Final, NamedTuple

from shapewright.language.authoring.examples import failed_examples
from shapewright.language.check import check
from shapewright.language.library.files import link
from shapewright.language.library.ruleset import (
    Entry,
    dialects_in,
    installed_rules,
    rule_files,
    with_imports,
)
from shapewright.language.syntax.source import Fault, FaultError, Source
from shapewright.language.syntax.unit import Unit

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
            faults += _syntax_faults(source, error.args[0])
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
    """The parser stops at its first fault, so each declaration is parsed on its own."""
    from shapewright.language.syntax.drafts import Draft

    own = Draft(source).faults[:_MAX_SYNTAX_FAULTS]
    return own if own and first.source == source else [first, *own]


def _static_faults(units: Sequence[Unit]) -> Iterator[Fault]:
    for unit in with_imports(units):
        yield from check(unit)
    yield from conflicts(units)


def conflicts(units: Sequence[Unit]) -> Iterator[Fault]:
    """A fault for each op that these files leave with two rules."""
    own = [unit for unit in units if not unit.is_shipped]
    try:
        for dialect in dialects_in(own):
            yield from installed_rules(dialect).extended(own)[1]
        for unit in units:
            yield from _library_conflicts(unit) if unit.is_shipped else ()
    except FaultError as error:
        yield from error.args


def _library_conflicts(unit: Unit) -> Iterator[Fault]:
    """The library holds these rules already, so a conflict is one in another file, or above."""
    above: dict[str, list[Entry]] = {}
    for rule in unit.module.rules:
        entry = Entry(unit, rule)
        for op in rule.ops:
            installed = installed_rules(rule.dialect).versions(op)
            elsewhere = [e for e in installed if e.unit.source.path != unit.source.path]
            for other in [*elsewhere, *above.setdefault(op, [])]:
                if other.rule.since == rule.since:
                    yield entry.fault(f"`{op}` has two rules", other.fault("the other is here"))
            above[op].append(entry)
