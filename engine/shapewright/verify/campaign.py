"""Verifies one op of one rule: finds valid cases, and checks the rule on each."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from random import Random
from typing import Final

from hypothesis import strategies as st

from shapewright.errors import InputError
from shapewright.language.library.ruleset import Entry
from shapewright.language.runtime.trial import LATEST
from shapewright.verify.cases import Case, Ran, Refused, Verdict
from shapewright.verify.check import properties, signatures
from shapewright.verify.check.notes import Notes, one_line
from shapewright.verify.check.properties import Flaw
from shapewright.verify.choices import Choices, Drawn
from shapewright.verify.coverage.subject import Answer, Screened, Subject
from shapewright.verify.definitions import Definition
from shapewright.verify.generate.candidates import Candidates
from shapewright.verify.generate.guided import GuidedSearch
from shapewright.verify.generate.implied import definition_of
from shapewright.verify.generate.repair import is_small
from shapewright.verify.oracles import Oracle
from shapewright.verify.results import Finding, RuleReport
from shapewright.verify.search import Stop, search
from shapewright.verify.shrink import shrunk

EXAMPLES: Final = 100
_TRIES_PER_EXAMPLE: Final = 8
_LEAST_TRIES: Final = 100
_MOST_FRUITLESS: Final = 300
_LEAST_ROUND: Final = 9
_SEEDED_VIEWS: Final = 3
_SHRINKING_VIEWS: Final = 8
_MAX_FLAWS: Final = 3


def verify_rule(
    entry: Entry,
    op: str,
    oracle: Oracle,
    *,
    seed: int = 0,
    examples: int = EXAMPLES,
    last_version: int = LATEST,
) -> RuleReport:
    """Checks what a rule says of `op`, up to `last_version`, on so many valid cases."""
    rule = entry.rule
    where = f"{entry.unit.source.name}:{rule.at[0]}"
    report = RuleReport(rule.dialect, op, rule.since, where, seed)
    try:
        return _filled(report, Subject(entry, op), oracle, examples, last_version)
    except InputError:
        raise
    except Exception as error:
        message = one_line(f"verification stopped on {type(error).__name__}: {error}")
        return dataclasses.replace(report, failures=(Finding("error", message),))


def _filled(
    report: RuleReport, subject: Subject, oracle: Oracle, examples: int, last_version: int
) -> RuleReport:
    rule, op, file = subject.rule, subject.op, subject.unit.source.name
    definitions = oracle.define(op, rule.since, last_version)
    if definitions is None or oracle.source != rule.dialect:
        definitions = [definition_of(rule, op)]
    elif definitions:
        problems = signatures.disagreements(subject, definitions)
        report = dataclasses.replace(
            report, failures=tuple(Finding("signature", problem) for problem in problems)
        )
    else:
        return dataclasses.replace(report, reason="the framework does not define it")
    runnable = [each.with_variables() for each in definitions if not each.obstacle]
    if not runnable:
        return dataclasses.replace(report, reason=definitions[0].obstacle)
    if any(parameter.held for parameter in runnable[0].inputs) and not subject.reads_cells():
        return dataclasses.replace(report, reason="it takes a handle")
    campaign = Campaign(subject, runnable, oracle, examples, report.seed)
    flaws = list(campaign.flaws())
    valid = len(campaign.valid)
    complete = valid and not flaws
    return dataclasses.replace(
        report,
        valid=valid,
        reason="" if valid else campaign.notes.reason(),
        unreached=tuple(f"{file}:{line}" for line in subject.unreached()) if complete else (),
        failures=report.failures + tuple(properties.finding(subject, flaw) for flaw in flaws),
        notes=campaign.notes.notes() if complete else (),
    )


class Campaign:
    """Checks the rule's examples, then cases from Hypothesis and from a guided search."""

    def __init__(
        self,
        subject: Subject,
        definitions: Sequence[Definition],
        oracle: Oracle,
        examples: int,
        seed: int,
    ) -> None:
        self._subject, self._definitions, self._oracle = subject, definitions, oracle
        self._random = Random(f"{seed} {subject.op} {subject.rule.since}")
        self._guided = GuidedSearch(subject, definitions, Choices(self._random))
        self.valid, self.notes = self._guided.valid, Notes(subject)
        self._examples, self._tries = examples, 0
        self._verdicts: dict[object, Verdict] = {}
        self._kinds: set[object] = set()

    def flaws(self, shrink: bool = True) -> Iterator[Flaw]:
        """A few flaws of different kinds."""
        self._oracle.begin(self._subject.op)
        examples, guided = self._examples, self._guided
        for flaw in chain(
            self._checked(guided.examples(min(2 + examples // 25, 8))),
            self._searched(examples // 4),
            self._checked(guided.cases(2 * examples)),
            self._searched(examples),
        ):
            self._kinds.add(flaw.kind())
            yield shrunk(self._subject, flaw, self._reproduced) if shrink else flaw

    def _checked(self, cases: Iterable[Screened]) -> Iterator[Flaw]:
        for case, screened in cases:
            if self._is_done(self._examples):
                return
            if flaw := self._check(Choices(self._random), case, screened):
                yield flaw

    def _searched(self, goal: int) -> Iterator[Flaw]:
        """Hypothesis may replay choices, so a round mutates the valid cases as they stood."""

        def test(source: Random) -> bool:
            self._tries += 1
            make = Candidates(self._subject, self._definitions, parents, choose := Drawn(source))
            flaw = self._check(choose, *make.candidate())
            if not flaw and parents and (probe := make.probe()):
                flaw = self._check(choose, *probe)
            found.extend([flaw] if flaw else [])
            if flaw or self._is_searched(goal):
                raise Stop
            return False

        while not self._is_searched(goal):
            # A round counts even where Hypothesis finds no choices left to make.
            self._tries += 1
            parents, found = tuple(self.valid), list[Flaw]()
            tries = max(self._tries // 3, _LEAST_ROUND)
            search(st.randoms(use_true_random=False), test, self._random, tries)
            yield from found

    def _is_done(self, goal: int) -> bool:
        valid = len(self.valid)
        return valid >= goal or len(self._kinds) >= _MAX_FLAWS or self.notes.is_too_costly(valid)

    def _is_searched(self, goal: int) -> bool:
        most = max(goal * _TRIES_PER_EXAMPLE, _LEAST_TRIES)
        if not self.valid:
            most = 0 if self.notes.is_hopeless() else min(most, _MOST_FRUITLESS)
        return self._tries >= most or self._is_done(goal)

    def _check(self, choose: Choices, case: Case, screened: Answer) -> Flaw | None:
        """A flaw of a new kind that the case shows."""
        if screened.error:
            self.notes.rejected(screened)
        is_new = case.key() not in self._verdicts
        verdict = self._verdict(case, screened)
        if isinstance(verdict, Refused) and is_new:
            self.notes.refused(case, screened, verdict)
            self._guided.refused(case, screened, verdict)
        if not isinstance(verdict, Ran):
            return None
        if is_new and len(self.valid) < self._examples:
            self.notes.ran(case)
            self._guided.ran(case)
        views = [choose, *[choose.seeded()] * _SEEDED_VIEWS]
        flaw = properties.first_flaw(self._subject, case, verdict, views)
        return flaw if flaw and flaw.kind() not in self._kinds else None

    def _verdict(self, case: Case, screened: Answer) -> Verdict | None:
        """None if the case says nothing of the rule."""
        if screened.unmet or not is_small(case):
            return None
        if (key := case.key()) not in self._verdicts:
            self._verdicts[key] = self._oracle.run(case)
        verdict = self._verdicts[key]
        return None if isinstance(verdict, Ran) and verdict.lenient and screened.error else verdict

    def _reproduced(self, case: Case) -> Flaw | None:
        ran = self._verdict(case, self._subject.screen(case))
        views = [Choices(Random(0))] * _SHRINKING_VIEWS
        return (
            properties.first_flaw(self._subject, case, ran, views) if isinstance(ran, Ran) else None
        )
