"""Verifies one op of one rule: finds valid cases, and checks the rule on each."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Final

from shapewright.errors import InputError
from shapewright.language.library.ruleset import Entry
from shapewright.language.runtime.trial import LATEST
from shapewright.verify.cases import Case, Ran, Refused, Verdict
from shapewright.verify.check import properties, signatures
from shapewright.verify.check.abstraction import abstracted, vaguer
from shapewright.verify.check.notes import Notes, one_line
from shapewright.verify.check.properties import Flaw
from shapewright.verify.choices import Choices
from shapewright.verify.coverage.subject import Answer, Screened, Subject
from shapewright.verify.definitions import Definition
from shapewright.verify.generate.candidates import Candidates, Corpus
from shapewright.verify.generate.guided import GuidedSearch
from shapewright.verify.generate.implied import definition_of
from shapewright.verify.generate.repair import is_small
from shapewright.verify.oracles import Oracle
from shapewright.verify.results import Finding, RuleReport
from shapewright.verify.search import search
from shapewright.verify.shrink import shrunk, tidied

EXAMPLES: Final = 100
_TRIES_PER_EXAMPLE: Final = 8
_LEAST_TRIES: Final = 100
_MOST_FRUITLESS: Final = 300
_LEAST_ROUND: Final = 9
_SEEDED_VIEWS: Final = 3
_MAX_FLAWS: Final = 3
_MAX_SHRINKS: Final = 150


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
    valid = len(campaign.corpus.valid)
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
    """Checks the rule's examples, then cases from hypothesis and from coverage."""

    def __init__(
        self,
        subject: Subject,
        definitions: Sequence[Definition],
        oracle: Oracle,
        examples: int,
        seed: int,
    ) -> None:
        self.corpus, self.notes = Corpus(), Notes(subject)
        self._subject, self._definitions, self._oracle = subject, definitions, oracle
        self._random = Random(f"{seed} {subject.op} {subject.rule.since}")
        self._guided = GuidedSearch(
            subject, definitions, lambda: self.corpus, Choices(self._random)
        )
        self._examples, self._tries = examples, 0
        self._verdicts: dict[object, Verdict] = {}
        self._flaws: set[object] = set()

    def flaws(self, shrink: bool = True) -> Iterator[Flaw]:
        """A few flaws of different kinds."""
        self._oracle.begin(self._subject.op)
        for flaw in filter(None, self._phases(_MAX_SHRINKS if shrink else 0)):
            self._flaws.add(flaw.kind())
            if shrink:
                flaw = tidied(self._subject, shrunk(flaw, self._reproduced))
            yield flaw

    def _phases(self, max_shrinks: int) -> Iterator[Flaw | None]:
        examples = self._examples
        yield from self._checked(self._guided.examples(min(2 + examples // 25, 8)))
        yield from self._searched(examples // 4, max_shrinks)
        yield from self._checked(self._guided.cases(2 * examples))
        yield from self._searched(examples, max_shrinks)

    def _checked(self, cases: Iterable[Screened]) -> Iterator[Flaw | None]:
        for case, screened in cases:
            if self._is_done(self._examples):
                return
            yield self._check(Choices(self._random), case, screened)

    def _searched(self, goal: int, max_shrinks: int) -> Iterator[Flaw | None]:
        """Each round mutates the corpus as it stood, so that choices can be replayed."""
        is_done = functools.partial(self._is_searched, goal)
        while not is_done():
            # A round counts even where hypothesis finds no choices left to make.
            self._tries += 1
            test, tries = functools.partial(self._test, self.corpus), self._tries // 3
            yield search(test, is_done, self._random, max(tries, _LEAST_ROUND), max_shrinks)

    def _is_done(self, goal: int) -> bool:
        valid = len(self.corpus.valid)
        return valid >= goal or len(self._flaws) >= _MAX_FLAWS or self.notes.is_too_costly(valid)

    def _is_searched(self, goal: int) -> bool:
        most = max(goal * _TRIES_PER_EXAMPLE, _LEAST_TRIES)
        if not self.corpus.valid:
            most = 0 if self.notes.is_hopeless() else min(most, _MOST_FRUITLESS)
        return self._tries >= most or self._is_done(goal)

    def _test(self, corpus: Corpus, choose: Choices) -> Flaw | None:
        self._tries += 1
        candidates = Candidates(self._subject, self._definitions, corpus, choose)
        if flaw := self._check(choose, *candidates.candidate()):
            return flaw
        probe = candidates.probe()
        return self._check(choose, *probe) if probe else None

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
        exact, flaw = properties.judge(self._subject, case, verdict, properties.in_full(case))
        if is_new and len(self.corpus.valid) < self._examples:
            self.corpus = self.corpus.with_case(case, exact.trial.path)
            self.notes.answered(case, exact)
            self._guided.ran(case)
        flaw = flaw or self._partial_flaw(choose, case, verdict, exact)
        more = choose.seeded()
        for _ in range(_SEEDED_VIEWS):
            flaw = flaw or self._partial_flaw(more, case, verdict, exact)
        return flaw if flaw and flaw.kind() not in self._flaws else None

    def _verdict(self, case: Case, screened: Answer) -> Verdict | None:
        """None if the case says nothing of the rule."""
        if screened.unmet or not is_small(case):
            return None
        if (key := case.key()) not in self._verdicts:
            self._verdicts[key] = self._oracle.run(case)
        verdict = self._verdicts[key]
        return None if isinstance(verdict, Ran) and verdict.lenient and screened.error else verdict

    def _partial_flaw(self, choose: Choices, case: Case, ran: Ran, exact: Answer) -> Flaw | None:
        """Tells the rule less, and then less again."""
        told, view = [(properties.in_full(case), exact)], abstracted(choose, case.inputs())
        for less in (view, vaguer(choose, view)):
            answer, flaw = properties.judge(self._subject, case, ran, less)
            if flaw:
                return flaw
            for more, better in told:
                if part := properties.lost_precision(better, answer):
                    message = f"{part} is known only when the rule is told less"
                    return Flaw("monotone", message, case, ran, more, better, None, (less, answer))
            told.append((less, answer))
        return None

    def _reproduced(self, case: Case) -> Flaw | None:
        ran = self._verdict(case, self._subject.screen(case))
        if not isinstance(ran, Ran):
            return None
        exact, flaw = properties.judge(self._subject, case, ran, properties.in_full(case))
        choose = Choices(Random(0))
        for _ in range(8):
            flaw = flaw or self._partial_flaw(choose, case, ran, exact)
        return flaw
