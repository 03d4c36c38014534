"""`shapewright explain`."""

from __future__ import annotations

import click

from shapewright.api.results import Result
from shapewright.api.views import analysis_of
from shapewright.cli.options import finish, json_option, on_a_model, print_json
from shapewright.cli.screen import show, working
from shapewright.errors import InputError
from shapewright.report import explanations, inference, table


@click.command("explain")
@on_a_model
@click.argument("tensor", required=False)
@click.option("--axis", type=int, help="Only this axis. -1 is the last.")
@click.option("--all", "everything", is_flag=True, help="List every cause, not only the first ten.")
@json_option
def command(
    result: Result, tensor: str | None, axis: int | None, everything: bool, as_json: bool
) -> None:
    """Show how a shape came to be, or where sizes are lost.

    With TENSOR, each axis is followed back through the nodes that made it. Without, the root
    causes of all unknowns are ranked by the tensors that each costs.

    \b
    Examples:
      shapewright explain model.onnx
      shapewright explain model.onnx logits --axis 2
      shapewright explain frozen.pb pool/Mean --input 'image=[batch, h, w, 3]'
    """
    if tensor is not None:
        _explain(result, tensor, axis, as_json)
    elif axis is not None:
        raise InputError("--axis needs a TENSOR")
    else:
        with working("tracing unknowns"):
            causes = result.causes
        if as_json:
            print_json(result, {"causes": [explanations.record_json(cause) for cause in causes]})
        elif causes or not result.errors:
            show(explanations.cause_lines(causes, everything))
    finish(result)


def _explain(result: Result, name: str, axis: int | None, as_json: bool) -> None:
    with working("tracing sizes"):
        axes = result.explain(name, axis)
    analysis = analysis_of(result)
    name, fact = analysis.require(name)
    if as_json:
        answer = {"tensor": name, **inference.tensor_json(fact, analysis)}
        print_json(result, {**answer, "axes": [explanations.explanation_json(a) for a in axes]})
        return
    title = f"{name!r} is {table.tensor_text(analysis, fact)}"
    show([title, *[line for each in axes for line in explanations.explanation_lines(each)]])
