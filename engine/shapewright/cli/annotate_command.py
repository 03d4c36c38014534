"""`shapewright annotate`."""

from __future__ import annotations

from pathlib import Path

import click

from shapewright.api.annotating import annotated
from shapewright.api.results import Result
from shapewright.api.views import analysis_of
from shapewright.cli.options import finish, json_option, on_a_model, print_json
from shapewright.cli.screen import complain, show, working
from shapewright.report import table


@click.command("annotate")
@on_a_model
@click.option("-o", "--output", required=True, metavar="OUT", help="The model to write.")
@json_option
def command(result: Result, output: str, as_json: bool) -> None:
    """Write a copy of a model that records its shapes.

    Stale shapes are replaced, and all else is kept. Nothing is written if the model has an error.
    MODEL itself changes only if it is named as OUT. A warning names what the copy relies on and
    cannot enforce, such as an assumption.

    \b
    Examples:
      shapewright annotate model.onnx -o shaped.onnx
      shapewright annotate frozen.pb --input 'image=[1, 224, 224, 3]' -o shaped.pb
    """
    analysis, caveats = analysis_of(result), list[str]()
    if not result.errors:
        with working("writing"):
            caveats = annotated(analysis, analysis.file, Path(output)).warnings
    if as_json:
        print_json(result, {"output": None if result.errors else output, "caveats": caveats})
    elif result.errors:
        show([f"did not write {output}"], False)
    else:
        show([f"wrote {output}", table.summary(analysis_of(result))], False)
    for text in caveats:
        complain("warning", text)
    finish(result)
