"""Verifies one op of one rule: finds valid cases, and checks the rule on each."""

from __future__ import annotations

import dataclasses
import re
from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import Any, Final

from shapewright.facts import Fact
from shapewright.language.ruleset import Entry
from shapewright.language.trial import LATEST, Failure
from shapewright.verify import judging, shrinking, signatures, spelling
from shapewright.verify.blurring import blurred
from shapewright.verify.cases import Case, Ran, Refused
from shapewright.verify.definitions import Definition
from shapewright.verify.drawing import Drawer
from shapewright.verify.implied import definition_of
from shapewright.verify.judging import Flaw
from shapewright.verify.mutation import Mutator
from shapewright.verify.oracles import Oracle
from shapewright.verify.repair import Repairer, is_small
from shapewright.verify.results import Finding, RuleReport
from shapewright.verify.subject import Answer, Subject

EXAMPLES: Final = 100
_TRIES_PER_EXAMPLE: Final = 8
_LEAST_TRIES: Final = 300
_BLURS: Final = 2
_MAX_LOSSES: Final = {"absent": 1, "hang": 2, "crash": 25}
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
    rule, file = entry.rule, entry.unit.source.name
    subject = Subject(entry, op)
    report = RuleReport(rule.dialect, op, rule.since, f"{file}:{rule.at[0]}", seed)
    if oracle.source != rule.dialect:
        definitions = [definition_of(rule, op)]
    elif definitions := oracle.definitions(op, rule.since, last_version):
        problems = signatures.disagreements(subject, definitions)
        report = dataclasses.replace(
            report, failures=tuple(Finding("signature", problem) for problem in problems)
        )
    else:
        return dataclasses.replace(report, reason="the framework does not define it")
    runnable = [definition for definition in definitions if not definition.obstacle]
    if not runnable:
        return dataclasses.replace(report, reason=definitions[0].obstacle)
    campaign = _Campaign(subject, runnable, oracle, Random(f"{seed} {op} {rule.since}"))
    flaws = campaign.run(examples)
    complete = campaign.valid and not flaws
    return dataclasses.replace(
        report,
        valid=len(campaign.valid),
        reason="" if campaign.valid else campaign.reason(),
        unreached=tuple(f"{file}:{line}" for line in subject.unreached()) if complete else (),
        failures=report.failures + tuple(judging.finding(subject, flaw) for flaw in flaws),
        notes=campaign.notes() if complete else (),
    )


class _Campaign:
    def __init__(
        self, subject: Subject, definitions: Sequence[Definition], oracle: Oracle, random: Random
    ) -> None:
        self.subject, self.oracle, self.random = subject, oracle, random
        self.drawer = Drawer(subject, definitions, random)
        self.mutator = Mutator(self.drawer)
        self.repairer = Repairer(self.drawer, self.mutator)
        self.valid: list[Case] = []
        self._solid: list[Case] = []
        self._seen: set[object] = set()
        self._losses: Counter[str] = Counter()
        self._lost: dict[str, Case] = {}
        self._rejections: Counter[str] = Counter()
        self._complaints: Counter[str] = Counter()
        self._refusals: dict[str, tuple[Case, Refused]] = {}
        self._vague: Finding | None = None

    def run(self, examples: int) -> list[Flaw]:
        """A few flaws of different kinds, shrunk."""
        flaws: dict[object, Flaw] = {}
        seeds = [case for _ in range(2) for case in self.drawer.from_examples()]
        for tries in range(max(examples * _TRIES_PER_EXAMPLE, _LEAST_TRIES)):
            hopeless = not self.valid and self._is_hopeless(tries)
            lost = any(self._losses[kind] >= most for kind, most in _MAX_LOSSES.items())
            if len(self.valid) >= examples or hopeless or lost or len(flaws) >= _MAX_FLAWS:
                break
            flaw = self._try(*self._candidate(seeds)) or self._probe()
            if flaw and flaw.kind() not in flaws:
                flaw = shrinking.shrunk(flaw, self._reproduced)
                flaws[flaw.kind()] = shrinking.tidied(self.subject, flaw)
        return list(flaws.values())

    def _candidate(self, seeds: list[Case]) -> tuple[Case, Answer]:
        random = self.random
        if seeds:
            return self.repairer.repaired(seeds.pop(), 4)
        if not self.valid or random.random() < 0.25:
            return self.repairer.repaired(self.drawer.case(), 10 if self.valid else 30)
        # Kernels skip checks on empty tensors, so a pool of those would breed little else.
        case = random.choice(self._solid if self._solid and random.random() < 0.9 else self.valid)
        for _ in range(random.choice((1, 1, 2, 3))):
            case = self.mutator.mutated(case)
        return self.repairer.repaired(case, random.choice((0, 8)))

    def _is_hopeless(self, tries: int) -> bool:
        one_complaint = len(self._complaints) == 1 and self._complaints.total() >= _LEAST_TRIES // 3
        return tries >= _LEAST_TRIES or one_complaint or self._losses["hang"] > 0

    def _probe(self) -> Flaw | None:
        """Asks the kernel about a case next to a valid one, if the rule rejects it."""
        if not self._solid:
            return None
        case = self.mutator.mutated(self.random.choice(self._solid))
        screened = self.subject.screen(case)
        return self._try(case, screened) if screened.error else None

    def _try(self, case: Case, screened: Answer) -> Flaw | None:
        if screened.error:
            self._rejections["a `given` is never met" if screened.unmet else _brief(screened)] += 1
        if screened.unmet or not is_small(case) or case.key() in self._seen:
            return None
        self._seen.add(case.key())
        verdict = self.oracle.run(case)
        if isinstance(verdict, Refused):
            self._losses[verdict.kind] += 1
            self._lost.setdefault(verdict.kind, case)
            if screened.outputs:
                gist = re.sub(r"[\d\[].*", "", verdict.message, flags=re.DOTALL)
                self._complaints[gist] += 1
                self._refusals.setdefault(gist, (case, verdict))
            return None
        if verdict.lenient and isinstance(screened.error, Failure):
            return None
        self.valid.append(case)
        if not _is_empty(case):
            self._solid.append(case)
        return self._flaw(case, verdict, _BLURS)

    def _flaw(self, case: Case, ran: Ran, blurs: int) -> Flaw | None:
        exact, flaw = judging.judge(self.subject, case, ran, judging.in_full(case))
        if flaw:
            return flaw
        if not self._vague and (part := next(judging.unknown_parts(exact), None)):
            inputs = spelling.call(case, _without_data(case))
            self._vague = Finding("vague", f"{part} is unknown though all is known of {inputs}")
        for _ in range(blurs):
            blur = blurred(self.random, case.inputs())
            answer, flaw = judging.judge(self.subject, case, ran, blur)
            if flaw:
                return flaw
            if part := judging.lost_precision(exact, answer):
                message = f"{part} is known only when the rule is told less"
                return Flaw("monotone", message, case, ran, blur, exact)
        return None

    def _reproduced(self, case: Case) -> Flaw | None:
        screened = self.subject.screen(case)
        if screened.unmet or isinstance(ran := self.oracle.run(case), Refused):
            return None
        return None if ran.lenient and screened.error else self._flaw(case, ran, 8)

    def reason(self) -> str:
        if self._losses["absent"]:
            return "it has no CPU kernel"
        if self._losses["hang"]:
            return "the kernel hangs when it runs alone"
        if self._complaints:
            _, refusal = self._refusals[self._complaints.most_common(1)[0][0]]
            return f"the kernel refuses every case, mostly with: {_line(refusal.message)}"
        if self._rejections:
            return (
                f"no case was found that the rule accepts: {self._rejections.most_common()[0][0]}"
            )
        return "the kernel accepts no case"

    def notes(self) -> tuple[Finding, ...]:
        notes = [self._vague] if self._vague else []
        counts = [(g, n) for g, n in self._complaints.most_common() if self._is_invalid(g)]
        if counts:
            sample, refusal = self._refusals[counts[0][0]]
            total = sum(n for _, n in counts)
            message = f"the kernel rejects {total} cases that the rule accepts, mostly with: "
            example = judging.example(self.subject, sample, _without_data(sample), 'error ""')
            others = tuple(f"also: {_line(self._refusals[g][1].message)}" for g, _ in counts[1:4])
            notes.append(Finding("lax", message + _line(refusal.message), example, others))
        for kind in ("crash", "hang"):
            if case := self._lost.get(kind):
                call = spelling.call(case, _without_data(case))
                message = f"a {kind} of the kernel cost {self._losses[kind]} of the cases, such as"
                notes.append(Finding(kind, f"{message} {call}"))
        return tuple(notes)

    def _is_invalid(self, gist: str) -> bool:
        return self._refusals[gist][1].kind == "invalid"


def _is_empty(case: Case) -> bool:
    return any(0 in fact.shape for _, fact in case.tensors())


def _without_data(case: Case) -> list[Fact | None]:
    """The inputs, with only those values that may be axes, sizes or settings."""

    def brief(fact: Any) -> Any:
        most = 8 if "int" in fact.dtype else 1
        return fact if len(fact.value or ()) <= most else fact._replace(value=None)

    return [fact and brief(fact) for fact in case.inputs()]


def _brief(answer: Answer) -> str:
    return _line(str(answer.error))


def _line(text: str) -> str:
    line = "".join(c if c.isprintable() else " " for c in " ".join(text.split()))
    return line if len(line) <= 160 else f"{line[:157]}..."
