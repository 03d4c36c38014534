"""Compiles the statements of a block or of a rule's body."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from shapewright.facts import UNKNOWN, Open, elements, lists
from shapewright.facts.lattice import Contradiction
from shapewright.language import syntax as s
from shapewright.language.codegen import patterns
from shapewright.language.codegen.emitter import Emitter, Environment
from shapewright.language.codegen.program import Piece, Value, listed
from shapewright.language.runtime.operators import as_list
from shapewright.language.runtime.trial import Failure, Trial


def sequence(
    compiler: Emitter,
    statements: Sequence[s.Statement],
    scope: Environment,
    finish: Callable[[Environment], Value],
) -> Value:
    """Writes the statements, then what `finish` writes in the scope that they leave."""
    for i, statement in enumerate(statements):
        compiler.code.at = statement.at
        if isinstance(statement, s.Choose):
            return _choose(compiler, statement, statements[i + 1 :], scope, finish)
        if isinstance(statement, s.Definition):
            body, parameters = definition(compiler, statement, scope)
            scope.functions[statement.name] = compiler.code.lifted(body, *parameters)
        elif isinstance(statement, s.Equation):
            _equation(compiler, statement, scope)
        elif isinstance(statement, s.Require):
            _require(compiler, statement, scope)
        elif isinstance(statement, s.Effect):
            compiler.expression(statement.action, scope)
    return finish(scope)


def definition(
    compiler: Emitter, node: s.Definition, outer: Environment
) -> tuple[Piece, list[Value]]:
    """A definition's body, and its parameters."""
    code, scope = compiler.code, Environment(outer)
    parameters = [code.parameter() for _ in node.parameters]
    scope.values.update(zip([each.name for each in node.parameters], parameters, strict=True))

    def write() -> Value:
        code.spend("1")
        return compiler.expression(node.body, scope)

    return code.piece(write), parameters


def _choose(
    compiler: Emitter,
    node: s.Choose,
    rest: Sequence[s.Statement],
    scope: Environment,
    finish: Callable[[Environment], Value],
) -> Value:
    code, options = compiler.code, compiler.expression(node.options, scope)
    option, where = code.parameter(), code.constant(compiler.where(node.at))
    body = patterns.given(
        compiler, node.pattern, option, scope, lambda inner: sequence(compiler, rest, inner, finish)
    )
    given = code.lifted(body, option).closure()
    return code.let(f"{code.constant(_chosen)}(trial, {options}, {given}, {where})")


def _chosen(trial: Trial, options: Any, given: Callable[[Any], Any], where: str) -> Any:
    options = as_list(options)
    if isinstance(options, Open):
        return given(UNKNOWN)
    if not options:
        raise Failure("no choice fits these inputs", where=where)
    return trial.choose(options, given)


def _equation(compiler: Emitter, node: s.Equation, scope: Environment) -> None:
    code, value = compiler.code, compiler.expression(node.value, scope)
    message = node.message and code.piece(_message, compiler, node.message, scope)
    matcher = patterns.Patterns(compiler, scope)
    if matcher.is_new_name(node.pattern):
        matcher.match(node.pattern, value)
        return
    with code.block("try"):
        matcher.match(node.pattern, value)
    with code.block("except Failure as misfit"):
        parts = code.lifted(message).call() if message else "misfit.parts"
        where = code.constant(compiler.where(node.at))
        code.line(f"raise Failure(*{parts}, where={where}, clash=misfit.clash) from None")


def _require(compiler: Emitter, node: s.Require, scope: Environment) -> None:
    """A conjunction is taken apart, since one unknown part would hide what the others require."""
    code, where = compiler.code, compiler.code.constant(compiler.where(node.at))
    written = node.message or _default_message(compiler, node, scope)
    message = code.lifted(code.piece(_message, compiler, written, scope)).call()
    for test in _conjuncts(node.test):
        broken = f"{_violation(compiler, test, scope)} is not None"
        code.line(f"if {broken}: raise Failure(*{message}, where={where}, clash=clash)")
        compiler.checked()


def _conjuncts(test: s.Expression) -> Iterator[s.Expression]:
    if isinstance(test, s.Binary) and test.operator == "and":
        yield from _conjuncts(test.left)
        yield from _conjuncts(test.right)
    else:
        yield test


def _violation(compiler: Emitter, test: s.Expression, scope: Environment) -> str:
    """Takes `test` to hold, unless it plainly does, and sets `clash` if it cannot."""
    constant = compiler.code.constant
    match test:
        case s.Binary("==", left, right):
            a, b = compiler.expression(left, scope), compiler.expression(right, scope)
            compiler.observed(a, b)
            return f"{a} != {b} and (clash := {constant(_unequal)}(trial, {a}, {b}))"
        case s.FunctionCall("all", (argument,)) if not (
            "all" in scope.functions or compiler.unit.find("all") or isinstance(argument, s.Run)
        ):
            tests = compiler.expression(argument, scope)
            return f"(clash := {constant(_first_broken)}(trial, {tests}))"
    holds = compiler.expression(test, scope)
    return f"{holds} is not True and (clash := {constant(_first_broken)}(trial, ({holds},)))"


def _first_broken(trial: Trial, tests: Any) -> tuple[()] | None:
    for test in lists.known_items(as_list(tests)):
        if not trial.admit(test if test is True else elements.truth(test)):
            return ()
    return None


def _unequal(trial: Trial, a: Any, b: Any) -> tuple[Any, Any] | None:
    try:
        trial.merge(a, b)
    except Contradiction as clash:
        return clash.first, clash.second
    return None


def _default_message(compiler: Emitter, node: s.Require, scope: Environment) -> s.Message:
    """The requirement's own line, and the values of its variables."""
    line = compiler.unit.source.text.split("\n", node.at[0])[node.at[0] - 1][node.at[1] - 1 :]
    parts: list[Any] = [f"`{line.removeprefix('require').strip()}` does not hold"]
    names = {n.name: n for n in s.walk(node) if isinstance(n, s.Name) and n.name in scope.values}
    for i, (name, variable) in enumerate(names.items()):
        parts += [f"{', ' if i else ' for '}{name} = ", variable]
    return tuple(parts)


def _message(compiler: Emitter, message: s.Message, scope: Environment) -> Value:
    code = compiler.code
    parts = [
        code.constant(part) if isinstance(part, str) else compiler.expression(part, scope)
        for part in message
    ]
    return code.let(listed(parts))
