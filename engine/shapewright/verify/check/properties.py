"""Compares a rule with one real run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from shapewright import sizes
from shapewright.facts import DEAD, UNKNOWN, Fact, Open, lattice, lists
from shapewright.language.runtime.trial import Failure
from shapewright.verify.cases import Case, Ran
from shapewright.verify.check import soundness, spelling
from shapewright.verify.check.abstraction import Abstraction, abstracted, vaguer
from shapewright.verify.choices import Choices
from shapewright.verify.coverage.subject import Answer, Subject
from shapewright.verify.results import Finding


class Flaw(NamedTuple):
    """A rule's mistake on a case, when told what `view` holds."""

    check: str
    message: str
    case: Case
    ran: Ran
    view: Abstraction
    answer: Answer
    untrue: soundness.Untrue | None = None
    told_less: tuple[Abstraction, Answer] | None = None

    def kind(self) -> tuple[str, ...]:
        """What the flaws that probably have one cause share."""
        error = self.answer.error
        if isinstance(error, Failure):
            words = [part for part in error.parts[:1] if isinstance(part, str)]
            return self.check, error.where, *words
        return self.check, self.untrue.part if self.untrue else ""


def in_full(case: Case) -> Abstraction:
    return Abstraction(tuple(case.inputs()), {})


def abstraction(subject: Subject, case: Case, choose: Choices) -> Abstraction:
    """In a graph, a mutable input holds its variable, and so never a summary of its elements."""
    if any(parameter.mutable for parameter in case.definition.inputs):
        return abstracted(choose, case.inputs())
    return abstracted(choose, case.inputs(), subject.summary)


def judge(subject: Subject, case: Case, ran: Ran, view: Abstraction) -> tuple[Answer, Flaw | None]:
    answer = subject.answer(case, view.inputs)
    concrete = view.inputs == tuple(case.inputs())
    untrue = None
    if isinstance(answer.error, Failure):
        check = "accepts"
        message = f"the kernel runs, but the rule rejects this at {answer.error.where}: "
        message += answer.error.text(spelling.name_of)
    elif answer.error:
        check, message = "exact", f"the rule raises {type(answer.error).__name__}: {answer.error}"
    else:
        try:
            soundness.check(subject, answer, ran, view.numbers, case.outputs is None)
        except soundness.Untrue as error:
            check, message, untrue = "exact", str(error), error
        else:
            return answer, None
    return answer, Flaw(check if concrete else "sound", message, case, ran, view, answer, untrue)


def first_flaw(subject: Subject, case: Case, ran: Ran, views: Sequence[Choices]) -> Flaw | None:
    """Tells the rule all, and then for each of the `views` less, and less again."""
    exact, flaw = judge(subject, case, ran, in_full(case))
    for choose in () if flaw else views:
        told, view = [(in_full(case), exact)], abstraction(subject, case, choose)
        for less in (view, vaguer(choose, view)):
            if less.inputs == told[-1][0].inputs:
                continue
            answer, flaw = judge(subject, case, ran, less)
            if flaw:
                return flaw
            for more, better in told:
                if part := lost_precision(better, answer):
                    message = f"{part} is known only when the rule is told less"
                    return Flaw("monotone", message, case, ran, more, better, None, (less, answer))
            told.append((less, answer))
    return flaw


def lost_precision(told_more: Answer, told_less: Answer) -> str:
    """What the rule knows only when it is told less, if anything."""
    assert told_more.outputs and told_less.outputs
    pairs = zip(told_more.outputs.facts, told_less.outputs.facts, strict=False)
    for i, (more, less) in enumerate(pairs):
        if more.dtype is UNKNOWN and less.dtype is not UNKNOWN:
            return f"the dtype of output {i}"
        if type(less.shape) is tuple and (
            isinstance(more.shape, Open)
            or any(
                type(b) is int and not _is_pinned(a, b, told_more)
                for a, b in zip(more.shape, less.shape, strict=True)
            )
        ):
            return f"the shape of output {i}"
    return ""


def _is_pinned(size: Any, number: int, answer: Answer) -> bool:
    """Whether a size is a number, or the answer's conditions leave it no value but this one."""
    if not isinstance(size, sizes.Expr):
        return type(size) is int
    other = sizes.negate(sizes.equal(size, number))
    return sizes.satisfiable([*answer.trial.conditions, other]) is False


def unknown_parts(answer: Answer) -> Iterator[str]:
    """What the rule leaves unknown, other than by `some`."""
    for i, fact in enumerate(answer.outputs.facts if answer.outputs else ()):
        if fact.dtype is UNKNOWN:
            yield f"the dtype of output {i}"
        if isinstance(fact.shape, Open) or UNKNOWN in fact.shape:
            yield f"the shape of output {i}"


def finding(subject: Subject, flaw: Flaw) -> Finding:
    case = flaw.case
    with_values = bool(flaw.untrue and flaw.untrue.part in ("value", "contents"))
    real = [f if f is None or with_values else f._replace(value=None) for f in flaw.ran.outputs]
    details = [f"kernel: {spelling.samples(real)}"]
    if flaw.answer.outputs:
        said = flaw.answer.outputs.facts
        shown = [f if with_values or f is DEAD else f._replace(value=None) for f in said]
        details.insert(0, f"rule:   {spelling.samples(shown)}")
    inputs: Sequence[Fact | None] = flaw.view.inputs
    if flaw.check == "sound":
        details.append(f"rule told: {spelling.samples(inputs)}")
        details.append(f"kernel on: {spelling.samples(case.inputs())}")
    elif flaw.told_less:
        details.append(f"told less: {spelling.samples(flaw.told_less[0].inputs)}")
    if case.definition.version:
        details.append(f"version {case.definition.version}")
    expected = spelling.samples(_in_names(_expected(flaw, real)))
    if flaw.check == "sound" and flaw.answer.error:
        expected = ", ".join(spelling.literal(fact.dtype if fact else UNKNOWN) for fact in real)
    line = example(subject, case, _in_names(inputs), expected)
    return Finding(flaw.check, flaw.message, line, tuple(details))


def _in_names(facts: Sequence[Fact | None]) -> Sequence[Fact | None]:
    """A name in an example is at least 1, so a symbol that may be less becomes a formula."""

    def formula(symbol: sizes.Symbol) -> sizes.Size:
        name = spelling.name_of(symbol)
        if symbol.lo > 0:
            return symbol
        return sizes.symbol(name, 1) - (1 if symbol.lo == 0 else sizes.symbol(f"{name}_", 1))

    return [fact and lattice.substitute(fact, formula) for fact in facts]


def example(subject: Subject, case: Case, inputs: Sequence[Fact | None], result: str) -> str:
    choice = f"for {subject.op.rpartition('.')[2]}: " if len(subject.rule.ops) > 1 else ""
    call = spelling.call(case, inputs, [each.name for each in subject.rule.attributes])
    return f"example {choice}{call} -> {result}".rstrip()


def _expected(flaw: Flaw, real: Sequence[Fact | None]) -> list[Fact]:
    """The outputs to expect: the kernel's, less what the inputs do not tell."""
    said = flaw.answer.outputs.facts if flaw.answer.outputs else ()
    expected = [fact or Fact() for fact in real]
    for i, (fact, truth) in enumerate(zip(said, expected, strict=False)):
        hidden = lattice.forget(fact, lambda symbol: symbol.name not in flaw.view.numbers)
        wrong = flaw.untrue is not None and flaw.untrue.output == i
        if flaw.check == "sound":
            expected[i] = _doubted(hidden, truth, flaw) if wrong else hidden._replace(value=None)
        elif flaw.told_less and flaw.view != in_full(flaw.case):
            less: Any = flaw.told_less[1].outputs
            known = lattice.forget(less.facts[i], lambda _: True)
            expected[i] = lattice.merge(hidden, known, lambda _: None)._replace(value=None)
        elif not wrong and flaw.check != "monotone":
            expected[i] = hidden._replace(value=None)
    return expected


def _doubted(said: Fact, real: Fact, flaw: Flaw) -> Fact:
    """What the rule says, with an unknown wherever that is untrue."""
    numbers: Any = flaw.view.numbers
    actual = lattice.substitute(said, lambda symbol: numbers[symbol.name])

    def kept(claim: Any, claimed: Any, truth: Any) -> Any:
        if type(claim) is not tuple or truth is None or len(claim) != len(truth):
            return Open()
        triples = zip(claim, claimed or claim, truth, strict=True)
        return tuple(x if value == true else UNKNOWN for x, value, true in triples)

    value = None
    if flaw.untrue and flaw.untrue.part == "value":
        value = kept(said.value, actual.value, real.value)
        value = value if lists.known_items(value) else None
    return Fact(real.dtype, kept(said.shape, actual.shape, real.shape), value)
