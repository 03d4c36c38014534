"""`shapewright infer`."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterable, Sequence

import click

from shapewright.api.diagnostics import Diagnostic
from shapewright.api.layouts import Stored
from shapewright.api.results import Result
from shapewright.api.views import analysis_of
from shapewright.cli.options import finish, json_option, on_a_model
from shapewright.cli.screen import show
from shapewright.errors import InputError, ShapeError, suggestion
from shapewright.report import inference
from shapewright.report.table import Table


@click.command("infer")
@on_a_model
@click.argument("patterns", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="List every tensor.")
@click.option("--nested", is_flag=True, help="Also list the tensors inside each call.")
@click.option(
    "--layout",
    metavar="NAME",
    help="Also show how a device stores the inputs, outputs and variables:"
    " identity, flat, tiled, a .shp file or module:function.",
)
@json_option
def command(
    result: Result,
    patterns: Sequence[str],
    everything: bool,
    nested: bool,
    layout: str | None,
    as_json: bool,
) -> None:
    """Show the shapes of a model's tensors.

    MODEL is a GraphDef (.pb, .pbtxt), a MetaGraph (.meta), a SavedModel folder, an ONNX file, a
    torch.export archive (.pt2) or a TFLite file. The table lists its inputs and outputs, or the
    tensors whose names match PATTERNS.

    \b
    Examples:
      shapewright infer model.onnx
      shapewright infer frozen.pb --input 'image=[batch, h, w, 3]' 'block4/*'
      shapewright infer decoder.onnx --assume 'past + seq <= 448' --value use_cache=true --json
    """
    analysis = analysis_of(result)
    calls = inference.nested_calls(analysis) if nested else []
    matching = _matching(result, patterns) if patterns else None
    stored, errors = _stored(result, layout) if layout else ({}, [])
    if as_json:
        answer = inference.as_json(result)
        if matching is not None:
            answer["tensors"] = {name: answer["tensors"][name] for name in matching}
        answer["errors"] += map(inference.diagnostic_json, errors)
        if nested:
            answer["nested"] = [inference.call_json(call) for call in calls]
        if layout:
            described = [inference.stored_json(item, analysis) for item in stored.values()]
            answer["stored"] = dict(zip(stored, described, strict=True))
        for part in inference.json_parts(answer):
            click.echo(part, nl=False)
        click.echo()
    else:
        listed: dict[str, Iterable[str]] = {"inputs": result.inputs, "outputs": result.outputs}
        if everything or patterns:
            listed = {"tensors": matching or result}
        table = Table(analysis)
        for title, names in listed.items():
            table.add_tensors(title, analysis, names)
        for call in calls:
            title = f"inside {' > '.join(call.path)} ({call.scope.function})"
            table.add_tensors(title, call, call.facts)
        table.add_stored(f"stored ({layout})", stored)
        show(list(table.lines(everything)))
    finish(result, errors)


def _stored(result: Result, layout: str) -> tuple[dict[str, Stored], list[Diagnostic]]:
    try:
        return result.stored(layout), []
    except ShapeError as error:
        analysis = analysis_of(result)
        node = analysis.graph.nodes[analysis.names.require(str(error.node))[0]]
        return {}, [Diagnostic(node.name, node.op, str(error))]


def _matching(result: Result, patterns: Sequence[str]) -> list[str]:
    """The names that contain a pattern, or match it as a glob."""
    found: set[str] = set()
    for pattern in patterns:
        names = [name for name in result if pattern in name or fnmatch.fnmatchcase(name, pattern)]
        if not names:
            raise InputError(f"no tensor matches {pattern!r}{suggestion(pattern, result)}")
        found.update(names)
    return [name for name in result if name in found]
