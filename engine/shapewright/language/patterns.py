"""Compiles patterns, which take a value apart and require that it fits."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeAlias

from shapewright.facts import UNKNOWN, Items, elements, lists
from shapewright.facts.lattice import Contradiction
from shapewright.language import syntax as s
from shapewright.language.operators import as_list, item
from shapewright.language.scope import CONSTANTS, Code, Frame, Scope
from shapewright.language.trial import Failure, Trial

Matcher: TypeAlias = Callable[[Frame, Any], None]


def bound_names(pattern: Any) -> Iterator[str]:
    """The variables that a pattern binds or checks."""
    if isinstance(pattern, s.Name) and pattern.name != "_" and pattern.name not in CONSTANTS:
        yield pattern.name
    elif isinstance(pattern, s.Run):
        yield from bound_names(pattern.items)
    elif isinstance(pattern, s.ListOf):
        for part in pattern.items:
            yield from bound_names(part)


class Patterns:
    """Compiles the patterns of one statement, clause or signature.

    A name in `fresh` is bound anew on its first use. Any other name that is in sight must agree
    with what it already is. A name in `shared` is refined in its own slot, where None means
    unbound; others get a new slot, so that what a fork learns stays in the fork.
    """

    def __init__(
        self,
        expression: Callable[[s.Expression, Scope], Code],
        scope: Scope,
        fresh: Collection[str] = (),
        shared: Collection[str] = (),
    ) -> None:
        self.expression, self.scope = expression, scope
        self.fresh, self.shared = set(fresh), shared

    def compile(self, pattern: s.Expression) -> Matcher:
        if isinstance(pattern, s.ListOf):
            return self._list(pattern)
        if isinstance(pattern, s.Name) and pattern.name in ("_", "?"):
            return lambda _frame, _value: None
        if isinstance(pattern, s.Name) and pattern.name not in CONSTANTS:
            return self._name(pattern.name)
        expected = self.expression(pattern, self.scope)

        def check(frame: Frame, value: Any) -> None:
            wanted = expected(frame)
            try:
                frame[0].merge(wanted, value)
            except Contradiction as clash:
                pair = (clash.first, clash.second)
                raise Failure("expected ", wanted, ", found ", value, clash=pair) from None

        return check

    def _name(self, name: str) -> Matcher:
        old = None if name in self.fresh else self.scope.slots.get(name)
        self.fresh.discard(name)
        new = old if old is not None and name in self.shared else self.scope.bind(name)

        def bind(frame: Frame, value: Any) -> None:
            frame[new] = value

        if old is None:
            return bind

        def unify(frame: Frame, value: Any) -> None:
            known = frame[old]
            if known is None or known is value:
                frame[new] = value
                return
            try:
                frame[new] = frame[0].merge(known, value)
            except Contradiction as clash:
                parts = (f"`{name}` cannot be both ", known, " and ", value)
                raise Failure(*parts, clash=(clash.first, clash.second)) from None

        return unify

    def _list(self, pattern: s.ListOf) -> Matcher:
        parts = pattern.items
        runs = [isinstance(part, s.Run) for part in parts]
        counts = [self._count(part) for part in parts]
        matchers = [self.compile(p.items if isinstance(p, s.Run) else p) for p in parts]
        plain = len(parts) if not any(runs) else -1

        if runs == [True] and counts == [None]:
            whole = matchers[0]
            return lambda frame, value: whole(frame, as_list(value))

        def match(frame: Frame, value: Any) -> None:
            if type(value) is tuple and len(value) == plain:
                for matcher, part in zip(matchers, value, strict=True):
                    matcher(frame, part)
                return
            lengths = [count and elements.as_size(count(frame)) for count in counts]
            pieces = _cut(frame[0], as_list(value), lengths)
            for matcher, is_run, piece in zip(matchers, runs, pieces, strict=True):
                matcher(frame, piece if is_run else item(frame[0], piece, 0))

        return match

    def _count(self, part: s.Expression | s.Run) -> Code | None:
        if not isinstance(part, s.Run):
            return lambda _frame: 1
        return None if part.length is None else self.expression(part.length, self.scope)


def _cut(trial: Trial, items: Items, lengths: list[Any]) -> list[Items]:
    """The list in pieces of these lengths. A length of None takes what the others leave."""
    stated = [n for n in lengths if n is not None]
    needed, found = elements.total(stated), lists.length(items)
    if len(stated) == len(lengths):
        fits, wording = elements.equal(found, needed), ""
    else:
        fits, wording = elements.at_least(found, needed), "at least "
        lengths = [elements.subtract(found, needed) if n is None else n for n in lengths]
    if not wording and type(needed) is int and lists.least_length(lists.as_open(items)) > needed:
        fits = False
    if not (trial.admit(fits) and all(trial.admit(elements.at_least(n, 0)) for n in stated)):
        raise Failure(items, f" must have a length of {wording}", needed)
    if type(items) is tuple and all(type(n) is int for n in lengths):
        pieces: list[Items] = []
        for n in lengths:
            pieces.append(items[:n])
            items = items[n:]
        return pieces
    return lists.split(items, [UNKNOWN if n is None else n for n in lengths])
