"""Looks for cases that the kernel runs and the rule rejects.

A rule that is slightly wrong accepts cases that lie next to the right ones. So those that the
kernel refuses are varied too, and without the help of the rule.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Final

from shapewright.verify.cases import Case, Refused
from shapewright.verify.choices import Choices
from shapewright.verify.coverage.subject import Answer, Screened
from shapewright.verify.generate.candidates import Candidates

_TRIES: Final = 9
_MAX_REPAIRS: Final = 3


class NearMisses:
    def __init__(self, choose: Choices) -> None:
        self._choose = choose
        self._examples: set[Any] = set()
        self._messages: dict[Any, str] = {}
        self.leads: dict[str, list[Case]] = {}
        """The refused cases that may be nearly right, by the words of the message."""

    def examples(self, candidates: Candidates, times: int) -> list[Screened]:
        cases = candidates.from_examples(times)
        self._examples.update(case.key() for case, _ in cases)
        return cases

    def refused(self, case: Case, screened: Answer, refusal: Refused, any_valid: bool) -> None:
        """Until some case is valid, a new message may mean that one more check has passed."""
        self._messages[case.key()] = refusal.message
        words = "".join(filter(str.isalpha, refusal.message))[:60]
        is_near = screened.outputs or case.key() in self._examples
        is_further = not any_valid and words not in self.leads
        if refusal.kind == "invalid" and not case.is_empty() and (is_near or is_further):
            self.leads.setdefault(words, []).append(case)

    def cases(self, candidates: Candidates, any_valid: bool) -> Iterator[Screened]:
        choose = self._choose
        if not any_valid:
            yield from self.examples(candidates, 2)
        for _ in range(_TRIES):
            if any_valid and choose.chance(0.5):
                yield candidates.perturbed(candidates.parent())
            elif self.leads:
                case = choose.one(choose.one(list(self.leads.values())))
                if choose.chance(0.5):
                    yield from self._as_told(candidates, case)
                else:
                    yield candidates.perturbed(case)

    def _as_told(self, candidates: Candidates, case: Case) -> Iterator[Screened]:
        """Follows the kernel's messages, for as long as they change."""
        heard: list[str] = []
        for _ in range(_MAX_REPAIRS):
            message = self._messages.get(case.key())
            if not message or message in heard:
                return
            heard.append(message)
            case, screened = candidates.corrected(case, message)
            yield case, screened
