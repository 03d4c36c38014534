"""From a lark tree to syntax objects."""

from __future__ import annotations

import functools
import re
from typing import Any, Final, NoReturn

from lark import Token, Tree

from shapewright.errors import RuleError
from shapewright.language import syntax as s
from shapewright.language.parse import parse_tree
from shapewright.language.source import Fault, FaultError, Source

_MAX_DIGITS: Final = 80

# The productions whose children are exactly the fields of a syntax node.
_NODES: Final[dict[str, Any]] = {
    "arm": s.Arm,
    "call": s.Call,
    "choose": s.Choose,
    "conditional": s.If,
    "definition": s.Definition,
    "effect": s.Effect,
    "field": s.Field,
    "generator": s.Generator,
    "import_": s.Import,
    "iterate": s.Iterate,
    "kind": s.Kind,
    "list": s.ListOf,
    "list_of": s.ListKind,
    "name": s.Name,
    "run": s.Run,
    "setting": s.Setting,
    "slice": s.Slice,
    "subscript": s.Subscript,
    **dict.fromkeys(("exactly", "number", "string"), s.Literal),
}
_SEQUENCES: Final = frozenset(
    {"body", "choices", "inputs", "items", "ops", "outputs", "samples", "settings", "attributes"}
)
_OPERATORS: Final = {"either": "or", "both": "and", "fallback": "??"}


def parse_module(source: Source) -> s.Module:
    return _Builder(source).build(parse_tree(source))  # type: ignore[no-any-return]


def parse_expression(source: Source) -> s.Expression:
    return _Builder(source).build(parse_tree(source, "expr"))  # type: ignore[no-any-return]


def parse_sample(source: Source) -> s.Port:
    """A tensor, spelt as in an `example`."""
    return _Builder(source).build(parse_tree(source, "sample"))  # type: ignore[no-any-return]


class _Builder:
    def __init__(self, source: Source, within: s.At | None = None) -> None:
        self.source = source
        self.within = within
        self.dialect = ""
        self.domain = ""

    def fail(self, at: s.At, message: str) -> NoReturn:
        raise FaultError(Fault(self.source, at, message))

    def build(self, tree: Tree[Token] | Token | None) -> Any:
        if not isinstance(tree, Tree):
            return None if tree is None else self.token(tree)
        parts = [self.build(child) for child in tree.children]
        kind = str(tree.data)
        if kind in _SEQUENCES:
            return tuple(parts)
        at = self.within or ((1, 1) if tree.meta.empty else (tree.meta.line, tree.meta.column))
        if kind in _NODES:
            return _NODES[kind](*parts, at)
        if kind in _OPERATORS:
            return s.Binary(_OPERATORS[kind], parts[0], parts[1], at)
        if kind == "rule":
            return self.rule(at, tree.meta.end_line, *parts)
        return getattr(self, f"on_{kind}")(at, *parts)

    def token(self, token: Token) -> Any:
        if token.type == "NUMBER":
            if len(token) > _MAX_DIGITS:
                at = self.within or (token.line or 1, token.column or 1)
                self.fail(at, "this number is too long")
            return int(token) if token.isdigit() else float(token)
        if token.type == "STRING":
            return re.sub(r"\\(.)", r"\1", token[1:-1])
        return token.strip("`")

    def on_module(self, _at: s.At, *declarations: Any) -> s.Module:
        def only(kind: type) -> list[Any]:
            return [item for item in declarations if isinstance(item, kind)]

        return s.Module(imports=only(s.Import), definitions=only(s.Definition), rules=only(s.Rule))

    def on_dialect(self, _at: s.At, name: str) -> None:
        self.dialect, self.domain = name, ""

    def on_domain(self, _at: s.At, name: str) -> None:
        self.domain = f"{name}." if name else ""

    def rule(self, at: s.At, end: int, *parts: Any) -> s.Rule:
        override, ops, inputs, attributes, since, outputs, role, body = parts
        if not self.dialect:
            self.fail(at, "a rule needs a `dialect NAME` line before it")
        clauses = body or ()
        return s.Rule(
            ops=tuple(self.domain + op for op in ops),
            dialect=self.dialect,
            since=since or 0,
            override=override is not None,
            role=role or "",
            inputs=inputs,
            attributes=attributes or (),
            outputs=outputs,
            statements=tuple(c for c in clauses if isinstance(c, s.STATEMENTS)),
            givens=tuple(c[0] for c in clauses if type(c) is list),
            quirks=tuple(c for c in clauses if isinstance(c, s.Quirk)),
            declarations=tuple(c for c in clauses if isinstance(c, s.Declaration)),
            examples=tuple(c for c in clauses if isinstance(c, s.Example)),
            at=at,
            end=end,
        )

    def on_since(self, at: s.At, version: float) -> int:
        return version if isinstance(version, int) else self.fail(at, "a version is a whole number")

    def on_member(self, _at: s.At, name: str) -> str:
        return name

    def on_role(self, _at: s.At, name: str) -> str:
        return name

    def on_given(self, _at: s.At, hint: s.Expression) -> list[s.Expression]:
        return [hint]

    def on_quirk(self, at: s.At, word: str, reason: str, test: s.Expression | None) -> s.Quirk:
        self.expect(at, "quirk", word)
        return s.Quirk(reason, test, at)

    def on_declare(self, at: s.At, word: str, name: str, value: Any) -> s.Declaration:
        self.expect(at, "declare", word)
        return s.Declaration(name, value or s.Name("true", at), at)

    def expect(self, at: s.At, keyword: str, word: str) -> None:
        if word != keyword:
            self.fail(at, f"expected `{keyword}`, found `{word}`")

    def on_names(self, _at: s.At, *names: str | None) -> tuple[str, ...]:
        return tuple(name for name in names if name)

    def on_optional(self, _at: s.At) -> tuple[str, None]:
        return "?", None

    def on_variadic(self, _at: s.At, number: s.Expression | None) -> tuple[str, Any]:
        return "...", number

    def on_output(self, at: s.At, name: str, arity: Any, kind: Any, *parts: Any) -> s.Port:
        dtype, shape = kind, None
        if isinstance(kind, s.Subscript):
            dtype, shape = kind.base, s.ListOf(kind.items, kind.at)
        elif isinstance(kind, s.ListOf):
            dtype, shape = None, kind
        mark, number = arity or ("", None)
        value, holds, when = (*parts, None)[:3]
        return s.Port(name, mark, number, dtype, shape, value, holds, when, at)

    on_input = on_output

    def on_sample(self, at: s.At, kind: s.Expression, value: Any, holds: Any) -> s.Port:
        return self.on_output(at, "", None, kind, value, holds)

    def on_constant_sample(self, at: s.At, value: s.Expression) -> s.Port:
        return self.on_output(at, "", None, None, value, None)

    def on_attribute(self, at: s.At, name: str, choices: Any, default: Any) -> s.Attribute:
        return s.Attribute(name, choices or (), default, at)

    def on_example(self, at: s.At, op: Any, inputs: Any, settings: Any, result: Any) -> s.Example:
        op = op and self.domain + op
        if isinstance(result, str):
            return s.Example(op, inputs, settings or (), (), result, at)
        return s.Example(op, inputs, settings or (), result, None, at)

    def on_rejection(self, at: s.At, word: str, text: str) -> str:
        self.expect(at, "error", word)
        return text

    def on_equation(self, at: s.At, pattern: Any, value: Any, text: str | None) -> s.Equation:
        return s.Equation(pattern, value, self.message(at, text), at)

    def on_require(self, at: s.At, test: Any, text: str | None) -> s.Require:
        return s.Require(test, self.message(at, text), at)

    def message(self, at: s.At, text: str | None) -> s.Message | None:
        if text is None:
            return None
        parts: list[Any] = re.split(r"\{([^{}]*)\}", text)
        for i in range(1, len(parts), 2):
            try:
                tree = parse_tree(Source(self.source.name, parts[i]), "expr")
            except RuleError:
                self.fail(at, f"`{{{parts[i]}}}` in this message is not an expression")
            parts[i] = _Builder(self.source, at).build(tree)
        return tuple(parts)

    def on_block(self, at: s.At, *parts: Any) -> s.Block:
        return s.Block(parts[:-1], parts[-1], at)

    def on_match(self, at: s.At, subject: s.Expression, *arms: s.Arm) -> s.Match:
        return s.Match(subject, arms, at)

    def on_comprehension(self, at: s.At, item: Any, *generators: s.Generator) -> s.Comprehension:
        return s.Comprehension(item, generators, at)

    def on_record(self, at: s.At, *fields: s.Setting) -> s.RecordOf:
        return s.RecordOf(fields, at)

    def on_update(self, at: s.At, base: s.Expression, record: s.RecordOf) -> s.Update:
        return s.Update(base, record.fields, at)

    def on_unknown(self, at: s.At) -> s.Name:
        return s.Name("?", at)

    def on_negate(self, at: s.At, operand: s.Expression) -> s.Unary:
        return s.Unary("not", operand, at)

    def on_minus(self, at: s.At, operand: s.Expression) -> s.Expression:
        if isinstance(operand, s.Literal) and not isinstance(operand.value, str):
            return s.Literal(-operand.value, at)
        return s.Unary("-", operand, at)

    def on_binary(self, at: s.At, left: Any, operator: str, right: Any) -> s.Binary:
        return s.Binary(operator, left, right, at)

    def on_comparator(self, _at: s.At, *words: str) -> str:
        return " ".join(words)

    def on_comparison(self, at: s.At, *parts: Any) -> s.Expression:
        """`a <= b < c` is `a <= b and b < c`."""
        if len(parts) > 9:
            self.fail(at, "more than four comparisons are chained")
        links = [
            s.Binary(parts[i], parts[i - 1], parts[i + 1], at) for i in range(1, len(parts), 2)
        ]
        return functools.reduce(lambda a, b: s.Binary("and", a, b, at), links)
