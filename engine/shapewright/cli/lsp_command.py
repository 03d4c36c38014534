"""`shapewright lsp`."""

from __future__ import annotations

import click

from shapewright.errors import InputError


@click.command("lsp")
# The clients of some editors add this flag by themselves.
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)
def command() -> None:
    """Serve an editor of rule files, over standard input and output.

    An editor starts this command and speaks the Language Server Protocol with it. It needs the
    extra `lsp`.
    """
    try:
        from shapewright.lsp.server import serve
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("pygls", "lsprotocol"):
            raise
        raise InputError("the language server needs the extra `lsp`: pip install pygls") from None
    raise click.exceptions.Exit(serve())
