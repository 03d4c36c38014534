"""Which rules a call asks to verify."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import NamedTuple

from shapewright.errors import InputError, suggestion
from shapewright.graph import registry
from shapewright.language.check import check
from shapewright.language.ruleset import Entry, dialects_in, installed_rules, load_rules, read_units
from shapewright.language.source import refuse
from shapewright.language.trial import LATEST
from shapewright.language.units import Unit


class Target(NamedTuple):
    entry: Entry
    op: str
    last_version: int


def select(
    paths: Sequence[str | PathLike[str]], dialect: str | None, ops: Sequence[str]
) -> list[Target]:
    """The rules in `paths`, or else in the library, for these ops or else for all."""
    if not paths and not dialect:
        raise InputError(
            f"name the rule files to verify, or a dialect: {', '.join(registry.names())}"
        )
    targets = in_files(read_units(paths), dialect) if paths else _shipped(str(dialect), ops)
    known = {target.op for target in targets}
    for op in ops:
        if op not in known:
            others = known if paths else load_rules(str(dialect))
            raise InputError(f"there is no rule for {op!r}{suggestion(op, others)}")
    if not targets:
        raise InputError("there is no rule to verify")
    return [target for target in targets if not ops or target.op in ops]


def _shipped(dialect: str, ops: Sequence[str]) -> list[Target]:
    rules = load_rules(dialect)
    return [
        _target(entry, op, rules.versions(op))
        for op in dict.fromkeys(ops or rules)
        for entry in rules.versions(op)
    ]


def in_files(units: Sequence[Unit], dialect: str | None) -> list[Target]:
    refuse([fault for unit in units for fault in check(unit)])
    own = [unit for unit in units if not unit.is_shipped]
    sets = {name: installed_rules(name).with_units(own) for name in dialects_in(units)}
    targets = []
    for unit in units:
        entries = [Entry(unit, rule) for rule in unit.module.rules]
        for entry in entries:
            for op in entry.rule.ops if dialect in (None, entry.rule.dialect) else ():
                peers = [other for other in entries if op in other.rule.ops]
                versions = peers if unit.is_shipped else sets[entry.rule.dialect].versions(op)
                targets.append(_target(entry, op, versions))
    return targets


def _target(entry: Entry, op: str, versions: Iterable[Entry]) -> Target:
    later = [other.rule.since for other in versions if other.rule.since > entry.rule.since]
    return Target(entry, op, min(later, default=LATEST + 1) - 1)
