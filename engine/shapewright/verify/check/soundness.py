"""Whether what a rule says is true of a real run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from shapewright import sizes
from shapewright.facts import DEAD, UNKNOWN, Fact, Open, Record, elements, lattice
from shapewright.facts.conversion import convert
from shapewright.sizes import Condition, Expr, Real, Symbol
from shapewright.verify.cases import Ran
from shapewright.verify.coverage.subject import Answer, Subject


class Untrue(Exception):
    """`output` and `part` say where, unless the fault lies in no one output."""

    def __init__(self, message: str, output: int | None = None, part: str = "") -> None:
        super().__init__(message)
        self.output, self.part = output, part


def check(
    subject: Subject, answer: Answer, ran: Ran, numbers: Mapping[Any, int], all_outputs: bool
) -> None:
    """Raises Untrue unless the rule's own unknowns have values that make all it says true.

    `numbers` gives the real value of each symbol in the inputs, by name.
    """
    assert answer.outputs
    facts, real = answer.outputs.facts, ran.outputs
    too_few = answer.outputs.complete and len(facts) < len(real)
    if too_few or (all_outputs and len(facts) > len(real)):
        raise Untrue(f"the rule gives {len(facts)} outputs, and the kernel {len(real)}")
    reading = _Reading(numbers)
    for i, (said, found) in enumerate(zip(facts, real, strict=False)):
        summary = found and type(said.contents) is Record and subject.summary(found)
        if found and summary and summary["kind"] == said.contents.get("kind"):
            found = found._replace(contents=summary)
        computed = not answer.outputs.when or reading.holds(answer.outputs.when[i], True)
        if found is not None and (part := reading.misfit(said, found) if computed else "presence"):
            raise Untrue(f"the {part} of output {i} is wrong", i, part)
    for condition in answer.trial.conditions:
        if not reading.holds(condition, True):
            raise Untrue(f"the rule requires {condition}, which is false")
    if not reading.is_consistent():
        raise Untrue("no values of the rule's unknowns give these outputs")


class _Reading:
    """Gives each unknown of the rule the first value that it is seen to have."""

    def __init__(self, numbers: Mapping[Any, int]) -> None:
        self.numbers = dict(numbers)
        self.pending: list[Any] = []
        self.dtype = ""

    def misfit(self, said: Any, real: Any) -> str:
        """The part of a fact that is untrue, if any."""
        # What comes from the kernel's process is a copy of DEAD.
        if DEAD.dtype in (said.dtype, real.dtype):
            return "" if said.dtype == real.dtype else "presence"
        if not self.holds(said.dtype, real.dtype):
            return "dtype"
        if not self.holds(said.shape, real.shape):
            return "shape"
        self.dtype = real.dtype
        if None not in (said.value, real.value) and not self.holds(said.value, real.value):
            return "value"
        return "" if self.holds(said.contents, real.contents) else "contents"

    def holds(self, said: Any, real: Any) -> bool:
        kind = type(said)
        if said is UNKNOWN or real is UNKNOWN:
            return True
        if real is None:
            return said is None
        if kind is tuple:
            return len(said) == len(real) and all(map(self.holds, said, real))
        if kind is Open:
            return (
                max(len(said.head), len(said.tail)) <= len(real)
                and self.holds(said.length, len(real))
                and all(map(self.holds, said.head, real))
                and all(map(self.holds, said.tail[::-1], real[::-1]))
            )
        if kind is Fact:
            return not self.misfit(said, real)
        if kind is Record:
            return type(real) is Record and all(self._field(said, real, name) for name in said)
        if isinstance(said, Expr | Condition | Real):
            return self._formula(said, real)
        return bool(said == real)

    def _field(self, said: Record, real: Record, name: str) -> bool:
        if name != "item" or "length" not in real:
            return self.holds(said[name], real.get(name, UNKNOWN))
        item, members = said[name], real[name].contents if real["length"] else ()
        if type(item) is not Fact or item is DEAD:
            return item is UNKNOWN or not members
        if type(item.contents) is Record:
            return all(self.holds(item, member) for member in members)
        shared = item._replace(contents=UNKNOWN)
        return all(self.holds(shared, m) for m in members) and self.holds(item.contents, members)

    def _formula(self, said: Any, real: Any) -> bool:
        if all(symbol.name in self.numbers for symbol in lattice.leaf_symbols(said)):
            try:
                if type(said) is Real:
                    value = lattice.substitute(said, lambda symbol: self.numbers[symbol.name])
                    return self.holds(convert(self.dtype, value), real)
                return self.holds(sizes.evaluate(said, self.numbers), real)
            except (ArithmeticError, ValueError):
                return False
        if type(said) is Real:
            return True
        if isinstance(said, Condition):
            self.pending.append(said if real else sizes.negate(said))
            return True
        if not (said.lo <= real <= said.hi and real == int(real)):
            return False
        if isinstance(said, Symbol):
            self.numbers[said.name] = int(real)
        else:
            self.pending.append(elements.equal(said, int(real)))
        return True

    def is_consistent(self) -> bool:
        truths = lattice.substitute(tuple(self.pending), lambda x: self.numbers.get(x.name, x))
        truths = [truth for truth in truths if truth is not UNKNOWN]
        return not truths or sizes.satisfiable(truths) is not False
