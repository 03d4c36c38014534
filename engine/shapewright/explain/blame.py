"""The node behind an error or a requirement, and the sizes of its inputs that an error turns on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Final, NamedTuple

from shapewright.explain.places import Site, Spot, Visit
from shapewright.explain.probes import Probe, input_parts
from shapewright.facts import lattice
from shapewright.facts.elements import is_size
from shapewright.language.runtime.trial import Failure
from shapewright.sizes import Condition
from shapewright.solver.outcome import Problem
from shapewright.solver.plan import members
from shapewright.solver.scope import Scope

MAX_SUSPECTS: Final = 64
MAX_PER_SIDE: Final = 3

# Far from any size that a rule treats specially, and prime, so that remainders change too.
_NUDGE: Final = 1009


class _Suspect(NamedTuple):
    spot: Spot
    value: Any
    failure: Failure | None
    """How the node fails when this size is another, if it still does."""


def failing_node(main: Site, problem: Problem) -> Visit | None:
    """A call that fails keeps no link to its body, so that is found by the failure in it."""
    visit = Visit(main, problem.path[0])
    for name in problem.path[1:]:
        bodies = [body for body in main.scope.context.calls.bodies() if _fails(body, name, problem)]
        if not bodies:
            return None
        given = {place.fact for place in visit.inputs() if place}
        body = max(bodies, key=lambda body: len(given.intersection(body.arguments.values())))
        visit = Visit(Site(body, visit), name)
    return visit


def _fails(body: Scope, name: str, problem: Problem) -> bool:
    outcome = body.results.get(name)
    return bool(outcome and any(p.failure is problem.failure for p in outcome.problems()))


def imposing_node(site: Site, step: str, condition: Condition) -> Visit:
    """The innermost node that requires what a node or a dataflow loop does.

    Once a condition is learned, a call's latest body no longer shows it; an earlier one does.
    """
    plan = site.scope.plan
    visit = Visit(site, step)
    if step not in plan.graph.nodes:
        inside = [Visit(site, node.name) for node in members(plan.step(step))]
        visit = next((other for other in inside if _would_require(other, condition)), inside[0])
    while functions := {body.scope.function for body in visit.bodies()}:
        inner = (
            Visit(Site(body, visit), node)
            for body in visit.site.scope.context.calls.bodies()
            if body.function in functions
            for other, node in (*body.knowledge.constraints, *body.conditions())
            if other is condition and node in body.plan.graph.nodes
        )
        if (found := next(inner, None)) is None:
            break
        visit = found
    return visit


def _would_require(visit: Visit, condition: Condition) -> bool:
    """Whether the node requires the condition of symbols that have not yet learned it."""
    wide = {symbol.name: symbol for symbol in condition.symbols}
    changes = {
        key: lattice.substitute(value, lambda symbol: wide.get(symbol.name, symbol))
        for key, (_, value) in input_parts(visit).items()
    }
    return not visit.outcome.dead and condition in Probe(visit, changes).conditions


def sides(visit: Visit) -> list[Spot]:
    """The sizes that a node's failure is about, found by changing each and failing again."""
    failure = Probe(visit).failure
    if failure is None:
        return []
    suspects = list(_suspects(visit))
    if len(failure.clash) == 2:
        first, second = (_one_side(suspects, failure, side) for side in (0, 1))
        # A factor that both sides have is not what they differ in.
        shared = {s.value for s in first} & {s.value for s in second}
        groups = [[s for s in side if s.value not in shared] or side for side in (first, second)]
    else:
        said = [part for part in failure.parts if is_size(part)]
        moved = [s for s in suspects if not s.failure or _numbers(s.failure) != _numbers(failure)]
        groups = [[s for s in moved if s.value in said] or [s for s in moved if not s.failure]]
    return list(dict.fromkeys(s.spot for group in groups for s in _distinct(group)[:MAX_PER_SIDE]))


def _suspects(visit: Visit) -> Iterator[_Suspect]:
    parts = input_parts(visit).items()
    sizes = [(key, *pair) for key, pair in parts if key[1].kind != "rank" and is_size(pair[1])]
    for key, spot, value in sizes[:MAX_SUSPECTS]:
        probe = Probe(visit, {key: value + _NUDGE})
        if probe.failure or probe.outputs is not None:
            yield _Suspect(spot, value, probe.failure)


def _one_side(suspects: list[_Suspect], failure: Failure, side: int) -> list[_Suspect]:
    """The size that is one side of the clash, or else those that the side is computed from."""
    if len(failure.clash) != 2 or not is_size(own := failure.clash[side]):
        return []
    moving = [
        suspect
        for suspect in suspects
        if (other := suspect.failure)
        and (other.where, len(other.clash)) == (failure.where, 2)
        and other.clash[side] != own
        and other.clash[1 - side] == failure.clash[1 - side]
    ]
    # A size that must equal a third one fails in another way once it is changed.
    direct = [s for s in moving or suspects if s.value == own and _differs(s, failure)]
    return direct[:1] or [s for s in moving if s.value != 1]


def _differs(suspect: _Suspect, failure: Failure) -> bool:
    return suspect.failure is None or suspect.failure.clash != failure.clash


def _distinct(suspects: list[_Suspect]) -> list[_Suspect]:
    """One of each value, and one that cures the failure if there is such."""
    chosen: dict[Any, _Suspect] = {}
    for suspect in sorted(suspects, key=lambda suspect: suspect.failure is not None):
        chosen.setdefault(suspect.value, suspect)
    return [suspect for suspect in suspects if chosen[suspect.value] is suspect]


def _numbers(failure: Failure) -> list[Any]:
    """The message less its whole shapes, which change with every axis."""
    return [part for part in failure.parts if type(part) is str or is_size(part)]
