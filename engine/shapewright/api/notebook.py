"""A result as an HTML table, for Jupyter."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from typing import Final

from shapewright import sizes
from shapewright.api.analysis import Analysis
from shapewright.api.diagnostics import Diagnostic
from shapewright.api.nonempty import NonEmpty
from shapewright.facts import DEAD, Open
from shapewright.sizes import Expr

MAX_ROWS: Final = 500
_LEFT: Final = ' style="text-align: left"'


def as_html(analysis: Analysis, errors: Sequence[Diagnostic]) -> str:
    """Like the command's table, it speaks of inputs that are not empty."""
    non_empty = NonEmpty(analysis)

    def row(name: str) -> Sequence[str]:
        fact = analysis.require(name)[1]
        if fact is DEAD:
            return name, "", "never computed"
        shape = fact.shape
        if not isinstance(shape, Open):
            shape = tuple([non_empty.size(a) if isinstance(a, Expr) else a for a in shape])
        return name, fact.dtype if isinstance(fact.dtype, str) else "?", analysis.shape_text(shape)

    def tensors(title: str, names: Sequence[str]) -> str:
        return _section(title, map(row, names[:MAX_ROWS]), len(names))

    requires = [(sizes.to_text(c, analysis.name_of),) for c, _ in non_empty.requirements]
    may_be_zero = [(", ".join(non_empty.may_be_zero),)] if non_empty.may_be_zero else []
    sections = [
        _section("errors", [(str(error),) for error in errors[:MAX_ROWS]], len(errors)),
        tensors("inputs", analysis.inputs),
        tensors("outputs", analysis.outputs),
        _section("requires", requires[:MAX_ROWS], len(requires)),
        _section("shown for at least 1, but may be 0", may_be_zero, len(may_be_zero)),
    ]
    every = tensors("tensors", list(analysis.facts))
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><table>{"".join(sections)}</table>'
        f"<details><summary>{len(analysis.facts):,} tensors</summary><table>{every}</table>"
        "</details></div>"
    )


def _section(title: str, rows: Iterable[Sequence[str]], count: int) -> str:
    def line(cells: Sequence[str], tag: str = "td") -> str:
        start = f'<{tag} colspan="{3 // len(cells)}"{_LEFT}>'
        return (
            f"<tr>{''.join(f'{start}<code>{escape(cell)}</code></{tag}>' for cell in cells)}</tr>"
        )

    more = [(f"and {count - MAX_ROWS:,} more",)] if count > MAX_ROWS else []
    return line((title,), "th") + "".join(map(line, [*rows, *more])) if count else ""
