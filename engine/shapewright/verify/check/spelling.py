"""Cases as the `example` lines that a rule would hold."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from typing import Any

from shapewright.facts import DEAD, UNKNOWN, Cells, Fact, Open, Record
from shapewright.facts.dtypes import DTYPES
from shapewright.facts.origins import Origin
from shapewright.facts.text import plain_name, show
from shapewright.sizes import Symbol
from shapewright.verify.cases import Case


def name_of(symbol: Symbol) -> str:
    return symbol.name.node if type(symbol.name) is Origin else plain_name(symbol)


def literal(x: Any) -> str:
    if type(x) is str:
        return x if x in DTYPES else json.dumps(x, ensure_ascii=False)
    if type(x) is float and not math.isfinite(x):
        return "?" if math.isnan(x) else "1e999" if x > 0 else "-1e999"
    if type(x) is tuple:
        return f"[{', '.join(map(literal, x))}]"
    if type(x) is Open:
        return f"[{', '.join([*map(literal, x.head), '*?', *map(literal, x.tail)])}]"
    if type(x) is Cells:
        [cell] = x.members
        return f"cell({json.dumps(cell.key)}, {literal(cell.initial)}, true)"
    if type(x) is Record:
        return f"{{{', '.join(f'{name}: {literal(x[name])}' for name in x)}}}"
    if type(x) is Fact and x.dtype == DEAD.dtype:
        return show(DEAD)
    if type(x) is Fact:
        tensor = f"{'?' if x.dtype is UNKNOWN else x.dtype}{literal(x.shape)}"
        parts = {"value": x.value or UNKNOWN, "contents": x.contents}
        stated = Record({name: part for name, part in parts.items() if part is not UNKNOWN})
        return f"{tensor} with {literal(stated)}" if stated else tensor
    return show(x, name_of)


def sample(fact: Fact | None) -> str:
    if fact is None or fact is DEAD:
        return show(fact)
    text = ("" if fact.dtype is UNKNOWN else fact.dtype) + literal(fact.shape)
    text += f" = {literal(fact.value)}" if fact.value else ""
    return text if fact.contents is UNKNOWN else f"{text} holds {literal(fact.contents)}"


def samples(facts: Sequence[Fact | None]) -> str:
    return ", ".join(map(sample, facts))


def call(case: Case, inputs: Sequence[Fact | None], wanted: Sequence[str] = ()) -> str:
    """The inputs and the settings. Of the implied attributes, only the `wanted` are shown."""
    attrs = case.attrs()
    shown = [name for name in attrs if name in case.settings or name in wanted]
    settings = ", ".join(f"{name} = {literal(attrs[name])}" for name in shown)
    return samples(inputs) + (settings and f"; {settings}")
