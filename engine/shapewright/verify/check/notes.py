"""What went wrong with the cases of one op, short of a failure: the reasons and the notes."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, Final

from shapewright.facts import Fact
from shapewright.verify.cases import Case, Refused
from shapewright.verify.check import properties, spelling
from shapewright.verify.coverage.subject import Answer, Subject
from shapewright.verify.results import Finding

_MAX_LOSSES: Final = {"absent": 1, "hang": 2, "crash": 60}
_MAX_REPEATS: Final = 60


class Notes:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._losses: Counter[str] = Counter()
        self._lost: dict[str, tuple[Case, Refused]] = {}
        self._rejections: Counter[str] = Counter()
        self._messages: Counter[str] = Counter()
        self._refusals: dict[str, tuple[Case, Refused]] = {}
        self._vague: Finding | None = None

    def rejected(self, screened: Answer) -> None:
        gist = (
            "its `given`s and quirks leave no case"
            if screened.unmet
            else one_line(str(screened.error))
        )
        self._rejections[gist] += 1

    def refused(self, case: Case, screened: Answer, refusal: Refused) -> None:
        self._losses[refusal.kind] += 1
        self._lost.setdefault(refusal.kind, (case, refusal))
        if screened.outputs:
            gist = re.sub(r"[\d\[].*", "", refusal.message, flags=re.DOTALL)
            self._messages[gist] += 1
            self._refusals.setdefault(gist, (case, refusal))

    def ran(self, case: Case) -> None:
        parts = [] if self._vague else properties.unknown_parts(self._subject.answer(case))
        if part := next(iter(parts), None):
            inputs = spelling.call(case, _without_data(case))
            self._vague = Finding("vague", f"{part} is unknown though all is known of {inputs}")

    def is_too_costly(self, valid: int) -> bool:
        only_hangs = self._losses["hang"] > 0 and not valid
        return only_hangs or any(self._losses[kind] >= most for kind, most in _MAX_LOSSES.items())

    def is_hopeless(self) -> bool:
        """Whether to stop drawing by the rule, if there is no valid case yet."""
        return len(self._messages) == 1 and self._messages.total() >= _MAX_REPEATS

    def reason(self) -> str:
        if self._losses["absent"]:
            return self._lost["absent"][1].message
        if self._losses["hang"]:
            return "the kernel hangs when it runs alone"
        if self._messages:
            _, refusal = self._refusals[self._messages.most_common(1)[0][0]]
            return f"the kernel refuses every case, mostly with: {one_line(refusal.message)}"
        if self._rejections:
            return (
                f"no case was found that the rule accepts: {self._rejections.most_common()[0][0]}"
            )
        return "the kernel accepts no case"

    def notes(self) -> tuple[Finding, ...]:
        notes = [self._vague] if self._vague else []
        counts = [(g, n) for g, n in self._messages.most_common() if self._is_invalid(g)]
        if counts:
            sample, refusal = self._refusals[counts[0][0]]
            total = sum(n for _, n in counts)
            message = f"the kernel rejects {total} cases that the rule accepts, mostly with: "
            example = properties.example(self._subject, sample, _without_data(sample), 'error ""')
            others = tuple(
                f"also: {one_line(self._refusals[g][1].message)}" for g, _ in counts[1:4]
            )
            notes.append(Finding("lax", message + one_line(refusal.message), example, others))
        for kind in ("crash", "hang"):
            if kind in self._lost:
                case = self._lost[kind][0]
                call = spelling.call(case, _without_data(case))
                message = f"a {kind} of the kernel cost {self._losses[kind]} of the cases, such as"
                notes.append(Finding(kind, f"{message} {call}"))
        return tuple(notes)

    def _is_invalid(self, gist: str) -> bool:
        return self._refusals[gist][1].kind == "invalid"


def _without_data(case: Case) -> list[Fact | None]:
    """The inputs, with only those values that may be axes, sizes or settings."""

    def brief(fact: Any) -> Any:
        most = 8 if "int" in fact.dtype else 1
        return fact if len(fact.value or ()) <= most else fact._replace(value=None)

    return [fact and brief(fact) for fact in case.inputs()]


def one_line(text: str) -> str:
    line = "".join(c if c.isprintable() else " " for c in " ".join(text.split()))
    return line if len(line) <= 160 else f"{line[:157]}..."
