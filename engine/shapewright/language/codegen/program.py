"""Writes the Python functions that rules compile to.

No text of a rule reaches their source. A variable is `v` and a number, and every literal, name
and message is a constant, `k` and a number, which the function finds among its globals.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Final, TypeAlias

from shapewright.facts import DEAD, UNKNOWN, Fact, Record, elements, lists
from shapewright.language.runtime import operators
from shapewright.language.runtime.trial import MAX_STEPS, Failure
from shapewright.language.syntax import NOWHERE, Span
from shapewright.language.syntax.source import Place, Source

Value: TypeAlias = str
"""The name of a variable or of a constant."""

# Python refuses more than 20 nested loops and handlers, so deeper code becomes a call.
_MAX_HEIGHT: Final = 10
_PLACES: Final = "<places>"
"""Among a program's globals: for each function's code, the place in the rule of each line."""
_IN_SIGHT: Final = {
    "DEAD": DEAD,
    "MAX_STEPS": MAX_STEPS,
    "UNKNOWN": UNKNOWN,
    "Fact": Fact,
    "Failure": Failure,
    "Record": Record,
    "elements": elements,
    "lists": lists,
    "ops": operators,
    "partial": functools.partial,
}


class Piece:
    """Lines that compute `result`, to be pasted in place or called as a function."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.spans: list[Span] = []
        """For each line, the part of the rule that it computes."""
        self.result: Value = ""
        self.own: set[Value] = set()
        """The variables that the lines set."""
        self.used: set[Value] = set()
        """Those that they may take from around them."""
        self.depth = self.height = 0


class Function:
    """A piece as a function of a trial. Most never run, so each is compiled when first called."""

    def __init__(
        self, piece: Piece, parameters: Iterable[Value], names: dict[str, Any], builtins: set[str]
    ) -> None:
        self._piece, self._parameters, self._names = piece, ", ".join(parameters), names
        self.builtins = builtins

    @property
    def source(self) -> str:
        body = [*self._piece.lines, f"return {self._piece.result}"]
        return "\n ".join([f"def rule(trial, {self._parameters}):", *body])

    @functools.cached_property
    def compiled(self) -> Callable[..., Any]:
        defined: dict[str, Callable[..., Any]] = {}
        exec(compile(self.source, "<rule>", "exec"), self._names, defined)
        self._names[_PLACES][1][defined["rule"].__code__] = self._piece.spans
        return defined["rule"]

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)


class Program:
    """The code of one rule or top-level definition, while it is written."""

    def __init__(self, source: Source) -> None:
        self.at = NOWHERE
        """The part of the rule whose lines are being written."""
        self._names: dict[str, Any] = {**_IN_SIGHT, _PLACES: (source, {})}
        self._kinds: dict[Value, type] = {}
        self._numbers = itertools.count()
        self._piece = Piece()
        self.constants: dict[Value, Any] = {}
        self.builtins: set[str] = set()
        """Those that the code may call, through other definitions too."""

    def constant(self, value: Any) -> Value:
        name = f"k{next(self._numbers)}"
        self._names[name] = self.constants[name] = value
        self._kinds[name] = type(value)
        return name

    def callee(self, function: Function) -> Value:
        """A constant that the compiled function replaces once it has been called."""
        name, names = f"k{next(self._numbers)}", self._names

        def first_call(*arguments: Any) -> Any:
            names[name] = function.compiled
            return function.compiled(*arguments)

        names[name] = first_call
        return name

    def parameter(self) -> Value:
        return f"v{next(self._numbers)}"

    def variable(self, kind: type | None = None) -> Value:
        """`kind` is the type that it is sure to have."""
        name = self.parameter()
        self._piece.own.add(name)
        if kind:
            self._kinds[name] = kind
        return name

    def use(self, value: Value) -> Value:
        """Notes that a value is read which another piece may have set."""
        if value not in self.constants:
            self._piece.used.add(value)
        return value

    def kind(self, value: Value) -> type | None:
        return self._kinds.get(value)

    def are(self, kind: type, *values: Value) -> str:
        """A test that the values are all of exactly this type."""
        if any(self._kinds.get(value, kind) is not kind for value in values):
            return "False"
        tests = [f"type({v}) is {kind.__name__}" for v in values if v not in self._kinds]
        return " and ".join(tests) or "True"

    def line(self, text: str) -> None:
        self._piece.lines.append(" " * self._piece.depth + text)
        self._piece.spans.append(self.at)

    def let(self, text: str, kind: type | None = None) -> Value:
        name = self.variable(kind)
        self.line(f"{name} = {text}")
        return name

    def shortcut(self, test: str, quick: str, general: str) -> Value:
        """The value of `general`, which `quick` gives without a call where `test` holds."""
        if test in ("True", "False"):
            return self.let(quick if test == "True" else general)
        return self.let(f"{quick} if {test} else {general}")

    def spend(self, steps: str) -> None:
        self.line(f"trial.steps += {steps}")
        self.line("if trial.steps > MAX_STEPS: trial.spend(0)")

    @contextlib.contextmanager
    def block(self, header: str) -> Iterator[None]:
        piece = self._piece
        self.line(f"{header}:")
        start = len(piece.lines)
        piece.depth += 1
        piece.height = max(piece.height, piece.depth)
        yield
        if len(piece.lines) == start:
            self.line("pass")
        piece.depth -= 1

    def piece(self, write: Callable[..., Value], *arguments: Any) -> Piece:
        """What `write` writes, set aside."""
        outer, piece = self._piece, Piece()
        self._piece = piece
        piece.result = write(*arguments)
        self._piece = outer
        return piece

    def paste(self, piece: Piece) -> Value:
        if piece.height > _MAX_HEIGHT:
            return self.let(self.lifted(piece).call())
        here, margin = self._piece, " " * self._piece.depth
        here.lines += [margin + line for line in piece.lines]
        here.spans += piece.spans
        here.own |= piece.own
        here.used |= piece.used
        here.height = max(here.height, here.depth + piece.height)
        return piece.result

    def function(self, piece: Piece, *parameters: Value) -> Function:
        return Function(piece, parameters, self._names, self.builtins)

    def lifted(self, piece: Piece, *parameters: Value) -> Lifted:
        free = sorted(piece.used - piece.own - set(parameters))
        return Lifted(self, self.callee(self.function(piece, *free, *parameters)), free)


class Lifted:
    """A piece made a function, which takes the variables around it as its first arguments."""

    def __init__(self, program: Program, name: Value, free: list[Value]) -> None:
        self._program, self._name, self._free = program, name, free

    def call(self, *arguments: Value) -> str:
        return f"{self._name}({', '.join([*self._given(), *arguments])})"

    def closure(self) -> str:
        return f"partial({self._name}, {', '.join(self._given())})"

    def _given(self) -> list[Value]:
        return ["trial", *map(self._program.use, self._free)]


def places_of(error: BaseException) -> list[Place]:
    """The parts of rules that were running when this was raised, the innermost last."""
    places, entry = [], error.__traceback__
    while entry:
        source, spans = entry.tb_frame.f_globals.get(_PLACES, (None, {}))
        if lines := spans.get(entry.tb_frame.f_code):
            # The first line of a function is its header.
            places.append((source, lines[entry.tb_lineno - 2]))
        entry = entry.tb_next
    return places


def listed(values: Iterable[str]) -> str:
    """The text of a tuple."""
    return f"({''.join([f'{value}, ' for value in values])})"
