"""`shapewright cost`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Final

import click

from shapewright.api.cost import Cost
from shapewright.api.results import Result
from shapewright.api.views import analysis_of
from shapewright.cli.options import finish, json_option, named_sizes, on_a_model, print_json
from shapewright.cli.screen import show, working
from shapewright.errors import InputError
from shapewright.report import cost as report
from shapewright.report.explanations import sizes_text

_PREFIXES: Final = ("", "k", "m", "g", "t")


@click.command("cost")
@on_a_model
@click.option("--at", multiple=True, metavar="NAME=N,...", help="Numbers for input sizes.")
@click.option(
    "--budget", metavar="BYTES", help="Find the largest value of the one free size that fits."
)
@click.option(
    "--depth",
    type=click.IntRange(1),
    default=2,
    show_default=True,
    help="How many levels of name scopes to tell apart.",
)
@click.option("--all", "everything", is_flag=True, help="List every row, and whole formulas.")
@json_option
def command(
    result: Result,
    at: Sequence[str],
    budget: str | None,
    depth: int,
    everything: bool,
    as_json: bool,
) -> None:
    """Count multiply-adds, parameters, weight bytes and peak activation bytes.

    Each is a formula of the input sizes that --at leaves free. What is not counted is listed.

    \b
    Examples:
      shapewright cost model.onnx
      shapewright cost model.onnx --at batch=8,seq=512
      shapewright cost model.onnx --at seq=512 --budget 8GiB
    """
    given, limit = named_sizes(at, "--at"), None if budget is None else _bytes(budget)
    if result.errors:
        if as_json:
            print_json(result, {})
        finish(result)
    with working("counting"):
        cost = result.cost(given)
        largest = {} if limit is None else dict([cost.largest(limit)])
        answer: dict[str, Any] = report.cost_json(cost, depth) if as_json else {}
    if as_json:
        print_json(result, answer | ({"largest": largest} if largest else {}))
    else:
        lines = [
            *report.total_lines(cost, everything),
            *_breakdown(result, cost, given, largest, depth, everything),
            *report.omission_lines(cost.not_counted, everything),
        ]
        if largest:
            partly = any(each.what != "macs" for each in cost.not_counted)
            lines += [f"largest that fits {budget}: {sizes_text(largest)}"]
            lines += ["  less may fit, as not all memory is counted"] * partly
        show(lines)
    finish(result)


def _breakdown(
    result: Result,
    cost: Cost,
    given: dict[str, int],
    largest: dict[str, int],
    depth: int,
    everything: bool,
) -> list[str]:
    """Bars need numbers, so sizes that are still free get typical ones."""
    numbers = analysis_of(result).typical_sizes(given | largest)
    if numbers is None:
        return ["no valid sizes were found for the bars; name some with --at"]
    sample = cost.at(numbers)
    if not all(isinstance(figure, int) for figure in sample.total):
        return ["a fed value decides what runs; give it with --value to see the bars"]
    scopes = sample.by_scope(depth)
    return [
        *([f"at {sizes_text(numbers)}"] if numbers != given else []),
        *report.group_lines("by op", sample.by_op, everything),
        *(report.group_lines("by scope", scopes, everything) if len(scopes) > 1 else ()),
    ]


def _bytes(text: str) -> int:
    match = re.fullmatch(
        r"([0-9]{1,20}(?:\.[0-9]{1,9})?) *(?:([kmgt])(i?))?b?", text.strip().lower()
    )
    if not match:
        raise InputError(f"--budget {text!r} must look like 8GiB, 500MB or 1000000")
    return int(Fraction(match[1]) * (1024 if match[3] else 1000) ** _PREFIXES.index(match[2] or ""))
