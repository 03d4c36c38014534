"""Checks the declarations of a file. All faults are collected."""

from __future__ import annotations

import graphlib
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, Final, NamedTuple

from shapewright.errors import suggestion
from shapewright.facts.dtypes import DTYPES
from shapewright.language import syntax as s
from shapewright.language.check import calls, patterns
from shapewright.language.check import types as t
from shapewright.language.check.checker import Closure, Names, Observer, Shared, Variable
from shapewright.language.check.expressions import NODE, Inference, type_of
from shapewright.language.check.types import Type
from shapewright.language.syntax.names import KINDS, dtype_variables
from shapewright.language.syntax.source import Fault, Lint, Place
from shapewright.language.syntax.unit import Unit

PROPERTIES: Final[Mapping[str, Type]] = {
    "addresses": t.RECORD,
    "branches": t.BOOL,
    "builds_shape": t.BOOL,
    "lanes": t.list_of(t.RECORD),
    "macs": t.SIZE,
    "pure": t.BOOL,
    "relabels": t.TENSOR,
    "repeats": t.RECORD,
    "reshapes": t.BOOL,
    "runs": t.RECORD,
    "shaped_by": t.SIZE,
}
"""What a rule can declare, and the type of each."""

ROLES: Final = ("input", "variable", "merge", "enter", "next", "leave")

_KIND_TYPES: Final = {
    "int": t.SIZE,
    "float": t.NUMBER,
    "bool": t.BOOL,
    "string": t.TEXT,
    "type": t.DTYPE,
    "shape": t.SHAPE,
    "tensor": t.TENSOR,
    "function": t.FUNCTION,
}
_WHEN: Final = t.either(t.BOOL, t.list_of(t.BOOL))


class Findings(NamedTuple):
    """What some of a file's declarations show, whatever the others do."""

    faults: Sequence[Fault]
    unlike: Sequence[tuple[Lint, Fault]]
    """Branches of different types, which another declaration may yet tell apart."""
    settled: Set[Place]
    callees: Mapping[str, set[str]]


def check(unit: Unit) -> list[Fault]:
    """The faults of a file, in the order of their places."""
    return concluded(unit, [examine(unit, unit.module)])


def examine(unit: Unit, declarations: s.Module, observer: Observer | None = None) -> Findings:
    shared = Shared(observer)
    whole = RuleChecker(unit, shared)
    callees: dict[str, set[str]] = {}
    for definition in declarations.definitions:
        checker = whole.part()
        calls.define(checker, Closure(unit, definition, Names()))
        callees[definition.name] = checker.callees
    for rule in declarations.rules:
        whole.part().rule(rule)
    own = [pair for pair in shared.unlike if pair[0].source == unit.source]
    unlike = _unsettled(own, shared.settled)
    return Findings([*whole.faults, *shared.lints], unlike, shared.settled, callees)


def concluded(unit: Unit, findings: Sequence[Findings]) -> list[Fault]:
    """The faults of a file, from the findings of all its declarations."""
    whole = RuleChecker(unit, Shared())
    whole.unique(unit.module.definitions, "definition")
    whole.recursion({name: called for each in findings for name, called in each.callees.items()})
    faults = [*whole.faults, *[fault for each in findings for fault in each.faults]]
    # In a file of definitions alone, it is for the importers to use what the branches give.
    if unit.module.rules:
        settled = {place for each in findings for place in each.settled}
        unlike = _unsettled([pair for each in findings for pair in each.unlike], settled)
        faults += [lint._replace(related=other) for lint, other in unlike]
    distinct = {(fault.at, fault.message): fault for fault in reversed(faults)}
    return sorted(distinct.values(), key=lambda fault: fault.at)


def _unsettled(
    pairs: Iterable[tuple[Lint, Fault]], settled: Set[Place]
) -> list[tuple[Lint, Fault]]:
    return [(a, b) for a, b in pairs if settled.isdisjoint([a[:2], b[:2]])]


def check_sample(unit: Unit, node: s.Port | s.Expression) -> list[Fault]:
    """The faults of a tensor or a value that is spelt as in an example."""
    checker = RuleChecker(unit, Shared())
    checker.samples((node,))
    return checker.faults


def attribute_faults(unit: Unit, rule: s.Rule, name: str, value: object) -> list[Fault]:
    """Where a rule may fail because a node gives an attribute this value."""

    def faults(found: Type) -> set[Fault]:
        checker = RuleChecker(unit, Shared(), in_call=True)
        checker.rule(rule.set(examples=()), {name: found})
        return {*checker.faults, *checker.shared.suspects}

    return sorted(faults(type_of(value)) - faults(t.NOTHING), key=lambda fault: fault.at)


class RuleChecker(Inference):
    def part(self) -> RuleChecker:
        """A checker for one declaration, whose faults are this one's."""
        self.shared.steps = 0
        checker = RuleChecker(self.unit, self.shared)
        checker.faults = self.faults
        return checker

    def unique(self, items: Iterable[Any], what: str) -> None:
        seen: dict[str, Any] = {}
        for item in items:
            if (first := seen.setdefault(item.name, item)) is not item:
                earlier = Fault(self.unit.source, first.at, "the first is here")
                self.fault(item.at, f"a second {what} named `{item.name}`", earlier)

    def recursion(self, callees: Mapping[str, set[str]]) -> None:
        try:
            graphlib.TopologicalSorter(callees).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            message = f"a definition cannot call itself: {' -> '.join(cycle)}"
            self.fault(self.unit.definitions[cycle[0]].at, message)

    def rule(self, rule: s.Rule, given: Mapping[str, Type] | None = None) -> None:
        """`given` are the types of attributes that a node really has."""
        if rule.role and rule.role not in ROLES:
            self.fault(rule.at, f"`{rule.role}` is not a role; they are {', '.join(ROLES)}")
        self.unique([*rule.inputs, *rule.attributes], "input or attribute")
        self.unique(rule.outputs, "output")
        names = Names({"node": Variable(NODE, s.NOWHERE)})
        for attribute in rule.attributes:
            found = (given or {}).get(attribute.name) or self._attribute(attribute, names)
            self._bind(attribute, found, names)
        self._inputs(rule.inputs, names)
        self.statements(rule.statements, names)
        for port in rule.outputs:
            self._output(port, names)
        for hint in rule.givens:
            self.expect(hint, t.BOOL, "`given`", names.copy())
        for quirk in rule.quirks:
            if quirk.test:
                self.expect(quirk.test, t.BOOL, "`when`", names.copy())
        self._declarations(rule, names)
        for example in rule.examples:
            if example.op and example.op not in rule.ops:
                self.fault(example.at, f"this rule is not for `{example.op}`")
            for setting in example.settings:
                self.observe(setting, t.ANY, names)
            self.samples([*example.inputs, *example.settings, *example.outputs])

    def samples(self, nodes: Iterable[s.Port | s.Setting | s.Expression]) -> None:
        # What an example passes to a definition says nothing of what a rule does.
        checker = Inference(self.unit, Shared(self.shared.observer, self.shared.closures))
        checker.faults, checker.in_example = self.faults, True
        for node in nodes:
            for part in s.children(node) if isinstance(node, s.Port | s.Setting) else (node,):
                checker.infer(part, Names())

    def _bind(self, node: s.Port | s.Attribute, found: Type, names: Names) -> None:
        patterns.bind(self, s.Name(node.name, self.unit.source.word_at(node.at)), found, names)

    def _attribute(self, attribute: s.Attribute, names: Names) -> Type:
        """With no domain it may be anything, but the rule must work with its default."""
        stated = self._domain(attribute.choices) if attribute.choices else t.ANY
        if not attribute.default:
            return stated
        default = self.infer(attribute.default, names.copy())
        return t.each_of(
            [(stated, self.place(attribute)), (default, self.place(attribute.default))]
        )

    def _domain(self, choices: Sequence[s.Choice]) -> Type:
        found = [self._choice(choice) for choice in choices]
        # Among other choices, `bool` is the dtype.
        is_mixed = len(choices) > 1
        return t.either(*[t.DTYPE if each is t.BOOL and is_mixed else each for each in found])

    def _choice(self, choice: s.Choice) -> Type:
        if isinstance(choice, s.Literal):
            return type_of(choice.value)
        if isinstance(choice, s.ListKind):
            if not isinstance(choice.length, int | None):
                self.fault(choice.at, "the length of a list must be a whole number")
            return t.list_of(self._domain(choice.choices))
        if choice.least and not isinstance(choice.least, s.Literal):
            self.fault(choice.at, "the least value of a domain must be a number")
        if choice.name not in KINDS and choice.name not in DTYPES:
            hint = suggestion(choice.name, [*KINDS, *DTYPES])
            self.fault(choice.at, f"`{choice.name}` is neither a kind nor a dtype{hint}")
        return _KIND_TYPES.get(choice.name, t.DTYPE if choice.name in DTYPES else t.ANY)

    def _inputs(self, ports: Sequence[s.Port], names: Names) -> None:
        taken = {*names.variables, *dtype_variables(ports)}
        for port in ports:
            if isinstance(port.dtype, s.Name) and port.dtype.name in dtype_variables([port]):
                names.variables.setdefault(port.dtype.name, Variable(t.DTYPE, port.dtype.at))
        for port in ports:
            if port.number:
                self.infer(port.number, names.copy())
        for port in ports:
            if port.name in taken or port.name in names.variables:
                self.fault(port.at, f"`{port.name}` is already a name in this signature")
            parts = zip(
                (port.dtype, port.shape, port.value, port.holds),
                t.TENSOR_FIELDS.values(),
                strict=True,
            )
            for pattern, found in parts:
                if pattern:
                    patterns.match(self, pattern, found, names)
            # A pattern may take over the input's name.
            if port.name not in names.variables:
                self._bind(port, t.TENSORS if port.arity == "..." else t.TENSOR, names)

    def _output(self, port: s.Port, names: Names) -> None:
        user, is_list = f"the output `{port.name}`", port.arity == "..."
        is_whole = port.dtype is None and port.shape is None
        if port.dtype and not s.is_name(port.dtype, "none"):
            self.expect(port.dtype, t.DTYPE, user, names)
        if port.shape:
            self.items(port.shape.items, t.SIZE, "an axis", names)
        if port.number:
            self.expect(port.number, t.SIZE, f"the number of `{port.name}`", names.copy())
        if port.holds:
            self.settle(self.infer(port.holds, names))
        if port.when:
            self.expect(port.when, _WHEN, "`when`", names)
        if port.value and not is_whole:
            self.expect(port.value, t.ELEMENTS, f"the value of `{port.name}`", names.copy())
        elif port.value and not s.is_name(port.value, "none"):
            self.expect(port.value, t.TENSORS if is_list else t.TENSOR, user, names)

    def _declarations(self, rule: s.Rule, outer: Names) -> None:
        self.unique(rule.declarations, "declaration")
        names = outer.copy()
        for port in rule.outputs:
            if port.name not in names.variables:
                self._bind(port, t.TENSORS if port.arity == "..." else t.TENSOR, names)
        for name, value, at in rule.declarations:
            if name not in PROPERTIES:
                self.fault(at, f"`{name}` cannot be declared{suggestion(name, PROPERTIES)}")
            if not s.is_name(value, "none"):
                self.expect(value, PROPERTIES.get(name, t.ANY), f"`{name}`", names.copy())
