"""The `iterate` of the rule language: a loop whose condition and body are a rule's own code."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from shapewright.facts import DEAD, elements
from shapewright.facts.elements import Maybe
from shapewright.facts.origins import Placeholder
from shapewright.language.runtime.trial import Attempt, Trial, Unreached, worth_learning
from shapewright.sizes import Symbol
from shapewright.solver.loops.fixpoint import LoopSolver, Trip


def iterate(
    trial: Trial, entry: Any, test: Callable[[Any], Maybe], step: Callable[[Any], Any]
) -> Any:
    outer = trial.placeholders

    def varies(symbol: Symbol) -> bool:
        name = symbol.name
        return type(name) is Placeholder and trial.owns(symbol) and name.number > outer

    def trip(state: Any) -> Trip:
        tested = trial.attempt(True, lambda: test(state))
        condition = False if tested.result is DEAD else tested.result
        body = Attempt(DEAD, [], [])
        if condition is not False:
            body = trial.attempt(condition, lambda: step(state))
        return Trip(condition, None if body.result is DEAD else body.result, (tested, body))

    loop = LoopSolver(trip, trial.fresh, varies).solve(entry)

    # The first trip is the only one known to happen, so only it can fail or teach anything.
    tested, body = loop.first.detail
    condition = loop.first.condition
    for attempt in (tested, body) if condition is True else (tested,):
        if attempt.failure:
            raise attempt.failure
        trial.conditions += [c for c in attempt.conditions if not any(map(varies, c.symbols))]
    if tested.result is DEAD:
        raise Unreached
    if body.failure:
        trial.effects += body.failure.as_warnings()
        trial.admit(worth_learning(elements.negate(condition)))
    trial.effects += loop.any_test.detail[0].effects + loop.any_body.detail[1].effects
    return loop.last
