"""`shapewright simplify`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from shapewright.api.rewriter import simplify
from shapewright.cli.options import json_option, with_model_options
from shapewright.cli.rewrites import output_option, report
from shapewright.cli.screen import working


@click.command("simplify")
@with_model_options
@output_option
@json_option
def command(
    model: str, inputs: Mapping[str, str], options: Mapping[str, Any], output: str, as_json: bool
) -> None:
    """Write an ONNX model without the nodes that its shapes make needless.

    The copy gives the same bits on every input that MODEL accepts, unless the options narrow
    those. Arithmetic on floats is left alone.

    \b
    Examples:
      shapewright simplify model.onnx -o simple.onnx
      shapewright simplify decoder.onnx --value use_cache_branch=true -o cached.onnx
    """
    with working("simplifying"):
        rewritten = simplify(Path(model), Path(output), inputs, options)
    report(rewritten, output, as_json)
