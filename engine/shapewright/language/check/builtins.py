"""What each builtin takes and gives."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

from shapewright.language.check.types import (
    ANY,
    BOOL,
    CELL,
    DTYPE,
    ELEMENT,
    ELEMENTS,
    FUNCTION,
    LIST,
    NOTHING,
    NUMBER,
    NUMBERS,
    SHAPE,
    SIZE,
    TENSOR,
    TENSORS,
    TEXT,
    Either,
    List,
    Type,
    each_of,
    either,
    list_of,
    narrowed,
    options_of,
    record,
)
from shapewright.language.runtime.builtins import BUILTINS


class Signature(NamedTuple):
    parameters: Sequence[Type]
    """The last also stands for any further ones."""
    result: Type | Callable[..., Type]
    """Or a function of the arguments' types."""


def item_of(found: Type, some: bool = False) -> Type:
    """The type of all the items of a list, or of `some`, which may be those of one type."""
    if isinstance(found, Either):
        items = [
            item_of(x, some) if x.name in ("list", "either", "anything") else NOTHING
            for x in found.options
        ]
        return each_of(zip(items, found.places, strict=True)) if found.places else either(*items)
    if isinstance(found, List):
        return found.item.soft if some else found.item
    return ANY


def _same_items(items: Type) -> Type:
    return list_of(item_of(items))


def _rows(*columns: Type) -> Type:
    row = [item_of(column) for column in columns]
    return list_of(list_of(either(*row), row))


def _lists_of_items(items: Type, _number: Type) -> Type:
    return list_of(list_of(item_of(items, some=True)))


def _one_item(items: Type) -> Type:
    return item_of(items, some=True)


def arithmetic(*operands: Type) -> Type:
    """The type of a sum, or of the like."""
    options = [option for each in operands for option in options_of(each)]
    return NUMBER if NUMBER in options else SIZE


def _total(*arguments: Type) -> Type:
    return arithmetic(*[x.item if isinstance(x, List) else x for x in arguments])


_SEQUENCE: Final = either(LIST, TEXT)
_HANDLE: Final = either(TENSOR, CELL)

SIGNATURES: Final[dict[str, Signature]] = {
    name: Signature(parameters, result)
    for names, parameters, result in (
        ("len", [_SEQUENCE], SIZE),
        ("range", [SIZE], SHAPE),
        ("repeat", [ANY, SIZE], lambda item, _times: list_of(item)),
        ("zip", [LIST], _rows),
        ("enumerate", [LIST], lambda items: _rows(SHAPE, items)),
        ("reversed", [LIST], _same_items),
        ("sorted distinct", [_SEQUENCE], _same_items),
        ("index", [LIST, ANY], SIZE),
        ("same relax", [LIST], _one_item),
        ("merge", [ANY, ANY], lambda a, b: narrowed(a.soft, b.soft)),
        ("chunks subsets", [LIST, SIZE], _lists_of_items),
        ("known", [ANY], BOOL),
        ("chars split", [TEXT], list_of(TEXT)),
        ("concatenate", [either(list_of(TEXT), TEXT)], TEXT),
        ("sum prod", [NUMBERS], _total),
        ("min max", [NUMBER], _total),
        ("abs", [NUMBER], arithmetic),
        ("all any", [list_of(BOOL)], BOOL),
        ("ceildiv truncdiv floor ceil round trunc", [NUMBER], SIZE),
        ("sqrt", [NUMBER], NUMBER),
        ("bit", [SIZE], BOOL),
        ("some", [SIZE], SIZE),
        ("convert", [DTYPE, ELEMENT], ELEMENT),
        ("is_float is_integer", [DTYPE], BOOL),
        ("width", [DTYPE], SIZE),
        ("broadcast", [SHAPE], SHAPE),
        ("positions", [SHAPE], list_of(SHAPE)),
        ("at", [TENSOR, SHAPE], ELEMENT),
        ("take", [TENSOR, list_of(SHAPE)], ELEMENTS),
        ("spread", [TENSOR, SHAPE], ELEMENTS),
        ("followed", [TENSOR], BOOL),
        ("call", [FUNCTION, TENSORS], TENSORS),
        ("arity", [FUNCTION], record({"inputs": SIZE, "outputs": SIZE})),
        ("stated_types", [FUNCTION], record({"inputs": TENSORS, "outputs": TENSORS, "more": BOOL})),
        ("cell", [ANY], CELL),
        ("read terms", [_HANDLE], ANY),
        ("write", [_HANDLE, ANY], ANY),
        ("warn", [BOOL, TEXT], ANY),
        ("forgotten", [ANY], lambda value: value),
        ("payload", [TENSOR, TEXT], ANY),
        ("operate", [TEXT, TENSORS, TEXT], ANY),
        ("unpacked", [TENSOR], TENSOR),
        ("apparent_shape", [TENSOR], SHAPE),
        ("copied", [TENSOR, TEXT, TEXT], TENSOR),
    )
    for name in names.split()
}
"""A builtin that is not here takes and gives anything, and may tell one type from another."""


def parameter_types(name: str, count: int) -> list[Type]:
    if name in ("min", "max") and count == 1:
        return [NUMBERS]
    stated = SIGNATURES[name].parameters if name in SIGNATURES else [ANY]
    return [stated[min(i, len(stated) - 1)] for i in range(count)]


@functools.cache
def parameters_of(name: str) -> list[inspect.Parameter]:
    """Those that a rule passes, which come after the trial."""
    return list(inspect.signature(BUILTINS[name]).parameters.values())[1:]


def arity_of(name: str) -> tuple[float, float]:
    """The least and the most arguments."""
    parameters = parameters_of(name)
    fixed = [p for p in parameters if p.kind is not p.VAR_POSITIONAL]
    required = sum(p.default is p.empty for p in fixed)
    return required, len(fixed) if len(fixed) == len(parameters) else math.inf
