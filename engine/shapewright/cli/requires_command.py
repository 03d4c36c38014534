"""`shapewright requires`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from shapewright.api.nonempty import NonEmpty
from shapewright.api.requirements import requirements as requirements_of
from shapewright.api.results import Result
from shapewright.api.views import analysis_of
from shapewright.cli.options import finish, json_option, named_sizes, on_a_model, print_json
from shapewright.cli.screen import show, working
from shapewright.report import explanations
from shapewright.report.table import emptiness_remark


@click.command("requires")
@on_a_model
@click.option(
    "--near", multiple=True, metavar="NAME=N,...", help="Find valid sizes closest to these."
)
@click.option("--all", "everything", is_flag=True, help="List every condition, however long.")
@json_option
def command(result: Result, near: Sequence[str], everything: bool, as_json: bool) -> None:
    """Show the conditions that the input sizes must meet.

    Each comes with a node that imposes it. An input axis with no name is called after its input,
    as in image_1.

    \b
    Examples:
      shapewright requires unet.onnx
      shapewright requires unet.onnx --near h=250,w=250
      shapewright requires frozen.pb --input 'wave=[batch, samples]' --json
    """
    start = named_sizes(near, "--near")
    with working("simplifying conditions"):
        analysis = analysis_of(result)
        requirements = requirements_of(analysis, non_empty=not as_json)
        # No size is valid in a model that has an error.
        nearest = result.nearest(start) if start and not result.errors else None
    if as_json:
        answer: dict[str, Any] = {
            "requires": result.requires,
            "requirements": [explanations.record_json(each) for each in requirements],
        }
        if nearest:
            answer["near"] = {"met": explanations.is_met(start, nearest), **nearest._asdict()}
        print_json(result, answer)
    else:
        lines = list(explanations.requirement_lines(requirements, everything))
        if not lines and not result.errors:
            lines = ["no condition on the input sizes was found"]
        lines += emptiness_remark(NonEmpty(analysis).may_be_zero)
        show([*lines, *(explanations.nearest_lines(start, nearest) if nearest else ())], False)
    finish(result)
