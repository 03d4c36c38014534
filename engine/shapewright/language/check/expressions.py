"""Infers the types of expressions, and checks the statements of blocks."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Final

from shapewright.errors import suggestion
from shapewright.facts import DEAD, Fact, Open
from shapewright.facts.dtypes import DTYPES
from shapewright.graph import FunctionRef
from shapewright.language import syntax as s
from shapewright.language.check import calls, patterns
from shapewright.language.check import types as t
from shapewright.language.check.builtins import arithmetic, item_of
from shapewright.language.check.checker import Checker, Closure, Names, Test
from shapewright.language.check.fields import fields_of, member
from shapewright.language.check.types import Type
from shapewright.language.syntax.names import CONSTANTS, NODE_FIELDS

NODE: Final = t.record(dict.fromkeys(NODE_FIELDS, t.TEXT) | {"outputs": t.SIZE, "version": t.SIZE})
_TYPES: Final[dict[type, Type]] = {
    bool: t.BOOL,
    int: t.SIZE,
    float: t.NUMBER,
    Open: t.LIST,
    Fact: t.TENSOR,
    FunctionRef: t.FUNCTION,
}
_HAS_FIELDS: Final = t.either(t.TENSOR, t.RECORD)
_SUBSCRIPTED: Final = t.either(t.LIST, t.DTYPE)
_CONTAINER: Final = t.either(t.LIST, t.TEXT)
_DISPLAYS: Final = (s.Literal, s.ListOf, s.Comprehension, s.RecordOf)


def type_of(value: object) -> Type:
    if isinstance(value, str):
        return t.DTYPE if value in DTYPES else t.PLAIN_TEXT
    if type(value) is tuple:
        return t.list_of(t.either(*map(type_of, value)))
    return t.NOTHING if value is DEAD else _TYPES.get(type(value), t.NOTHING)


class Inference(Checker):
    def infer(self, node: s.Expression, names: Names) -> Type:
        method: Callable[[Any, Names], Type] = getattr(self, f"_{type(node).__name__.lower()}")
        self.shared.depth += 1
        self.shared.steps += 1
        found = method(node, names)
        self.shared.depth -= 1
        return found

    def statements(self, statements: Sequence[s.Statement], names: Names) -> None:
        for node in statements:
            if isinstance(node, s.Definition):
                self.settle(*[each.type for each in names.read_by(node)])
                closure = Closure(self.unit, node, names.behind(None))
                if not self.in_call:
                    calls.define(self, closure)
                names.functions[node.name] = closure
            elif isinstance(node, s.Equation):
                wanted = t.LIST if isinstance(node.pattern, s.ListOf) else t.ANY
                value = self.steered(node.value, wanted, "this pattern", names)
                self._message(node.message, value, names)
                self.settle(*[value.type] if s.is_name(node.pattern, "_") else [])
                patterns.match_value(self, node.pattern, value, names, anew=False)
            elif isinstance(node, s.Require):
                before = names.copy()
                if isinstance(node.test, s.Binary) and node.test.operator in ("==", "in"):
                    self.required = node.test.at
                self._message(
                    node.message, self.steered(node.test, t.BOOL, "`require`", names), before
                )
            elif isinstance(node, s.Choose):
                options = self.steered(node.options, t.LIST, "`choose`", names)
                option = options._replace(type=item_of(options.type, some=True))
                patterns.match_value(self, node.pattern, option, names)
            else:
                self.settle(self.infer(node.action, names))

    def _message(self, message: s.Message | None, test: Test, names: Names) -> None:
        for part in message or ():
            if not isinstance(part, str):
                self.behind(test, part, names, functools.partial(self._shown, part))

    def _shown(self, node: s.Expression, names: Names) -> Type:
        self.settle(self.infer(node, names))
        return t.TEXT

    def _name(self, node: s.Name, names: Names) -> Type:
        name = node.name
        if variable := names.variables.get(name):
            found = variable.type
            self.steering += [name] if variable.steers else []
            if found is NODE:
                self.fault(node.at, f"use a field of `node`: {', '.join(NODE_FIELDS)}")
        elif name in CONSTANTS:
            found = type_of(CONSTANTS[name])
        else:
            found = t.SIZE if self.in_example else t.ANY
            if name == "_":
                self.fault(node.at, "`_` can only stand in a pattern")
            elif not (self.in_example or self.in_call):
                hint = suggestion(name, [*names.variables, *CONSTANTS])
                self.fault(node.at, f"`{name}` is not bound{hint}")
        self.observe(node, found, names)
        return found

    def _literal(self, node: s.Literal, _names: Names) -> Type:
        return type_of(node.value)

    def _listof(self, node: s.ListOf, names: Names) -> Type:
        return self.items(node.items, t.ANY, "", names)

    def items(
        self, parts: Sequence[s.Expression | s.Run], wanted: Type, user: str, names: Names
    ) -> Type:
        """The type of a list, each of whose items `user` needs to be `wanted`."""
        cases = []
        for part in parts:
            if not isinstance(part, s.Run):
                cases.append((self.expect(part, wanted, user, names), self.place(part)))
                continue
            if part.length:
                self.fault(part.at, "only a pattern can state the length of a run")
            run = self.expect(part.items, t.list_of(wanted), "`*`", names)
            cases.append((t.NOTHING if run is t.NOTHING else item_of(run), self.place(part)))
        is_fixed = not any(isinstance(part, s.Run) for part in parts)
        return t.list_of(t.each_of(cases), [found for found, _ in cases] if is_fixed else None)

    def _comprehension(self, node: s.Comprehension, outer: Names) -> Type:
        def part(generators: Sequence[s.Generator], names: Names) -> Type:
            for i, generator in enumerate(generators):
                source = self.steered(generator.source, t.LIST, "`for`", names)
                # The list may be empty, so what its body shows of a name holds only there.
                names, item = names.copy(), source._replace(type=item_of(source.type))
                patterns.match_value(self, generator.pattern, item, names)
                if generator.test:
                    test = self.steered(generator.test, t.BOOL, "`if`", names)
                    rest = functools.partial(part, generators[i + 1 :])
                    return self.behind(test, node.item, names, rest)
            return self.infer(node.item, names)

        return t.list_of(part(node.generators, outer))

    def _subscript(self, node: s.Subscript, names: Names) -> Type:
        base = self.infer(node.base, names)
        index = node.items[0] if len(node.items) == 1 else None
        if index is None or isinstance(index, s.Run) or base is t.DTYPE:
            self.demand(node.base, base, t.DTYPE, "a tensor", names)
            self.items(node.items, t.SIZE, "an axis", names)
            return t.TENSOR
        base = self.demand(node.base, base, _SUBSCRIPTED, "`[ ]`", names)
        self.expect(index, t.SIZE, "an index", names)
        match base, index:
            case t.List(items=tuple(items)), s.Literal(int(i)) if -len(items) <= i < len(items):
                return items[i]
        if any(option.name in ("dtype", "text") for option in t.options_of(base)):
            return t.either(t.TENSOR, item_of(base)) if isinstance(base, t.Either) else t.TENSOR
        return item_of(base, some=True)

    def _slice(self, node: s.Slice, names: Names) -> Type:
        base = self.expect(node.base, t.LIST, "a slice", names)
        for end in filter(None, (node.start, node.stop)):
            # An end that is `none` is left open.
            if not s.is_name(end, "none"):
                self.expect(end, t.SIZE, "an end of a slice", names)
        return t.list_of(item_of(base, some=True))

    def _field(self, node: s.Field, names: Names) -> Type:
        variable = names.variables.get(node.base.name) if isinstance(node.base, s.Name) else None
        if variable and variable.type == NODE:
            base = NODE
            if node.name not in NODE_FIELDS:
                self.fault(node.at, f"a node has only the fields {', '.join(NODE_FIELDS)}")
            found = fields_of(NODE).get(node.name, t.ANY)
        else:
            base = self.infer(node.base, names)
            found = member(self, base, node.name, node.at)
            self.narrow(node.base, _HAS_FIELDS, names)
        self.observe(node.base, base, names)
        self.observe(node, found, names)
        return found

    def _functioncall(self, node: s.FunctionCall, names: Names) -> Type:
        found = calls.call(self, node, names)
        self.observe(node, found, names)
        return found

    def _unary(self, node: s.Unary, names: Names) -> Type:
        if node.operator == "not":
            self.expect(node.operand, t.BOOL, "`not`", names)
            return t.BOOL
        return arithmetic(self.expect(node.operand, t.NUMBER, "`-`", names))

    def _binary(self, node: s.Binary, names: Names) -> Type:
        operator, user = node.operator, f"`{node.operator}`"
        if operator in ("and", "or"):
            left = self.steered(node.left, t.BOOL, user, names)
            right = functools.partial(self.expect, node.right, t.BOOL, user)
            sure = node.right if _outcome(node.left, names) is (operator == "and") else None
            self.branches(left, names, [(node.right, right)], sure, complete=False)
            return t.BOOL
        if operator in ("??", "is", "is not") and isinstance(node.left, _DISPLAYS):
            self.lint(node.left.at, "this is never `none`")
        if operator in ("is", "is not") and isinstance(node.right, _DISPLAYS):
            self.lint(node.right.at, "`is` tests for `none` or `dead`; write `==` to compare")
        if operator == "??":
            left = self.steered(node.left, t.ANY, user, names)
            fallback = functools.partial(self.infer, node.right)
            return self.branches(
                left,
                names,
                [(node.left, lambda _: left.type), (node.right, fallback)],
                sure=node.left,
            )
        if operator in ("==", "!=", "is", "is not"):
            self.compare(node.at, self.infer(node.left, names), self.infer(node.right, names))
            return t.BOOL
        if operator in ("in", "not in"):
            item, whole = self.infer(node.left, names), self.infer(node.right, names)
            whole = self.demand(node.right, whole, _CONTAINER, user, names)
            if all(option.name in ("text", "dtype") for option in t.options_of(whole)):
                self.demand(node.left, item, t.TEXT, f"{user} text", names)
            else:
                members = [item_of(x) if x.name == "list" else t.TEXT for x in t.options_of(whole)]
                self.compare(node.at, item, t.ANY if whole is t.NOTHING else t.either(*members))
            return t.BOOL
        operands = [self.expect(side, t.NUMBER, user, names) for side in (node.left, node.right)]
        if operator in ("<", "<=", ">", ">="):
            return t.BOOL
        return t.NUMBER if operator == "/" else arithmetic(*operands)

    def _if(self, node: s.If, names: Names) -> Type:
        test = self.steered(node.test, t.BOOL, "`if`", names)
        ways = [(arm, functools.partial(self.infer, arm)) for arm in (node.then, node.otherwise)]
        sure = {True: node.then, False: node.otherwise, None: None}[_outcome(node.test, names)]
        return self.branches(test, names, ways, sure=sure)

    def _match(self, node: s.Match, names: Names) -> Type:
        test = self.steered(node.subject, t.ANY, "`match`", names)
        values = {
            arm: self.infer(arm.pattern, names) for arm in node.arms if _is_value(arm.pattern)
        }
        fits = [t.may_equal(found, test.type) for found in values.values()]
        can_fit = any(fits) or len(values) < len(node.arms)
        # Arms for both values and lists tell them apart, and so do those for several types.
        tells_types = {type(arm.pattern) for arm in node.arms} >= {s.ListOf, s.Literal}
        tells_types |= self.in_call and can_fit and not all(fits)
        self.settle(*[test.type] if values else [])
        subject = Test(node.subject, test.type.soft, test.steers or tells_types)
        self.steering += [""] if tells_types else []

        def tried(arm: s.Arm, inner: Names) -> Type:
            if isinstance(arm.pattern, s.ListOf):
                patterns.check_arm(self, arm.pattern)
            if arm in values and can_fit:
                self.compare(arm.pattern.at, values[arm], subject.type)
            else:
                patterns.match_value(self, arm.pattern, subject, inner)
            return self.infer(arm.result, inner)

        ways = [(arm.result, functools.partial(tried, arm)) for arm in node.arms]
        return self.branches(subject, names, ways)

    def _iterate(self, node: s.Iterate, names: Names) -> Type:
        def trip(checker: Checker, state: Type) -> Type:
            inner = names.behind(None)
            patterns.match_value(checker, node.pattern, Test(node.entry, state, False), inner)
            checker.expect(node.test, t.BOOL, "`while`", inner)
            return t.either(state, checker.infer(node.step, inner))

        state = self.infer(node.entry, names).soft
        if self.in_call:
            return t.either(state, trip(self, t.ANY))
        # A first trip, whose faults do not count, shows what takes the place of `dead` or `[]`.
        return trip(self, trip(Inference(self.unit, self.shared, in_call=True), state))

    def _recordof(self, node: s.RecordOf, names: Names) -> Type:
        return t.record({each.name: self.infer(each.value, names) for each in node.fields})

    def _update(self, node: s.Update, names: Names) -> Type:
        base = self.expect(node.base, _HAS_FIELDS, "`with`", names)
        self.observe(node.base, base, names)
        changes = {}
        for name, value, at in node.fields:
            member(self, base, name, at)
            changes[name] = self.infer(value, names)
            self.settle(changes[name])
            if base is t.TENSOR and name in t.TENSOR_FIELDS and not s.is_name(value, "none"):
                wanted, user = t.TENSOR_FIELDS[name], f"a tensor's {name}"
                self.demand(value, changes[name], wanted, user, names)

        def changed(found: Type) -> Type:
            return t.record(dict(found.fields) | changes) if isinstance(found, t.Record) else found

        return (
            t.either(*map(changed, t.options_of(base)))
            if isinstance(base, t.Either)
            else changed(base)
        )

    def _block(self, node: s.Block, outer: Names) -> Type:
        names = outer.copy()
        self.statements(node.statements, names)
        found = self.infer(node.result, names)
        for name, variable in outer.variables.items():
            if names.variables[name].at == variable.at:
                outer.variables[name] = names.variables[name]
        return t.NOTHING if any(map(_always_fails, node.statements)) else found


def _is_value(pattern: s.Expression) -> bool:
    return isinstance(pattern, s.Literal) or s.is_name(pattern, *CONSTANTS)


def _always_fails(node: s.Statement) -> bool:
    return isinstance(node, s.Require) and s.is_name(node.test, "false")


def _outcome(test: s.Expression, names: Names) -> bool | None:
    """The one that a variable's type gives a test, at least where it is not `none`."""
    match test:
        case s.Binary(operator, s.Name(name), other) if name in names.variables:
            found = names.variables[name].type
            if operator in ("is", "is not") and s.is_name(other, "none"):
                return None if found in (t.NOTHING, t.ANY) else operator == "is not"
            if operator in ("==", "!=") and _is_value(other):
                value = other[0] if isinstance(other, s.Literal) else CONSTANTS[other[0]]
                return None if t.may_equal(found, type_of(value)) else operator == "!="
    return None
