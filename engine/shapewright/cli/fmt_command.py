"""`shapewright fmt`."""

from __future__ import annotations

import json
from collections.abc import Sequence

import click

from shapewright.cli.options import json_option
from shapewright.cli.rule_options import counted
from shapewright.errors import InputError
from shapewright.formats.writing import write_file
from shapewright.language.library.ruleset import rule_files
from shapewright.language.syntax.source import Source
from shapewright.report.terminal import printable


@click.command("fmt")
@click.argument("rules", nargs=-1, required=True)
@click.option("--check", is_flag=True, help="Write nothing; exit with 1 if a file would change.")
@json_option
def command(rules: Sequence[str], check: bool, as_json: bool) -> None:
    """Rewrite rule files in the one canonical form.

    RULES are .shp files or folders. Comments are kept. A file with a syntax error is left as it
    is, and the status is 2.

    \b
    Examples:
      shapewright fmt my_ops.shp
      shapewright fmt --check rules/
    """
    from shapewright.language.format import formatted

    files = rule_files(rules)
    changed, errors = [], []
    for file in files:
        try:
            data = formatted(Source.read(file)).encode()
            if data != file.read_bytes():
                if not check:
                    write_file(file, data)
                changed.append(str(file))
        except InputError as error:
            errors.append(str(error))
    if as_json:
        click.echo(json.dumps({"files": len(files), "changed": changed, "errors": errors}))
    else:
        for message in errors:
            click.echo(printable(f"error: {message}"), err=True)
        for name in changed:
            click.echo(printable(f"{'would format' if check else 'formatted'} {name}"))
        verdict = f"{len(changed)} {'would change' if check else 'changed'}"
        verdict += f", {len(errors)} refused" if errors else ""
        click.echo(f"{counted(len(files), 'file')}: {verdict}")
    raise click.exceptions.Exit(2 if errors else 1 if check and changed else 0)
