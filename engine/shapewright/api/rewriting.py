"""The functions that take a model and give a changed copy of the same kind."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from shapewright.api import resizing, rewriter
from shapewright.api.annotating import Copy, annotated, issued
from shapewright.api.diagnostics import Diagnostic
from shapewright.api.inference import infer
from shapewright.api.shapes import ShapeLike
from shapewright.api.views import analysis_of
from shapewright.errors import InputError, ShapeError


def annotate(
    model: Any,
    inputs: Mapping[str, ShapeLike] | None = None,
    *,
    output: str | PathLike[str] | None = None,
    **options: Any,
) -> Any:
    """A copy of a model that records its shapes. `inputs` and `options` are those of `infer`.

    A model in memory gives one of the same kind. A path needs an `output`, which is returned.
    Raises ShapeError if the model has an error. What the copy relies on and cannot enforce is
    named in a CopyWarning.
    """
    source, target = _ends(model, output)
    result = infer(source, inputs, **options)
    _raise_any(result.errors[:1])
    return issued(annotated(analysis_of(result), source, target))


def simplify(
    model: Any,
    inputs: Mapping[str, ShapeLike] | None = None,
    *,
    output: str | PathLike[str] | None = None,
    **options: Any,
) -> Any:
    """A copy of a model without the nodes that its shapes make needless.

    It gives the same bits on every input that the original accepts, unless `inputs` or `options`
    narrow those. Arguments, result, errors and warnings are as for `annotate`.
    """
    return issued(_copy(rewriter.simplify(*_ends(model, output), inputs or {}, options)))


def resize(
    model: Any,
    inputs: Mapping[str, ShapeLike],
    *,
    output: str | PathLike[str] | None = None,
    **options: Any,
) -> Any:
    """A copy of a model whose inputs have these shapes: fixed sizes, or another batch.

    Raises ShapeError if the sizes cannot work, or if it cannot be shown that each row of a batch
    gets what the original gives it. All else is as for `annotate`.
    """
    return issued(_copy(resizing.resize(*_ends(model, output), inputs, options)))


def _copy(rewritten: rewriter.Rewritten) -> Copy:
    _raise_any([*rewritten.result.errors[:1], *rewritten.refusals])
    assert rewritten.copy
    return rewritten.copy


def _raise_any(errors: Sequence[Diagnostic]) -> None:
    if errors:
        raise ShapeError("\n".join(map(str, errors)), errors[0].node)


def _ends(model: Any, output: str | PathLike[str] | None) -> tuple[Any, Path | None]:
    if not isinstance(model, str | PathLike):
        if output is not None:
            raise InputError("a model in memory is returned, so it takes no `output`")
        return model, None
    if output is None:
        raise InputError("a model that is given as a path needs an `output` path")
    return Path(model), Path(output)
