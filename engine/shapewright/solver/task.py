"""All that a solve depends on."""

from __future__ import annotations

from typing import Final, NamedTuple

from pyrsistent import pmap

from shapewright.graph import Model
from shapewright.language import RuleSet
from shapewright.language.runtime.trial import VALUE_LIMIT
from shapewright.sizes import Condition
from shapewright.solver.calls import Calls
from shapewright.solver.claims import Claims
from shapewright.solver.context import Context
from shapewright.solver.scope import MainScope

ASSUMED: Final = "<assumed>"
"""Stands for the node of a condition that the user gave."""


class Task(NamedTuple):
    """A model and its rules, with what the user says of its tensors and of its sizes."""

    model: Model
    rules: RuleSet
    claims: Claims = pmap()
    conditions: tuple[Condition, ...] = ()
    value_limit: int = VALUE_LIMIT

    def solve(self, earlier: Context | None = None) -> MainScope:
        """`earlier` served a task with the same rules and conditions, and lends its memo."""
        context = Context(self.model, self.rules, self.value_limit, Calls())
        if earlier:
            context.inherit(earlier)
        scope = MainScope(context, context.plan(self.model.graph), {}, self.claims)
        scope.knowledge.learn([(condition, ASSUMED) for condition in self.conditions])
        scope.knowledge.relate()
        context.relations = scope.knowledge.relations.conditions
        scope.solve()
        return scope
