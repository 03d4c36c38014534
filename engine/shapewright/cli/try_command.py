"""`shapewright try`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from shapewright.cli.options import json_option
from shapewright.cli.rule_options import dialect_option, place, rule_sets, ruled_op, rules_option
from shapewright.errors import InputError
from shapewright.facts import DEAD, UNKNOWN
from shapewright.facts.text import show
from shapewright.graph import registry
from shapewright.language.authoring.examples import spelt
from shapewright.language.library.ruleset import Entry, RuleSet
from shapewright.report.terminal import printable

if TYPE_CHECKING:
    from shapewright.language.authoring.typed_inputs import Outcome, Output


@click.command("try")
@click.argument("op")
@click.argument("samples", nargs=-1)
@click.option("--attr", "attrs", multiple=True, metavar="NAME=VALUE", help="An attribute.")
@dialect_option
@rules_option
@click.option(
    "--opset",
    type=click.IntRange(0),
    metavar="N",
    help="The opset, or a TensorFlow graph's producer version. By default the latest.",
)
@click.option(
    "--outputs", type=click.IntRange(1), metavar="N", help="How many outputs the node has."
)
@json_option
def command(
    op: str,
    samples: Sequence[str],
    attrs: Sequence[str],
    dialect: str | None,
    paths: Sequence[str],
    opset: int | None,
    outputs: int | None,
    as_json: bool,
) -> None:
    """Apply one op's rule to tensors that you spell out.

    SAMPLES are the inputs, written as in a rule's examples: '[8, ?, n]', 'float32[*?, 3]',
    '= [2, -1]' for a value, or none. The status is 1 if the rule rejects them.

    Of two ops with one name, yours in --rules is meant; else ONNX's with --opset; else
    TensorFlow's.

    \b
    Examples:
      shapewright try BatchMatMulV2 '[8, ?, 3]' '[3, n]'
      shapewright try Conv2D '[b, h, w, 3]' '[3, 3, 3, 8]' \\
        --attr 'strides=[1, 2, 2, 1]' --attr padding=SAME
      shapewright try Reshape '[n, 6]' '= [-1, 4]' --opset 14
    """
    from shapewright.language.authoring.typed_inputs import try_rule

    sets = rule_sets(dialect, paths)
    op = ruled_op(op, sets)
    entry = _entry(op, sets, opset)
    outcome = try_rule(entry, op, samples, _settings(attrs), outputs, opset)
    if as_json:
        click.echo(json.dumps(_outcome_json(entry, outcome)))
    else:
        _print(entry, op, outcome)
    raise click.exceptions.Exit(1 if outcome.error else 0)


def _entry(op: str, sets: Sequence[RuleSet], opset: int | None) -> Entry:
    def preference(rules: RuleSet) -> tuple[bool, bool, int]:
        dialect = registry.named(rules.dialect)
        own = any(not entry.unit.is_shipped for entry in rules.versions(op))
        return own, opset is not None and dialect.has_opsets, dialect.precedence

    rules = max((rules for rules in sets if op in rules), key=preference)
    if entry := rules.find(op, opset):
        return entry
    first = rules.versions(op)[0].rule.since
    raise InputError(f"the rules for {op!r} start at version {first}, not {opset}")


def _settings(attrs: Sequence[str]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for text in attrs:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals):
            raise InputError(f"--attr {text!r} must look like 'axis=1'")
        if name in settings:
            raise InputError(f"the attribute {name!r} is given twice")
        settings[name] = value
    return settings


def _print(entry: Entry, op: str, outcome: Outcome) -> None:
    for warning in outcome.warnings:
        click.echo(printable(f"warning: {warning}"), err=True)
    if error := outcome.error:
        click.echo(printable(f"error: {op}: {error}\n  rule: {error.where}"), err=True)
        return
    lines = [
        f"{name}: {spelt(fact)}" + (f" when {when}" if when else "")
        for name, fact, when in outcome.outputs
    ]
    lines += [f"requires {condition}" for condition in outcome.requires]
    click.echo(printable("\n".join([*lines, f"rule: {place(entry)}"])))


def _outcome_json(entry: Entry, outcome: Outcome) -> dict[str, Any]:
    error = outcome.error
    return {
        "dialect": entry.rule.dialect,
        "rule": place(entry),
        "outputs": [_output_json(output) for output in outcome.outputs],
        "requires": outcome.requires,
        "warnings": outcome.warnings,
        "error": error and {"message": str(error), "rule": error.where},
    }


def _output_json(output: Output) -> dict[str, Any]:
    fact = output.fact
    return {
        "name": output.name,
        "text": spelt(fact),
        "dtype": None if fact is DEAD or fact.dtype is UNKNOWN else fact.dtype,
        "shape": None if fact is DEAD else _items_json(fact.shape),
        "value": _items_json(fact.value),
        "when": output.when,
    }


def _items_json(items: object) -> list[Any] | None:
    """Null stands for an unknown item, or for a list of unknown length."""
    if type(items) is not tuple:
        return None
    return [x if isinstance(x, int | str) else None if x is UNKNOWN else show(x) for x in items]
