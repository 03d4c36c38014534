"""A result as JSON."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator, Sequence
from typing import Any, Final

from shapewright.api.analysis import Analysis, CallAnalysis, GraphAnalysis
from shapewright.api.diagnostics import Diagnostic
from shapewright.api.interfaces import JSON_FORMAT
from shapewright.api.layouts import Stored
from shapewright.api.results import Result
from shapewright.api.views import analysis_of
from shapewright.errors import InputError
from shapewright.facts import ANY_LIST, DEAD, UNKNOWN, Fact, Open
from shapewright.sizes import Expr

MAX_NESTED_CALLS: Final = 10_000
_TENSORS_AT_ONCE: Final = 4096


def as_json(result: Result) -> dict[str, Any]:
    return {
        "format": JSON_FORMAT,
        "tensors": _tensors_json(analysis_of(result)),
        "inputs": result.inputs,
        "outputs": result.outputs,
        "requires": result.requires,
        **diagnostics_json(result),
    }


def json_parts(answer: dict[str, Any]) -> Iterator[str]:
    """The text of `as_json`'s answer in parts, as that of a large graph would double the memory."""
    before, _, after = json.dumps({**answer, "tensors": {}}).partition("{}")
    yield before + "{"
    tensors, comma = iter(answer["tensors"].items()), ""
    while some := dict(itertools.islice(tensors, _TENSORS_AT_ONCE)):
        yield comma + json.dumps(some)[1:-1]
        comma = ", "
    yield "}" + after


def diagnostics_json(result: Result, more_errors: Sequence[Diagnostic] = ()) -> dict[str, Any]:
    return {
        "errors": [diagnostic_json(error) for error in (*result.errors, *more_errors)],
        "warnings": [diagnostic_json(warning) for warning in result.warnings],
    }


def _tensors_json(view: GraphAnalysis) -> dict[str, Any]:
    facts = view.facts
    described = {fact: tensor_json(fact, view) for fact in dict.fromkeys(facts.values())}
    return {name: described[fact] for name, fact in facts.items()}


def nested_calls(analysis: Analysis) -> list[CallAnalysis]:
    """Every call, each followed by those that it makes."""

    def below(view: GraphAnalysis) -> Iterator[CallAnalysis]:
        for node in view.nodes():
            for call in view.calls(node.name):
                yield call
                yield from below(call)

    calls = list(itertools.islice(below(analysis), MAX_NESTED_CALLS + 1))
    if len(calls) > MAX_NESTED_CALLS:
        raise InputError(f"--nested lists at most {MAX_NESTED_CALLS:,} calls; this model has more")
    return calls


def call_json(call: CallAnalysis) -> dict[str, Any]:
    return {"path": call.path, "function": call.scope.function, "tensors": _tensors_json(call)}


def stored_json(stored: Stored, view: GraphAnalysis) -> dict[str, Any]:
    fact = Fact(stored.dtype or UNKNOWN, ANY_LIST if stored.shape is None else stored.shape)
    return {**tensor_json(fact, view), "bytes": _size_json(stored.bytes, view)}


def _size_json(size: Any, view: GraphAnalysis) -> int | str | None:
    return view.axis_text(size) if isinstance(size, Expr) else size if type(size) is int else None


def tensor_json(fact: Fact, view: GraphAnalysis) -> dict[str, Any]:
    if fact is DEAD:
        return {"dtype": None, "shape": None, "dead": True}
    ranked = not isinstance(fact.shape, Open)
    shape = [_size_json(axis, view) for axis in fact.shape] if ranked else None
    return {"dtype": None if fact.dtype is UNKNOWN else fact.dtype, "shape": shape}


def diagnostic_json(diagnostic: Diagnostic) -> dict[str, Any]:
    return {key: value for key, value in diagnostic._asdict().items() if value}
