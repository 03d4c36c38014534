"""`shapewright check`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import click

from shapewright.cli.options import json_option
from shapewright.cli.rule_options import counted
from shapewright.language.syntax.source import Fault
from shapewright.report.terminal import printable


@click.command("check")
@click.argument("rules", nargs=-1, required=True)
@json_option
def command(rules: Sequence[str], as_json: bool) -> None:
    """Find the faults in rule files, and run their examples.

    RULES are .shp files or folders. The status is 2 if a file has a static fault, and 1 if an
    example fails.

    \b
    Examples:
      shapewright check my_ops.shp
      shapewright check rules/ --json
    """
    from shapewright.language.authoring.review import review

    found = review(rules)
    if as_json:
        answer = found._asdict()
        answer["faults"] = [_fault_json(fault) for fault in found.faults]
        answer["failures"] = [_fault_json(fault) for fault in found.failures]
        click.echo(json.dumps(answer))
    else:
        for fault in (*found.faults, *found.failures):
            click.echo(printable(f"error: {fault}"), err=True)
        if found.faults:
            verdict = f"{counted(len(found.faults), 'fault')}, so no example was run"
        else:
            verdict = f"{counted(found.rules, 'rule')}, {counted(found.examples, 'example')}"
            verdict += f", {len(found.failures)} failed"
        click.echo(f"{counted(found.files, 'file')}: {verdict}")
    raise click.exceptions.Exit(2 if found.faults else 1 if found.failures else 0)


def _fault_json(fault: Fault) -> dict[str, Any]:
    return {
        "file": fault.source.name,
        "line": fault.at.line,
        "column": fault.at.column,
        "end_line": fault.at.end_line,
        "end_column": fault.at.end_column,
        "message": fault.message,
        "related": fault.related and _fault_json(fault.related),
    }
