"""Attributes as users write them in Python, to attributes as rules read them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from shapewright.api.shapes import SizeNames
from shapewright.errors import InputError, suggestion
from shapewright.facts import UNKNOWN, Fact
from shapewright.facts.conversion import convert
from shapewright.facts.dtypes import DTYPES
from shapewright.facts.lists import MAX_LIST, informative
from shapewright.graph import FunctionRef, registry
from shapewright.language import syntax as s
from shapewright.language.library.ruleset import Entry
from shapewright.sizes import Expr


def converted(attrs: Mapping[str, Any], entry: Entry | None, names: SizeNames) -> dict[str, Any]:
    """The rule's signature tells a shape or a tensor from a list, and a function from a string."""
    declared = {a.name: a.choices for a in entry.rule.attributes} if entry else {}
    default_dtypes = {"int64": registry.named(entry.rule.dialect).integer} if entry else {}

    def one(value: Any, choices: Sequence[Any]) -> Any:
        choice = choices[0] if len(choices) == 1 else None
        kind = choice.name if isinstance(choice, s.Kind) else None
        if kind == "shape":
            return names.shape(value)
        if kind == "type":
            return dtype_name(value)
        if kind == "function":
            return FunctionRef(str(value))
        if kind == "tensor":
            return _tensor(value, attrs.get("dtype"), default_dtypes | {"float64": "float32"})
        if isinstance(value, list | tuple):
            inner = choice.choices if isinstance(choice, s.ListKind) else ()
            return tuple([one(item, inner) for item in value])
        if value is None or isinstance(value, int | float | str | Expr):
            return UNKNOWN if value is None else value
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        is_array = hasattr(value, "tolist") and not isinstance(value, type)
        return one(value.tolist(), choices) if is_array else dtype_name(value)

    return {name: one(value, declared.get(name, ())) for name, value in attrs.items()}


def dtype_name(dtype: Any) -> str:
    """The name of a dtype given as a string, or as NumPy's or TensorFlow's object."""
    name = getattr(dtype, "name", getattr(dtype, "__name__", dtype))
    if not isinstance(name, str) or name not in DTYPES:
        raise InputError(f"{dtype!r} is not a dtype{suggestion(str(name), sorted(DTYPES))}")
    return name


def _tensor(value: Any, dtype: Any, defaults: Mapping[str, str]) -> Fact:
    import numpy as np

    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InputError(f"{value!r} is not a tensor: {error}") from None
    name = "string" if array.dtype.kind in "US" else array.dtype.name
    name = dtype_name(dtype or (name if hasattr(value, "dtype") else defaults.get(name, name)))
    if array.size > MAX_LIST or array.dtype.kind not in "biufU":
        return Fact(name, array.shape)
    elements = tuple([convert(name, x) if x == x else UNKNOWN for x in array.ravel().tolist()])
    return Fact(name, array.shape, informative(elements))
