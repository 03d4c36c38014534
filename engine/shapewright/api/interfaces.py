"""What a model's callers see of it: from a result, or from saved output of `infer --json`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Final, NamedTuple

from shapewright import sizes
from shapewright.api import diagnostics
from shapewright.api.analysis import Analysis
from shapewright.errors import InputError
from shapewright.facts import Fact, Open
from shapewright.formats.files import head_of
from shapewright.sizes import Size

JSON_FORMAT: Final = 2
"""Of `infer --json`. In format 1, which has no such key, a named size is at least 1."""

_BEFORE_JSON: Final = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"
_UNKNOWN: Final = re.compile(r"\?|\b_n[0-9]+_*\b")


class Port(NamedTuple):
    dtype: str | None
    shape: tuple[str | None, ...] | None
    """An axis that depends on more than the inputs' sizes and values is None."""


class Interface(NamedTuple):
    """Formulas are text, so that a model and its saved output read the same."""

    inputs: dict[str, Port]
    outputs: dict[str, Port]
    requires: list[str]
    sizes: frozenset[str]
    """The names of the input sizes. Any other is the value of an input."""
    error: str | None
    inner: Callable[[str], Port | None] | None = None
    """For a model that declares no outputs: a caller may then fetch any tensor, by name."""


def interface_of(analysis: Analysis) -> Interface:
    def port(fact: Fact) -> Port:
        dtype = fact.dtype if isinstance(fact.dtype, str) else None
        if isinstance(fact.shape, Open):
            return Port(dtype, None)
        return Port(dtype, tuple([_if_known(analysis.axis_text(axis)) for axis in fact.shape]))

    def inner(name: str) -> Port | None:
        return port(found[1]) if (found := analysis.find(name)) else None

    return Interface(
        {name: port(analysis.require(name)[1]) for name in analysis.inputs},
        {name: port(analysis.require(name)[1]) for name in analysis.outputs},
        [sizes.to_text(condition, analysis.name_of) for condition, _ in analysis.requirements],
        frozenset(analysis.input_sizes),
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
        return named.setdefault(name, sizes.symbol(name))

    inputs = {name: _port(answer, name, input_size) for name in _texts(answer, "inputs")}
    outputs = {name: _port(answer, name, sizes.symbol) for name in _texts(answer, "outputs")}
    for text in (requires := _texts(answer, "requires")):
        sizes.parse_condition(text, input_size)
    if version == 1:
        requires += [f"{name} >= 1" for name in named]
    error = "it has errors" if answer.get("errors") else None
    return Interface(inputs, outputs, requires, frozenset(named), error)


def _texts(answer: Mapping[str, Any], key: str) -> list[str]:
    found = answer.get(key)
    if not isinstance(found, list | tuple) or not all(isinstance(each, str) for each in found):
        raise InputError(f"{key!r} must be a list of texts, as `infer --json` writes it")
    return list(found)


def _port(answer: Mapping[str, Any], name: str, lookup: Callable[[str], Size]) -> Port:
    def axis(written: Any) -> str | None:
        if text := None if written is None else _if_known(str(written)):
            sizes.parse_size(text, lookup)
        return text or None

    match answer["tensors"].get(name) if isinstance(answer["tensors"], Mapping) else None:
        case {"dtype": str() | None as dtype, "shape": [*axes]}:
            return Port(dtype, tuple(map(axis, axes)))
        case {"dtype": str() | None as dtype, "shape": None}:
            return Port(dtype, None)
    raise InputError(f"'tensors' lacks the dtype and shape of {name!r}; save it with no pattern")


def _if_known(axis: str) -> str | None:
    return None if _UNKNOWN.search(axis) else axis
