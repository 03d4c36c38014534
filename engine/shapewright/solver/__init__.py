"""The fixpoint engine: evaluation, learning, calls, loops and cells."""

from collections.abc import Iterable, Mapping

from shapewright.facts import Fact
from shapewright.graph import Model
from shapewright.language import RuleSet
from shapewright.language.trial import VALUE_LIMIT
from shapewright.sizes import Condition
from shapewright.solver.context import Context
from shapewright.solver.scope import MainScope

__all__ = ["ASSUMED", "MainScope", "solve"]

ASSUMED = "<assumed>"
"""Stands for the node of a condition that the user gave."""


def solve(
    model: Model,
    rules: RuleSet,
    assumed: Mapping[str, Mapping[int, Fact]],
    conditions: Iterable[Condition] = (),
    value_limit: int = VALUE_LIMIT,
) -> MainScope:
    """Solves a model, given what the user says of its tensors (by node and port) and sizes."""
    context = Context(model, rules, value_limit)
    scope = MainScope(context, context.plan(model.graph), {}, assumed)
    scope.knowledge.learn([(condition, ASSUMED) for condition in conditions])
    scope.solve()
    return scope
