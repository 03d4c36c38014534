"""Which rules a call asks to verify."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import NamedTuple

from shapewright.errors import InputError
from shapewright.graph import registry
from shapewright.graph.op_names import full_name
from shapewright.language.check import check
from shapewright.language.library.ruleset import (
    Entry,
    dialects_in,
    installed_rules,
    load_rules,
    read_units,
)
from shapewright.language.runtime.trial import LATEST
from shapewright.language.syntax.source import refuse
from shapewright.language.syntax.unit import Unit


class Target(NamedTuple):
    entry: Entry
    op: str
    last_version: int


def select(
    paths: Sequence[str | PathLike[str]],
    dialect: str | None,
    ops: Sequence[str],
    ignore_given: bool = False,
) -> list[Target]:
    """The rules in `paths`, or else in the library, for these ops or else for all."""
    if not paths and not dialect:
        raise InputError(
            f"name the rule files to verify, or a dialect: {', '.join(registry.names())}"
        )
    targets = in_files(read_units(paths), dialect) if paths else []
    known = {target.op for target in targets} if paths else set(load_rules(str(dialect)))
    ops = [full_name(op, known, "there is no rule for") for op in ops]
    targets = targets if paths else _shipped(str(dialect), ops)
    if not targets:
        raise InputError("there is no rule to verify")
    if ignore_given:
        targets = [
            t._replace(entry=Entry(t.entry.unit, t.entry.rule.set(givens=()))) for t in targets
        ]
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
    shipped = {name: installed_rules(name) for name in dialects_in(units)}
    extended = {name: rules.with_units(own) for name, rules in shipped.items()}
    targets = []
    for unit in units:
        sets = shipped if unit.is_shipped else extended
        for rule in unit.module.rules:
            for op in rule.ops if dialect in (None, rule.dialect) else ():
                targets.append(_target(Entry(unit, rule), op, sets[rule.dialect].versions(op)))
    return targets


def _target(entry: Entry, op: str, versions: Iterable[Entry]) -> Target:
    later = [other.rule.since for other in versions if other.rule.since > entry.rule.since]
    return Target(entry, op, min(later, default=LATEST + 1) - 1)
