"""Static checks: unbound names, arity, duplicates and recursion. All faults are collected."""

from __future__ import annotations

import graphlib
import inspect
import math
from collections.abc import Iterable, Sequence
from typing import Any, Final

from shapewright.errors import suggestion
from shapewright.facts.dtypes import DTYPES
from shapewright.language import syntax as s
from shapewright.language.runtime.builtins import BUILTINS
from shapewright.language.syntax.names import (
    CONSTANTS,
    KINDS,
    NODE_FIELDS,
    bound_names,
    dtype_variables,
)
from shapewright.language.syntax.source import Fault
from shapewright.language.syntax.unit import Unit

PROPERTIES: Final = ("builds_shape", "macs", "pure", "relabels", "runs")
ROLES: Final = ("input", "variable", "merge", "enter", "next", "leave")


def check(unit: Unit) -> list[Fault]:
    checker = _Checker(unit)
    checker.unique(unit.module.definitions, "definition")
    for definition in unit.module.definitions:
        checker.definition(definition, set(), {})
    for rule in unit.module.rules:
        checker.rule(rule)
    checker.recursion()
    return sorted(checker.faults, key=lambda fault: fault.at)


def check_sample(unit: Unit, node: s.Port | s.Expression) -> list[Fault]:
    """The faults of a tensor or a value that is spelt as in an example."""
    checker = _Checker(unit)
    checker.guessing = True
    checker.visit(node, set(), {})
    return checker.faults


class _Checker:
    """`names` are the variables in sight, and `local` the arity of each local definition."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.faults: list[Fault] = []
        self.calls: dict[str, set[str]] = {name: set() for name in unit.definitions}
        self.callees: set[str] = set()
        self.guessing = False

    def fault(self, at: s.Span, message: str, related: Fault | None = None) -> None:
        self.faults.append(Fault(self.unit.source, at, message, related))

    def unique(self, items: Iterable[Any], what: str) -> None:
        seen: dict[str, Any] = {}
        for item in items:
            if (first := seen.setdefault(item.name, item)) is not item:
                earlier = Fault(self.unit.source, first.at, "the first is here")
                self.fault(item.at, f"a second {what} named `{item.name}`", earlier)

    def recursion(self) -> None:
        try:
            graphlib.TopologicalSorter(self.calls).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            message = f"a definition cannot call itself: {' -> '.join(cycle)}"
            self.fault(self.unit.definitions[cycle[0]].at, message)

    def definition(self, node: s.Definition, names: set[str], local: dict[str, int]) -> None:
        if self.unit.definitions.get(node.name) is node:
            self.callees = self.calls[node.name]
        parameters = {each.name for each in node.parameters}
        if len(parameters) < len(node.parameters):
            self.fault(node.at, f"`{node.name}` has two parameters of one name")
        self.visit(node.body, names | parameters, local)

    def rule(self, rule: s.Rule) -> None:
        self.callees = set()
        if rule.role and rule.role not in ROLES:
            self.fault(rule.at, f"`{rule.role}` is not a role; they are {', '.join(ROLES)}")
        self.unique([*rule.inputs, *rule.attributes], "input or attribute")
        self.unique(rule.outputs, "output")
        names = {"node"}
        for attribute in rule.attributes:
            self.choices(attribute.choices)
            self.visit(attribute.default, names, {})
            names.add(attribute.name)
        names |= dtype_variables(rule.inputs)
        self.visit(tuple(port.number for port in rule.inputs), names, {})
        self.inputs(rule.inputs, names)
        local = self.statements(rule.statements, names, {})
        self.visit((*[port[2:8] for port in rule.outputs], rule.givens), names, local)
        self.visit(tuple(quirk.test for quirk in rule.quirks), names, local)
        self.unique(rule.declarations, "declaration")
        for name, value, at in rule.declarations:
            if name not in PROPERTIES:
                self.fault(at, f"`{name}` cannot be declared{suggestion(name, PROPERTIES)}")
            self.visit(value, names | {port.name for port in rule.outputs}, local)
        for example in rule.examples:
            if example.op and example.op not in rule.ops:
                self.fault(example.at, f"this rule is not for `{example.op}`")
            # In an example, a name that nothing binds is a size.
            self.guessing = True
            self.visit(example, set(), {})
            self.guessing = False

    def inputs(self, ports: Sequence[s.Port], names: set[str]) -> None:
        for port in ports:
            if port.name in names:
                self.fault(port.at, f"`{port.name}` is already a name in this signature")
            for pattern in (port.dtype, port.shape, port.value, port.holds):
                self.pattern(pattern, names, {})
            names.add(port.name)

    def choices(self, choices: Sequence[s.Choice]) -> None:
        for choice in choices:
            if isinstance(choice, s.ListKind):
                self.choices(choice.choices)
                if not isinstance(choice.length, int | None):
                    self.fault(choice.at, "the length of a list must be a whole number")
            elif isinstance(choice, s.Kind):
                if choice.name not in {*KINDS, *DTYPES}:
                    hint = suggestion(choice.name, [*KINDS, *DTYPES])
                    self.fault(choice.at, f"`{choice.name}` is neither a kind nor a dtype{hint}")
                if choice.least and not isinstance(choice.least, s.Literal):
                    self.fault(choice.at, "the least value of a domain must be a number")

    def statements(
        self, statements: Sequence[s.Statement], names: set[str], outer: dict[str, int]
    ) -> dict[str, int]:
        local = dict(outer)
        for node in statements:
            if isinstance(node, s.Definition):
                self.definition(node, names, local)
                local[node.name] = len(node.parameters)
            elif isinstance(node, s.Equation | s.Choose):
                self.visit(node[1:], names, local)
                self.pattern(node.pattern, names, local)
            else:
                self.visit(tuple(node), names, local)
        return local

    def pattern(self, node: Any, names: set[str], local: dict[str, int]) -> None:
        """Checks a pattern, and adds its names."""
        if isinstance(node, s.ListOf):
            runs = [part for part in node.items if isinstance(part, s.Run)]
            if sum(run.length is None for run in runs) > 1:
                self.fault(node.at, "only one run of a pattern may leave its length unstated")
            self.visit(tuple(run.length for run in runs), names, local)
            for part in node.items:
                self.pattern(part.items if isinstance(part, s.Run) else part, names, local)
        elif isinstance(node, s.Name):
            names.update(bound_names(node))
        else:
            self.visit(node, names, local)

    def visit(self, node: Any, names: set[str], local: dict[str, int]) -> None:
        match node:
            case s.Name(name, at):
                self.variable(name, at, names)
            case s.Field(s.Name("node"), name, at) if "node" in names:
                if name not in NODE_FIELDS:
                    self.fault(at, f"a node has only the fields {', '.join(NODE_FIELDS)}")
            case s.Run(_, length, at) if length is not None:
                self.fault(at, "only a pattern can state the length of a run")
            case s.FunctionCall():
                self.call(node, local)
                self.visit(node.arguments, names, local)
            case s.Block(statements, result):
                inner = set(names)
                self.visit(result, inner, self.statements(statements, inner, local))
            case s.Comprehension(item, generators):
                inner = set(names)
                for generator in generators:
                    self.visit(generator.source, inner, local)
                    self.pattern(generator.pattern, inner, local)
                    self.visit(generator.test, inner, local)
                self.visit(item, inner, local)
            case s.Arm(pattern, result):
                self.arm(pattern)
                self.pattern(pattern, inner := set(names), local)
                self.visit(result, inner, local)
            case s.Iterate(pattern, entry, test, step):
                self.visit(entry, names, local)
                self.pattern(pattern, inner := set(names), local)
                self.visit((test, step), inner, local)
            case tuple():
                for child in s.children(node):
                    self.visit(child, names, local)

    def variable(self, name: str, at: s.Span, names: set[str]) -> None:
        if name == "_":
            self.fault(at, "`_` can only stand in a pattern")
        elif name == "node" and name in names:
            self.fault(at, f"use a field of `node`: {', '.join(NODE_FIELDS)}")
        elif name not in names and name not in CONSTANTS and not self.guessing:
            self.fault(at, f"`{name}` is not bound{suggestion(name, [*names, *CONSTANTS])}")

    def arm(self, pattern: s.Expression) -> None:
        if not isinstance(pattern, s.ListOf):
            return
        parts = [p.items if isinstance(p, s.Run) and not p.length else p for p in pattern.items]
        names = [p.name for p in parts if isinstance(p, s.Name) and p.name not in CONSTANTS]
        bound = [name for name in names if name != "_"]
        if len(names) < len(parts) or len(set(bound)) < len(bound):
            self.fault(
                pattern.at, "an arm tests only a list's length, so its items must be new names"
            )

    def call(self, node: s.FunctionCall, local: dict[str, int]) -> None:
        least: float
        most: float
        if node.name in local:
            least = most = local[node.name]
        elif found := self.unit.find(node.name):
            least = most = len(found[1].parameters)
            if found[0] is self.unit:
                self.callees.add(node.name)
        elif node.name in BUILTINS:
            least, most = _builtin_arity(node.name)
        else:
            units = (self.unit, *self.unit.imports)
            known = [*local, *BUILTINS, *[name for unit in units for name in unit.definitions]]
            self.fault(node.at, f"`{node.name}` is not defined{suggestion(node.name, known)}")
            return
        if any(isinstance(argument, s.Run) for argument in node.arguments):
            if most < math.inf:
                self.fault(node.at, f"`{node.name}` takes a fixed number of arguments, not a run")
        elif not least <= len(node.arguments) <= most:
            wanted = f"{least} or more" if most == math.inf else f"{least} to {most}"
            wanted = str(least) if least == most else wanted
            self.fault(
                node.at, f"`{node.name}` takes {wanted} arguments, not {len(node.arguments)}"
            )


def _builtin_arity(name: str) -> tuple[float, float]:
    _trial, *parameters = inspect.signature(BUILTINS[name]).parameters.values()
    fixed = [p for p in parameters if p.kind is not p.VAR_POSITIONAL]
    required = sum(p.default is p.empty for p in fixed)
    return required, len(fixed) if len(fixed) == len(parameters) else math.inf
