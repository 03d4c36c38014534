"""The state of a check: the names in sight, and the faults found so far."""

from __future__ import annotations

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from shapewright.language import syntax as s
from shapewright.language.check import types as t
from shapewright.language.check.types import Type
from shapewright.language.syntax.source import Fault, Lint, Place
from shapewright.language.syntax.unit import Unit


class Variable(NamedTuple):
    type: Type
    at: s.Span
    """Where it is first named."""
    steers: bool = False
    """Whether its value may go hand in hand with the types of others, as a flag's does."""


@dataclass(eq=False)
class Closure:
    """A definition, with the names that it sees."""

    unit: Unit
    definition: s.Definition
    names: Names


@dataclass
class Names:
    variables: dict[str, Variable] = field(default_factory=dict)
    functions: dict[str, Closure] = field(default_factory=dict)
    """The local definitions."""
    tested: frozenset[str] = frozenset()
    """The variables of the tests that lead here."""
    literal: frozenset[str] = frozenset()
    """The parameters for which the call has a constant, which may pick the result's type."""

    def copy(self) -> Names:
        return Names(dict(self.variables), dict(self.functions), self.tested, self.literal)

    def behind(self, test: Test | None) -> Names:
        """The names behind a test, which may have told their options apart."""
        is_unrelated = test and not test.steers
        variables = {
            name: v if is_unrelated and v.type.is_mixed else Variable(v.type.soft, *v[1:])
            for name, v in self.variables.items()
        }
        tested = self.tested | names_in(test and test.node)
        return Names(variables, dict(self.functions), tested, self.literal)

    def read_by(self, node: s.Node) -> list[Variable]:
        return [self.variables[name] for name in names_in(node) & self.variables.keys()]

    def steer(self, variables: Iterable[str]) -> None:
        for name in self.variables.keys() & variables:
            self.variables[name] = self.variables[name]._replace(steers=True)


@functools.lru_cache(maxsize=4096)
def names_in(node: s.Node | None) -> frozenset[str]:
    return frozenset([part.name for part in s.walk((node,)) if isinstance(part, s.Name)])


class Instance(NamedTuple):
    """A definition at some types of arguments."""

    parameters: Sequence[Type]
    """As the body has narrowed them."""
    result: Type
    fault: Fault | None
    steers: bool
    """Whether its result does, whatever the arguments."""
    reads_flag: bool
    """Whether its result may depend on anything that steers."""


class Test(NamedTuple):
    node: s.Expression
    type: Type
    steers: bool


Way: TypeAlias = tuple[s.Node, Callable[[Names], Type]]

Observer: TypeAlias = Callable[[Unit, Any, Type, Names], None]
"""Is shown each name, call, field and definition, with its type and the names in sight."""


@dataclass
class Shared:
    """What the checkers of one file have in common."""

    observer: Observer | None = None
    closures: dict[tuple[Unit, str], Closure] = field(default_factory=dict)
    instances: dict[object, Instance] = field(default_factory=dict)
    suspects: list[Fault] = field(default_factory=list)
    """The faults that were excused, as their branches may be meant for other arguments."""
    lints: list[Lint] = field(default_factory=list)
    unlike: list[tuple[Lint, Fault]] = field(default_factory=list)
    """Pairs of branches that give different types."""
    settled: set[Place] = field(default_factory=set)
    """The branches whose difference has been seen to do no harm, or has been reported."""
    depth: int = 0
    steps: int = 0


class Checker(ABC):
    """Checks one declaration as it is written, or one definition for one call.

    A branch that does not fit a call's arguments may be meant for other ones. So its fault is
    excused if the test reads something that steers, unless every branch has a fault.
    """

    def __init__(self, unit: Unit, shared: Shared, in_call: bool = False) -> None:
        self.unit, self.shared, self.in_call = unit, shared, in_call
        self.faults: list[Fault] = []
        self.callees: set[str] = set()
        """The file's own definitions that are called."""
        self.in_example = False
        """There, a name that nothing binds is a size, and running it judges the types."""
        self.required: s.Span | None = None
        """The latest comparison that fails the rule unless its sides are equal."""
        self.steering: list[str] = []
        """Each variable read that steers, and "" for each test of a value's type."""

    @abstractmethod
    def infer(self, node: s.Expression, names: Names) -> Type:
        """The type of an expression."""

    def fault(self, at: s.Span, message: str, related: Fault | None = None) -> None:
        """One that no types could mend."""
        if not self.in_call:
            self.faults.append(Fault(self.unit.source, at, message, related))

    def mistyped(self, at: s.Span, message: str, related: Fault | None = None) -> None:
        if not self.in_example:
            self.faults.append(Fault(self.unit.source, at, message, related))

    def lint(self, at: s.Span, message: str) -> None:
        if not (self.in_call or self.in_example):
            self.shared.lints.append(Lint(self.unit.source, at, message))

    def observe(self, node: Any, found: Type, names: Names) -> None:
        if self.shared.observer:
            self.shared.observer(self.unit, node, found, names)

    def place(self, node: s.Node) -> Place:
        return self.unit.source, node[-1]

    def expect(self, node: s.Expression, wanted: Type, user: str, names: Names) -> Type:
        """The type of an expression that `user` needs to be `wanted`."""
        return self.demand(node, self.infer(node, names), wanted, user, names)

    def demand(
        self, node: s.Expression, found: Type, wanted: Type, user: str, names: Names
    ) -> Type:
        if wrong := t.misfit(found, wanted):
            self.refuse(node.at, f"{user} needs {t.described(wanted)}", *wrong)
            found = t.ANY
        elif wanted is not t.ANY and s.is_name(node, "none"):
            self.mistyped(node.at, f"{user} needs {t.described(wanted)}, not `none`")
        else:
            self.narrow(node, wanted, names)
            self.settle(*[found] if {t.ANY, t.LIST}.isdisjoint(t.options_of(wanted)) else [])
        return t.narrowed(found, wanted)

    def refuse(self, at: s.Span, need: str, found: Type, place: Place | None) -> None:
        """Points at the one branch or item that is wrong, if there is one."""
        message = f"{need}, not {t.described(found)}"
        self.shared.settled.update([place] if place else [])
        if place and place[0] == self.unit.source and at.holds(place[1]):
            self.mistyped(place[1], message)
        else:
            self.mistyped(at, message, place and Fault(*place, "that comes from here"))

    def settle(self, *types: Type) -> None:
        """Of values that are put to a use which suits all their branches."""
        self.shared.settled.update(place for found in types for place in t.places_in(found))

    def narrow(self, node: s.Expression, wanted: Type, names: Names) -> None:
        """From here on, a variable is what it has been used as."""
        if isinstance(node, s.Name) and (variable := names.variables.get(node.name)):
            found = t.narrowed(variable.type, wanted)
            names.variables[node.name] = Variable(found, *variable[1:])
            self.observe(node, found, names)

    def agree(self, at: s.Span, a: Type, b: Type) -> None:
        """Of two values that must be equal."""
        if not t.may_equal(a, b):
            self.mistyped(at, _never_equal(a, b))

    def compare(self, at: s.Span, a: Type, b: Type) -> None:
        """Of two values that are tested for equality, which in a call may tell their types."""
        if a is not b and t.NOTHING not in (a, b):
            self.settle(a, b)
        if self.in_call:
            self.steering += [] if t.may_equal(a, b) else [""]
        elif at == self.required:
            self.agree(at, a, b)
        elif not t.may_equal(a, b):
            self.lint(at, _never_equal(a, b))

    def steered(self, node: s.Expression, wanted: Type, user: str, names: Names) -> Test:
        """Checks an expression on which something else depends."""
        before = len(self.steering)
        found = self.expect(node, wanted, user, names)
        return Test(node, found, len(self.steering) > before)

    def branches(
        self,
        test: Test,
        names: Names,
        ways: Sequence[Way],
        sure: s.Node | None = None,
        complete: bool = True,
    ) -> Type:
        """The type of the way that a test picks. Unless they are `complete`, it may pick none.

        The way that is `sure` is taken by some runs, however the test steers.
        """
        cases, faults, kept = [], [], []
        if any(each.steers and not each.type.is_mixed for each in names.read_by(test.node)):
            users = [test.node, *[node for node, _ in ways]]
            self.settle(*[each.type for node in users for each in names.read_by(node)])
        for node, way in ways:
            before = len(self.faults)
            case = way(names.behind(test)), self.place(node)
            if len(self.faults) == before:
                cases.append(case)
                kept += [case] if node is sure else []
            elif node is not sure:
                faults += self.faults[before:]
                del self.faults[before:]
        is_excused = self.in_call and test.steers and (cases or not complete)
        (self.shared.suspects if is_excused else self.faults).extend(faults)
        if test.steers:
            if not names.literal.isdisjoint(names_in(test.node)):
                self.shared.settled.update(place for _, place in cases)
            self.shared.unlike += [] if self.in_example or self.in_call else _unlike(cases)[:1]
            # What is mixed alike on every way stays so, whichever is taken.
            types = [found for found, _ in cases]
            is_alike = complete and len(types) == len(ways) and len({x.soft for x in types}) == 1
            if is_alike and all(found.is_mixed for found in types):
                return types[0]
            return t.each_of([*kept, (t.either(*types), self.place(test.node))])
        joined = t.each_of(cases)
        if joined.is_mixed:
            self.shared.unlike += [] if self.in_example else _unlike(cases)[:1]
            # The same test may later tell the branches apart again.
            names.steer(names_in(test.node))
        return joined

    def behind(self, test: Test, node: s.Node, names: Names, way: Callable[[Names], Type]) -> Type:
        """The type of what runs only if a test lets it."""
        return self.branches(test, names, [(node, way)], complete=False)


def _never_equal(a: Type, b: Type) -> str:
    return f"{t.described(a)} is never equal to {t.described(b)}"


def _unlike(cases: Sequence[tuple[Type, Place]]) -> list[tuple[Lint, Fault]]:
    return [
        (
            Lint(*there, f"this branch gives {t.described(b)}"),
            Fault(*here, f"another gives {t.described(a)}"),
        )
        for (a, here), (b, there) in itertools.combinations(cases, 2)
        if not t.may_equal(a, b)
    ]
