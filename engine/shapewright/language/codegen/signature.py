"""Compiles a rule's signature: attributes and inputs coming in, outputs going out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from shapewright.facts import ANY_LIST, DEAD, UNKNOWN, Fact
from shapewright.facts.dtypes import DTYPES
from shapewright.language import syntax as s
from shapewright.language.codegen.emitter import Emitter, Environment
from shapewright.language.codegen.patterns import Patterns
from shapewright.language.codegen.program import Value, listed
from shapewright.language.runtime import operators as ops
from shapewright.language.runtime.arguments import Dealt
from shapewright.language.runtime.builtins.lists import repeat
from shapewright.language.runtime.trial import Failure, Overrun, Trial, Unreached
from shapewright.language.syntax.names import KINDS, bound_names, dtype_variables


def attributes(compiler: Emitter, rule: s.Rule, scope: Environment, attrs: Value) -> None:
    """Binds the attributes. A dtype variable of the inputs is also an optional attribute."""
    code, inferred = compiler.code, dtype_variables(rule.inputs)
    for name, choices, default, code.at in rule.attributes:
        value = code.let(f"{attrs}.get({code.constant(name)})")
        with code.block(f"if {value} is None"):
            if default and name not in inferred:
                code.line(f"{value} = {compiler.expression(default, scope)}")
            elif name not in inferred:
                missing = code.constant(f"the attribute `{name}` is missing")
                code.line(f"raise Failure({missing})")
        if choices:
            with code.block(f"elif {value} is not UNKNOWN"):
                allowed = _domain(compiler, choices, scope, value)
                wanted = code.constant(f"`{name}` must be {describe(choices)}, not ")
                code.line(f"if not ({allowed}): raise Failure({wanted}, {value})")
        scope.values[name] = value
    for name in sorted(inferred - scope.values.keys()):
        value = scope.values[name] = code.let(f"{attrs}.get({code.constant(name)})")
        code.line(f"if {value} not in {code.constant(DTYPES)}: {value} = None")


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


def _domain(
    compiler: Emitter, choices: Sequence[s.Choice], scope: Environment, value: Value
) -> str:
    """A test that the value is one of the choices."""
    code, tests = compiler.code, []
    literals = [choice.value for choice in choices if isinstance(choice, s.Literal)]
    for choice in choices:
        if isinstance(choice, s.ListKind):
            item = code.variable()
            fits = f"{item} is UNKNOWN or {_domain(compiler, choice.choices, scope, item)}"
            each = f"all([{fits} for {item} in {value}])"
            if choice.length is not None:
                each += f" and len({value}) == {code.constant(choice.length)}"
            tests.append(f"type({value}) is tuple and {each}")
        elif not isinstance(choice, s.Kind):
            continue
        elif choice.name not in KINDS or (choice.name in DTYPES and len(choices) > 1):
            literals.append(choice.name)
        else:
            tests.append(f"isinstance({value}, {code.constant(KINDS[choice.name])})")
            if choice.least:
                least = compiler.expression(choice.least, scope)
                plainly = f"{code.are(int, value, least)} and {value} >= {least}"
                tests[-1] += f" and ({plainly} or trial.admit(elements.at_least({value}, {least})))"
    among = [f"{value} in {code.constant(tuple(literals))}"] if literals else []
    return " or ".join(among + tests)


def inputs(compiler: Emitter, rule: s.Rule, scope: Environment, facts: Value) -> None:
    """Deals a node's inputs out to the rule's, and matches each against its patterns."""
    code, ports = compiler.code, rule.inputs
    counts = listed(f"{port.number and compiler.expression(port.number, scope)}" for port in ports)
    given = [code.variable() for _ in ports]
    dealt = f"{code.constant(deal)}({code.constant(ports)}, {counts}, {facts})"
    arities = [port.arity for port in ports]
    if arities == ["..."] and not ports[0].number:
        dealt = f"(tuple({facts}),)"
    elif "..." not in arities and arities == sorted(arities):
        padded = f"(*{facts}, {'None, ' * arities.count('?')})[:{len(ports)}]"
        fits = f"{arities.count('')} <= len({facts}) <= {len(ports)}"
        dealt = f"{padded if '?' in arities else facts} if {fits} else {dealt}"
    code.line(f"{listed(given)} = {dealt}")
    for port, value in zip(ports, given, strict=True):
        _input(compiler, port, scope, value)


def deal(ports: Sequence[s.Port], counts: Sequence[Any], given: Sequence[Any]) -> list[Any]:
    """What each port gets of a flat list. Variadic ports with no stated count share equally."""
    if type(given) is Dealt:
        return given.groups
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


def _input(compiler: Emitter, port: s.Port, scope: Environment, given: Value) -> None:
    code = compiler.code
    code.at = port.at
    parts = {"dtype": port.dtype, "shape": port.shape, "value": port.value, "contents": port.holds}
    names = [name for pattern in parts.values() for name in bound_names(pattern)]
    new = [name for name in dict.fromkeys(names) if name not in scope.values]
    scope.values.update({name: code.let("None") for name in new})
    patterns = Patterns(compiler, scope, fresh=() if port.arity == "..." else new, shared=names)

    def match(fact: Value) -> None:
        with code.block(f"if {fact} is not None and {fact} is not DEAD"):
            for part, pattern in parts.items():
                if pattern:
                    found = f"lists.elements_of({fact})" if part == "value" else f"{fact}.{part}"
                    with code.block("try"):
                        patterns.match(pattern, code.let(found))
                    context = code.constant(f"the {part} of `{port.name}` does not fit: ")
                    code.line(f"except Failure as misfit: raise misfit.after({context}) from None")

    if not port.arity:
        missing = code.constant(f"the input `{port.name}` is missing")
        code.line(f"if {given} is None: raise Failure({missing})")
    if port.arity == "..." and any(parts.values()):
        member = code.variable()
        with code.block(f"for {member} in {given}"):
            match(member)
    elif any(parts.values()):
        match(given)
    # A pattern may reuse the port's name, as in `axis = [axis]`, and then takes it over.
    if port.name not in names:
        scope.values[port.name] = given


def output(compiler: Emitter, port: s.Port, scope: Environment) -> Value:
    """One output: a fact, or for a variadic one a list of facts."""
    code = compiler.code
    code.at = port.at

    def stated(part: s.Expression | None, otherwise: Any) -> Value:
        return compiler.expression(part, scope) if part else code.constant(otherwise)

    if port.value and port.dtype is None and port.shape is None:
        whole = compiler.expression(port.value, scope)
        if not port.holds:
            return whole
        holds = compiler.expression(port.holds, scope)
        return code.let(f"ops.updated(trial, {whole}, {{'contents': {holds}}})")
    dtype, shape = stated(port.dtype, UNKNOWN), stated(port.shape, ANY_LIST)
    fact = code.let(
        f"ops.tensor(trial, {dtype} or UNKNOWN, {shape}, {stated(port.holds, UNKNOWN)})"
    )
    if port.value:
        value = code.lifted(code.piece(compiler.expression, port.value, scope)).closure()
        valued = f"{code.constant(_with_value)}(trial, {fact}, {value})"
        fact = code.let(f"{valued} if ops.tracks_value({fact}, trial.value_limit) else {fact}")
    if port.arity != "...":
        return fact
    return code.let(f"{code.constant(repeat)}(trial, {fact}, {stated(port.number, UNKNOWN)})")


def _with_value(trial: Trial, fact: Fact, value: Callable[[], Any]) -> Fact:
    """A value is only computed for some shapes, so what it requires must not count."""
    steps, conditions, effects = trial.steps, len(trial.conditions), len(trial.effects)
    try:
        elements = value()
    except (Failure, Unreached):
        return fact
    except Overrun:
        trial.steps = steps
        return fact
    finally:
        del trial.conditions[conditions:], trial.effects[effects:]
    return fact if elements is DEAD else ops.with_value(fact, elements)
