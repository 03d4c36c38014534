"""What the commands on rules share: which rules are meant, and how a rule is placed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

import click

from shapewright.graph import registry
from shapewright.graph.op_names import full_name
from shapewright.language.library.ruleset import (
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


def ruled_op(op: str, sets: Sequence[RuleSet]) -> str:
    return full_name(op, {name for rules in sets for name in rules}, "there is no rule for")


def place(entry: Entry) -> str:
    return f"{entry.unit.source.name}:{entry.rule.at[0]}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
