"""From a lark tree to syntax objects."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any, Final, NoReturn

from lark import Token, Tree

from shapewright.errors import RuleError
from shapewright.language.syntax import nodes as s
from shapewright.language.syntax.parser import parse_tree, span
from shapewright.language.syntax.source import Fault, FaultError, Source

_MAX_DIGITS: Final = 80

# The productions whose children are exactly the fields of a syntax node.
_NODES: Final[dict[str, Any]] = {
    "arm": s.Arm,
    "call": s.FunctionCall,
    "choose": s.Choose,
    "conditional": s.If,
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
# The productions that need the place of a token as well as its value.
_PLACED: Final = frozenset({"definition", "names", "equation", "require"})
_OPERATORS: Final = {"either": "or", "both": "and", "fallback": "??"}


def parse_module(source: Source) -> s.Module:
    return Builder(source).build(parse_tree(source))  # type: ignore[no-any-return]


def parse_outline(source: Source) -> s.Outline:
    """Of a file in the canonical form. Only the start of each declaration is parsed."""
    tree = parse_tree(source._replace(text=source.headings()), "outline")
    builder, imports, definitions, rules = Builder(source), [], [], []
    for heading, lines in zip(tree.children, source.paragraphs(), strict=True):
        match builder.build(heading):
            case s.Import(path):
                imports.append(path)
            case str(name):
                definitions.append((name, *lines))
            case tuple(ops):
                header = f"dialect {builder.dialect}\n" + (
                    builder.domain and f'domain "{builder.domain[:-1]}"\n'
                )
                rules += [(builder.domain + op, *lines, header) for op in ops]
    return s.Outline(tuple(imports), tuple(definitions), tuple(rules), s.NOWHERE)


def parse_expression(source: Source) -> s.Expression:
    return Builder(source).build(parse_tree(source, "expr"))  # type: ignore[no-any-return]


def parse_sample(source: Source) -> s.Port:
    """A tensor, spelt as in an `example`."""
    return Builder(source).build(parse_tree(source, "sample"))  # type: ignore[no-any-return]


class Builder:
    def __init__(self, source: Source, span: Callable[[Any], s.Span] = span) -> None:
        self.source, self.span = source, span
        self.dialect = ""
        self.domain = ""

    def fail(self, at: s.Span, message: str) -> NoReturn:
        raise FaultError(Fault(self.source, at, message))

    def build(self, tree: Tree[Token] | Token | None) -> Any:
        if not isinstance(tree, Tree):
            return None if tree is None else self.token(tree)
        parts = [self.build(child) for child in tree.children]
        kind = str(tree.data)
        if kind in _SEQUENCES:
            return tuple(parts)
        at = self.span(tree)
        if kind in _NODES:
            return _NODES[kind](*parts, at)
        if kind in _OPERATORS:
            return s.Binary(_OPERATORS[kind], parts[0], parts[1], at)
        if kind in _PLACED:
            parts.append(tree.children)
        return getattr(self, f"on_{kind}")(at, *parts)

    def token(self, token: Token) -> Any:
        if token.type == "NUMBER":
            if len(token) > _MAX_DIGITS:
                self.fail(self.span(token), "this number is too long")
            return int(token) if token.isdigit() else float(token)
        if token.type == "STRING":
            return re.sub(r"\\(.)", r"\1", token[1:-1])
        return token.strip("`")

    def on_module(self, at: s.Span, *declarations: Any) -> s.Module:
        def only(kind: type) -> tuple[Any, ...]:
            return tuple(item for item in declarations if isinstance(item, kind))

        return s.Module(only(s.Import), only(s.Definition), only(s.Rule), at)

    def on_dialect(self, _at: s.Span, name: str) -> None:
        self.dialect, self.domain = name, ""

    def on_domain(self, _at: s.Span, name: str) -> None:
        self.domain = f"{name}." if name else ""

    def on_rule(self, at: s.Span, *parts: Any) -> s.Rule:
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
            statements=tuple(c for c in clauses if isinstance(c, s.Statement)),
            givens=tuple(c[0] for c in clauses if type(c) is list),
            quirks=tuple(c for c in clauses if isinstance(c, s.Quirk)),
            declarations=tuple(c for c in clauses if isinstance(c, s.Declaration)),
            examples=tuple(c for c in clauses if isinstance(c, s.Example)),
            at=at,
        )

    def on_rule_heading(self, _at: s.Span, _override: Any, ops: tuple[str, ...]) -> tuple[str, ...]:
        return ops

    def on_since(self, at: s.Span, version: float) -> int:
        return version if isinstance(version, int) else self.fail(at, "a version is a whole number")

    def on_member(self, _at: s.Span, name: str) -> str:
        return name

    on_role = on_definition_heading = on_member

    def on_overload(self, _at: s.Span, op: str, overload: str) -> str:
        return f"{op}.{overload}"

    def on_given(self, _at: s.Span, hint: s.Expression) -> list[s.Expression]:
        return [hint]

    def on_quirk(self, at: s.Span, word: str, reason: str, test: s.Expression | None) -> s.Quirk:
        self.expect(at, "quirk", word)
        return s.Quirk(reason, test, at)

    def on_declare(self, at: s.Span, word: str, name: str, value: Any) -> s.Declaration:
        self.expect(at, "declare", word)
        return s.Declaration(name, value or s.Name("true", at), at)

    def expect(self, at: s.Span, keyword: str, word: str) -> None:
        if word != keyword:
            self.fail(at, f"expected `{keyword}`, found `{word}`")

    def on_definition(
        self, at: s.Span, name: str, parameters: Any, body: Any, tokens: list[Token]
    ) -> s.Definition:
        return s.Definition(name, parameters, body, self.span(tokens[0]), at)

    def on_names(self, _at: s.Span, *parts: Any) -> tuple[s.Name, ...]:
        return tuple(s.Name(self.token(token), self.span(token)) for token in parts[-1] if token)

    def on_optional(self, _at: s.Span) -> tuple[str, None]:
        return "?", None

    def on_variadic(self, _at: s.Span, number: s.Expression | None) -> tuple[str, Any]:
        return "...", number

    def on_output(self, at: s.Span, name: str, arity: Any, kind: Any, *parts: Any) -> s.Port:
        dtype, shape = kind, None
        if isinstance(kind, s.Subscript):
            dtype, shape = kind.base, s.ListOf(kind.items, kind.at)
        elif isinstance(kind, s.ListOf):
            dtype, shape = None, kind
        mark, number = arity or ("", None)
        value, holds, when = (*parts, None)[:3]
        return s.Port(name, mark, number, dtype, shape, value, holds, when, at)

    on_input = on_output

    def on_sample(self, at: s.Span, kind: s.Expression, value: Any, holds: Any) -> s.Port:
        return self.on_output(at, "", None, kind, value, holds)

    def on_constant_sample(self, at: s.Span, value: s.Expression) -> s.Port:
        return self.on_output(at, "", None, None, value, None)

    def on_attribute(self, at: s.Span, name: str, choices: Any, default: Any) -> s.Attribute:
        return s.Attribute(name, choices or (), default, at)

    def on_example(self, at: s.Span, op: Any, inputs: Any, settings: Any, result: Any) -> s.Example:
        op = op and self.domain + op
        outputs, error = ((), result) if isinstance(result, str) else (result or (), None)
        return s.Example(op, inputs, settings or (), outputs, error, result is not None, at)

    def on_rejection(self, at: s.Span, word: str, text: str) -> str:
        self.expect(at, "error", word)
        return text

    def on_equation(self, at: s.Span, *parts: Any) -> s.Equation:
        pattern, value, text, tokens = parts
        return s.Equation(pattern, value, self.message(text, tokens[-1]), at)

    def on_require(self, at: s.Span, test: Any, text: str | None, tokens: Any) -> s.Require:
        return s.Require(test, self.message(text, tokens[-1]), at)

    def message(self, text: str | None, token: Token) -> s.Message | None:
        if text is None:
            return None
        at = self.span(token)
        # The column of each character of the text, of which an escape takes two.
        columns = [at.column + found.start() for found in re.finditer(r"\\?.", token)][1:]
        parts: list[Any] = re.split(r"\{([^{}]*)\}", text)
        start = 0
        for i, part in enumerate(parts):
            if i % 2:
                parts[i] = self.embedded(part, at, columns[start:])
            start += len(part) + 1
        return tuple(parts)

    def embedded(self, text: str, at: s.Span, columns: list[int]) -> Any:
        """An expression in the braces of a message."""

        def within(part: Any) -> s.Span:
            inner = span(part)
            return s.Span(
                at.line, columns[inner.column - 1], at.line, columns[inner.end_column - 1]
            )

        try:
            tree = parse_tree(Source(self.source.name, text), "expr")
        except RuleError:
            self.fail(at, f"`{{{text}}}` in this message is not an expression")
        return Builder(self.source, within).build(tree)

    def on_block(self, at: s.Span, *parts: Any) -> s.Block:
        return s.Block(parts[:-1], parts[-1], at)

    def on_match(self, at: s.Span, subject: s.Expression, *arms: s.Arm) -> s.Match:
        return s.Match(subject, arms, at)

    def on_comprehension(self, at: s.Span, item: Any, *generators: s.Generator) -> s.Comprehension:
        return s.Comprehension(item, generators, at)

    def on_record(self, at: s.Span, *fields: s.Setting) -> s.RecordOf:
        return s.RecordOf(fields, at)

    def on_update(self, at: s.Span, base: s.Expression, record: s.RecordOf) -> s.Update:
        return s.Update(base, record.fields, at)

    def on_unknown(self, at: s.Span) -> s.Name:
        return s.Name("?", at)

    def on_negate(self, at: s.Span, operand: s.Expression) -> s.Unary:
        return s.Unary("not", operand, at)

    def on_minus(self, at: s.Span, operand: s.Expression) -> s.Expression:
        if isinstance(operand, s.Literal) and not isinstance(operand.value, str):
            return s.Literal(-operand.value, at)
        return s.Unary("-", operand, at)

    def on_binary(self, at: s.Span, left: Any, operator: str, right: Any) -> s.Binary:
        return s.Binary(operator, left, right, at)

    def on_comparator(self, _at: s.Span, *words: str) -> str:
        return " ".join(words)

    def on_comparison(self, at: s.Span, *parts: Any) -> s.Expression:
        """`a <= b < c` is `a <= b and b < c`."""
        if len(parts) > 9:
            self.fail(at, "more than four comparisons are chained")
        links = [
            s.Binary(operator, left, right, left.at.through(right.at) if len(parts) > 3 else at)
            for left, operator, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False)
        ]
        return functools.reduce(lambda a, b: s.Binary("and", a, b, at), links)
