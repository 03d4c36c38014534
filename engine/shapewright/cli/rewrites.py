"""What the commands that rewrite a model print."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping

import click

from shapewright.api.rewriter import Rewritten
from shapewright.cli.options import finish
from shapewright.cli.screen import complain, show
from shapewright.report.inference import diagnostic_json, diagnostics_json

output_option = click.option(
    "-o", "--output", required=True, metavar="OUT", help="The model to write."
)


def report(rewritten: Rewritten, output: str, as_json: bool, more: Iterable[str] = ()) -> None:
    """`more` are lines about the copy. Exits with 1 if there is none."""
    result, copy, refusals, ops = rewritten
    caveats = copy.warnings if copy else []
    if as_json:
        answer = diagnostics_json(result)
        answer["errors"] += map(diagnostic_json, refusals)
        answer["ops"] = {op: {"before": a, "after": b} for op, (a, b) in sorted(ops.items())}
        click.echo(json.dumps({"output": copy and output, "caveats": caveats, **answer}))
    else:
        show(
            [f"wrote {output}", *_changes(ops), *more] if copy else [f"did not write {output}"],
            False,
        )
    for text in caveats:
        complain("warning", text)
    finish(result, refusals)


def _changes(ops: Mapping[str, tuple[int, int]]) -> list[str]:
    """The ops that lost the most nodes come first."""
    rows = sorted((new - old, op, old, new) for op, (old, new) in ops.items() if new != old)
    before, after = (sum(counts[i] for counts in ops.values()) for i in (0, 1))
    rows.append((after - before, "all nodes", before, after))
    width = max(len(op) for _, op, _, _ in rows)
    return [f"  {op:{width}} {old:7,} -> {new:<7,} {gain:+7,}" for gain, op, old, new in rows]
