"""Checks the reading of a field."""

from __future__ import annotations

import functools
from collections.abc import Mapping

from shapewright.errors import suggestion
from shapewright.language import syntax as s
from shapewright.language.check import types as t
from shapewright.language.check.checker import Checker
from shapewright.language.check.types import Type
from shapewright.language.syntax.unit import Unit


def fields_of(found: Type) -> Mapping[str, Type]:
    """Those that a value of this type is known to have."""
    if isinstance(found, t.Record):
        return dict(found.fields)
    return t.TENSOR_FIELDS if found is t.TENSOR else {}


def member(checker: Checker, base: Type, name: str, at: s.Span) -> Type:
    """The type of a field of `base`."""
    if wrong := _lacking(base, name):
        hint = suggestion(name, fields_of(wrong))
        checker.mistyped(at, f"{t.described(wrong)} has no field `{name}`{hint}")
        return t.ANY
    options = [option for option in t.options_of(base) if not _lacking(option, name)]
    is_known = checker.in_call or any(name in fields_of(x) for x in options)
    if not is_known and (meant := _meant(checker.unit, name)):
        checker.fault(at, f"nothing here has a field `{name}`; did you mean {meant!r}?")
    known = [fields_of(option).get(name, t.ANY) for option in options]
    if isinstance(base, t.Either) and base.places:
        return t.each_of((found, (checker.unit.source, at)) for found in known)
    return known[0] if len(known) == 1 else t.either(*known)


def _lacking(found: Type, name: str) -> Type | None:
    if not isinstance(found, t.Either):
        is_open = found in (t.ANY, t.NOTHING, t.RECORD)
        return None if is_open or name in fields_of(found) else found
    lacks = [_lacking(option, name) for option in found.options]
    return next(filter(None, lacks), None) if found.places or all(lacks) else None


def _meant(unit: Unit, name: str) -> str | None:
    """The field of which this one, of a value of unknown type, is a plain slip.

    A payload that Python code makes may have any fields, so a mere likeness is not enough.
    """
    # `type` is a word of its own, although it is one letter from `dtype`.
    if name in t.TENSOR_FIELDS or name == "type" or name in written_fields(unit):
        return None
    known = {field for each in (unit, *unit.imports) for field in written_fields(each)}
    known |= t.TENSOR_FIELDS.keys()
    stem = name.removesuffix("s")
    if stem in {field.removesuffix("s") for field in known}:
        return None
    slips = [field for field in sorted(known) if _is_slip(name, field) or _is_slip(stem, field)]
    return slips[0] if slips else None


def _is_slip(name: str, field: str) -> bool:
    """Whether one letter is dropped or added, or two have changed places."""

    def shortened(word: str) -> set[str]:
        return {word[:i] + word[i + 1 :] for i in range(len(word))}

    if len(field) < 4 or abs(len(name) - len(field)) > 1:
        return False
    if len(name) == len(field):
        return sorted(name) == sorted(field) and not shortened(name).isdisjoint(shortened(field))
    return name in shortened(field) or (field in shortened(name) and name[1:] != field)


@functools.lru_cache(maxsize=32)
def written_fields(unit: Unit) -> frozenset[str]:
    """Those of the records in a file, its examples included."""
    records = [node for node in s.walk(unit.module.code) if isinstance(node, s.RecordOf)]
    return frozenset(field.name for each in records for field in each.fields)
