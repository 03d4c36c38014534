"""Evaluates one step of a graph, given the outcomes of those before it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, MutableMapping
from typing import Any, Final

from shapewright import sizes
from shapewright.facts import ANY_TENSOR, DEAD, UNKNOWN, Cell, Cells, Fact, lattice
from shapewright.graph import CONSTANT, INPUT, Node, Ref
from shapewright.language.runtime.trial import Failure
from shapewright.sizes import Size, Symbol
from shapewright.solver.cells import dereferenced
from shapewright.solver.claims import Claims, fitted
from shapewright.solver.constraints import guards
from shapewright.solver.constraints.knowledge import Knowledge
from shapewright.solver.constraints.naming import Naming, has_unknowns
from shapewright.solver.context import Context
from shapewright.solver.loops.frames import FrameRun
from shapewright.solver.outcome import (
    DEAD_NODE,
    NO_PORTS,
    UNGUARDED,
    Guard,
    Outcome,
    Problem,
    excused,
)
from shapewright.solver.plan import Frame, Plan, Step

_SOURCES: Final = frozenset({INPUT, CONSTANT})
_ABSENT: Final = Outcome((None,), plain=True)  # type: ignore[arg-type]
"""A parameter for which the caller gave no argument."""


class Evaluator:
    """`arguments` are a call's facts by parameter."""

    def __init__(
        self,
        context: Context,
        plan: Plan,
        arguments: Mapping[str, Fact | None],
        assumed: Claims,
    ) -> None:
        self.context, self.plan, self.function = context, plan, plan.graph.name
        self.arguments, self.assumed = arguments, assumed
        self.knowledge = Knowledge(self.function, plan.depths)
        self.results: MutableMapping[str, Outcome] = {}
        self.births: MutableMapping[Hashable, tuple[str, ...]] = {}
        """By a symbol's name, the nodes that bring it into the graph."""
        self.reads: dict[Cell, Any] = {}
        self.loop_passes = 0

    def tensor(self, ref: Ref) -> Fact:
        source = self.results[ref[0]]
        position = self.position(ref)
        if position is None:
            return DEAD if source.dead else ANY_TENSOR
        return source.outputs[position]

    def position(self, ref: Ref) -> int | None:
        """Where a tensor is among its node's outputs, if it is."""
        source, port = self.results[ref[0]], ref[1]
        if not isinstance(port, int):
            if port[0] not in source.ports:
                return source.ports.get(port)
            port = source.ports[port[0]] + port[1]
        return port if port < len(source.outputs) else None

    def evaluate(self, step: Step, in_loop: bool = False, head: Fact | None = None) -> Outcome:
        """`head` is the state that a node at the head of a loop passes on."""
        if type(step) is Frame:
            return FrameRun(self, step, in_loop).run()
        context, op = self.context, step.op
        if op in _SOURCES:
            outcome, guard = self._source(step), UNGUARDED
        else:
            rule = context.compiled[op, step.version]
            inputs: tuple[Fact | None, ...] | None
            if merges := rule and rule.role == "merge":
                inputs, guard = self._any_input(step, head)
            elif step.inputs or step.controls or step.captures:
                inputs, guard = self._all_inputs(step)
            else:
                inputs, guard = (), UNGUARDED
            if inputs is None:
                return DEAD_NODE
            outcome = context.apply(rule, step, inputs, self.function)
            if merges and len(inputs) == 2 and not in_loop:
                outcome = self._by_branch(step, inputs, outcome)
            if self.knowledge.relations.conditions:
                outputs = tuple(map(self.knowledge.simplified, outcome.outputs))
                if outputs != outcome.outputs:
                    outcome = outcome._replace(outputs=outputs)
        if outcome.plain and not guard and step.name not in self.assumed:
            return outcome
        return self._finish(step, outcome, guard, in_loop)

    def declared(self, node: Node, name: str) -> Any:
        """What a node's rule declares of it. None if nothing, UNKNOWN if that cannot be said."""
        entry = self.context.rules.find(node.op, node.version)
        if entry is None or name not in entry.declarations:
            return None
        if entry.always_declares(name):
            return True
        if (inputs := self._all_inputs(node)[0]) is None:
            return UNKNOWN
        outcome = self.context.apply(entry.declaration(name), node, inputs, self.function)
        return outcome.outputs[0].contents if outcome.outputs else UNKNOWN

    def _all_inputs(self, node: Node) -> tuple[tuple[Fact | None, ...] | None, Guard]:
        results, guard = self.results, UNGUARDED
        facts: list[Fact | None] = []
        for ref in node.inputs + node.captures if node.captures else node.inputs:
            if ref is None:
                facts.append(None)
                continue
            name, port = ref
            source = results[name]
            try:
                at = port if isinstance(port, int) else source.ports[port[0]] + port[1]
                fact = source.outputs[at]
            except LookupError:
                fact = self._unlisted(node, ref)
            if fact is DEAD:
                return None, guard
            if not source.plain:
                if source.guard or source.port_guards:
                    guard |= self._guard_of(ref)
                if fact and type(fact.contents) is Cells:
                    fact = dereferenced(fact, name)
            facts.append(fact)
        for name in node.controls:
            if results[name].dead:
                return None, guard
            guard |= results[name].guard
        return tuple(facts), guard

    def _any_input(self, node: Node, head: Fact | None) -> tuple[tuple[Fact, ...] | None, Guard]:
        """An input of None is a back edge. Outside a loop's head, it can bring anything."""
        facts = tuple([self._unlisted(node, ref) if ref else ANY_TENSOR for ref in node.inputs])
        pairs = zip(node.inputs, facts, strict=True)
        alive = [self._guard_of(ref) for ref, fact in pairs if ref and fact is not DEAD]
        facts = facts if head is None else (head,) * len(facts)
        if facts and all(fact is DEAD for fact in facts):
            return None, UNGUARDED
        return facts, guards.either(node.name, alive) if alive else UNGUARDED

    def _by_branch(self, node: Node, inputs: tuple[Any, ...], merged: Outcome) -> Outcome:
        """Where one test decides which input is alive, the outputs are formulas of that test."""
        if None in node.inputs or any(fact is DEAD for fact in inputs):
            return merged
        test = guards.deciding(*[self._guard_of(ref) for ref in node.inputs if ref])
        if test is None:
            return merged
        rule = self.context.compiled[node.op, node.version]
        ways = [(inputs[0], DEAD), (DEAD, inputs[1])]
        yes, no = (self.context.apply(rule, node, way, self.function) for way in ways)
        if any(way.placeholders is not None or way.failed() for way in (yes, no)):
            return merged
        outputs = guards.selected(test, yes.outputs, no.outputs)
        return merged._replace(outputs=outputs, plain=False)

    def _guard_of(self, ref: Ref) -> Guard:
        source = self.results[ref[0]]
        position = self.position(ref) if source.port_guards else None
        return source.guard if position is None else source.port_guards[position]

    def _unlisted(self, node: Node, ref: Ref) -> Fact:
        source = self.results[ref[0]]
        missing = self.position(ref) is None and source.complete and not source.dead
        if missing and not self.function:
            self.plan.refuse(
                f"node {node.name!r} uses output {ref[1]} of {ref[0]!r},"
                f" which has {len(source.outputs)}"
            )
        return self.tensor(ref)

    def _source(self, node: Node) -> Outcome:
        fact = node.attrs.fields["fact"]
        if node.name in self.arguments:
            given = self.arguments[node.name]
            if given is None:
                return _ABSENT
            fact = given._replace(dtype=fact.dtype) if given.dtype is UNKNOWN else given
        elif node.op == INPUT:
            fact = lattice.substitute(fact, self._resolver(node))
        return Outcome((fact,), NO_PORTS, not has_unknowns(fact))

    def _finish(self, node: Node, outcome: Outcome, guard: Guard, in_loop: bool) -> Outcome:
        """Makes an outcome, which other nodes may share, this node's own."""
        self.reads.update(outcome.reads)
        if outcome.dead:
            return outcome
        if not outcome.complete:
            outcome = self._padded(node, outcome)
        if node.name in self.assumed:
            outcome = self._with_assumed(node, outcome)
        if guard and outcome.failed():
            return Outcome(dead=True, effects=excused(outcome.effects), guard=guard)
        if outcome.placeholders is not None or any(map(has_unknowns, outcome.outputs)):
            resolve = self.knowledge.resolve if in_loop else self._resolver(node)
            naming = Naming(self.function, node.name, in_loop, outcome.placeholders, resolve)
            naming.is_fed = not self.function and self.is_input(node)
            outcome = outcome._replace(outputs=naming.outputs(outcome.outputs))
            for condition in lattice.substitute(outcome.definitions, naming.named):
                self.knowledge.define(condition)
        if outcome.when:
            outcome = guards.branched(node.name, outcome, guard)
        return outcome._replace(guard=guard, plain=False) if guard or outcome.plain else outcome

    def _resolver(self, node: Node) -> Callable[[Symbol], Size]:
        """Applies what is known of a symbol, and has the node evaluated again when more is."""
        births = self.births

        def resolve(symbol: Symbol) -> Size:
            size = self.knowledge.resolve(symbol)
            for name in {symbol.name, *[each.name for each in sizes.symbols_of(size)]}:
                if node.name not in (known := births.get(name, ()))[-1:]:
                    births[name] = (*known, node.name)
            return size

        return resolve

    def has_own_symbols(self) -> bool:
        """False if no unknown has been named in this graph."""
        return bool(self.births) or self.plan.has_loops

    def is_input(self, node: Node) -> bool:
        return node.op == INPUT or self.context.role(node.op) == "input"

    def _fitted(self, node: Node, fed: Fact, found: Fact) -> Fact:
        try:
            return fitted(fed, found)
        except ValueError as error:
            self.plan.refuse(f"the value given for {node.name!r} does not fit: {error}")

    def _padded(self, node: Node, outcome: Outcome) -> Outcome:
        """Adds an unknown tensor for each output that the file names or uses."""
        used = self.plan.ports_used(node.name) if node.outputs is None else set()
        numbered = [port + 1 for port in used if isinstance(port, int) and port < 2**16]
        count = max(1, len(outcome.outputs), len(node.outputs or ()), *numbered)
        named = sorted(p for p in used if not isinstance(p, int) and p[0] not in outcome.ports)
        ports = {**outcome.ports, **{port: count + i for i, port in enumerate(named)}}
        outputs = [*outcome.outputs, *[ANY_TENSOR] * (count + len(named) - len(outcome.outputs))]
        if any(problem.kind == "no rule" and not problem.path for problem in outcome.problems()):
            claims = self.plan.graph.annotations
            outputs = [claims.get((node.name, i), fact) for i, fact in enumerate(outputs)]
            outputs = lattice.substitute(tuple(outputs), self._resolver(node))
        return outcome._replace(outputs=tuple(outputs), ports=ports)

    def _with_assumed(self, node: Node, outcome: Outcome) -> Outcome:
        outputs, conditions = list(outcome.outputs), list(outcome.conditions)
        effects = outcome.effects
        for port, written in self.assumed[node.name].items():
            if port >= len(outputs) and outcome.complete:
                self.plan.refuse(f"{node.name!r} has no output {port}; it has {len(outputs)}")
            outputs += [ANY_TENSOR] * (port + 1 - len(outputs))
            holds, other, fed = lattice.substitute(tuple(written), self._resolver(node))
            outputs[port] = lattice.relax(outputs[port], other)
            if written.fed:
                holds += (self._fitted(node, fed, outputs[port]),)
            for wanted in holds:
                found = outputs[port]
                try:
                    outputs[port] = lattice.merge(wanted, found, conditions.append)
                except lattice.Contradiction as clash:
                    parts = ("its output ", found, " cannot be ", wanted)
                    failure = Failure(*parts, clash=(clash.second, clash.first))
                    outputs[port], effects = wanted, (*effects, Problem("error", node.op, failure))
        return outcome._replace(
            outputs=tuple(outputs), conditions=tuple(conditions), effects=effects, plain=False
        )
