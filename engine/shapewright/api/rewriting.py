"""The functions that take a model and give a changed copy of the same kind."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from shapewright.api.annotating import annotated, issued
from shapewright.api.inference import infer
from shapewright.api.shapes import ShapeLike
from shapewright.errors import InputError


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
    result._refuse_errors()
    return issued(annotated(result._analysis, source, target))


def _ends(model: Any, output: str | PathLike[str] | None) -> tuple[Any, Path | None]:
    if not isinstance(model, str | PathLike):
        if output is not None:
            raise InputError("a model in memory is returned, so it takes no `output`")
        return model, None
    if output is None:
        raise InputError("a model that is given as a path needs an `output` path")
    return Path(model), Path(output)
