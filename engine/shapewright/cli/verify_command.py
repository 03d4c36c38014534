"""`shapewright verify`."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from shapewright.report.terminal import printable

if TYPE_CHECKING:
    from shapewright.verify import RuleReport


@click.command("verify")
@click.argument("rules", nargs=-1, type=click.Path())
@click.option("--dialect", metavar="NAME", help="Needed if no RULES are named.")
@click.option("--op", "ops", multiple=True, metavar="NAME", help="Verify only this op. Repeatable.")
@click.option("--oracle", metavar="MODULE:FUNCTION", help="A function on NumPy arrays, as kernel.")
@click.option("--load-library", "libraries", multiple=True, metavar="SO", help="Custom kernels.")
@click.option("--jobs", type=click.IntRange(1), default=1, help="Processes to use.")
@click.option("--seed", type=int, default=0, help="Another seed gives other cases.")
@click.option("--examples", type=click.IntRange(1), default=100, help="Valid cases per rule.")
@click.option("--ignore-given", is_flag=True, help="Let only a `quirk` leave a case out.")
@click.option("--notes/--no-notes", default=True, help="Show remarks that are not failures.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(rules: tuple[str, ...], notes: bool, as_json: bool, **options: Any) -> None:
    """Check rules against the real kernels.

    RULES are .shp files or folders. Without them, the shipped rules of --dialect are checked.
    The status is 1 if a rule fails.
    """
    import platformdirs
    from rich.console import Console
    from rich.progress import Progress

    from shapewright.verify import verify

    # Hypothesis would otherwise leave a folder of its own wherever the command is run.
    cache = os.environ.get("SHAPEWRIGHT_CACHE") or platformdirs.user_cache_dir("shapewright")
    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", str(Path(cache, "hypothesis")))
    on_terminal = sys.stdout.isatty() and sys.stderr.isatty()
    with Progress(console=Console(stderr=True), transient=True, disable=not on_terminal) as bar:
        task = bar.add_task("verifying", total=None)

        def show(report: RuleReport, total: int) -> None:
            bar.update(task, total=total, advance=1)
            if not as_json:
                shown = report if notes else dataclasses.replace(report, notes=())
                print(printable(str(shown)), flush=True)

        reports = verify(*rules, progress=show, **options)
    counts = Counter(report.status for report in reports)
    summary = {status: counts[status] for status in ("passed", "failed", "unverified")}
    if as_json:
        listed = [{**dataclasses.asdict(report), "status": report.status} for report in reports]
        click.echo(json.dumps({"rules": listed, **summary}, indent=1))
    else:
        click.echo(", ".join(f"{count} {status}" for status, count in summary.items()))
    if counts["failed"]:
        raise click.exceptions.Exit(1)
