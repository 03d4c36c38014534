"""The `shapewright` command, and the exit status that each kind of error gives."""

from __future__ import annotations

import atexit
import functools
import gc
import importlib
import os
import sys
from typing import Any, Final

import click

from shapewright.cli.screen import complain
from shapewright.errors import InputError, ShapewrightError
from shapewright.gc_pause import gc_paused

COMMANDS: Final = (
    "infer",
    "explain",
    "requires",
    "diff",
    "cost",
    "annotate",
    "simplify",
    "resize",
    "draw",
    "verify",
    "check",
    "try",
    "rules",
    "new",
    "fmt",
    "lsp",
)


@functools.cache
def _imported(name: str) -> click.Command:
    # What an import makes lasts, and searching it for cycles would slow every start.
    with gc_paused():
        command: click.Command = importlib.import_module(f"shapewright.cli.{name}_command").command
        gc.freeze()
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _imported(cmd_name) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ShapewrightError as error:
            complain("error", str(error))
            ctx.exit(2 if isinstance(error, InputError) else 1)
        except BrokenPipeError:
            # Python flushes once more on its way out. 141 is the status that SIGPIPE gives.
            for stream in (sys.stdout, sys.stderr):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            ctx.exit(141)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="shapewright")
def main() -> None:
    """The shape of every tensor in a model, without running it.

    \b
    Examples:
      shapewright infer model.onnx
      shapewright infer frozen.pb --input 'image=[batch, h, w, 3]' --all
      shapewright explain model.onnx logits
      shapewright requires unet.onnx --near h=250,w=250
      shapewright simplify model.onnx -o simple.onnx
      shapewright cost model.onnx --at batch=8
      shapewright verify my_ops.shp
    """
    # On its way out, Python would search all that the command made for cycles, several times.
    atexit.register(gc.freeze)
