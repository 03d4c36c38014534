"""Compiles a rule's signature: attributes and inputs coming in, outputs going out."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final, TypeAlias

from shapewright.facts import ANY_LIST, DEAD, UNKNOWN, Fact, Open, elements
from shapewright.facts.dtypes import DTYPES
from shapewright.graph import FunctionRef
from shapewright.language import operators as ops
from shapewright.language import syntax as s
from shapewright.language.builtins.lists import repeat
from shapewright.language.expressions import Compiler
from shapewright.language.patterns import Matcher, Patterns, bound_names
from shapewright.language.scope import Code, Frame, Scope
from shapewright.language.trial import Failure, Overrun, Trial
from shapewright.sizes import Expr

Test: TypeAlias = Callable[[Frame, Any], bool]

KINDS: Final[dict[str, tuple[type, ...]]] = {
    "int": (int, Expr),
    "float": (float, int),
    "bool": (bool,),
    "string": (str,),
    "type": (str,),
    "shape": (tuple, Open),
    "tensor": (Fact,),
    "function": (FunctionRef,),
}


def dtype_variables(ports: Sequence[s.Port]) -> set[str]:
    return {name for port in ports for name in bound_names(port.dtype)}


def attributes(compiler: Compiler, rule: s.Rule, scope: Scope) -> Matcher:
    """Binds the attributes. A dtype variable of the inputs is also an optional attribute."""
    inferred = dtype_variables(rule.inputs)
    steps = []
    for attribute in rule.attributes:
        default = attribute.default and compiler.expression(attribute.default, scope)
        if attribute.name in inferred:
            default = _nothing
        allowed = _domain(compiler, attribute.choices, scope) if attribute.choices else None
        steps.append((attribute, scope.bind(attribute.name), default, allowed))
    implicit = [(name, scope.bind(name)) for name in sorted(inferred - scope.slots.keys())]

    def bind(frame: Frame, attrs: Mapping[str, Any]) -> None:
        for attribute, slot, default, allowed in steps:
            value = attrs.get(attribute.name)
            if value is None:
                if default is None:
                    raise Failure(f"the attribute `{attribute.name}` is missing")
                value = default(frame)
            elif allowed and value is not UNKNOWN and not allowed(frame, value):
                wanted = f"`{attribute.name}` must be {describe(attribute.choices)}, not "
                raise Failure(wanted, value)
            frame[slot] = value
        for name, slot in implicit:
            value = attrs.get(name)
            frame[slot] = value if value in DTYPES else None

    return bind


def _nothing(_frame: Frame) -> None:
    return None


def describe(choices: Sequence[s.Choice]) -> str:
    """A domain, as it is written."""

    def text(choice: s.Choice) -> str:
        if isinstance(choice, s.Literal):
            return f'"{choice.value}"' if isinstance(choice.value, str) else str(choice.value)
        if isinstance(choice, s.ListKind):
            count = "" if choice.length is None else f"; {choice.length}"
            return f"[{describe(choice.choices)}{count}]"
        assert isinstance(choice, s.Kind)
        return choice.name + ("" if choice.least is None else f" >= {choice.least[0]}")

    return " | ".join(map(text, choices))


def _domain(compiler: Compiler, choices: Sequence[s.Choice], scope: Scope) -> Test:
    def test(choice: s.Choice) -> Test:
        if isinstance(choice, s.Literal):
            return lambda _frame, value: bool(value == choice.value)
        if isinstance(choice, s.ListKind):
            each = _domain(compiler, choice.choices, scope)
            return lambda frame, value: (
                type(value) is tuple
                and choice.length in (None, len(value))
                and all(each(frame, item) for item in value)
            )
        assert isinstance(choice, s.Kind)
        if choice.name not in KINDS or (choice.name in DTYPES and len(choices) > 1):
            return lambda _frame, value: bool(value == choice.name)
        types, least = KINDS[choice.name], choice.least and compiler.expression(choice.least, scope)
        return lambda frame, value: (
            isinstance(value, types)
            and (not least or frame[0].admit(elements.at_least(value, least(frame))))
        )

    tests = [test(choice) for choice in choices]
    if len(tests) == 1:
        return tests[0]
    return lambda frame, value: any(passes(frame, value) for passes in tests)


def inputs(compiler: Compiler, rule: s.Rule, scope: Scope) -> Matcher:
    """Deals a node's inputs out to the rule's, and matches each against its patterns."""
    ports = rule.inputs
    counts = [port.number and compiler.expression(port.number, scope) for port in ports]
    binders = [_input(compiler, port, scope) for port in ports]
    plain = len(ports) if not any(port.arity for port in ports) else -1

    def bind(frame: Frame, facts: Sequence[Fact | None]) -> None:
        if len(facts) != plain:
            facts = deal(ports, [count and count(frame) for count in counts], facts)
        for binder, given in zip(binders, facts, strict=True):
            binder(frame, given)

    return bind


def deal(ports: Sequence[s.Port], counts: Sequence[Any], given: Sequence[Any]) -> list[Any]:
    """What each port gets of a flat list. Variadic ports with no stated count share equally."""
    sizes = [1 if port.arity != "..." else n for port, n in zip(ports, counts, strict=True)]
    free = [i for i, size in enumerate(sizes) if type(size) is not int]
    spare = len(given) - sum(size for size in sizes if type(size) is int)
    for i in free:
        sizes[i] = max(spare, 0) // len(free)
    needed = sum(n for port, n in zip(ports, sizes, strict=True) if port.arity != "?")
    if not needed <= len(given) <= sum(sizes):
        names = ", ".join(port.name + port.arity for port in ports)
        raise Failure(f"it takes the inputs ({names}), but has {len(given)}")
    dealt, start = [], 0
    for port, size in zip(ports, sizes, strict=True):
        group = tuple(given[start : start + size])
        dealt.append(group if port.arity == "..." else group[0] if group else None)
        start += size
    return dealt


def _input(compiler: Compiler, port: s.Port, scope: Scope) -> Matcher:
    parts = {"dtype": port.dtype, "shape": port.shape, "value": port.value, "contents": port.holds}
    names = [name for pattern in parts.values() for name in bound_names(pattern)]
    if port.arity:
        for name in names:
            if name not in scope.slots:
                scope.bind(name)
    patterns = Patterns(compiler.expression, scope, shared=names)
    matchers = [(part, patterns.compile(pattern)) for part, pattern in parts.items() if pattern]
    # A pattern may reuse the port's name, as in `axis = [axis]`, and then takes it over.
    slot = scope.bind("" if port.name in names else port.name)

    def match(frame: Frame, fact: Fact | None) -> None:
        if fact is None:
            if port.arity:
                return
            raise Failure(f"the input `{port.name}` is missing")
        if fact is DEAD:
            return
        for part, matcher in matchers:
            try:
                matcher(frame, ops.field(fact, part))
            except Failure as misfit:
                context = f"the {part} of `{port.name}` does not fit: "
                raise Failure(context, *misfit.parts, clash=misfit.clash) from None

    def bind(frame: Frame, given: Any) -> None:
        frame[slot] = given
        for fact in given if port.arity == "..." else (given,):
            match(frame, fact)

    return bind


def output(compiler: Compiler, port: s.Port, scope: Scope) -> Code:
    """Code for one output: a fact, or for a variadic one a list of facts."""
    holds = port.holds and compiler.expression(port.holds, scope)
    value = port.value and compiler.expression(port.value, scope)
    if value and port.dtype is None and port.shape is None:
        if not holds:
            return value
        return lambda frame: ops.updated(frame[0], value(frame), {"contents": holds(frame)})
    dtype = port.dtype and compiler.expression(port.dtype, scope)
    shape = port.shape and compiler.expression(port.shape, scope)

    def build(frame: Frame) -> Fact:
        trial: Trial = frame[0]
        fact = ops.tensor(
            trial,
            (dtype(frame) if dtype else None) or UNKNOWN,
            shape(frame) if shape else ANY_LIST,
            holds(frame) if holds else UNKNOWN,
        )
        if value and ops.tracks_value(fact, trial.value_limit):
            return _with_value(trial, fact, value, frame)
        return fact

    if port.arity != "...":
        return build
    number = port.number and compiler.expression(port.number, scope)
    return lambda frame: repeat(frame[0], build(frame), number(frame) if number else UNKNOWN)


def _with_value(trial: Trial, fact: Fact, value: Code, frame: Frame) -> Fact:
    """A value is only computed for some shapes, so what it requires must not count."""
    steps = trial.steps
    try:
        attempt = trial.attempt(True, lambda: value(frame))
    except Overrun:
        trial.steps = steps
        return fact
    return fact if attempt.result is DEAD else ops.with_value(fact, attempt.result)
