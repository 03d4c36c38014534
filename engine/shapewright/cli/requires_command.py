"""`shapewright requires`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Final

import click

from shapewright.api.nonempty import NonEmpty
from shapewright.api.requirements import requirements as requirements_of
from shapewright.api.results import Result
from shapewright.api.views import analysis_of
from shapewright.cli.options import finish, json_option, named_sizes, on_a_model, print_json
from shapewright.cli.screen import show, working
from shapewright.errors import InputError
from shapewright.report import explanations
from shapewright.report.ranges import range_json, range_lines
from shapewright.report.table import emptiness_remark

_RANGE: Final = re.compile(r"(\w+)=([0-9]{1,20})(?:\.\.([0-9]{1,20})(?::([1-9][0-9]{0,9}))?)?")


@click.command("requires")
@on_a_model
@click.option(
    "--near", multiple=True, metavar="NAME=N,...", help="Find valid sizes closest to these."
)
@click.option(
    "--range",
    "ranges",
    multiple=True,
    metavar="NAME=MIN..MAX[:STEP]",
    help="Exit with 1 if some sizes in these ranges cannot work.",
)
@click.option("--all", "everything", is_flag=True, help="List every condition, however long.")
@json_option
def command(
    result: Result, near: Sequence[str], ranges: Sequence[str], everything: bool, as_json: bool
) -> None:
    """Show the conditions that the input sizes must meet.

    Each comes with a node that imposes it. An input axis with no name is called after its input,
    as in image_1.

    \b
    Examples:
      shapewright requires unet.onnx
      shapewright requires unet.onnx --near h=250,w=250
      shapewright requires bert.onnx --range batch=1..8 --range seq=1..512
      shapewright requires frozen.pb --input 'wave=[batch, samples]' --json
    """
    start, box = named_sizes(near, "--near"), _ranges(ranges)
    with working("simplifying conditions"):
        analysis = analysis_of(result)
        requirements = requirements_of(analysis, non_empty=not as_json)
        # No size is valid in a model that has an error.
        nearest = result.nearest(start) if start and not result.errors else None
        check = result.check_range(box) if box and not result.errors else None
    errors = [check.error] if check and check.error else []
    if as_json:
        answer: dict[str, Any] = {
            "requires": result.requires,
            "requirements": [explanations.record_json(each) for each in requirements],
        }
        if nearest:
            answer["near"] = {"met": explanations.is_met(start, nearest), **nearest._asdict()}
        if check:
            answer["range"] = range_json(check, analysis)
        print_json(result, answer, errors)
    else:
        lines = list(explanations.requirement_lines(requirements, everything))
        if not lines and not result.errors:
            lines = ["no condition on the input sizes was found"]
        if check:
            lines += range_lines(check, analysis, everything)
        else:
            lines += emptiness_remark(NonEmpty(analysis).may_be_zero)
        show([*lines, *(explanations.nearest_lines(start, nearest) if nearest else ())], False)
    finish(result, errors)


def _ranges(options: Sequence[str]) -> dict[str, range]:
    found: dict[str, range] = {}
    for text in (text for option in options for text in option.split(",")):
        if not (match := _RANGE.fullmatch("".join(text.split()))):
            raise InputError(f"--range {text!r} must look like batch=1..8 or h=32..512:32")
        name, lo, hi, step = match.groups()
        if name in found:
            raise InputError(f"--range gives {name!r} twice")
        found[name] = range(int(lo), int(hi or lo) + 1, int(step or 1))
    return found
