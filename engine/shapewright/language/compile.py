"""Compiles a rule, once, to a function from input facts to output facts."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from shapewright.facts import ANY_TENSOR, DEAD, Fact, Open, Record, elements
from shapewright.facts.elements import Maybe
from shapewright.language import signature, statements
from shapewright.language import syntax as s
from shapewright.language.expressions import Compiler
from shapewright.language.operators import as_list, as_tensor
from shapewright.language.scope import Code, Scope
from shapewright.language.trial import Failure, Trial, Unreached
from shapewright.language.units import Unit


class Linker:
    """Compiles each top-level definition once. A subclass can watch which arms run."""

    def __init__(self) -> None:
        self._functions: WeakKeyDictionary[Unit, dict[str, Callable[..., Any]]]
        self._functions = WeakKeyDictionary()

    def arm(self, unit: Unit, node: s.Expression, code: Code) -> Code:
        """The code to run for one arm of an `if` or `match`."""
        return code

    def function(self, unit: Unit, name: str) -> Callable[..., Any] | None:
        """The definition that `name` means in `unit`, as a function of a trial and arguments."""
        found = unit.find(name)
        if found is None:
            return None
        home, definition = found
        compiled = self._functions.setdefault(home, {})
        if name not in compiled:
            compiled[name] = self._compile(home, definition)
        return compiled[name]

    def _compile(self, unit: Unit, definition: s.Definition) -> Callable[..., Any]:
        scope = Scope()
        for parameter in definition.parameters:
            scope.bind(parameter)
        body = Compiler(unit, self).expression(definition.body, scope)
        room = scope.blank_frame()[len(definition.parameters) + 1 :]

        def call(trial: Trial, *arguments: Any) -> Any:
            trial.spend(1)
            return body([trial, *arguments, *room])

        return call


LINKER = Linker()


class Outputs(NamedTuple):
    facts: tuple[Fact, ...]
    ports: Mapping[str, int]
    """Where each output of the signature starts among the facts."""
    complete: bool
    """False if a variadic output has an unknown number of members, so more may follow."""
    when: tuple[Maybe, ...]
    """Per output, the condition under which it is computed at all. Empty if always."""


class CompiledRule:
    def __init__(self, unit: Unit, rule: s.Rule, linker: Linker = LINKER) -> None:
        compiler, scope = Compiler(unit, linker), Scope()
        self.where = compiler.where(rule.at)
        self.role: str = rule.role
        self.node_fields = _node_fields(rule)
        self._ports: tuple[s.Port, ...] = rule.outputs
        self._node = scope.bind("node")
        scope.dtypes = signature.dtype_variables(rule.inputs + rule.outputs)
        self._attributes = signature.attributes(compiler, rule, scope)
        self._inputs = signature.inputs(compiler, rule, scope)
        self._body = statements.sequence(
            compiler, rule.statements, scope, lambda inner: self._outputs(compiler, inner)
        )
        self._frame = scope.blank_frame()

    def _outputs(self, compiler: Compiler, scope: Scope) -> Code:
        codes = [signature.output(compiler, port, scope) for port in self._ports]
        if any(port.when for port in self._ports):
            always = s.Name("true", (1, 1))
            codes += [compiler.expression(port.when or always, scope) for port in self._ports]
        return lambda frame: tuple([code(frame) for code in codes])

    def apply(
        self,
        trial: Trial,
        attrs: Mapping[str, Any],
        inputs: Sequence[Fact | None],
        node: Record | None = None,
    ) -> Outputs:
        """The outputs, with the conditions and effects left in `trial`.

        Raises Failure, Unreached or Overrun, and TypeError for a value of the wrong kind.
        """
        frame = self._frame.copy()
        frame[0], frame[self._node] = trial, node
        try:
            self._attributes(frame, attrs)
            self._inputs(frame, inputs)
            results = self._body(frame)
        except Failure as failure:
            failure.where = failure.where or self.where
            raise
        if results is DEAD:
            raise Unreached
        return self._flatten(results)

    def _flatten(self, results: tuple[Any, ...]) -> Outputs:
        facts: list[Fact] = []
        ports: dict[str, int] = {}
        for port, result in zip(self._ports, results, strict=False):
            ports[port.name] = len(facts)
            if port.arity != "...":
                facts.append(ANY_TENSOR if result is None else as_tensor(result))
            elif isinstance(members := as_list(result), Open):
                return Outputs((*facts, *map(as_tensor, members.head)), ports, False, ())
            else:
                facts += map(as_tensor, members)
        tests = [t if type(t) is tuple else (t,) for t in results[len(self._ports) :]]
        when = tuple([elements.truth(test) for group in tests for test in group])
        return Outputs(tuple(facts), ports, True, when)


def _node_fields(rule: s.Rule) -> tuple[str, ...]:
    """The fields of `node` that the rule reads, which must then be part of a memo's key."""
    code = (rule.inputs, rule.attributes, rule.outputs, rule.statements)
    fields = [n for n in s.walk(code) if isinstance(n, s.Field) and isinstance(n.base, s.Name)]
    return tuple(sorted({field.name for field in fields if field.base[0] == "node"}))
