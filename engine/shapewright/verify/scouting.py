"""Breeds many more cases than may count as valid, and passes on those with the rarest traits."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final, NamedTuple

from shapewright.verify import traits
from shapewright.verify.backlog import Backlog
from shapewright.verify.breeding import Breeder, Pool
from shapewright.verify.cases import Case, Refused
from shapewright.verify.choices import Choices
from shapewright.verify.definitions import Definition
from shapewright.verify.near_misses import NearMisses
from shapewright.verify.repair import is_small
from shapewright.verify.subject import Answer, Screened, Subject

_BROOD: Final = 10
_REJECTED_PER_STEP: Final = 3
_MAX_IDLE_STEPS: Final = 15


class _Edge(NamedTuple):
    """Two numbers that met in the rule, on a valid case."""

    case: Case
    a: int
    b: int


class Scout:
    """It must be told what became of each case, and `pool` gives the valid ones so far."""

    def __init__(
        self,
        subject: Subject,
        definitions: Sequence[Definition],
        pool: Callable[[], Pool],
        choose: Choices,
    ) -> None:
        self._subject, self._definitions = subject, definitions
        self._pool, self._choose = pool, choose
        self._has_options = any(p.arity == "?" for each in definitions for p in each.inputs)
        self._accepted: Backlog[Screened] = Backlog()
        self._rejected: Backlog[Screened] = Backlog()
        self._near_misses = NearMisses(choose)
        self._keys: set[Any] = set()
        self._edges: dict[object, list[_Edge]] = {}

    def ran(self, case: Case) -> None:
        self._keys.add(case.key())
        answer, meetings = self._subject.observed(case)
        self._accepted.ran(traits.of(case, meetings, bool(answer.error)))
        for place, (a, b) in traits.pairs(meetings).items():
            self._edges.setdefault(place, []).append(_Edge(case, a, b))

    def refused(self, case: Case, screened: Answer, refusal: Refused) -> None:
        self._keys.add(case.key())
        self._near_misses.refused(case, screened, refusal, self._any_valid())

    def examples(self, times: int) -> list[Screened]:
        return self._near_misses.examples(self._breeder(), times)

    def cases(self, steps: int) -> Iterator[Screened]:
        """Each step gives at most one case that the rule accepts, and some that it rejects."""
        idle = 0
        for _ in range(steps):
            breeder = self._breeder()
            for _ in range(_BROOD if self._any_valid() else 1):
                self._file(*self._bred(breeder))
            accepted = self._accepted.take()
            rejected = [self._rejected.take() for _ in range(_REJECTED_PER_STEP)]
            yield from filter(None, (accepted, *rejected))
            for case, screened in self._near_misses.cases(self._breeder(), self._any_valid()):
                if screened.error:
                    yield case, screened
                else:
                    self._file(case, screened)
            is_busy = accepted or (self._near_misses.leads and not self._any_valid())
            idle = 0 if is_busy else idle + 1
            if idle > _MAX_IDLE_STEPS:
                return

    def _any_valid(self) -> bool:
        return bool(self._pool().valid)

    def _breeder(self) -> Breeder:
        return Breeder(self._subject, self._definitions, self._pool(), self._choose)

    def _bred(self, breeder: Breeder) -> Screened:
        choose = self._choose
        if self._any_valid() and self._has_options and choose.chance(0.15):
            return breeder.with_more_inputs()
        if self._any_valid() and self._subject.rule.attributes and choose.chance(0.2):
            return breeder.with_other_setting()
        if not self._edges or choose.chance(0.5):
            return breeder.candidate()
        # Of two places, the one with fewer ties; of two of its cases, the one nearer to a tie.
        places = choose.several(list(self._edges.values()), 2)
        edges = min(places, key=lambda met: sum(edge.a == edge.b for edge in met))
        return breeder.at_an_edge(*min(choose.several(edges, 2), key=lambda e: abs(e.a - e.b)))

    def _file(self, case: Case, screened: Answer) -> None:
        if not screened.unmet and is_small(case) and case.key() not in self._keys:
            self._keys.add(case.key())
            answer, meetings = self._subject.observed(case)
            backlog = self._rejected if screened.error else self._accepted
            backlog.add((case, screened), traits.of(case, meetings, bool(answer.error)))
