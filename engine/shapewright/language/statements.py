"""Compiles the statements of a block or of a rule's body."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from shapewright.facts import UNKNOWN, Open, elements, lists
from shapewright.facts.lattice import Contradiction
from shapewright.language import syntax as s
from shapewright.language.operators import as_list
from shapewright.language.patterns import Patterns
from shapewright.language.scope import Code, Frame, LocalFunction, Scope
from shapewright.language.trial import Failure

if TYPE_CHECKING:
    from shapewright.language.expressions import Compiler


def sequence(
    compiler: Compiler,
    statements: Sequence[s.Statement],
    scope: Scope,
    finish: Callable[[Scope], Code],
) -> Code:
    """Runs the statements, then what `finish` compiles in the scope that they leave."""
    steps: list[Code] = []
    for i, statement in enumerate(statements):
        if isinstance(statement, s.Choose):
            return _then(steps, _choose(compiler, statement, statements[i + 1 :], scope, finish))
        if isinstance(statement, s.Definition):
            inner = Scope(scope)
            slots = tuple(map(inner.bind, statement.parameters))
            body = compiler.expression(statement.body, inner)
            scope.functions[statement.name] = LocalFunction(slots, body)
        elif isinstance(statement, s.Equation):
            steps.append(_equation(compiler, statement, scope))
        elif isinstance(statement, s.Require):
            steps.append(_require(compiler, statement, scope))
        elif isinstance(statement, s.Effect):
            steps.append(compiler.expression(statement.action, scope))
    return _then(steps, finish(scope))


def _then(steps: list[Code], result: Code) -> Code:
    def run(frame: Frame) -> Any:
        for step in steps:
            step(frame)
        return result(frame)

    return run if steps else result


def _choose(
    compiler: Compiler,
    node: s.Choose,
    rest: Sequence[s.Statement],
    scope: Scope,
    finish: Callable[[Scope], Code],
) -> Code:
    source, bind = compiler.expression(node.options, scope), compiler.binder(node.pattern, scope)
    body, where = sequence(compiler, rest, scope, finish), compiler.where(node.at)

    def run(frame: Frame) -> Any:
        def given(option: Any) -> Any:
            bind(frame, option)
            return body(frame)

        options = as_list(source(frame))
        if isinstance(options, Open):
            return given(UNKNOWN)
        if not options:
            raise Failure("no choice fits these inputs", where=where)
        return frame[0].choose(options, given)

    return run


def _equation(compiler: Compiler, node: s.Equation, scope: Scope) -> Code:
    value = compiler.expression(node.value, scope)
    message = node.message and _message(compiler, node.message, scope)
    match, where = (
        Patterns(compiler.expression, scope).compile(node.pattern),
        compiler.where(node.at),
    )

    def run(frame: Frame) -> None:
        found = value(frame)
        try:
            match(frame, found)
        except Failure as misfit:
            parts = message(frame) if message else misfit.parts
            raise Failure(*parts, where=where, clash=misfit.clash) from None

    return run


def _require(compiler: Compiler, node: s.Require, scope: Scope) -> Code:
    broken = _violation(compiler, node.test, scope)
    message = _message(compiler, node.message or _default_message(compiler, node, scope), scope)
    where = compiler.where(node.at)

    def run(frame: Frame) -> None:
        clash = broken(frame)
        if clash is not None:
            raise Failure(*message(frame), where=where, clash=clash)

    return run


def _violation(compiler: Compiler, test: s.Expression, scope: Scope) -> Code:
    """Code that takes `test` to hold. It gives None, or if it cannot hold, what clashes.

    A conjunction is taken apart, since one unknown part would hide what the others require.
    """
    match test:
        case s.Binary("and", left, right):
            first, second = _violation(compiler, left, scope), _violation(compiler, right, scope)
            return lambda frame: second(frame) if (clash := first(frame)) is None else clash
        case s.Binary("==", left, right):
            return _unequal(compiler.expression(left, scope), compiler.expression(right, scope))
        case s.Call("all", arguments) if not compiler.unit.find("all"):
            tests = compiler.items(arguments, scope)
            return lambda frame: _first_broken(frame, lists.known_items(as_list(tests(frame)[0])))
    holds = compiler.expression(test, scope)
    return lambda frame: None if frame[0].admit(elements.truth(holds(frame))) else ()


def _first_broken(frame: Frame, tests: Sequence[Any]) -> tuple[()] | None:
    return None if all(frame[0].admit(elements.truth(test)) for test in tests) else ()


def _unequal(left: Code, right: Code) -> Code:
    def run(frame: Frame) -> tuple[Any, Any] | None:
        try:
            frame[0].merge(left(frame), right(frame))
        except Contradiction as clash:
            return clash.first, clash.second
        return None

    return run


def _default_message(compiler: Compiler, node: s.Require, scope: Scope) -> s.Message:
    """The requirement's own line, and the values of its variables."""
    line = compiler.unit.source.text.split("\n", node.at[0])[node.at[0] - 1][node.at[1] - 1 :]
    parts: list[Any] = [f"`{line.removeprefix('require').strip()}` does not hold"]
    names = {n.name: n for n in s.walk(node) if isinstance(n, s.Name) and n.name in scope.slots}
    for i, (name, variable) in enumerate(names.items()):
        parts += [f"{', ' if i else ' for '}{name} = ", variable]
    return tuple(parts)


def _message(compiler: Compiler, message: s.Message, scope: Scope) -> Code:
    parts = [
        part if isinstance(part, str) else compiler.expression(part, scope) for part in message
    ]
    return lambda frame: [part if isinstance(part, str) else part(frame) for part in parts]
