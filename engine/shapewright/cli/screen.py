"""What depends on whether output goes to a terminal: colour, and a sign of life on long work."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import Any, Final

import click

from shapewright.report.terminal import printable

PATIENCE: Final = 1.0
"""The seconds for which work may go on before a progress bar shows."""

_LABELS: Final = {"error": "red", "warning": "yellow"}


def show(lines: Iterable[str], titled: bool = True) -> None:
    """Prints to standard output. If `titled`, the lines that are not indented stand out."""
    texts = [printable(line).replace("\n", "\\n") for line in lines]
    if titled:
        texts = [text if text[:1] == " " else _styled(text, bold=True) for text in texts]
    if texts:
        click.echo("\n".join(texts))


def complain(label: str, text: str) -> None:
    """Prints an error or a warning to standard error."""
    click.echo(f"{_styled(f'{label}:', fg=_LABELS[label], bold=True)} {printable(text)}", err=True)


def _styled(text: str, **style: Any) -> str:
    """`click.echo` removes the style again unless it writes to a terminal."""
    return text if _is_plain() else click.style(text, **style)


def _is_plain() -> bool:
    return bool(os.environ.get("NO_COLOR")) or os.environ.get("TERM") == "dumb"


@contextlib.contextmanager
def working(task: str) -> Iterator[None]:
    """Shows a bar on a terminal once the work has taken a moment, and removes it afterwards."""
    if not sys.stderr.isatty():
        yield
        return
    done = threading.Event()
    thread = threading.Thread(target=_bar, args=(task, done), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _bar(task: str, done: threading.Event) -> None:
    if done.wait(PATIENCE):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (TextColumn(task), BarColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        progress.add_task(task, total=None)
        done.wait()
