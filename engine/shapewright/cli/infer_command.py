"""`shapewright infer`."""

from __future__ import annotations

import fnmatch
import json
from collections.abc import Sequence

import click

from shapewright.api.results import Result
from shapewright.cli.options import finish, json_option, on_a_model
from shapewright.errors import InputError, suggestion
from shapewright.report import inference
from shapewright.report.terminal import printable


@click.command("infer")
@on_a_model
@click.argument("patterns", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="List every tensor.")
@json_option
def command(result: Result, patterns: Sequence[str], everything: bool, as_json: bool) -> None:
    """Show the shapes of a model's tensors.

    MODEL is a GraphDef (.pb, .pbtxt), a MetaGraph (.meta), a SavedModel folder or an ONNX file.
    The table lists its inputs and outputs, or the tensors whose names match PATTERNS.

    \b
    Examples:
      shapewright infer model.onnx
      shapewright infer frozen.pb --input 'image=[batch, h, w, 3]' 'block4/*'
      shapewright infer decoder.onnx --assume 'past >= 0' --json
    """
    if as_json:
        click.echo(json.dumps(inference.as_json(result)))
    else:
        if everything or patterns:
            sections = [("tensors", list(result) if everything else _matching(result, patterns))]
        else:
            sections = [("inputs", list(result.inputs)), ("outputs", list(result.outputs))]
        lines = list(inference.table(result, sections))
        if result.requires:
            lines += ["requires", *[f"  {condition}" for condition in result.requires]]
        click.echo(printable("\n".join([*lines, inference.summary(result)])))
    finish(result)


def _matching(result: Result, patterns: Sequence[str]) -> list[str]:
    """The names that contain a pattern, or match it as a glob."""
    found: set[str] = set()
    for pattern in patterns:
        names = [name for name in result if pattern in name or fnmatch.fnmatchcase(name, pattern)]
        if not names:
            raise InputError(f"no tensor matches {pattern!r}{suggestion(pattern, result)}")
        found.update(names)
    return [name for name in result if name in found]
