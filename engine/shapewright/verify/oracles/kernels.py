"""What a dialect provides for its rules to be verified."""

from __future__ import annotations

from abc import ABC, abstractmethod

from shapewright.verify.cases import Case, Verdict
from shapewright.verify.definitions import Definition


class Kernels(ABC):
    """The real implementations of some ops. They live in a process of their own."""

    @abstractmethod
    def run(self, case: Case) -> Verdict:
        """Runs one call of an op. To raise is to refuse the case as invalid."""

    def define(self, op: str, first: int, last: int) -> list[Definition] | None:
        """The op's definitions between two versions, oldest first, and [] if there is no such op.

        None means that ops have no definitions here, so cases follow the rule's own signature.
        """
        return None

    def has_state(self, op: str) -> bool:
        """Whether the op's calls need a process that no other op shares."""
        return False

    def prepare(self, op: str) -> None:  # noqa: B027
        """Loads what such an op needs, before that process is forked."""
