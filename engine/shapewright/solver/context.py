"""What all the scopes of one solve share: the rules, the memo, the cells and the calls."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from shapewright.errors import ShapewrightError
from shapewright.facts import ANY_TENSOR, UNKNOWN, Cell, Fact, Record, variants
from shapewright.facts.elements import Maybe
from shapewright.facts.limits import axis_limits
from shapewright.graph import FunctionRef, Graph, Model, Node, registry
from shapewright.language import RuleSet
from shapewright.language.codegen.rules import CompiledRule, Outputs
from shapewright.language.runtime.trial import (
    LATEST,
    MISUSES,
    VALUE_LIMIT,
    Caveat,
    Failure,
    Trial,
    Unreached,
)
from shapewright.sizes import Condition
from shapewright.solver.cells import CellStore, escapes, loses_handle
from shapewright.solver.constraints.naming import has_unknowns
from shapewright.solver.loops import iteration
from shapewright.solver.outcome import CallFailure, Outcome, Problem, ProblemKind
from shapewright.solver.plan import Plan

Inputs = tuple[Fact | None, ...]


class _Compiled(dict[tuple[str, int | None], CompiledRule | None]):
    """The rule for each op and version, which every node looks up."""

    def __init__(self, rules: RuleSet) -> None:
        self._rules = rules

    def __missing__(self, key: tuple[str, int | None]) -> CompiledRule | None:
        entry = self._rules.find(*key)
        return self.setdefault(key, entry.compiled if entry else None)


class Caller(Protocol):
    """Solves the bodies of functions, which in turn need the context."""

    stack: list[str]
    ports: dict[FunctionRef, Mapping[str, int]]

    def refill(self) -> None: ...
    def bodies(self) -> list[Any]: ...
    def arity(self, context: Context, function: FunctionRef) -> tuple[int, int]: ...
    def call(
        self,
        context: Context,
        trial: Trial,
        function: FunctionRef,
        arguments: Sequence[Fact | None],
    ) -> tuple[Fact, ...]: ...


class Context:
    """Also the host that rules see."""

    def __init__(self, model: Model, rules: RuleSet, value_limit: int, calls: Caller) -> None:
        self.model, self.rules, self.value_limit = model, rules, value_limit
        self.relations: frozenset[Condition] = frozenset()
        """What the user assumes of the sizes, which holds inside every function too."""
        self.cells = CellStore()
        self.calls = calls
        self.compiled = _Compiled(rules)
        self._roles: dict[str, str] = {}
        self._memo: dict[tuple[Any, ...], Outcome] = {}
        self.generation = variants.generation()

    def inherit(self, earlier: Context) -> None:
        """Follows the context of the model before an edit, whose memo serves while it is of use."""
        self.relations = earlier.relations
        same = earlier.generation == self.generation
        same &= earlier.model.functions is self.model.functions
        if same and len(earlier._memo) < 10_000 + 4 * len(self.model.graph.nodes):
            self._memo = earlier._memo

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "compiled": _Compiled(self.rules), "_memo": {}}

    def plan(self, graph: Graph) -> Plan:
        roles = {op: self.role(op) for op in {node.op for node in graph.nodes.values()}}
        return Plan(graph, roles, functools.partial(_loop_of, self.rules), self.model.source)

    def role(self, op: str) -> str:
        if op not in self._roles:
            entry = self.rules.find(op)
            self._roles[op] = entry.rule.role if entry else ""
        return self._roles[op]

    def rule(self, node: Node) -> CompiledRule | None:
        return self.compiled[node.op, node.version]

    def follows_only_as_shape(self, node: Node) -> bool:
        """Whether its value is computed though constants are not propagated."""
        entry = None if self.value_limit else self.rules.find(node.op, node.version)
        return entry is not None and "builds_shape" in entry.declarations

    def apply(self, rule: CompiledRule | None, node: Node, inputs: Inputs, scope: str) -> Outcome:
        """What a node's rule, or else the function of its op's name, makes of its inputs."""
        place = (scope, node.name, node.device) if rule and rule.reads_place else None
        count = node.outputs and len(node.outputs)
        key = (node.op, node.version, rule, node.attrs.key, inputs, count, place)
        outcome = self._memo.get(key)
        if outcome is None or (outcome.reads and not self.cells.still_hold(outcome.reads)):
            outcome = self._memo[key] = self._outcome(rule, node, inputs, scope)
        return outcome

    def _outcome(
        self, rule: CompiledRule | None, node: Node, inputs: Inputs, scope: str
    ) -> Outcome:
        own, limit = len(node.inputs), self.value_limit
        if not limit and self.follows_only_as_shape(node):
            limit = VALUE_LIMIT
        captures: Any = inputs[own:]
        trial = Trial(self, limit, len(self.calls.stack), captures)
        try:
            if rule:
                view = node_view(rule, node, scope, self.rules) if rule.node_fields else None
                outputs = rule.apply(trial, node.attrs.fields, inputs[:own], view)
            elif node.op in self.model.functions:
                function = FunctionRef(node.op, node.attrs)
                facts = self.calls.call(self, trial, function, inputs)
                ports = self.calls.ports[function]
                outputs = Outputs(tuple([fact or ANY_TENSOR for fact in facts]), ports, True, ())
            else:
                return _nothing_known(node, inputs, trial, "no rule", self._lack_of_rule(node))
        except Unreached:
            return Outcome(dead=True, reads=tuple(trial.reads.items()))
        except Failure as failure:
            return _nothing_known(node, inputs, trial, "error", failure)
        except ShapewrightError:
            raise
        except MISUSES as misuse:
            cause = self._diagnosed(misuse, node, inputs[:own])
            return _nothing_known(node, inputs, trial, "not applied", cause)
        if loses_handle(outputs.facts):
            trial.effects += escapes(inputs, declared_too=False)
        return _succeeded(node, outputs, trial)

    def _lack_of_rule(self, node: Node) -> Failure:
        dialect = registry.find(self.model.dialect)
        is_versioned = dialect and dialect.has_opsets and node.version is not None
        return Failure("has no rule" + (f" at opset {node.version}" if is_versioned else ""))

    def _diagnosed(self, misuse: Exception, node: Node, inputs: Inputs) -> Failure:
        from shapewright.language.library.misuse import diagnosed

        entry = self.rules.find(node.op, node.version)
        return (
            diagnosed(misuse, entry, node.attrs.fields, inputs) if entry else Failure(str(misuse))
        )

    def call(self, trial: Trial, function: FunctionRef, arguments: Sequence[Fact]) -> Any:
        return self.calls.call(self, trial, function, arguments)

    def arity(self, function: FunctionRef) -> tuple[int, int]:
        return self.calls.arity(self, function)

    def read(self, cell: Cell) -> Any:
        return self.cells.read(cell)

    def iterate(
        self, trial: Trial, entry: Any, test: Callable[[Any], Maybe], step: Callable[[Any], Any]
    ) -> Any:
        return iteration.iterate(trial, entry, test, step)


def _loop_of(rules: RuleSet, node: Node) -> str:
    """The first attribute of its rule that is a string."""
    entry = rules.find(node.op)
    given = [node.attrs.get(each.name) for each in entry.rule.attributes] if entry else []
    return next((value for value in given if type(value) is str), "")


def node_view(rule: CompiledRule, node: Node, scope: str, rules: RuleSet) -> Record:
    fields = {
        "device": node.device,
        "name": f"{scope}/{node.name}" if scope else node.name,
        "op": rules.name_in_rule(node.op),
        "outputs": UNKNOWN if node.outputs is None else len(node.outputs),
        "version": LATEST if node.version is None else node.version,
    }
    return Record({name: fields[name] for name in rule.node_fields})


def _nothing_known(
    node: Node, inputs: Inputs, trial: Trial, kind: ProblemKind, failure: Failure
) -> Outcome:
    inner = failure.problems if isinstance(failure, CallFailure) else ()
    problems = inner or (Problem(kind, node.op, failure),)
    writes = escapes(inputs, declared_too=kind == "not applied")
    return Outcome(complete=False, effects=(*problems, *writes), reads=tuple(trial.reads.items()))


def _reported(node: Node, effect: Any) -> Any:
    return Problem("caveat", node.op, Failure(effect.text)) if type(effect) is Caveat else effect


def _succeeded(node: Node, outputs: Outputs, trial: Trial) -> Outcome:
    facts, ports, complete, when = outputs
    if node.outputs and len(facts) < len(node.outputs):
        complete = False
    if not when:
        trial.conditions += axis_limits(facts)
    if complete and not (
        trial.conditions or trial.effects or trial.reads or trial.placeholders or when
    ):
        for fact in facts:
            if has_unknowns(fact):
                return Outcome(facts, ports)
        return Outcome(facts, ports, True)
    conditions = tuple(dict.fromkeys(trial.conditions))
    definitions: tuple[Condition, ...] = ()
    if trial.placeholders:
        definitions = tuple([c for c in conditions if any(map(trial.owns, c.symbols))])
        conditions = tuple([c for c in conditions if c not in definitions])
    return Outcome(
        facts,
        ports,
        complete=complete,
        when=when,
        conditions=conditions,
        effects=tuple([_reported(node, effect) for effect in trial.effects]),
        reads=tuple(trial.reads.items()),
        placeholders=trial.depth if trial.placeholders else None,
        definitions=definitions,
    )
