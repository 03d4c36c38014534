"""Aims cases at what chance seldom hits: the edges of a rule, and what it wrongly rejects."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final

from shapewright.verify import traits
from shapewright.verify.backlog import Backlog
from shapewright.verify.breeding import Breeder, Pool, Screened
from shapewright.verify.cases import Case, Refused
from shapewright.verify.choices import Choices
from shapewright.verify.definitions import Definition
from shapewright.verify.repair import is_small
from shapewright.verify.subject import Answer, Subject

_BROOD: Final = 10
_REJECTED_PER_STEP: Final = 3
_MAX_MENDS: Final = 3
_MAX_IDLE_STEPS: Final = 15


class Scout:
    """Breeds many more cases than may count as valid, and passes on those with rare traits.

    A rule that is slightly wrong accepts cases that lie next to the right ones. So the scout also
    varies those that the kernel refused, and passes on the ones that the rule then rejects.
    """

    def __init__(
        self, subject: Subject, definitions: Sequence[Definition], choose: Choices
    ) -> None:
        self._subject, self._definitions, self._choose = subject, definitions, choose
        self._accepted: Backlog[Screened] = Backlog()
        self._rejected: Backlog[Screened] = Backlog()
        self._keys: set[Any] = set()
        self._examples: set[Any] = set()
        self._has_valid = False
        self._has_options = any(p.arity == "?" for each in definitions for p in each.inputs)
        self._edges: dict[object, list[tuple[Case, int, int]]] = {}
        self._complaints: dict[Any, str] = {}
        self._near: dict[str, list[Case]] = {}

    def examples(self, times: int) -> list[Screened]:
        cases = self._breeder(Pool()).from_examples(times)
        self._examples.update(case.key() for case, _ in cases)
        return cases

    def ran(self, case: Case) -> None:
        self._keys.add(case.key())
        self._has_valid = True
        answer, meetings = self._subject.observed(case)
        self._accepted.ran(traits.of(case, meetings, bool(answer.error)))
        for place, (a, b) in traits.pairs(meetings).items():
            self._edges.setdefault(place, []).append((case, a, b))

    def refused(self, case: Case, screened: Answer, refusal: Refused) -> None:
        """Until some case is valid, a new complaint may mean that one more check has passed."""
        self._keys.add(case.key())
        self._complaints[case.key()] = refusal.message
        words = "".join(filter(str.isalpha, refusal.message))[:60]
        is_near = screened.outputs or case.key() in self._examples
        is_further = not self._has_valid and words not in self._near
        if refusal.kind == "invalid" and not case.is_empty() and (is_near or is_further):
            self._near.setdefault(words, []).append(case)

    def cases(self, pool: Callable[[], Pool], steps: int) -> Iterator[Screened]:
        """Each step gives at most one case that the rule accepts, and some that it rejects."""
        idle = 0
        for _ in range(steps):
            breeder = self._breeder(pool())
            for _ in range(_BROOD if self._has_valid else 1):
                self._file(*self._bred(breeder))
            picks = [self._rejected.take() for _ in range(_REJECTED_PER_STEP)]
            yield from filter(None, (accepted := self._accepted.take(), *picks))
            for case, screened in self._near_misses(pool()):
                if screened.error:
                    yield case, screened
                else:
                    self._file(case, screened)
            idle = 0 if accepted or (self._near and not self._has_valid) else idle + 1
            if idle > _MAX_IDLE_STEPS:
                return

    def _breeder(self, pool: Pool) -> Breeder:
        return Breeder(self._subject, self._definitions, pool, self._choose)

    def _bred(self, breeder: Breeder) -> Screened:
        choose = self._choose
        if self._has_valid and self._has_options and choose.chance(0.15):
            return breeder.with_more_inputs()
        if not self._edges or choose.chance(0.5):
            return breeder.candidate()
        # Of two places, the one where the numbers were less often equal.
        met = min(choose.several(list(self._edges.values()), 2), key=_ties)
        return breeder.at_an_edge(*min(choose.several(met, 2), key=lambda m: abs(m[1] - m[2])))

    def _near_misses(self, pool: Pool) -> Iterator[Screened]:
        choose, breeder = self._choose, self._breeder(pool)
        yield from () if pool.valid else self.examples(2)
        for _ in range(3 * _REJECTED_PER_STEP):
            if pool.valid and choose.chance(0.5):
                yield breeder.slipped(breeder.parent())
            elif self._near:
                case = choose.one(choose.one(list(self._near.values())))
                if choose.chance(0.5):
                    yield from self._as_told(breeder, case)
                else:
                    yield breeder.slipped(case)

    def _as_told(self, breeder: Breeder, case: Case) -> Iterator[Screened]:
        """Follows the kernel's complaints, for as long as they change."""
        heard: list[str] = []
        while len(heard) < _MAX_MENDS and (complaint := self._complaints.get(case.key())):
            if complaint in heard:
                return
            heard.append(complaint)
            case, screened = breeder.mended(case, complaint)
            yield case, screened

    def _file(self, case: Case, screened: Answer) -> None:
        if not screened.unmet and is_small(case) and case.key() not in self._keys:
            self._keys.add(case.key())
            answer, meetings = self._subject.observed(case)
            backlog = self._rejected if screened.error else self._accepted
            backlog.add((case, screened), traits.of(case, meetings, bool(answer.error)))


def _ties(met: list[tuple[Case, int, int]]) -> int:
    return sum(a == b for _, a, b in met)
