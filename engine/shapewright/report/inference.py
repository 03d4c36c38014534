"""A result as JSON, and as a table."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Final, TypeAlias

from shapewright.api.analysis import Analysis, CallAnalysis, GraphAnalysis
from shapewright.api.diagnostics import Diagnostic
from shapewright.api.layouts import Stored
from shapewright.api.results import Result
from shapewright.api.views import analysis_of
from shapewright.errors import InputError
from shapewright.facts import ANY_LIST, DEAD, UNKNOWN, Fact, Open
from shapewright.facts.lattice import symbols_in
from shapewright.sizes import Expr

Row: TypeAlias = tuple[str, str, str]

MAX_NESTED_CALLS: Final = 10_000
MAX_REQUIREMENTS: Final = 12
MAX_CONDITION: Final = 160


def as_json(result: Result) -> dict[str, Any]:
    return {
        "tensors": _tensors_json(analysis_of(result)),
        "inputs": result.inputs,
        "outputs": result.outputs,
        "requires": result.requires,
        **diagnostics_json(result),
    }


def diagnostics_json(result: Result) -> dict[str, Any]:
    return {
        "errors": [diagnostic_json(error) for error in result.errors],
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


def tensor_rows(view: GraphAnalysis, names: Iterable[str]) -> list[Row]:
    def row(name: str, fact: Fact) -> Row:
        if fact is DEAD:
            return name, "?", "never computed"
        return name, "?" if fact.dtype is UNKNOWN else fact.dtype, view.shape_text(fact.shape)

    return [row(*view.require(name)) for name in names]


def stored_rows(stored: Mapping[str, Stored], view: GraphAnalysis) -> list[Row]:
    def row(name: str, item: Stored) -> Row:
        shape = view.shape_text(ANY_LIST if item.shape is None else item.shape)
        size = "?" if item.bytes is None else view.axis_text(item.bytes)
        return name, item.dtype or "?", f"{shape}  bytes: {size}"

    return [row(name, item) for name, item in stored.items()]


def table(sections: Sequence[tuple[str, Sequence[Row]]]) -> Iterator[str]:
    """Each section that has rows, under its title."""
    rows = [row for _, section in sections for row in section]
    names = min(max((len(row[0]) for row in rows), default=0), 60)
    dtypes = max((len(row[1]) for row in rows), default=0)
    for title, section in sections:
        if section:
            yield title
        for name, dtype, shape in section:
            yield f"  {name:{names}}  {dtype:{dtypes}}  {shape}"


def abridged(conditions: Sequence[str], everything: bool) -> tuple[dict[str, None], list[str]]:
    """The conditions that fit a screen, in order, and the lines that tell of the rest."""
    short = [condition for condition in conditions if len(condition) <= MAX_CONDITION]
    kept = dict.fromkeys(conditions if everything else short[:MAX_REQUIREMENTS])
    more = sum(condition not in kept for condition in conditions)
    remarks = [
        f"{more:,} long or further condition{'s' * (more > 1)} left out; --all lists every one.",
        "Giving equal input sizes one name, with --input, makes them fewer and shorter.",
    ]
    return kept, remarks if more else []


def summary(analysis: Analysis) -> str:
    is_input_size = analysis.symbols.is_input_size
    facts = [fact for fact in analysis.facts.values() if fact is not DEAD]
    shapes = Counter(fact.shape for fact in facts if not isinstance(fact.shape, Open))
    unranked = len(facts) - shapes.total()
    resolved = sum(n for shape, n in shapes.items() if all(map(is_input_size, symbols_in(shape))))
    counts = {
        "resolved": resolved,
        "with unknown sizes": len(facts) - resolved - unranked,
        "of unknown rank": unranked,
        "never computed": len(analysis.facts) - len(facts),
    }
    parts = [f"{count:,} {what}" for what, count in counts.items() if count or what == "resolved"]
    return f"{len(analysis.facts):,} tensor{'s' * (len(analysis.facts) != 1)}: {', '.join(parts)}"
