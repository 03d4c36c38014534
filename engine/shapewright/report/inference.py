"""A result as JSON, and as a table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from shapewright.api.results import Diagnostic, Result
from shapewright.facts import DEAD, UNKNOWN, Fact, Open
from shapewright.facts.text import NameOf, show
from shapewright.sizes import Expr


def as_json(result: Result) -> dict[str, Any]:
    name_of = result._name_of
    described = {fact: tensor_json(fact, name_of) for fact in dict.fromkeys(result._facts.values())}
    return {
        "tensors": {name: described[fact] for name, fact in result._facts.items()},
        "inputs": result.inputs,
        "outputs": result.outputs,
        "requires": result.requires,
        "errors": [diagnostic_json(error) for error in result.errors],
        "warnings": [diagnostic_json(warning) for warning in result.warnings],
    }


def tensor_json(fact: Fact, name_of: NameOf) -> dict[str, Any]:
    if fact is DEAD:
        return {"dtype": None, "shape": None, "dead": True}
    shape = None
    if not isinstance(fact.shape, Open):
        shape = [
            show(axis, name_of) if isinstance(axis, Expr) else None if axis is UNKNOWN else axis
            for axis in fact.shape
        ]
    return {"dtype": None if fact.dtype is UNKNOWN else fact.dtype, "shape": shape}


def diagnostic_json(diagnostic: Diagnostic) -> dict[str, Any]:
    return {key: value for key, value in diagnostic._asdict().items() if value}


def table(result: Result, sections: Iterable[tuple[str, Iterable[str]]]) -> Iterator[str]:
    """Each section's title, then a line for each of its tensors."""
    rows = [(title, [result[name] for name in names]) for title, names in sections]
    tensors = [tensor for _, section in rows for tensor in section]
    names = min(max((len(tensor.name) for tensor in tensors), default=0), 60)
    dtypes = max((len(tensor.dtype or "?") for tensor in tensors), default=0)
    for title, section in rows:
        if section:
            yield title
        for tensor in section:
            shape = "never computed" if tensor.dead else show(tensor._fact.shape, result._name_of)
            yield f"  {tensor.name:{names}}  {tensor.dtype or '?':{dtypes}}  {shape}"


def summary(result: Result) -> str:
    is_input_size = result._name_of.is_input_size
    facts = [fact for fact in result._facts.values() if fact is not DEAD]
    unranked = sum(isinstance(fact.shape, Open) for fact in facts)
    resolved = sum(
        all(type(n) is int or (n is not UNKNOWN and all(map(is_input_size, n.symbols))) for n in s)
        for s in (fact.shape for fact in facts)
        if not isinstance(s, Open)
    )
    counts = {
        "resolved": resolved,
        "with unknown sizes": len(facts) - resolved - unranked,
        "of unknown rank": unranked,
        "never computed": len(result) - len(facts),
    }
    parts = [f"{count:,} {what}" for what, count in counts.items() if count or what == "resolved"]
    return f"{len(result):,} tensor{'s' * (len(result) != 1)}: {', '.join(parts)}"
