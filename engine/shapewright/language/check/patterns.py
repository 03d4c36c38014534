"""Checks patterns, and binds their names to the types of what they match."""

from __future__ import annotations

from collections.abc import Sequence

from shapewright.language import syntax as s
from shapewright.language.check import types as t
from shapewright.language.check.builtins import item_of
from shapewright.language.check.checker import Checker, Names, Test, Variable
from shapewright.language.check.types import Type
from shapewright.language.syntax.names import CONSTANTS, bound_names


def bind(checker: Checker, name: s.Name, found: Type, names: Names) -> None:
    names.variables[name.name] = Variable(found, name.at)
    checker.observe(name, found, names)


def match_value(
    checker: Checker, pattern: s.Expression, value: Test, names: Names, anew: bool = True
) -> None:
    """If they are bound `anew`, as in a `for`, the pattern's names hide those around it."""
    bound = set(bound_names(pattern))
    match(checker, pattern, value.type, names, set(bound) if anew else None)
    is_derived = value.steers and value.type.name not in ("list", "tensor")
    if is_derived or value.type.is_mixed or is_flag(value.node):
        names.steer(bound)


def is_flag(node: s.Node) -> bool:
    return isinstance(node, s.Literal) or s.is_name(node, "true", "false", "none", "dead")


def match(
    checker: Checker,
    pattern: s.Expression,
    found: Type,
    names: Names,
    fresh: set[str] | None = None,
) -> None:
    fresh = set() if fresh is None else fresh
    if isinstance(pattern, s.ListOf):
        _list(checker, pattern, found, names, fresh)
    elif not isinstance(pattern, s.Name) or pattern.name in CONSTANTS:
        checker.agree(pattern.at, checker.infer(pattern, names), found)
    elif pattern.name in names.variables and pattern.name not in fresh:
        known = names.variables[pattern.name].type
        if t.may_equal(known, found):
            checker.narrow(pattern, t.ANY if found is t.NOTHING else found.soft, names)
        else:
            checker.observe(pattern, known, names)
            message = f"`{pattern.name}` is {t.described(known)}, so it cannot be matched with"
            checker.mistyped(pattern.at, f"{message} {t.described(found)}")
    elif pattern.name != "_":
        fresh.discard(pattern.name)
        bind(checker, pattern, found, names)


def _list(checker: Checker, pattern: s.ListOf, found: Type, names: Names, fresh: set[str]) -> None:
    runs = [part for part in pattern.items if isinstance(part, s.Run)]
    if sum(run.length is None for run in runs) > 1:
        checker.fault(pattern.at, "only one run of a pattern may leave its length unstated")
    for run in runs:
        if run.length:
            checker.expect(run.length, t.SIZE, "the length of a run", names)
    if wrong := t.misfit(found, t.LIST):
        checker.refuse(pattern.at, "this pattern needs a list", *wrong)
        found = t.ANY
    for part, piece in zip(pattern.items, _pieces(pattern.items, found), strict=True):
        match(checker, part.items if isinstance(part, s.Run) else part, piece, names, fresh)


def _pieces(parts: Sequence[s.Expression | s.Run], found: Type) -> list[Type]:
    """The type of what each part of a list's pattern takes."""
    items = found.items if isinstance(found, t.List) else None
    runs = [i for i, part in enumerate(parts) if isinstance(part, s.Run)]
    if items and len(runs) < 2 and len(items) >= len(parts) - len(runs):
        if runs:
            start, stop = runs[0], len(items) - len(parts) + runs[0] + 1
            middle = t.list_of(t.either(*items[start:stop]), items[start:stop])
            return [*items[:start], middle, *items[stop:]]
        if len(items) == len(parts):
            return list(items)
    # Of several parts, each may take only the items of one type.
    item = item_of(found, some=len(parts) > 1)
    return [t.list_of(item) if i in runs else item for i in range(len(parts))]


def check_arm(checker: Checker, pattern: s.ListOf) -> None:
    parts = [p.items if isinstance(p, s.Run) and not p.length else p for p in pattern.items]
    plain = [p.name for p in parts if isinstance(p, s.Name) and p.name not in CONSTANTS]
    bound = [name for name in plain if name != "_"]
    if len(plain) < len(parts) or len(set(bound)) < len(bound):
        message = "an arm tests only a list's length, so its items must be new names"
        checker.fault(pattern.at, message)
