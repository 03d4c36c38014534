"""What verification finds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """A failure or a note. `check` names its kind, and `example` is a line for the rule."""

    check: str
    message: str
    example: str = ""
    details: tuple[str, ...] = ()


@dataclass(frozen=True)
class RuleReport:
    """The outcome for one op of one rule. `reason` says why there is no valid case."""

    dialect: str
    op: str
    since: int
    where: str
    seed: int
    valid: int = 0
    reason: str = ""
    unreached: tuple[str, ...] = ()
    failures: tuple[Finding, ...] = ()
    notes: tuple[Finding, ...] = ()

    @property
    def status(self) -> Literal["passed", "failed", "unverified"]:
        return "failed" if self.failures else "passed" if self.valid else "unverified"

    def __str__(self) -> str:
        """One line, and then the failures and notes."""
        name = self.op + (f" since {self.since}" if self.since > 1 else "")
        outcome = self.reason or f"{self.valid} cases"
        unreached = f", unreached: {' '.join(self.unreached)}" if self.unreached else ""
        lines = [f"{name:<32} {self.status:<10} {outcome}{unreached}"]
        for failure in self.failures:
            lines.append(f"  {self.where}: {failure.check}: {failure.message}")
            lines += [f"    {line}" for line in failure.details]
            lines += [f"    {failure.example}  # seed {self.seed}"] if failure.example else []
        for note in self.notes:
            lines.append(f"  note: {note.message}")
            lines += [f"    {line}" for line in (note.example, *note.details) if line]
        return "\n".join(lines)
