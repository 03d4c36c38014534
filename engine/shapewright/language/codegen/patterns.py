"""Compiles patterns, which take a value apart and require that it fits."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any

from shapewright.facts import UNKNOWN, Items, elements, lists
from shapewright.facts.lattice import Contradiction
from shapewright.language import syntax as s
from shapewright.language.codegen.emitter import Emitter, Environment
from shapewright.language.codegen.program import Piece, Value, listed
from shapewright.language.runtime.operators import as_list, item
from shapewright.language.runtime.trial import Failure, Trial
from shapewright.language.syntax.names import CONSTANTS, bound_names


def given(
    compiler: Emitter,
    pattern: s.Expression,
    value: Value,
    outer: Environment,
    body: Callable[[Environment], Value],
) -> Piece:
    """What `body` writes once a pattern, whose names are all new, has matched `value`."""

    def write() -> Value:
        scope = Environment(outer)
        Patterns(compiler, scope, fresh=set(bound_names(pattern))).match(
            pattern, compiler.code.use(value)
        )
        return body(scope)

    return compiler.code.piece(write)


class Patterns:
    """Compiles the patterns of one statement, clause or signature.

    A name in `fresh` is bound anew on its first use. Any other name that is in sight must agree
    with what it already is. A name in `shared` is refined in its own variable, where None means
    unbound; others get a new one, so that what a fork learns stays in the fork.
    """

    def __init__(
        self,
        compiler: Emitter,
        scope: Environment,
        fresh: Collection[str] = (),
        shared: Collection[str] = (),
    ) -> None:
        self.compiler, self.code, self.scope = compiler, compiler.code, scope
        self.fresh, self.shared = set(fresh), shared

    def is_new_name(self, pattern: s.Expression) -> bool:
        """Whether the pattern only names the value, and so cannot fail."""
        if not isinstance(pattern, s.Name) or pattern.name in CONSTANTS:
            return False
        return pattern.name in self.fresh or pattern.name not in self.scope.values

    def match(self, pattern: s.Expression, value: Value) -> None:
        if isinstance(pattern, s.ListOf):
            self._list(pattern.items, value)
        elif isinstance(pattern, s.Name) and pattern.name in ("_", "?"):
            return
        elif isinstance(pattern, s.Name) and pattern.name not in CONSTANTS:
            self._name(pattern, value)
        else:
            wanted, check = (
                self.compiler.expression(pattern, self.scope),
                self.code.constant(_check),
            )
            self.compiler.observed(wanted, value)
            self.code.line(f"if {wanted} != {value}: {check}(trial, {wanted}, {value})")
            self.compiler.checked()

    def _name(self, pattern: s.Name, value: Value) -> None:
        code, name = self.code, pattern.name
        if not self.is_new_name(pattern):
            known = code.use(self.scope.values[name])
            self.compiler.observed(known, value)
            unified = f"{code.constant(_unified)}(trial, {code.constant(name)}, {known}, {value})"
            if name in self.shared:
                unified = f"{value} if {known} is None else {unified}"
            value = code.shortcut(f"{known} == {value}", known, unified)
            self.compiler.checked()
        self.fresh.discard(name)
        if name in self.shared:
            code.line(f"{self.scope.values[name]} = {value}")
        else:
            self.scope.values[name] = value

    def _list(self, parts: Sequence[s.Expression | s.Run], value: Value) -> None:
        code, runs = self.code, tuple([isinstance(part, s.Run) for part in parts])
        counts = [self._count(part) for part in parts]
        if counts == [None]:
            pieces = [code.shortcut(code.are(tuple, value), value, f"ops.as_list({value})")]
        else:
            pieces = [code.variable() for _ in parts]
            test, quick = self._whole_list(value, runs, counts)
            lengths = listed(count or "None" for count in counts)
            general = (
                f"{code.constant(_taken_apart)}(trial, {value}, {code.constant(runs)}, {lengths})"
            )
            code.line(f"{listed(pieces)} = {quick} if {test} else {general}")
            self.compiler.checked()
        self.compiler.observed(*pieces)
        for part, piece in zip(parts, pieces, strict=True):
            self.match(part.items if isinstance(part, s.Run) else part, piece)

    def _count(self, part: s.Expression | s.Run) -> Value | None:
        if not isinstance(part, s.Run):
            return "1"
        return None if part.length is None else self.compiler.expression(part.length, self.scope)

    def _whole_list(
        self, value: Value, runs: Sequence[bool], counts: Sequence[Value | None]
    ) -> tuple[str, str]:
        """A test that the value and the counts are known and fit, and the pieces if they do."""
        stated = [count for count, is_run in zip(counts, runs, strict=True) if count and is_run]
        needed = " + ".join([str(runs.count(False)), *stated])
        tests = [self.code.are(tuple, value)]
        tests += [f"{self.code.are(int, count)} and {count} >= 0" for count in stated]
        tests.append(f"len({value}) {'>=' if None in counts else '=='} {needed}")
        if not any(runs):
            return " and ".join(tests), value
        pieces, start = [], "0"
        for i, count in enumerate(counts):
            after = [later for later in counts[i + 1 :] if later]
            stop = f"{start} + {count}" if count else " - ".join([f"len({value})", *after])
            pieces.append(f"{value}[{start}:{stop}]" if runs[i] else f"{value}[{start}]")
            start = stop
        return " and ".join(tests), listed(pieces)


def _check(trial: Trial, wanted: Any, value: Any) -> None:
    try:
        trial.merge(wanted, value)
    except Contradiction as clash:
        pair = (clash.first, clash.second)
        raise Failure("expected ", wanted, ", found ", value, clash=pair) from None


def _unified(trial: Trial, name: str, known: Any, value: Any) -> Any:
    try:
        return value if known is None else trial.merge(known, value)
    except Contradiction as clash:
        parts = (f"`{name}` cannot be both ", known, " and ", value)
        raise Failure(*parts, clash=(clash.first, clash.second)) from None


def _taken_apart(trial: Trial, value: Any, runs: Sequence[bool], counts: Sequence[Any]) -> Any:
    lengths = [None if count is None else elements.as_size(count) for count in counts]
    pieces = zip(_cut(trial, as_list(value), lengths), runs, strict=True)
    return [piece if is_run else item(trial, piece, 0) for piece, is_run in pieces]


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
