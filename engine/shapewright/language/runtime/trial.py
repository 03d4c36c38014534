"""One evaluation of a rule: the conditions and effects that it gathers, and its forks."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Final, NamedTuple, NoReturn, Protocol

from shapewright import sizes
from shapewright.facts import ANY_LIST, DEAD, UNKNOWN, Cell, Fact, elements, lattice
from shapewright.facts.elements import Maybe, is_size
from shapewright.facts.limits import is_axis_limit
from shapewright.facts.origins import Placeholder, is_data, is_fed, is_named
from shapewright.facts.text import NameOf, plain_name, show
from shapewright.graph import FunctionRef
from shapewright.sizes import MAX_AXIS, Condition, Size, Symbol

VALUE_LIMIT: Final = 256
"""By default, the most elements that a tensor may have for its value to be followed."""

LATEST: Final = 2**31 - 1
"""The version of a node that states none."""

MAX_FORKS: Final = 256
MAX_STEPS: Final = 1_000_000
MAX_NUMBER: Final = 2**64


class Failure(Exception):
    """No run of the op can succeed on these inputs.

    `parts` are the message's text and values, kept apart until the symbols have their names.
    `clash` holds the two things that disagree, where there are two.
    """

    def __init__(self, *parts: Any, where: str = "", clash: tuple[Any, ...] = ()) -> None:
        super().__init__()
        self.parts, self.where, self.clash = parts, where, clash

    def text(self, name_of: NameOf = plain_name) -> str:
        return "".join(show(part, name_of) for part in self.parts)

    def __str__(self) -> str:
        return self.text()

    def after(self, context: str) -> Failure:
        """The same clash, with words that say where it was found."""
        return Failure(context, *self.parts, clash=self.clash)

    def as_warnings(self) -> tuple[Any, ...]:
        """The effects that remain of this failure when it only kills a branch."""
        return ()


class RuleFault(Failure):
    """Why a rule could not be applied, where the rule itself is to blame."""


class Unreached(Exception):
    """The rule used something dead, so its own results are dead."""


class Overrun(Exception):
    """The evaluation passed one of the language's limits."""


MISUSES: Final = (Overrun, TypeError, ValueError, ArithmeticError, RecursionError)
"""What a rule raises when it cannot be applied, which says nothing about the op's runs."""


class Write(NamedTuple):
    cell: Cell
    held: Any


class Caveat(NamedTuple):
    """The effect that gives the user a warning about the node."""

    text: str


class Host(Protocol):
    """What a rule can ask of the solver."""

    def call(self, trial: Trial, function: FunctionRef, arguments: Sequence[Fact]) -> Any:
        """The function's results. Its conditions and effects are added to `trial`."""

    def arity(self, function: FunctionRef) -> tuple[int, int]:
        """The numbers of the function's parameters and results."""

    def read(self, cell: Cell) -> Any:
        """What the cell holds."""

    def iterate(
        self, trial: Trial, entry: Any, test: Callable[[Any], Maybe], step: Callable[[Any], Any]
    ) -> Any:
        """The state at which `test` first fails, when `step` is repeated from `entry`."""


class NoGraph:
    """The host of a rule that runs alone: nothing can be called, and nothing else writes."""

    def call(self, trial: Trial, function: FunctionRef, arguments: Sequence[Fact]) -> Any:
        return ANY_LIST

    def arity(self, function: FunctionRef) -> NoReturn:
        raise TypeError("there are no functions outside a graph")

    def read(self, cell: Cell) -> Any:
        return UNKNOWN if cell.initial is DEAD else cell.initial

    def iterate(
        self, trial: Trial, entry: Any, test: Callable[[Any], Any], step: Callable[[Any], Any]
    ) -> Any:
        return UNKNOWN


class Attempt(NamedTuple):
    """One way through a fork, not yet part of the trial."""

    result: Any
    conditions: list[Condition]
    effects: list[Any]
    failure: Failure | None = None


class Trial:
    def __init__(
        self, host: Host, value_limit: int, depth: int = 0, captures: tuple[Fact, ...] = ()
    ) -> None:
        self.host = host
        self.value_limit = value_limit
        self.depth = depth
        self.captures = captures
        self.conditions: list[Condition] = []
        self.effects: list[Any] = []
        # A read counts even in a fork that is dropped: what it gave may be why.
        self.reads: dict[Cell, Any] = {}
        self.placeholders = 0
        self.forks = 0
        self.steps = 0

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise Overrun(f"it takes more than {MAX_STEPS:,} steps")

    def fresh(self, lo: float = 0, hi: float = MAX_AXIS) -> Size:
        """A new unknown between these bounds."""
        self.placeholders += 1
        name = Placeholder(self.depth, self.placeholders)
        return sizes.symbol(name, int(max(lo, -MAX_NUMBER)), int(min(hi, MAX_NUMBER)))

    def owns(self, symbol: Symbol) -> bool:
        return type(symbol.name) is Placeholder and symbol.name.depth == self.depth

    def decide(self, test: Maybe) -> Maybe:
        """`test`, decided if it or its opposite is already taken to hold."""
        if self.conditions and isinstance(test, Condition):
            if test in self.conditions:
                return True
            if sizes.negate(test) in self.conditions:
                return False
        return test

    def admit(self, test: Maybe) -> bool:
        """Takes `test` to hold from here on. False if it cannot."""
        if test is True:
            return True
        test = self.decide(test)
        if isinstance(test, Condition):
            self.conditions.extend(sizes.conjuncts(test))
        return test is not False

    def merge(self, a: Any, b: Any) -> Any:
        return lattice.merge(a, b, self.conditions.append)

    def attempt(self, assumed: Maybe, action: Callable[[], Any]) -> Attempt:
        """Runs `action` as if `assumed` held, and leaves the trial as it was."""
        before, effects = len(self.conditions), len(self.effects)
        self.admit(assumed)
        start = len(self.conditions)
        try:
            return Attempt(action(), self.conditions[start:], self.effects[effects:])
        except Unreached:
            return Attempt(DEAD, [], [])
        except Failure as failure:
            return Attempt(DEAD, [], [], failure)
        finally:
            del self.conditions[before:], self.effects[effects:]

    def branch(self, test: Maybe, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        """Takes both ways if `test` is undecided, drops one that fails, and joins the rest."""
        test = self.decide(test)
        if type(test) is bool:
            return then() if test else otherwise()
        self.spend(10)
        tests = (test, elements.negate(test))
        yes, no = self.attempt(tests[0], then), self.attempt(tests[1], otherwise)
        self._keep([yes, no], tests)
        return self.join(test, yes.result, no.result)

    def choose(self, options: Sequence[Any], action: Callable[[Any], Any]) -> Any:
        """Runs `action` on every option, drops those that fail, and joins the rest."""
        if len(options) == 1:
            return action(options[0])
        self.forks += len(options)
        if self.forks > MAX_FORKS:
            return action(functools.reduce(lattice.relax, options))
        attempts = [self.attempt(True, functools.partial(action, option)) for option in options]
        self._keep(attempts, [UNKNOWN] * len(attempts))
        return functools.reduce(functools.partial(self.join, UNKNOWN), [a.result for a in attempts])

    def _keep(self, attempts: Sequence[Attempt], tests: Sequence[Maybe]) -> None:
        """Adds what holds whichever attempt is the real one, and the effects of all."""
        alive = [(a, test) for a, test in zip(attempts, tests, strict=True) if not a.failure]
        failures = [a.failure for a in attempts if a.failure]
        if not alive:
            raise failures[0]
        for attempt, _ in alive:
            self.effects += attempt.effects
        warnings = [warning for failure in failures for warning in failure.as_warnings()]
        self.effects += warnings
        first = alive[0][0].conditions
        shared = [c for c in first if all(c in attempt.conditions for attempt, _ in alive)]
        self.conditions += shared
        own = [
            [c for c in attempt.conditions if c not in shared and not is_axis_limit(c)]
            for attempt, _ in alive
        ]
        if len(alive) == 1:
            self.admit(worth_learning(alive[0][1]) if warnings else alive[0][1])
        elif tests[0] is UNKNOWN:
            self.admit(elements.any_of(map(elements.all_of, own)))
        else:
            for conditions, other in zip(own, reversed(tests), strict=True):
                for condition in conditions:
                    self.admit(elements.any_of([other, condition]))

    def join(self, test: Maybe, a: Any, b: Any) -> Any:
        """`a` where `test` holds and `b` elsewhere."""
        # A formula that turns on data tells a user no more than an unknown, and keeps growing.
        on_sizes = isinstance(test, Condition) and not any(
            (is_data(symbol) and not is_fed(symbol)) or self.owns(symbol) for symbol in test.symbols
        )
        unknowns: dict[tuple[Size, Size], Size] = {}

        def differ(x: Any, y: Any) -> Any:
            if _is_truth(x) and _is_truth(y):
                return elements.any_of(
                    [elements.all_of([test, x]), elements.all_of([elements.negate(test), y])]
                )
            if not (is_size(x) and is_size(y)):
                return elements.select_real(test, x, y) if on_sizes else UNKNOWN
            if isinstance(test, Condition):
                formula = elements.tracked(sizes.select(test, x, y))
                if formula is not UNKNOWN and (on_sizes or formula in (x, y)):
                    return formula
            if (x, y) not in unknowns:
                ends = (*sizes.bounds(x), *sizes.bounds(y))
                unknowns[x, y] = self.fresh(min(ends), max(ends))
            return unknowns[x, y]

        return lattice.combine(a, b, differ)


def worth_learning(test: Maybe) -> Maybe:
    """The test that avoids a failing branch, if the user would be told of it as a requirement.

    Learning any other would decide the branch, and its warning would go without a trace.
    """
    return test if isinstance(test, Condition) and all(map(is_named, test.symbols)) else UNKNOWN


def _is_truth(x: Any) -> bool:
    return isinstance(x, (bool, Condition))
