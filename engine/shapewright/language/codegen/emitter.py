"""What the compilers of expressions, patterns, statements and signatures share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Protocol

from shapewright.language import syntax as s
from shapewright.language.codegen.program import Function, Lifted, Program, Value, listed
from shapewright.language.syntax.unit import Unit


class Environment:
    """The names in sight at one point of a rule."""

    def __init__(self, outer: Environment | None = None) -> None:
        self.values: dict[str, Value] = dict(outer.values) if outer else {}
        self.functions: dict[str, Lifted] = dict(outer.functions) if outer else {}
        self.dtypes: set[str] = set(outer.dtypes) if outer else set()


class Linking(Protocol):
    """What a rule's code needs from outside itself. `rules.Linker` describes each part."""

    reports_checks: bool
    reports_operands: bool

    def arm(self, unit: Unit, node: s.Expression) -> Callable[[], object] | None: ...

    def function(self, unit: Unit, name: str) -> Function | None: ...


class Emitter(ABC):
    def __init__(self, unit: Unit, linker: Linking) -> None:
        self.unit, self.linker, self.code = unit, linker, Program(unit.source)

    @abstractmethod
    def expression(self, node: s.Expression, scope: Environment) -> Value:
        """Writes the lines that compute an expression, and names the result."""

    def where(self, at: s.Span) -> str:
        return f"{self.unit.source.name}:{at[0]}"

    def checked(self) -> None:
        """Marks a check that may pass without the trial hearing of it."""
        if self.linker.reports_checks:
            self.code.line("trial.admit(True)")

    def observed(self, *operands: Value) -> None:
        """Marks a place in the rule where these values meet."""
        if self.linker.reports_operands:
            self.code.line(f"trial.observe({self.code.constant(object())}, {listed(operands)})")
