"""`shapewright resize`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from shapewright.api.analysis import Analysis
from shapewright.api.resizing import resize
from shapewright.api.views import analysis_of
from shapewright.cli.options import json_option, with_model_options
from shapewright.cli.rewrites import output_option, report
from shapewright.cli.screen import working


@click.command("resize")
@with_model_options
@output_option
@json_option
def command(
    model: str, inputs: Mapping[str, str], options: Mapping[str, Any], output: str, as_json: bool
) -> None:
    """Write an ONNX model with fixed sizes, or with a free batch.

    Numbers in the place of free sizes leave no arithmetic on sizes. A name or another number in
    the place of a fixed batch gives a model in which each row gets what MODEL gives it. Where
    that cannot be shown, nothing is written.

    \b
    Examples:
      shapewright resize dynamic.onnx --input 'x=[1, 3, 224, 224]' -o static.onnx
      shapewright resize traced.onnx --input 'x=[batch, 3, 224, 224]' -o batched.onnx
    """
    with working("resizing"):
        rewritten = resize(Path(model), Path(output), inputs, options)
    report(rewritten, output, as_json, _interface(analysis_of(rewritten.result)))


def _interface(analysis: Analysis) -> Iterator[str]:
    for side, names in (("input ", analysis.inputs), ("output", analysis.outputs)):
        for name in names:
            yield f"{side} {name} {analysis.shape_text(analysis.facts[name].shape)}"
