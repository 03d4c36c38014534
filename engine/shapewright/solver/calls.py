"""Calls of the model's functions.

A call's result is in terms of its arguments and of symbols named within the function, so it does
not depend on the call site. The caller renames those symbols to its own placeholders.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Final, NamedTuple

from shapewright.facts import Cell, Fact, lattice
from shapewright.facts.origins import Origin
from shapewright.graph import FunctionRef, Graph
from shapewright.language.runtime.trial import Failure, Overrun, Trial
from shapewright.sizes import Condition, Size, Symbol
from shapewright.solver.context import Context
from shapewright.solver.instances import instantiate
from shapewright.solver.outcome import CallFailure, Problem, once_each
from shapewright.solver.plan import Plan
from shapewright.solver.scope import Scope

MAX_CALL_DEPTH: Final = 40
MAX_CALLS: Final = 10_000
"""How many calls that differ one node of the main graph may lead to."""


class SolvedCall(NamedTuple):
    """The effect that records a call, by its solved body."""

    scope: Scope


class _Result(NamedTuple):
    scope: Scope
    outputs: tuple[Fact, ...]
    conditions: list[Condition]
    effects: list[Any]
    reads: tuple[tuple[Cell, Any], ...]
    errors: list[Problem]


class Calls:
    """It holds no context, so that a model without calls is freed as soon as it is dropped."""

    def __init__(self) -> None:
        self.stack: list[str] = []
        self._plans: dict[FunctionRef, Plan] = {}
        self.ports: dict[FunctionRef, Mapping[str, int]] = {}
        """Where the named results start, for each function that has been called."""
        self._results: dict[tuple[Any, ...], _Result] = {}
        self._budget = MAX_CALLS

    def refill(self) -> None:
        self._budget = MAX_CALLS

    def bodies(self) -> list[Scope]:
        """Every body that was solved, the latest first, with those that failed or are stale."""
        return [result.scope for result in reversed(self._results.values())]

    def arity(self, context: Context, function: FunctionRef) -> tuple[int, int]:
        graph = _graph(context, function.name)
        if graph.lists is not None:
            with self._inside(function):
                graph = self._plan(context, function).graph
        return len(graph.parameters), len(graph.returns)

    def call(
        self,
        context: Context,
        trial: Trial,
        function: FunctionRef,
        arguments: Sequence[Fact | None],
    ) -> tuple[Fact, ...]:
        result = self._result(context, function, tuple(arguments))
        trial.reads.update(result.reads)
        if result.errors:
            raise CallFailure(result.errors)
        renamed: dict[Symbol, Size] = {}

        def rename(symbol: Symbol) -> Size:
            if symbol not in renamed and _is_local(symbol, result.scope):
                renamed[symbol] = trial.fresh(symbol.lo, symbol.hi)
            return renamed.get(symbol, symbol)

        outputs = result.outputs
        if result.scope.has_own_symbols():
            outputs = lattice.substitute(outputs, rename)
        trial.conditions += result.conditions
        trial.effects += [*result.effects, SolvedCall(result.scope)]
        return outputs

    def _result(
        self, context: Context, function: FunctionRef, arguments: tuple[Fact | None, ...]
    ) -> _Result:
        result = None if function.name in self.stack else self._results.get((function, arguments))
        if result is None or not context.cells.still_hold(result.reads):
            with self._inside(function):
                result = self._results[function, arguments] = self._solve(
                    context, function, arguments
                )
        return result

    @contextmanager
    def _inside(self, function: FunctionRef) -> Iterator[None]:
        if function.name in self.stack:
            raise Overrun(f"{function.name!r} calls itself")
        if len(self.stack) == MAX_CALL_DEPTH:
            raise Overrun(f"calls nest more than {MAX_CALL_DEPTH} deep")
        if self._budget == 0:
            raise Overrun(f"one node leads to more than {MAX_CALLS:,} different calls")
        self._budget -= 1
        self.stack.append(function.name)
        try:
            yield
        finally:
            self.stack.pop()

    def _solve(
        self, context: Context, function: FunctionRef, arguments: tuple[Fact | None, ...]
    ) -> _Result:
        plan = self._plan(context, function)
        names = plan.graph.parameters
        if len(arguments) > len(names):
            raise Failure(f"{function.name!r} takes {len(names)} inputs, not {len(arguments)}")
        given = dict.fromkeys(names) | dict(zip(names, arguments, strict=False))
        scope = Scope(context, plan, given, {})
        scope.knowledge.relate(context.relations)
        scope.solve()
        found = [condition for condition, _ in (*scope.knowledge.constraints, *scope.conditions())]
        effects = once_each(effect for effect in scope.effects() if type(effect) is not SolvedCall)
        return _Result(
            scope,
            tuple([scope.tensor(ref) for ref in plan.graph.returns]),
            [c for c in dict.fromkeys(found) if not any(_is_local(s, scope) for s in c.symbols)],
            effects,
            tuple(scope.reads.items()),
            [e for e in effects if type(e) is Problem and e.kind == "error"],
        )

    def _plan(self, context: Context, function: FunctionRef) -> Plan:
        if function not in self._plans:
            graph, ports = instantiate(context, _graph(context, function.name), function.attrs)
            plan, self.ports[function] = context.plan(graph), ports
            for name, _ in graph.returns:
                if name not in graph.nodes:
                    plan.refuse(f"it returns an output of {name!r}, which does not exist")
            self._plans[function] = plan
        return self._plans[function]


def _graph(context: Context, name: str) -> Graph:
    graph = context.model.functions.get(name)
    if graph is None:
        raise Overrun(f"the model has no usable function {name!r}")
    return graph


def _is_local(symbol: Symbol, scope: Scope) -> bool:
    return type(symbol.name) is Origin and symbol.name.function == scope.function
