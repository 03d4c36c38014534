"""Makes many more cases than may count as valid, and passes on those with the rarest features."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final, NamedTuple

from shapewright.verify.cases import Case, Refused
from shapewright.verify.choices import Choices
from shapewright.verify.coverage import features
from shapewright.verify.coverage.queue import RarityQueue
from shapewright.verify.coverage.subject import Answer, Screened, Subject
from shapewright.verify.definitions import Definition
from shapewright.verify.generate.candidates import Candidates, Corpus
from shapewright.verify.generate.near_misses import NearMisses
from shapewright.verify.generate.repair import is_small

_BATCH: Final = 10
_REJECTED_PER_STEP: Final = 3
_MAX_IDLE_STEPS: Final = 15


class _Edge(NamedTuple):
    """Two numbers that met in the rule, on a valid case."""

    case: Case
    a: int
    b: int


class GuidedSearch:
    """It must be told what became of each case, and `corpus` gives the valid ones so far."""

    def __init__(
        self,
        subject: Subject,
        definitions: Sequence[Definition],
        corpus: Callable[[], Corpus],
        choose: Choices,
    ) -> None:
        self._subject, self._definitions = subject, definitions
        self._corpus, self._choose = corpus, choose
        self._has_options = any(p.arity == "?" for each in definitions for p in each.inputs)
        self._accepted: RarityQueue[Screened] = RarityQueue()
        self._rejected: RarityQueue[Screened] = RarityQueue()
        self._near_misses = NearMisses(choose)
        self._keys: set[Any] = set()
        self._edges: dict[object, list[_Edge]] = {}

    def ran(self, case: Case) -> None:
        self._keys.add(case.key())
        answer, observations = self._subject.observed(case)
        self._accepted.ran(features.of(case, observations, bool(answer.error)))
        for place, (a, b) in features.pairs(observations).items():
            self._edges.setdefault(place, []).append(_Edge(case, a, b))

    def refused(self, case: Case, screened: Answer, refusal: Refused) -> None:
        self._keys.add(case.key())
        self._near_misses.refused(case, screened, refusal, self._any_valid())

    def examples(self, times: int) -> list[Screened]:
        return self._near_misses.examples(self._candidates(), times)

    def cases(self, steps: int) -> Iterator[Screened]:
        """Each step gives at most one case that the rule accepts, and some that it rejects."""
        idle = 0
        for _ in range(steps):
            candidates = self._candidates()
            for _ in range(_BATCH if self._any_valid() else 1):
                self._file(*self._candidate(candidates))
            accepted = self._accepted.take()
            rejected = [self._rejected.take() for _ in range(_REJECTED_PER_STEP)]
            yield from filter(None, (accepted, *rejected))
            for case, screened in self._near_misses.cases(self._candidates(), self._any_valid()):
                if screened.error:
                    yield case, screened
                else:
                    self._file(case, screened)
            is_busy = accepted or (self._near_misses.leads and not self._any_valid())
            idle = 0 if is_busy else idle + 1
            if idle > _MAX_IDLE_STEPS:
                return

    def _any_valid(self) -> bool:
        return bool(self._corpus().valid)

    def _candidates(self) -> Candidates:
        return Candidates(self._subject, self._definitions, self._corpus(), self._choose)

    def _candidate(self, candidates: Candidates) -> Screened:
        choose = self._choose
        if self._any_valid() and self._has_options and choose.chance(0.15):
            return candidates.with_more_inputs()
        if self._any_valid() and self._subject.rule.attributes and choose.chance(0.2):
            return candidates.with_other_setting()
        if not self._edges or choose.chance(0.5):
            return candidates.candidate()
        # Of two places, the one with fewer ties; of two of its cases, the one nearer to a tie.
        places = choose.several(list(self._edges.values()), 2)
        edges = min(places, key=lambda met: sum(edge.a == edge.b for edge in met))
        return candidates.at_an_edge(*min(choose.several(edges, 2), key=lambda e: abs(e.a - e.b)))

    def _file(self, case: Case, screened: Answer) -> None:
        if not screened.unmet and is_small(case) and case.key() not in self._keys:
            self._keys.add(case.key())
            answer, observations = self._subject.observed(case)
            queue = self._rejected if screened.error else self._accepted
            queue.add((case, screened), features.of(case, observations, bool(answer.error)))
