"""`shapewright diff`."""

from __future__ import annotations

import json
from typing import Any

import click

from shapewright.api.comparing import diff
from shapewright.cli.options import json_option, with_model_options
from shapewright.cli.screen import show, working
from shapewright.report.explanations import record_json


@click.command("diff")
@click.argument("old")
@with_model_options
@json_option
def command(
    new: str, shapes: dict[str, str], options: dict[str, Any], old: str, as_json: bool
) -> None:
    """Exit with 1 if a caller of OLD could break on the new MODEL.

    Compares inputs, outputs and valid sizes, up to the names of sizes. OLD may be saved output of
    `infer --json`. The options apply to both models.

    \b
    Examples:
      shapewright diff v1.onnx v2.onnx
      shapewright infer v1.onnx --json > v1.json && shapewright diff v1.json v2.onnx
    """
    with working("comparing"):
        changes = diff(old, new, shapes, **options)
    breaking = any(change.breaking for change in changes)
    if as_json:
        records = [{"breaking": change.breaking, **record_json(change)} for change in changes]
        click.echo(json.dumps({"breaking": breaking, "changes": records}))
    else:
        lines = []
        for title, breaks in (("breaking", True), ("compatible", False)):
            listed = [f"  {change}" for change in changes if change.breaking == breaks]
            lines += [title, *listed] if listed else []
        show(lines or ["the inputs, outputs and valid sizes are the same"])
    if breaking:
        click.get_current_context().exit(1)
