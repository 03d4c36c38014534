"""Compiles expressions. Each method writes the lines that compute one, and names the result.

Lines deal with plain numbers and whole lists themselves, and leave the rest to `operators`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Final

from shapewright.facts import Fact, elements
from shapewright.language import syntax as s
from shapewright.language.codegen import statements
from shapewright.language.codegen.emitter import Emitter, Environment
from shapewright.language.codegen.patterns import given
from shapewright.language.codegen.program import Piece, Value, listed
from shapewright.language.runtime import operators as ops
from shapewright.language.runtime.builtins import BUILTINS
from shapewright.language.syntax.names import CONSTANTS

# What operators and builtins come to in Python, on integers.
_OPERATORS: Final = {op: op for op in ("+", "-", "==", "!=", "<", "<=", ">", ">=", "//", "%")}
_EXTREMES: Final = {"min": "<=", "max": ">="}
_MAX_PASTED: Final = 12
_STORED_FIELDS: Final = {name: name for name in ("dtype", "shape", "contents")}


class Compiler(Emitter):
    """Compiles one rule or top-level definition."""

    def expression(self, node: s.Expression, scope: Environment) -> Value:
        method: Callable[[Any, Environment], Value] = getattr(
            self, f"_{type(node).__name__.lower()}"
        )
        outer, self.code.at = self.code.at, node.at
        value = method(node, scope)
        self.code.at = outer
        return value

    def _arm(self, node: s.Expression, scope: Environment) -> Value:
        if watcher := self.linker.arm(self.unit, node):
            self.code.line(f"{self.code.constant(watcher)}()")
        return self.expression(node, scope)

    def _branch(self, test: Value, then: Piece, otherwise: Piece) -> Value:
        code, result = self.code, self.code.variable()
        yes, no = code.lifted(then), code.lifted(otherwise)
        with code.block(f"if {test} is True"):
            code.line(f"{result} = {code.paste(then) if _is_short(then) else yes.call()}")
        with code.block(f"elif {test} is False"):
            code.line(f"{result} = {code.paste(otherwise) if _is_short(otherwise) else no.call()}")
        with code.block("else"):
            ways = f"{yes.closure()}, {no.closure()}"
            code.line(f"{result} = trial.branch(elements.truth({test}), {ways})")
        return result

    def _fixed(self, value: Any) -> Piece:
        return self.code.piece(self.code.constant, value)

    def _name(self, node: s.Name, scope: Environment) -> Value:
        return self.code.use(
            scope.values.get(node.name) or self.code.constant(CONSTANTS[node.name])
        )

    def _literal(self, node: s.Literal, _scope: Environment) -> Value:
        return self.code.constant(node.value)

    def _listof(self, node: s.ListOf, scope: Environment) -> Value:
        return self.items(node.items, scope)

    def items(self, parts: Sequence[s.Expression | s.Run], scope: Environment) -> Value:
        code = self.code
        values = [self.expression(p.items if isinstance(p, s.Run) else p, scope) for p in parts]
        self.observed(*values)
        marked = [(isinstance(p, s.Run), value) for p, value in zip(parts, values, strict=True)]
        runs = [value for is_run, value in marked if is_run]
        if not runs:
            if all(value in code.constants for value in values):
                return code.constant(tuple([code.constants[value] for value in values]))
            return code.let(listed(values), tuple)
        if len(values) == 1:
            return code.shortcut(code.are(tuple, *runs), runs[0], f"ops.as_list({runs[0]})")
        whole = listed(f"*{value}" if is_run else value for is_run, value in marked)
        pieces = listed(value if is_run else listed([value]) for is_run, value in marked)
        # Only a long list is worth counting among the steps.
        short = " + ".join(f"len({run})" for run in runs) + " < 64"
        test = f"{code.are(tuple, *runs)} and {short}"
        return code.shortcut(test, whole, f"ops.joined(trial, {pieces})")

    def _comprehension(self, node: s.Comprehension, outer: Environment) -> Value:
        code = self.code
        generator, *rest = node.generators
        flattens = bool(rest or generator.test)

        def part(scope: Environment) -> Value:
            if rest:
                return self._comprehension(node._replace(generators=tuple(rest)), scope)
            return self.items([node.item], scope) if flattens else self.expression(node.item, scope)

        def kept(scope: Environment) -> Value:
            if not generator.test:
                return part(scope)
            test = self.expression(generator.test, scope)
            return self._branch(test, code.piece(part, scope), self._fixed(()))

        source = self.expression(generator.source, outer)
        item, result = code.variable(), code.variable()
        body = given(self, generator.pattern, item, outer, kept)
        with code.block(f"if {code.are(tuple, source)}"):
            code.spend(f"len({source})")
            code.line(f"{result} = []")
            with code.block(f"for {item} in {source}"):
                code.line(f"{result}.append({code.paste(body)})")
            code.line(f"{result} = {'ops.joined(trial, ' if flattens else 'tuple('}{result})")
        with code.block("else"):
            over, visit = "flat_mapped" if flattens else "mapped", code.lifted(body, item).closure()
            code.line(f"{result} = ops.{over}(trial, ops.as_list({source}), {visit})")
        return result

    def _subscript(self, node: s.Subscript, scope: Environment) -> Value:
        code, base = self.code, self.expression(node.base, scope)
        first = node.items[0] if len(node.items) == 1 else None
        if first is None or isinstance(first, s.Run) or _is_dtype(node.base, scope):
            return code.let(f"ops.tensor(trial, {base}, {self.items(node.items, scope)})", Fact)
        index = self.expression(first, scope)
        self.observed(base, index)
        inside = f"-len({base}) <= {index} < len({base})"
        test = f"{code.are(tuple, base)} and {code.are(int, index)} and {inside}"
        return code.shortcut(test, f"{base}[{index}]", f"ops.subscript(trial, {base}, {index})")

    def _slice(self, node: s.Slice, scope: Environment) -> Value:
        code, base = self.code, self.expression(node.base, scope)
        ends = (node.start, node.stop)
        start, stop = (self.expression(end, scope) if end else None for end in ends)
        test = f"{code.are(tuple, base)} and {code.are(int, *filter(None, (start, stop)))}"
        general = f"lists.sliced(ops.as_list({base}), {start}, {stop})"
        return code.shortcut(test, f"{base}[{start}:{stop}]", general)

    def _field(self, node: s.Field, scope: Environment) -> Value:
        code, base = self.code, self.expression(node.base, scope)
        general = f"ops.field({base}, {code.constant(node.name)})"
        if name := _STORED_FIELDS.get(node.name):
            test = f"{code.are(Fact, base)} and {base} is not DEAD"
            return code.shortcut(test, f"{base}.{name}", general)
        if node.name == "value":
            return code.shortcut(
                f"{code.are(Fact, base)} and {base}.value", f"{base}.value", general
            )
        return code.let(general)

    def _functioncall(self, node: s.FunctionCall, scope: Environment) -> Value:
        code = self.code
        plain = [argument for argument in node.arguments if not isinstance(argument, s.Run)]
        if local := scope.functions.get(node.name):
            return code.let(local.call(*[self.expression(argument, scope) for argument in plain]))
        defined = self.linker.function(self.unit, node.name)
        code.builtins |= defined.builtins if defined else {node.name}
        function = code.callee(defined) if defined else code.constant(BUILTINS[node.name])
        if len(plain) < len(node.arguments):
            spread = self.items(node.arguments, scope)
            return code.shortcut(
                code.are(tuple, spread), f"{function}(trial, *{spread})", "UNKNOWN"
            )
        values = [self.expression(argument, scope) for argument in plain]
        self.observed(*values)
        general = f"{function}(trial, {', '.join(values)})"
        match None if defined else node.name, values:
            case "len", [items]:
                return code.shortcut(code.are(tuple, items), f"len({items})", general)
            case "known", [x]:
                return code.shortcut(f"type({x}) is bool or type({x}) is int", "True", general)
            case "followed", [x]:
                return code.shortcut(code.are(Fact, x), f"{x}.value is not None", general)
            case "zip", [a, b]:
                test = f"{code.are(tuple, a, b)} and len({a}) == len({b})"
                return code.shortcut(test, f"tuple(zip({a}, {b}))", general)
            case "min" | "max", [a, b]:
                quick = f"({a} if {a} {_EXTREMES[node.name]} {b} else {b})"
                return code.shortcut(code.are(int, a, b), quick, general)
        return code.let(general)

    def _truth(self, node: s.Expression, scope: Environment) -> Value:
        code, value = self.code, self.expression(node, scope)
        return code.shortcut(code.are(bool, value), value, f"elements.truth({value})")

    def _unary(self, node: s.Unary, scope: Environment) -> Value:
        code, value = self.code, self.expression(node.operand, scope)
        if node.operator == "not":
            general = f"elements.negate(elements.truth({value}))"
            return code.shortcut(code.are(bool, value), f"not {value}", general)
        if type(code.constants.get(value)) is int:
            return code.constant(elements.multiply(code.constants[value], -1))
        return code.shortcut(code.are(int, value), f"-{value}", f"elements.multiply({value}, -1)")

    def _binary(self, node: s.Binary, scope: Environment) -> Value:
        code, left = self.code, self.expression(node.left, scope)
        if node.operator in ("and", "or"):
            rest, decided = code.piece(self._truth, node.right, scope), node.operator == "or"
            ways = (self._fixed(True), rest) if decided else (rest, self._fixed(False))
            return self._branch(left, *ways)
        if node.operator == "??":
            result, fallback = code.let(left), code.piece(self.expression, node.right, scope)
            with code.block(f"if {result} is None"):
                code.line(f"{result} = {code.paste(fallback)}")
            return result
        return self._operation(node.operator, left, self.expression(node.right, scope))

    def _operation(self, operator: str, a: Value, b: Value) -> Value:
        code = self.code
        self.observed(a, b)
        if operator in ("is", "is not"):
            same = f"{a} is {b}" if operator == "is" else f"{a} is not {b}"
            return code.let(f"UNKNOWN if {a} is UNKNOWN else {same}")
        test = code.are(str if code.kind(b) is str and operator in ("==", "!=") else int, a, b)
        if divide := ops.DIVISIONS.get(operator):
            test, general = f"{test} and {b}", f"{code.constant(divide)}(trial, {a}, {b})"
        else:
            general = f"{code.constant(ops.BINARY[operator])}({a}, {b})"
        if sign := _OPERATORS.get(operator):
            return code.shortcut(test, f"{a} {sign} {b}", general)
        return code.let(general)

    def _if(self, node: s.If, scope: Environment) -> Value:
        test = self.expression(node.test, scope)
        ways = [self.code.piece(self._arm, arm, scope) for arm in (node.then, node.otherwise)]
        return self._branch(test, *ways)

    def _match(self, node: s.Match, scope: Environment) -> Value:
        code, subject = self.code, self.expression(node.subject, scope)

        def tried(arm: s.Arm, others: Piece) -> Value:
            body = given(
                self, arm.pattern, subject, scope, functools.partial(self._arm, arm.result)
            )
            if isinstance(arm.pattern, s.Name) and arm.pattern.name not in CONSTANTS:
                return code.paste(body)
            return self._branch(self._fits(arm.pattern, code.use(subject), scope), body, others)

        where = code.constant(self.where(node.at))
        chain = code.piece(lambda: code.let(f"ops.unsupported({code.use(subject)}, {where})"))
        for arm in reversed(node.arms):
            chain = code.piece(tried, arm, chain)
        return code.paste(chain)

    def _fits(self, pattern: s.Expression, subject: Value, scope: Environment) -> Value:
        if not isinstance(pattern, s.ListOf):
            return self._operation("==", subject, self.expression(pattern, scope))
        fixed = sum(not isinstance(part, s.Run) for part in pattern.items)
        length = self.code.let(f"lists.length(ops.as_list({subject}))")
        relation = "==" if fixed == len(pattern.items) else ">="
        return self._operation(relation, length, self.code.constant(fixed))

    def _iterate(self, node: s.Iterate, scope: Environment) -> Value:
        code, entry, state = self.code, self.expression(node.entry, scope), self.code.parameter()
        test = given(self, node.pattern, state, scope, functools.partial(self._truth, node.test))
        step = given(
            self, node.pattern, state, scope, functools.partial(self.expression, node.step)
        )
        parts = ", ".join(code.lifted(part, state).closure() for part in (test, step))
        return code.let(f"trial.host.iterate(trial, {entry}, {parts})")

    def _settings(self, fields: Sequence[s.Setting], scope: Environment) -> str:
        pairs = [f"{self.code.constant(f.name)}: {self.expression(f.value, scope)}" for f in fields]
        return f"{{{', '.join(pairs)}}}"

    def _recordof(self, node: s.RecordOf, scope: Environment) -> Value:
        return self.code.let(f"Record({self._settings(node.fields, scope)})")

    def _update(self, node: s.Update, scope: Environment) -> Value:
        base = self.expression(node.base, scope)
        return self.code.let(f"ops.updated(trial, {base}, {self._settings(node.fields, scope)})")

    def _block(self, node: s.Block, scope: Environment) -> Value:
        result = functools.partial(self.expression, node.result)
        return statements.sequence(self, node.statements, Environment(scope), result)


def _is_short(branch: Piece) -> bool:
    """A longer one is called, so that Python compiles it only if it is taken."""
    return len(branch.lines) <= _MAX_PASTED


def _is_dtype(node: s.Expression, scope: Environment) -> bool:
    if isinstance(node, s.Field):
        return node.name == "dtype"
    return isinstance(node, s.Name) and node.name in scope.dtypes
