"""`shapewright rules`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import click

from shapewright.cli.options import json_option
from shapewright.cli.rule_options import dialect_option, place, rule_sets, ruled_op, rules_option
from shapewright.language.library.ruleset import Entry
from shapewright.report.terminal import printable


@click.command("rules")
@click.argument("op", required=False)
@dialect_option
@rules_option
@json_option
def command(op: str | None, dialect: str | None, paths: Sequence[str], as_json: bool) -> None:
    """List the ops that have a rule, or show the rules for OP.

    \b
    Examples:
      shapewright rules --dialect onnx
      shapewright rules Conv2D
      shapewright rules Crop --rules my_ops.shp --json
    """
    sets = rule_sets(dialect, paths)
    if op is None:
        answer: dict[str, Any] = {"ops": {rules.dialect: list(rules) for rules in sets}}
        text = "\n".join(f"{rules.dialect:<4}  {name}" for rules in sets for name in rules)
    else:
        op = ruled_op(op, sets)
        entries = [entry for rules in sets for entry in rules.versions(op)]
        answer = {"op": op, "rules": [_rule_json(entry) for entry in entries]}
        text = "\n\n".join(f"# {place(entry)}\n{_source(entry)}" for entry in entries)
    click.echo(json.dumps(answer) if as_json else printable(text))


def _source(entry: Entry) -> str:
    """The rule as it is written, with the comment above it."""
    lines = entry.unit.source.text.split("\n")
    start = entry.rule.at[0] - 1
    while start and lines[start - 1].startswith("#"):
        start -= 1
    return "\n".join(lines[start : entry.rule.at.end_line])


def _rule_json(entry: Entry) -> dict[str, Any]:
    return {
        "dialect": entry.rule.dialect,
        "since": entry.rule.since,
        "file": entry.unit.source.name,
        "line": entry.rule.at[0],
        "source": _source(entry),
    }
