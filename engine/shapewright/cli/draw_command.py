"""`shapewright draw`."""

from __future__ import annotations

from pathlib import Path

import click

from shapewright.api.results import Result
from shapewright.cli.options import finish, json_option, on_a_model, print_json
from shapewright.cli.screen import complain, show, working


@click.command("draw")
@on_a_model
@click.option(
    "-o", "--output", required=True, metavar="OUT", help="A .html, .svg, .png, .pdf or .dot."
)
@click.option("--around", metavar="TENSOR", help="Draw near this tensor, or open a page at it.")
@click.option(
    "--radius",
    type=click.IntRange(0),
    default=3,
    show_default=True,
    help="How many edges away from --around to go.",
)
@json_option
def command(result: Result, output: str, around: str | None, radius: int, as_json: bool) -> None:
    """Write a page of the whole model, or draw its graph.

    A page is one .html file that works offline. It has every node with its shapes and costs, a box
    for each input size, and the origin of each axis.

    A picture has shapes on its edges, and marks errors and the nodes where sizes are lost. Weights
    are left out. Without Graphviz's `dot` program, a .dot file is written instead.

    \b
    Examples:
      shapewright draw model.onnx -o model.html
      shapewright draw model.onnx -o graph.svg
      shapewright draw model.onnx --around up4/join --radius 2 -o error.png
    """
    with working("drawing"):
        written = result.draw(output, around, radius)
    if written != Path(output):
        complain("warning", "Graphviz is not installed, so the picture is left as DOT text")
    if as_json:
        print_json(result, {"output": str(written)})
    else:
        show([f"wrote {written}"], False)
    finish(result)
