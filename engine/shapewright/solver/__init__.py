"""The fixpoint engine: evaluation, learning, calls, loops and cells."""

from collections.abc import Iterable
from typing import Final

from shapewright.sizes import Condition
from shapewright.solver.claims import Claim, Claims
from shapewright.solver.context import Context
from shapewright.solver.scope import MainScope

__all__ = ["ASSUMED", "Claim", "Claims", "Context", "MainScope", "solve"]

ASSUMED: Final = "<assumed>"
"""Stands for the node of a condition that the user gave."""


def solve(context: Context, claims: Claims, conditions: Iterable[Condition] = ()) -> MainScope:
    """Solves the context's model, given what the user says of its tensors and sizes."""
    scope = MainScope(context, context.plan(context.model.graph), {}, claims)
    scope.knowledge.learn([(condition, ASSUMED) for condition in conditions])
    scope.knowledge.relate()
    context.relations = scope.knowledge.relations.conditions
    scope.solve()
    return scope
