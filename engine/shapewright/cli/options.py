"""The argument and options that every command on a model takes."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from shapewright.api.diagnostics import Diagnostic
from shapewright.api.inference import infer
from shapewright.api.results import MAX_TRACED_ERRORS, Result
from shapewright.cli.screen import complain, working
from shapewright.errors import InputError
from shapewright.gc_pause import gc_skipped
from shapewright.report.inference import diagnostics_json

_OPTIONS = (
    click.argument("model"),
    click.option(
        "--input",
        "inputs",
        multiple=True,
        metavar="NAME=SHAPE",
        help="A tensor's shape. An axis is a number, a name, a formula or ?.",
    ),
    click.option(
        "--assume", multiple=True, metavar="CONDITION", help="A condition on the named sizes."
    ),
    click.option(
        "--value",
        "values",
        multiple=True,
        metavar="NAME=VALUE",
        help="A small input's value: a number, true or false, a formula, or a list of these.",
    ),
    click.option(
        "--rules", multiple=True, metavar="PATH", help="A .shp file, or a folder of them."
    ),
    click.option("--signature", metavar="KEY", help="Only this signature of a SavedModel."),
    click.option("--tags", metavar="TAG,...", help="The graph of a SavedModel with these tags."),
    click.option("--strict", is_flag=True, help="Make a missing or faulty rule an error."),
    click.option(
        "--trust-annotations", is_flag=True, help="Believe the shapes that the file records."
    ),
)
_PASSED_ON = ("assume", "rules", "signature", "strict", "trust_annotations")

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def with_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the model's options, and passes it the model and the arguments of `infer`."""

    @functools.wraps(command)
    @gc_skipped()
    def run(model: str, inputs: Sequence[str], tags: str | None, **options: Any) -> None:
        shapes = _named(inputs, "--input", "shape", "x=[batch, 224, 224, 3]")
        passed = {name: options.pop(name) for name in _PASSED_ON}
        passed["values"] = _named(options.pop("values"), "--value", "value", "use_cache=true")
        passed["tags"] = None if tags is None else tags.split(",")
        command(model, shapes, passed, **options)

    for option in reversed(_OPTIONS):
        run = option(run)
    return run


def on_a_model(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the model's options, and passes it the result of inference."""

    @functools.wraps(command)
    def run(model: str, shapes: dict[str, str], passed: dict[str, Any], **options: Any) -> None:
        with working("inferring shapes"):
            result = infer(model, shapes, **passed)
        command(result, **options)

    return with_model_options(run)


def _named(texts: Sequence[str], option: str, what: str, sample: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in texts:
        name, equals, given = (part.strip() for part in text.partition("="))
        if not (name and equals and given):
            raise InputError(f"{option} {text!r} must look like {sample!r}")
        if name in found:
            raise InputError(f"the {what} of {name!r} is given twice")
        found[name] = given
    return found


def named_sizes(options: Sequence[str], flag: str) -> dict[str, int]:
    found: dict[str, int] = {}
    for option in options:
        for text in option.split(","):
            match = re.fullmatch(r"\s*(\w+)\s*=\s*([0-9]{1,20})\s*", text)
            if not match:
                raise InputError(f"{flag} {option!r} must look like h=250,w=250")
            if match[1] in found:
                raise InputError(f"{flag} gives {match[1]!r} twice")
            found[match[1]] = int(match[2])
    return found


def print_json(
    result: Result, answer: Mapping[str, Any], more_errors: Sequence[Diagnostic] = ()
) -> None:
    """Prints a command's answer with the result's errors and warnings."""
    click.echo(json.dumps({**answer, **diagnostics_json(result, more_errors)}))


def finish(result: Result, more_errors: Sequence[Diagnostic] = ()) -> None:
    """Prints the warnings and errors to standard error, and exits with 1 if there is an error."""
    errors = (*result.errors, *more_errors)
    for label, diagnostics in (("warning", result.warnings), ("error", errors)):
        for diagnostic in diagnostics[:MAX_TRACED_ERRORS]:
            rule = [f"rule: {diagnostic.rule}"] if diagnostic.rule else []
            complain(label, "\n  ".join([str(diagnostic), *diagnostic.trace, *rule]))
        if more := diagnostics[MAX_TRACED_ERRORS:]:
            complain(label, f"and {len(more):,} more; --json lists them all")
    if errors:
        click.get_current_context().exit(1)
