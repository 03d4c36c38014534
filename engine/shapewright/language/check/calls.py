"""Checks calls. A definition has no annotations, so its body is checked for each call's types."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Final, NamedTuple

from shapewright.errors import suggestion
from shapewright.language import syntax as s
from shapewright.language.check import builtins, patterns
from shapewright.language.check import types as t
from shapewright.language.check.checker import Checker, Closure, Instance, Names, Test, names_in
from shapewright.language.check.types import Type
from shapewright.language.runtime.builtins import BUILTINS
from shapewright.language.syntax.source import Fault

# Past these limits a call gives `ANY`, so that no file overflows the stack or takes for ever.
_MAX_DEPTH: Final = 60
_MAX_STEPS: Final = 50_000

_TAKE_MIXED: Final = ("cell", "write", "relax", "len")
"""The builtins that have a use for values of several types."""


class _Flags(NamedTuple):
    """What a call says of a definition's variables, beyond their types."""

    steering: frozenset[str] = frozenset()
    literal: frozenset[str] = frozenset()


def call(checker: Checker, node: s.FunctionCall, names: Names) -> Type:
    closure = names.functions.get(node.name) or _global(checker, node.name)
    arguments = [a for a in node.arguments if not isinstance(a, s.Run)]
    if closure is None and node.name not in BUILTINS:
        known = [*names.functions, *BUILTINS, *checker.unit.visible()]
        checker.fault(node.at, f"`{node.name}` is not defined{suggestion(node.name, known)}")
    elif _count_fits(checker, node, closure):
        if closure:
            return _defined(checker, node, closure, arguments, names)
        return _builtin(checker, node, names)
    for argument in node.arguments:
        checker.infer(argument.items if isinstance(argument, s.Run) else argument, names)
    return t.ANY


def _global(checker: Checker, name: str) -> Closure | None:
    found = checker.unit.find(name)
    if not found:
        return None
    if found[0] is checker.unit:
        checker.callees.add(name)
    return checker.shared.closures.setdefault((found[0], name), Closure(*found, Names()))


def _count_fits(checker: Checker, node: s.FunctionCall, closure: Closure | None) -> bool:
    count = len(closure.definition.parameters) if closure else 0
    least, most = (count, count) if closure else builtins.arity_of(node.name)
    if any(isinstance(argument, s.Run) for argument in node.arguments):
        if most < math.inf:
            checker.fault(node.at, f"`{node.name}` takes a fixed number of arguments, not a run")
        return most == math.inf
    if least <= len(node.arguments) <= most:
        return True
    wanted = f"{least} or more" if most == math.inf else f"{least} to {most}"
    wanted = str(least) if least == most else wanted
    checker.fault(node.at, f"`{node.name}` takes {wanted} arguments, not {len(node.arguments)}")
    return False


def _builtin(checker: Checker, node: s.FunctionCall, names: Names) -> Type:
    user, found, before = f"`{node.name}`", [], len(checker.steering)
    has_run = any(isinstance(argument, s.Run) for argument in node.arguments)
    wanted = builtins.parameter_types(node.name, len(node.arguments) + has_run)
    optional = [p.default is None for p in builtins.parameters_of(node.name)]
    for i, (argument, parameter) in enumerate(zip(node.arguments, wanted, strict=False)):
        if s.is_name(argument, "none") and any(optional[i : i + 1]):
            found.append(t.NOTHING)
        elif not isinstance(argument, s.Run):
            found.append(checker.expect(argument, parameter, user, names))
        elif argument.length:
            checker.fault(argument.at, "only a pattern can state the length of a run")
        else:
            # A run may hold the one list that `min` also takes.
            parameter = t.either(parameter, *builtins.parameter_types(node.name, 1))
            checker.expect(argument.items, t.list_of(parameter), f"a run in {user}", names)
    if node.name not in builtins.SIGNATURES or node.name in _TAKE_MIXED:
        checker.settle(*found)
    if node.name in ("known", "followed"):
        # How much is known of a value says nothing of any type.
        del checker.steering[before:]
    elif node.name == "merge":
        checker.agree(node.at, *found)
    elif node.name == "index":
        checker.agree(node.at, builtins.item_of(found[0]), found[1])
    if node.name not in builtins.SIGNATURES:
        checker.steering.append("")
        return t.ANY
    result = builtins.SIGNATURES[node.name].result
    if isinstance(result, Type):
        return result
    if has_run:
        return t.list_of(t.LIST) if node.name == "zip" else t.ANY
    return result(*found)


def _defined(
    checker: Checker,
    node: s.FunctionCall,
    closure: Closure,
    arguments: Sequence[s.Expression],
    names: Names,
) -> Type:
    before = len(checker.steering)
    values = [checker.steered(argument, t.ANY, "", names) for argument in arguments]
    given = tuple([value.type for value in values])
    parameters = list(zip(closure.definition.parameters, values, strict=True))
    has_literal = any(map(_is_literal, arguments))
    steering = frozenset(p.name for p, value in parameters if _steers(value, names, has_literal))
    flags = _Flags(
        steering | (names.tested & closure.names.variables.keys()),
        frozenset(p.name for p, value in parameters if _is_constant(value.node, names)),
    )
    found = _instance(checker, closure, given, flags)
    if not found.reads_flag and all(p.name in steering for p, value in parameters if value.steers):
        del checker.steering[before:]
    checker.steering += [""] if found.steers else []
    if not found.fault:
        for argument, parameter in zip(arguments, found.parameters, strict=True):
            checker.narrow(argument, t.ANY if parameter is t.NOTHING else parameter.soft, names)
        return found.result
    if checker.in_call:
        checker.faults.append(found.fault)
    # A definition that fails whatever it is given has its fault reported where it stands.
    elif not _instance(checker, closure, (t.ANY,) * len(given), flags).fault:
        _blame(checker, node, closure, given, flags, found.fault)
    return t.ANY


def _is_literal(argument: s.Node) -> bool:
    if isinstance(argument, s.ListOf):
        return all(map(_is_literal, argument.items))
    return patterns.is_flag(argument)


def _is_constant(argument: s.Expression, names: Names) -> bool:
    return patterns.is_flag(argument) or s.is_name(argument, *names.literal)


def _steers(argument: Test, names: Names, has_literal: bool) -> bool:
    """Whether a definition may tell from this argument what types the others have."""
    if argument.type.is_mixed or patterns.is_flag(argument.node):
        return True
    mentioned, kinds = names_in(argument.node), {x.name for x in t.options_of(argument.type)}
    # A literal may be a placeholder that only the modes of other callers use.
    if "node" in mentioned or (has_literal and kinds == {"text"}):
        return True
    return (argument.steers or bool(mentioned & names.tested)) and not kinds <= {"list", "tensor"}


def _blame(
    checker: Checker,
    node: s.FunctionCall,
    closure: Closure,
    given: Sequence[Type],
    flags: _Flags,
    fault: Fault,
) -> None:
    """Points at the argument without which the call would fit, unless a field is misspelt."""
    if fault.source == checker.unit.source and "did you mean" in fault.message:
        caller = Fault(fault.source, node.at, "it is called here")
        checker.mistyped(fault.at, fault.message, caller)
        return
    for i, parameter in enumerate(closure.definition.parameters):
        others = (*given[:i], t.NOTHING, *given[i + 1 :])
        if not _instance(checker, closure, others, flags).fault:
            message = f"`{node.name}` cannot take {t.described(given[i])} as `{parameter.name}`"
            checker.mistyped(node.arguments[i].at, message, fault)
            return
    checker.mistyped(node.at, f"`{node.name}` cannot take these arguments", fault)


def _instance(
    caller: Checker, closure: Closure, given: tuple[Type, ...], flags: _Flags
) -> Instance:
    shared, key = caller.shared, (closure, given, flags)
    if key not in shared.instances:
        # This also answers a definition that calls itself, which is refused elsewhere.
        shared.instances[key] = Instance(given, t.ANY, None, steers=True, reads_flag=True)
        if shared.depth <= _MAX_DEPTH and shared.steps <= _MAX_STEPS:
            checker = type(caller)(closure.unit, shared, in_call=True)
            parameters, result = _applied(checker, closure, given, flags)
            fault = next(iter(checker.faults), None)
            steers = not {"", *closure.names.variables}.isdisjoint(checker.steering)
            shared.instances[key] = Instance(
                parameters, result, fault, steers, bool(checker.steering)
            )
    return shared.instances[key]


def _applied(
    checker: Checker, closure: Closure, given: Sequence[Type], flags: _Flags
) -> tuple[list[Type], Type]:
    """The types of a definition's parameters, as its body narrows them, and of its result."""
    names, definition = closure.names.copy(), closure.definition
    for parameter, found in zip(definition.parameters, given, strict=True):
        patterns.bind(checker, parameter, found, names)
    names.steer(flags.steering)
    names.literal = flags.literal
    result = checker.infer(definition.body, names)
    return [names.variables[parameter.name].type for parameter in definition.parameters], result


def define(checker: Checker, closure: Closure) -> None:
    """Checks a definition for what is wrong whatever it is given."""
    definition = closure.definition
    if len({parameter.name for parameter in definition.parameters}) < len(definition.parameters):
        checker.fault(definition.at, f"`{definition.name}` has two parameters of one name")
    parameters, result = _applied(checker, closure, [t.ANY] * len(definition.parameters), _Flags())
    names = closure.names.copy()
    for parameter, found in zip(definition.parameters, parameters, strict=True):
        patterns.bind(checker, parameter, found, names)
    checker.observe(definition, result, names)
