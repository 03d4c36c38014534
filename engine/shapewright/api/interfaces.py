"""What a model's callers see of it: from a result, or from saved output of `infer --json`."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Final, NamedTuple

from shapewright import sizes
from shapewright.api import diagnostics
from shapewright.api.analysis import Analysis
from shapewright.errors import InputError
from shapewright.facts import UNKNOWN, Fact, Open
from shapewright.formats.files import head_of
from shapewright.sizes import Expr, Size, Symbol, Truth

JSON_FORMAT: Final = 2
"""Of `infer --json`. In format 1, which has no such key, a named size is at least 1."""

_BEFORE_JSON: Final = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"


class Port(NamedTuple):
    dtype: str | None
    shape: tuple[Size | None, ...] | None
    """An axis that depends on more than the inputs' sizes and flags is None."""


class Interface(NamedTuple):
    """Every symbol is named by a `str`, and its bounds say no more than what kind it is."""

    inputs: dict[str, Port]
    outputs: dict[str, Port]
    requires: list[Truth]
    error: str | None
    inner: Callable[[str], Port | None] | None = None
    """For a model that declares no outputs: a caller may then fetch any tensor, by name."""


def interface_of(analysis: Analysis) -> Interface:
    def widened(symbol: Symbol) -> Size:
        name = analysis.name_of(symbol)
        return sizes.symbol(name) if analysis.symbols.is_input_size(symbol) else _other(name)

    def port(fact: Fact) -> Port:
        dtype = fact.dtype if isinstance(fact.dtype, str) else None
        if isinstance(fact.shape, Open):
            return Port(dtype, None)
        axes = [None if a is UNKNOWN else sizes.substitute(a, widened) for a in fact.shape]
        return Port(dtype, tuple(map(_if_known, axes)))

    def inner(name: str) -> Port | None:
        return port(found[1]) if (found := analysis.find(name)) else None

    return Interface(
        {name: port(analysis.require(name)[1]) for name in analysis.inputs},
        {name: port(analysis.require(name)[1]) for name in analysis.outputs},
        [sizes.substitute(condition, widened) for condition, _ in analysis.requirements],
        next(map(str, diagnostics.errors(analysis)), None),
        None if analysis.graph.returns else inner,
    )


def saved_answer(path: Path) -> Mapping[str, Any] | None:
    """The output of `infer --json` that a file holds. None if it is a model."""
    if not head_of(path).lstrip(_BEFORE_JSON).startswith(b"{"):
        return None
    try:
        answer = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}") from None
    return answer if "tensors" in answer else None


def saved_interface(answer: Mapping[str, Any]) -> Interface:
    version = answer.get("format", 1)
    if version not in range(1, JSON_FORMAT + 1):
        raise InputError(f"its format is {version!r}, and 1 to {JSON_FORMAT} are read")
    named: dict[str, Size] = {}

    def input_size(name: str) -> Size:
        return _other(name) if _is_unknown(name) else named.setdefault(name, sizes.symbol(name))

    def any_size(name: str) -> Size:
        return named[name] if name in named else _other(name)

    inputs = {name: _port(answer, name, input_size) for name in _texts(answer, "inputs")}
    requires = [sizes.parse_condition(text, input_size) for text in _texts(answer, "requires")]
    outputs = {name: _port(answer, name, any_size) for name in _texts(answer, "outputs")}
    if version == 1:
        requires += [size >= 1 for size in named.values()]
    return Interface(inputs, outputs, requires, "it has errors" if answer.get("errors") else None)


def _texts(answer: Mapping[str, Any], key: str) -> list[str]:
    found = answer.get(key)
    if not isinstance(found, list | tuple) or not all(isinstance(each, str) for each in found):
        raise InputError(f"{key!r} must be a list of texts, as `infer --json` writes it")
    return list(found)


def _port(answer: Mapping[str, Any], name: str, lookup: Callable[[str], Size]) -> Port:
    def axis(written: Any) -> Size | None:
        return None if written is None else _if_known(sizes.parse_size(str(written), lookup))

    match answer["tensors"].get(name) if isinstance(answer["tensors"], Mapping) else None:
        case {"dtype": str() | None as dtype, "shape": [*axes]}:
            return Port(dtype, tuple(map(axis, axes)))
        case {"dtype": str() | None as dtype, "shape": None}:
            return Port(dtype, None)
    raise InputError(f"'tensors' lacks the dtype and shape of {name!r}; save it with no pattern")


def _other(name: str) -> Size:
    """An unknown, or the value of an input."""
    return sizes.symbol(name, -math.inf, math.inf)


def _is_unknown(name: str) -> bool:
    return name.startswith("_n") and name[2:].rstrip("_").isdigit()


def _if_known(axis: Size | None) -> Size | None:
    is_open = isinstance(axis, Expr) and any(_is_unknown(str(s.name)) for s in axis.symbols)
    return None if is_open else axis
