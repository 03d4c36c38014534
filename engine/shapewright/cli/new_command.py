"""`shapewright new`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from shapewright.errors import InputError
from shapewright.formats import read_model
from shapewright.graph import CONSTANT, INPUT
from shapewright.graph.op_names import full_name
from shapewright.language.library.ruleset import load_rules
from shapewright.language.runtime.trial import LATEST

if TYPE_CHECKING:
    from shapewright.verify import Definition


@click.command("new")
@click.argument("op")
@click.option("--from", "path", required=True, metavar="MODEL", help="A model that uses the op.")
@click.option("--load-library", "libraries", multiple=True, metavar="SO", help="Custom kernels.")
@click.option("--tags", metavar="TAG,...", help="The graph of a SavedModel with these tags.")
def command(op: str, path: str, libraries: Sequence[str], tags: str | None) -> None:
    """Print the skeleton of a rule for an op of a model.

    The signature comes from the op's definition, if its framework is installed and knows the op,
    and otherwise from the model's nodes. The outputs are left unknown.

    \b
    Examples:
      shapewright new Crop --from model.onnx > my_ops.shp
      shapewright new ZeroOut --from frozen.pb --load-library zero_out.so
    """
    from shapewright.report.skeleton import skeleton
    from shapewright.report.usage import uses_of

    model = read_model(path, tags=None if tags is None else tags.split(","))
    used = {
        n.op for graph in (model.graph, *model.functions.values()) for n in graph.nodes.values()
    }
    op = full_name(op, used - {INPUT, CONSTANT}, f"{path}: no node has the op")
    if op in model.functions:
        raise InputError(f"{path}: {op!r} is a function of the model, so it needs no rule")
    usage = uses_of(op, model)
    definition = _definition(op, model.dialect, usage.version, libraries)
    click.echo(skeleton(usage, definition, op in load_rules(model.dialect)).encode(), nl=False)


def _definition(
    op: str, dialect: str, version: int | None, libraries: Sequence[str]
) -> Definition | None:
    from shapewright.verify import Oracle

    try:
        with Oracle(dialect, libraries) as oracle:
            found = oracle.definitions(op, version or 0, version or LATEST)
    except InputError:
        # The framework is an optional extra, unless its library was asked for.
        if libraries:
            raise
        return None
    return found[-1] if found and (found[-1].inputs or found[-1].outputs) else None
