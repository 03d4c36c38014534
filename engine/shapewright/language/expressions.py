"""Compiles expressions to closures over a frame."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from shapewright.facts import UNKNOWN, Record, elements, lattice, lists
from shapewright.language import operators as ops
from shapewright.language import statements
from shapewright.language import syntax as s
from shapewright.language.builtins import BUILTINS
from shapewright.language.patterns import Matcher, Patterns, bound_names
from shapewright.language.scope import CONSTANTS, Code, Frame, Scope
from shapewright.language.trial import Failure, Trial

if TYPE_CHECKING:
    from shapewright.language.compile import Linker
    from shapewright.language.units import Unit


class Compiler:
    """Compiles the code of one file."""

    def __init__(self, unit: Unit, linker: Linker) -> None:
        self.unit, self.linker = unit, linker

    def where(self, at: s.At) -> str:
        return f"{self.unit.source.name}:{at[0]}"

    def expression(self, node: s.Expression, scope: Scope) -> Code:
        method: Callable[[Any, Scope], Code] = getattr(self, f"_{type(node).__name__.lower()}")
        return method(node, scope)

    def binder(self, pattern: s.Expression, scope: Scope) -> Matcher:
        """A pattern whose names are all new."""
        return Patterns(self.expression, scope, fresh=set(bound_names(pattern))).compile(pattern)

    def _arm(self, node: s.Expression, scope: Scope) -> Code:
        return self.linker.arm(self.unit, node, self.expression(node, scope))

    def _name(self, node: s.Name, scope: Scope) -> Code:
        if node.name in scope.slots:
            return operator.itemgetter(scope.slots[node.name])
        return _constant(CONSTANTS[node.name])

    def _literal(self, node: s.Literal, _scope: Scope) -> Code:
        return _constant(node.value)

    def _listof(self, node: s.ListOf, scope: Scope) -> Code:
        return self.items(node.items, scope)

    def items(self, parts: Sequence[s.Expression | s.Run], scope: Scope) -> Code:
        if all(isinstance(part, s.Literal) for part in parts):
            return _constant(tuple(part[0] for part in parts))
        codes = [self.expression(p.items if isinstance(p, s.Run) else p, scope) for p in parts]
        runs = [isinstance(part, s.Run) for part in parts]
        if not any(runs):
            return lambda frame: tuple([code(frame) for code in codes])
        if runs == [True]:
            only = codes[0]
            return lambda frame: ops.as_list(only(frame))
        pairs = list(zip(codes, runs, strict=True))
        return lambda frame: ops.joined(
            frame[0], [ops.as_list(code(frame)) if run else (code(frame),) for code, run in pairs]
        )

    def _comprehension(self, node: s.Comprehension, outer: Scope) -> Code:
        generator, *rest = node.generators
        source = self.expression(generator.source, outer)
        scope = Scope(outer)
        bind = self.binder(generator.pattern, scope)
        if rest:
            body = self._comprehension(node._replace(generators=tuple(rest)), scope)
        elif generator.test:
            body = self.items([node.item], scope)
        else:
            body = self.expression(node.item, scope)
        if generator.test:
            body = _branching(self.expression(generator.test, scope), body, _constant(()))
        over = ops.flat_mapped if rest or generator.test else ops.mapped

        def run(frame: Frame) -> Any:
            def visit(value: Any) -> Any:
                bind(frame, value)
                return body(frame)

            return over(frame[0], ops.as_list(source(frame)), visit)

        return run

    def _subscript(self, node: s.Subscript, scope: Scope) -> Code:
        base = self.expression(node.base, scope)
        first = node.items[0] if len(node.items) == 1 else None
        if first is None or isinstance(first, s.Run) or _is_dtype(node.base, scope):
            shape = self.items(node.items, scope)
            return lambda frame: ops.tensor(frame[0], base(frame), shape(frame))
        index = self.expression(first, scope)

        def run(frame: Frame) -> Any:
            value = base(frame)
            if type(value) is str:
                return ops.tensor(frame[0], value, (index(frame),))
            return ops.item(frame[0], value, index(frame))

        return run

    def _slice(self, node: s.Slice, scope: Scope) -> Code:
        base = self.expression(node.base, scope)
        start, stop = (
            _constant(None) if end is None else self.expression(end, scope)
            for end in (node.start, node.stop)
        )
        return lambda frame: lists.sliced(ops.as_list(base(frame)), start(frame), stop(frame))

    def _field(self, node: s.Field, scope: Scope) -> Code:
        base, name = self.expression(node.base, scope), node.name
        return lambda frame: ops.field(base(frame), name)

    def _call(self, node: s.Call, scope: Scope) -> Code:
        if local := scope.functions.get(node.name):
            values = self.items(node.arguments, scope)

            def call_local(frame: Frame) -> Any:
                frame[0].spend(1)
                for slot, value in zip(local.parameters, values(frame), strict=True):
                    frame[slot] = value
                return local.body(frame)

            return call_local
        function = self.linker.function(self.unit, node.name) or BUILTINS[node.name]
        if any(isinstance(argument, s.Run) for argument in node.arguments):
            return _spreading(function, self.items(node.arguments, scope))
        codes = [self.expression(a, scope) for a in node.arguments if not isinstance(a, s.Run)]
        match codes:
            case [a]:
                return lambda frame: function(frame[0], a(frame))
            case [a, b]:
                return lambda frame: function(frame[0], a(frame), b(frame))
        return lambda frame: function(frame[0], *[code(frame) for code in codes])

    def _unary(self, node: s.Unary, scope: Scope) -> Code:
        operand = self.expression(node.operand, scope)
        if node.operator == "not":
            return lambda frame: elements.negate(elements.truth(operand(frame)))
        return lambda frame: elements.multiply(operand(frame), -1)

    def _binary(self, node: s.Binary, scope: Scope) -> Code:
        left, right = self.expression(node.left, scope), self.expression(node.right, scope)
        if node.operator == "and":
            return _branching(left, lambda f: elements.truth(right(f)), _constant(False))
        if node.operator == "or":
            return _branching(left, _constant(True), lambda f: elements.truth(right(f)))
        if node.operator == "??":
            return lambda frame: right(frame) if (value := left(frame)) is None else value
        if divide := ops.DIVISIONS.get(node.operator):
            return lambda frame: divide(frame[0], left(frame), right(frame))
        apply = ops.BINARY[node.operator]
        return lambda frame: apply(left(frame), right(frame))

    def _if(self, node: s.If, scope: Scope) -> Code:
        then, otherwise = self._arm(node.then, scope), self._arm(node.otherwise, scope)
        return _branching(self.expression(node.test, scope), then, otherwise)

    def _match(self, node: s.Match, outer: Scope) -> Code:
        subject, scope = self.expression(node.subject, outer), Scope(outer)
        slot, where = scope.bind(""), self.where(node.at)

        def no_arm(frame: Frame) -> Any:
            raise Failure(frame[slot], " is not supported here", where=where)

        chain: Code = no_arm
        for arm in reversed(node.arms):
            test = self._arm_test(arm.pattern, slot, scope)
            chain = _branching(test, self._arm_body(arm, slot, Scope(scope)), chain)

        def run(frame: Frame) -> Any:
            frame[slot] = subject(frame)
            return chain(frame)

        return run

    def _arm_test(self, pattern: s.Expression, slot: int, scope: Scope) -> Code:
        if isinstance(pattern, s.ListOf):
            fixed = sum(not isinstance(part, s.Run) for part in pattern.items)
            compare = elements.equal if fixed == len(pattern.items) else elements.at_least
            return lambda frame: compare(lists.length(ops.as_list(frame[slot])), fixed)
        if isinstance(pattern, s.Name) and pattern.name not in CONSTANTS:
            return _constant(True)
        expected = self.expression(pattern, scope)
        return lambda frame: lattice.equal(frame[slot], expected(frame))

    def _arm_body(self, arm: s.Arm, slot: int, scope: Scope) -> Code:
        bind, result = self.binder(arm.pattern, scope), self._arm(arm.result, scope)

        def run(frame: Frame) -> Any:
            bind(frame, frame[slot])
            return result(frame)

        return run

    def _iterate(self, node: s.Iterate, outer: Scope) -> Code:
        entry, scope = self.expression(node.entry, outer), Scope(outer)
        bind = self.binder(node.pattern, scope)
        test, step = self.expression(node.test, scope), self.expression(node.step, scope)

        def run(frame: Frame) -> Any:
            def at(state: Any, code: Code) -> Any:
                bind(frame, state)
                return code(frame)

            trial: Trial = frame[0]
            return trial.host.iterate(
                trial, entry(frame), lambda x: elements.truth(at(x, test)), lambda x: at(x, step)
            )

        return run

    def settings(self, fields: Sequence[s.Setting], scope: Scope) -> Code:
        codes = {field.name: self.expression(field.value, scope) for field in fields}
        return lambda frame: Record({name: code(frame) for name, code in codes.items()})

    def _recordof(self, node: s.RecordOf, scope: Scope) -> Code:
        return self.settings(node.fields, scope)

    def _update(self, node: s.Update, scope: Scope) -> Code:
        base, changes = self.expression(node.base, scope), self.settings(node.fields, scope)
        return lambda frame: ops.updated(frame[0], base(frame), changes(frame))

    def _block(self, node: s.Block, scope: Scope) -> Code:
        return statements.sequence(
            self, node.statements, Scope(scope), lambda inner: self.expression(node.result, inner)
        )


def _constant(value: Any) -> Code:
    return lambda _frame: value


def _is_dtype(node: s.Expression, scope: Scope) -> bool:
    if isinstance(node, s.Field):
        return node.name == "dtype"
    return isinstance(node, s.Name) and node.name in scope.dtypes


def _branching(test: Code, then: Code, otherwise: Code) -> Code:
    def run(frame: Frame) -> Any:
        holds = test(frame)
        if holds is True:
            return then(frame)
        if holds is False:
            return otherwise(frame)
        return frame[0].branch(elements.truth(holds), lambda: then(frame), lambda: otherwise(frame))

    return run


def _spreading(function: Callable[..., Any], arguments: Code) -> Code:
    def run(frame: Frame) -> Any:
        values = arguments(frame)
        return function(frame[0], *values) if type(values) is tuple else UNKNOWN

    return run
