"""Looks for cases that the kernel runs and the rule rejects.

A rule that is slightly wrong accepts cases that lie next to the right ones. So those that the
kernel refuses are varied too, and without the help of the rule.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Final

from shapewright.verify.breeding import Breeder
from shapewright.verify.cases import Case, Refused
from shapewright.verify.choices import Choices
from shapewright.verify.subject import Answer, Screened

_TRIES: Final = 9
_MAX_MENDS: Final = 3


class NearMisses:
    def __init__(self, choose: Choices) -> None:
        self._choose = choose
        self._examples: set[Any] = set()
        self._complaints: dict[Any, str] = {}
        self.leads: dict[str, list[Case]] = {}
        """The refused cases that may be nearly right, by the words of the complaint."""

    def examples(self, breeder: Breeder, times: int) -> list[Screened]:
        cases = breeder.from_examples(times)
        self._examples.update(case.key() for case, _ in cases)
        return cases

    def refused(self, case: Case, screened: Answer, refusal: Refused, any_valid: bool) -> None:
        """Until some case is valid, a new complaint may mean that one more check has passed."""
        self._complaints[case.key()] = refusal.message
        words = "".join(filter(str.isalpha, refusal.message))[:60]
        is_near = screened.outputs or case.key() in self._examples
        is_further = not any_valid and words not in self.leads
        if refusal.kind == "invalid" and not case.is_empty() and (is_near or is_further):
            self.leads.setdefault(words, []).append(case)

    def cases(self, breeder: Breeder, any_valid: bool) -> Iterator[Screened]:
        choose = self._choose
        if not any_valid:
            yield from self.examples(breeder, 2)
        for _ in range(_TRIES):
            if any_valid and choose.chance(0.5):
                yield breeder.slipped(breeder.parent())
            elif self.leads:
                case = choose.one(choose.one(list(self.leads.values())))
                if choose.chance(0.5):
                    yield from self._as_told(breeder, case)
                else:
                    yield breeder.slipped(case)

    def _as_told(self, breeder: Breeder, case: Case) -> Iterator[Screened]:
        """Follows the kernel's complaints, for as long as they change."""
        heard: list[str] = []
        for _ in range(_MAX_MENDS):
            complaint = self._complaints.get(case.key())
            if not complaint or complaint in heard:
                return
            heard.append(complaint)
            case, screened = breeder.mended(case, complaint)
            yield case, screened
