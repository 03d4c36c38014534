"""What evaluating a node gives."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Final, Literal, NamedTuple, TypeAlias

from shapewright.facts import Cell, Fact, Record
from shapewright.facts.elements import Maybe
from shapewright.language.runtime.trial import Failure
from shapewright.sizes import Condition, Size

Guard: TypeAlias = frozenset[Hashable]
"""What must all hold for a node to run: conditions, and tokens for those that are unknown."""

UNGUARDED: Final[Guard] = frozenset()
NO_PORTS: Final[Mapping[Any, int]] = Record()

ProblemKind: TypeAlias = Literal["error", "branch", "no rule", "not applied", "caveat"]


class Problem(NamedTuple):
    """An error, a failure that only kills a branch, or a node that nothing could be said of.

    `path` names the calling nodes from the outside in, and last the node itself. An outcome that
    many nodes share leaves out its own node.
    """

    kind: ProblemKind
    op: str
    failure: Failure
    path: tuple[str, ...] = ()

    def excused(self) -> Problem:
        """The problem, where the node need not run."""
        return self._replace(kind="branch") if self.kind == "error" else self


class CallFailure(Failure):
    """A function cannot run. `problems` are the errors inside it."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        first = self.problems[0].failure
        super().__init__(*first.parts, where=first.where, clash=first.clash)

    def __reduce__(self) -> tuple[Any, ...]:
        return CallFailure, (self.problems,), vars(self)

    def as_warnings(self) -> tuple[Problem, ...]:
        return tuple(problem.excused() for problem in self.problems)


class Trips(NamedTuple):
    """How often the body of a dataflow loop runs."""

    number: Size
    body: frozenset[str]
    """The nodes that run only when the loop's test holds."""
    tests: frozenset[Maybe]
    """That test, in each form that it has in guards."""


@dataclass(slots=True, eq=False)
class Outcome:
    """Nodes share outcomes, so none is ever changed."""

    outputs: tuple[Fact, ...] = ()
    ports: Mapping[Any, int] = NO_PORTS
    """Where each named output starts. For an op with no signature, where each port is."""
    plain: bool = False
    """Whether the outputs are all there is to it, so that any node can use it as it is."""
    complete: bool = True
    """False if the node may have more outputs than are listed."""
    dead: bool = False
    when: tuple[Maybe, ...] = ()
    conditions: tuple[Condition, ...] = ()
    effects: tuple[Any, ...] = ()
    """Problems, writes and calls."""
    reads: tuple[tuple[Cell, Any], ...] = ()
    placeholders: int | None = None
    """The depth of the placeholders in the outputs, if there may be any."""
    guard: Guard = UNGUARDED
    port_guards: tuple[Guard, ...] = ()
    trips: Trips | None = None
    definitions: tuple[Condition, ...] = ()
    """The conditions on placeholders, which ask nothing of the inputs."""

    def _replace(self, **changes: Any) -> Outcome:
        copy = Outcome(*_fields(self))
        for name, value in changes.items():
            setattr(copy, name, value)
        return copy

    def problems(self) -> list[Problem]:
        return [effect for effect in self.effects if type(effect) is Problem]

    def failed(self) -> bool:
        return any(problem.kind == "error" for problem in self.problems())


DEAD_NODE: Final = Outcome(dead=True)
_fields: Final = attrgetter(*Outcome.__slots__)


def under(node: str, effects: Iterable[Any]) -> list[Any]:
    """A node's effects, as its scope sees them."""
    return [e._replace(path=(node, *e.path)) if type(e) is Problem else e for e in effects]


def excused(effects: Iterable[Any]) -> tuple[Any, ...]:
    return tuple([e.excused() if type(e) is Problem else e for e in effects])


def once_each(effects: Iterable[Any]) -> list[Any]:
    """The effects less repeats, which nested calls would otherwise multiply."""
    kept: dict[Any, Any] = {}
    for effect in effects:
        key = (effect.kind, effect.failure, effect.path[-1:]) if type(effect) is Problem else effect
        kept.setdefault(key, effect)
    return list(kept.values())
