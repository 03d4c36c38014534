"""Compiles a rule, once, to a function from input facts to output facts."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from shapewright.facts import ANY_TENSOR, DEAD, Fact, Open, Record, elements
from shapewright.facts.elements import Maybe
from shapewright.graph import registry
from shapewright.language import syntax as s
from shapewright.language.codegen import signature, statements
from shapewright.language.codegen.emitter import Environment
from shapewright.language.codegen.expressions import Compiler
from shapewright.language.codegen.program import Function, Value, listed
from shapewright.language.runtime.arguments import Binder
from shapewright.language.runtime.operators import as_list, as_tensor
from shapewright.language.runtime.trial import Failure, Trial, Unreached
from shapewright.language.syntax.names import dtype_variables
from shapewright.language.syntax.unit import Unit


class Linker:
    """Compiles each top-level definition once. A subclass can watch which arms run.

    With `reports_checks`, the trial is asked to admit even what plainly holds. With
    `reports_operands`, its `observe` gets those of each operator, call, list and pattern.
    """

    def __init__(self, reports_checks: bool = False, reports_operands: bool = False) -> None:
        self.reports_checks, self.reports_operands = reports_checks, reports_operands
        self._functions: WeakKeyDictionary[Unit, dict[str, Function]] = WeakKeyDictionary()

    def arm(self, unit: Unit, node: s.Expression) -> Callable[[], object] | None:
        """What to call whenever one arm of an `if` or `match` runs."""
        return None

    def function(self, unit: Unit, name: str) -> Function | None:
        """The definition that `name` means in `unit`, as a function of a trial and arguments."""
        found = unit.find(name)
        if found is None:
            return None
        home, definition = found
        compiled = self._functions.setdefault(home, {})
        if name not in compiled:
            compiled[name] = self.compile(home, definition)
        return compiled[name]

    def compile(self, unit: Unit, definition: s.Definition) -> Function:
        compiler = Compiler(unit, self)
        body, parameters = statements.definition(compiler, definition, Environment())
        return compiler.code.function(body, *parameters)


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
        compiler, scope = Compiler(unit, linker), Environment()
        self.where = compiler.where(rule.at)
        self.role: str = rule.role
        self.node_fields = _node_fields(rule)
        self.reads_place = "name" in self.node_fields or "device" in self.node_fields
        """Whether its result for one node may differ from that for an equal node elsewhere."""
        self._ports: tuple[s.Port, ...] = rule.outputs
        self._positions = {port.name: i for i, port in enumerate(rule.outputs)}
        self._is_flat = not any(port.when or port.arity == "..." for port in rule.outputs)
        self._binder = Binder(rule) if registry.named(rule.dialect).has_named_arguments else None
        code = compiler.code
        code.at = rule.at
        attrs, inputs, node = code.parameter(), code.parameter(), code.parameter()
        scope.values["node"] = node
        scope.dtypes = dtype_variables(rule.inputs + rule.outputs)

        def write() -> Value:
            signature.attributes(compiler, rule, scope, attrs)
            signature.inputs(compiler, rule, scope, inputs)
            return statements.sequence(
                compiler, rule.statements, scope, lambda inner: self._outputs(compiler, inner)
            )

        self._body = code.function(code.piece(write), attrs, inputs, node).compiled
        self.may_write = "write" in code.builtins

    def _outputs(self, compiler: Compiler, scope: Environment) -> Value:
        values = [signature.output(compiler, port, scope) for port in self._ports]
        if any(port.when for port in self._ports):
            always = s.Name("true", s.NOWHERE)
            values += [compiler.expression(port.when or always, scope) for port in self._ports]
        return compiler.code.let(listed(values))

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
        if self._binder:
            attrs, inputs = self._binder.bind(attrs, inputs)
        try:
            results = self._body(trial, attrs, inputs, node)
        except Failure as failure:
            # A step of another file serves many rules, so its line alone would say too little.
            if failure.where.rpartition(":")[0] != self.where.rpartition(":")[0]:
                failure.where = ", in ".join(filter(None, (self.where, failure.where)))
            raise
        if results is DEAD:
            raise Unreached
        if self._is_flat and len(results) == 1 and type(results[0]) is Fact:
            return tuple.__new__(Outputs, (results, self._positions, True, ()))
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


class CompiledDeclaration(CompiledRule):
    """Gives what a rule declares, as the contents of its one output."""

    def __init__(self, unit: Unit, rule: s.Rule, declaration: s.Declaration) -> None:
        self._value = declaration.value
        super().__init__(unit, rule)

    def _outputs(self, compiler: Compiler, scope: Environment) -> Value:
        outputs = {port.name: signature.output(compiler, port, scope) for port in self._ports}
        scope.values = outputs | scope.values
        value = compiler.expression(self._value, scope)
        return compiler.code.let(
            f"({compiler.code.constant(ANY_TENSOR)}._replace(contents={value}),)"
        )

    def _flatten(self, results: tuple[Any, ...]) -> Outputs:
        return Outputs(results, {}, True, ())


def _node_fields(rule: s.Rule) -> tuple[str, ...]:
    """The fields of `node` that the rule reads."""
    code = (rule.inputs, rule.attributes, rule.outputs, rule.statements, rule.declarations)
    fields = [n for n in s.walk(code) if isinstance(n, s.Field) and isinstance(n.base, s.Name)]
    return tuple(sorted({field.name for field in fields if field.base[0] == "node"}))
