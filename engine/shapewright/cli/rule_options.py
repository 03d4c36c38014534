"""What the commands on rules share: which rules are meant, and how a rule is placed."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Final

import click

from shapewright.errors import InputError, suggestion
from shapewright.graph import registry
from shapewright.language.ruleset import (
    Entry,
    RuleSet,
    dialects_in,
    installed_rules,
    load_rules,
    read_units,
)

dialect_option: Final = click.option(
    "--dialect", metavar="NAME", help="The framework whose op is meant."
)
rules_option: Final = click.option(
    "--rules", "paths", multiple=True, metavar="PATH", help="A .shp file, or a folder of them."
)


def rule_sets(dialect: str | None, paths: Sequence[str]) -> list[RuleSet]:
    if dialect:
        return [load_rules(dialect, *paths)]
    units = read_units(paths)
    names = dict.fromkeys([*registry.names(), *dialects_in(units)])
    return [installed_rules(name).with_units(units) for name in names]


def full_name(op: str, known: Collection[str], missing: str) -> str:
    """The op that is meant. Its domain may be left out where that leaves only one."""
    if op in known:
        return op
    found = sorted(name for name in known if name.endswith(f".{op}"))
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{op!r} may mean {' or '.join(found)}")
    by_case = {name.rpartition(".")[2].lower(): name for name in sorted(known, reverse=True)}
    same = by_case.get(op.lower())
    hint = f"; did you mean {same!r}?" if same else suggestion(op, known)
    raise InputError(f"{missing} {op!r}{hint}")


def ruled_op(op: str, sets: Sequence[RuleSet]) -> str:
    return full_name(op, {name for rules in sets for name in rules}, "there is no rule for")


def place(entry: Entry) -> str:
    return f"{entry.unit.source.name}:{entry.rule.at[0]}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
