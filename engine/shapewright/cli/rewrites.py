"""What the commands that rewrite a model print."""

from __future__ import annotations

import json

import click

from shapewright.api.rewriter import Rewritten
from shapewright.cli.options import finish
from shapewright.cli.screen import complain, show
from shapewright.report.inference import diagnostic_json, diagnostics_json

output_option = click.option(
    "-o", "--output", required=True, metavar="OUT", help="The model to write."
)


def report(rewritten: Rewritten, output: str, as_json: bool) -> None:
    """Exits with 1 if nothing was written."""
    result, copy, refusals, ops = rewritten
    caveats = copy.warnings if copy else []
    changed = {op: counts for op, counts in sorted(ops.items()) if counts[0] != counts[1]}
    if as_json:
        answer = diagnostics_json(result)
        answer["errors"] = [*answer["errors"], *map(diagnostic_json, refusals)]
        answer["ops"] = {op: {"before": a, "after": b} for op, (a, b) in sorted(ops.items())}
        click.echo(json.dumps({"output": copy and output, "caveats": caveats, **answer}))
    elif copy:
        rows = sorted(changed.items(), key=lambda row: row[1][1] - row[1][0])
        rows.append(
            ("all nodes", (sum(a for a, _ in ops.values()), sum(b for _, b in ops.values())))
        )
        width = max(len(op) for op, _ in rows)
        lines = [f"  {op:{width}} {a:7,} -> {b:<7,} {b - a:+7,}" for op, (a, b) in rows]
        show([f"wrote {output}", *lines], False)
    else:
        show([f"did not write {output}"], False)
    for text in caveats:
        complain("warning", text)
    finish(result, refusals)
