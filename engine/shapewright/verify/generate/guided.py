"""Coverage-guided search: screens many cases, and passes on those with the rarest features.

A rule that is too strict never leads to the cases that show it. But they lie next to those that it
accepts, so valid cases and near misses are also perturbed without its help.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Final

from shapewright.verify.cases import Case, Refused
from shapewright.verify.choices import Choices
from shapewright.verify.coverage import features
from shapewright.verify.coverage.queue import RarityQueue
from shapewright.verify.coverage.subject import Answer, Screened, Subject
from shapewright.verify.definitions import Definition
from shapewright.verify.generate.candidates import Candidates
from shapewright.verify.generate.repair import is_small

_BATCH: Final = 10
_REJECTED_PER_STEP: Final = 3
_PERTURBED_PER_STEP: Final = 9
_MAX_CORRECTIONS: Final = 3
_MAX_IDLE_STEPS: Final = 15


class GuidedSearch:
    """It must be told what the kernel made of each case, and keeps the `valid` ones."""

    def __init__(self, subject: Subject, definitions: Sequence[Definition], choose: Choices):
        self.valid: list[Case] = []
        self._subject, self._choose = subject, choose
        self._make = Candidates(subject, definitions, self.valid, choose)
        self._accepted: RarityQueue[Screened] = RarityQueue()
        self._rejected: RarityQueue[Screened] = RarityQueue()
        self._seen: set[Any] = set()
        self._examples: set[Any] = set()
        self._messages: dict[Any, str] = {}
        self._near_misses: dict[str, list[Case]] = {}
        """The refused cases that may be nearly right, by the words of the kernel's message."""
        self._operands: dict[object, list[tuple[Case, int, int]]] = {}
        """By place in the rule, the two numbers that valid cases had there."""

    def ran(self, case: Case) -> None:
        self.valid.append(case)
        self._seen.add(case.key())
        observations = self._subject.observed(case)
        self._accepted.ran(features.of(case, observations, rejected=False))
        for place, (a, b) in features.pairs(observations).items():
            self._operands.setdefault(place, []).append((case, a, b))

    def refused(self, case: Case, screened: Answer, refusal: Refused) -> None:
        """Until some case is valid, a new message may mean that one more check has passed."""
        self._seen.add(key := case.key())
        self._messages[key] = refusal.message
        words = "".join(filter(str.isalpha, refusal.message))[:60]
        is_further = not self.valid and words not in self._near_misses
        is_near = screened.outputs or key in self._examples or is_further
        if is_near and refusal.kind == "invalid" and not case.is_empty():
            self._near_misses.setdefault(words, []).append(case)

    def examples(self, times: int) -> list[Screened]:
        cases = self._make.from_examples(times)
        self._examples.update(case.key() for case, _ in cases)
        return cases

    def cases(self, steps: int) -> Iterator[Screened]:
        """Each step gives at most one case that the rule accepts, and some that it rejects."""
        idle = 0
        for _ in range(steps):
            for _ in range(_BATCH if self.valid else 1):
                self._enqueue(*self._candidate())
            accepted = self._accepted.take()
            rejected = [self._rejected.take() for _ in range(_REJECTED_PER_STEP)]
            yield from filter(None, (accepted, *rejected))
            for case, screened in self._perturbed():
                if screened.error:
                    yield case, screened
                else:
                    self._enqueue(case, screened)
            idle = 0 if accepted or (self._near_misses and not self.valid) else idle + 1
            if idle > _MAX_IDLE_STEPS:
                return

    def _candidate(self) -> Screened:
        choose, make = self._choose, self._make
        if self.valid and choose.chance(0.15) and (found := make.with_more_inputs()):
            return found
        if self.valid and choose.chance(0.2) and (found := make.with_other_setting()):
            return found
        if not self._operands or choose.chance(0.5):
            return make.candidate()
        # Of two places, the one with fewer ties; of two of its cases, the one nearer to a tie.
        places = choose.several(list(self._operands.values()), 2)
        met = min(places, key=lambda met: sum(a == b for _, a, b in met))
        return make.at_a_boundary(*min(choose.several(met, 2), key=lambda m: abs(m[1] - m[2])))

    def _perturbed(self) -> Iterator[Screened]:
        choose, make = self._choose, self._make
        if not self.valid:
            yield from self.examples(2)
        for _ in range(_PERTURBED_PER_STEP):
            if self.valid and choose.chance(0.5):
                yield make.perturbed(make.parent())
            elif self._near_misses:
                case = choose.one(choose.one(list(self._near_misses.values())))
                yield from self._corrected(case) if choose.chance(0.5) else [make.perturbed(case)]

    def _corrected(self, case: Case) -> Iterator[Screened]:
        """Follows the kernel's messages, for as long as they change."""
        heard: list[str | None] = [None]
        while len(heard) <= _MAX_CORRECTIONS:
            if (message := self._messages.get(case.key())) in heard:
                return
            heard.append(message)
            case, screened = self._make.corrected(case, str(message))
            yield case, screened

    def _enqueue(self, case: Case, screened: Answer) -> None:
        if not screened.unmet and (key := case.key()) not in self._seen and is_small(case):
            self._seen.add(key)
            shown = features.of(case, self._subject.observed(case), bool(screened.error))
            (self._rejected if screened.error else self._accepted).add((case, screened), shown)
