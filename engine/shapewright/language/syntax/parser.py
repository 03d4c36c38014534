"""From `.shp` text to a lark tree, with syntax errors in the author's terms."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterator
from importlib import resources
from typing import Any, Final, NoReturn

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput, UnexpectedToken
from lark.lark import PostLex
from lark.parsers.lalr_interactive_parser import InteractiveParser

from shapewright.language.syntax.nodes import NOWHERE, Span
from shapewright.language.syntax.source import Fault, FaultError, Source

MAX_NESTING: Final = 100

_PLAIN_NAME: Final = re.compile(r"[^\W\d]\w*")
_CLOSERS: Final = {"(": ")", "[": "]", "{": "}"}
_INFIX: Final = frozenset(
    "-> => = == != < <= > >= + * / // % ** ?? | , and or in is then else with while "  # noqa: SIM905
    "holds when since as".split()
)
_CANNOT_END: Final = _INFIX | {"{", ":", ";", "-", "not", "if"}
_CANNOT_START: Final = _INFIX | {"}"}
_CLAUSES: Final = frozenset({"example", "require", "given", "choose", "do", "def"})
_FILLERS: Final = ') ] } then => while \n -> ? = { else : in ( _ "" 0'.split(" ")  # noqa: SIM905
"""Taking the first of these that can come next leads to the end of any declaration."""

_WORDS: Final = {
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "a string",
    "_NL": "the end of the line",
    "$END": "the end of the file",
}
_OPERATORS: Final = frozenset(
    f"`{text}`"
    for text in "+ - * / // % ** ?? == != < <= > >= and or not in is with . [ (".split()  # noqa: SIM905
)
_STARTS: Final = frozenset(
    {"a name", "a number", "a string", "`?`", "`[`", "`(`", "`{`", "`-`", "`not`"}
    | {"`if`", "`match`", "`iterate`"}
)
_MISTAKES: Final = {
    "a signature needs `->` and its outputs": ["op A(x)\n", "op A(x) {}\n", "op A(x) (y)\n"],
    "the outputs go in parentheses": ["op A(x) -> y\n"],
    "`if` needs both `then` and `else`": [
        "def f(x) = if x then 1\n",
        "def f(x) = if x: 1\n",
        "def f(x) = [if x then 1]\n",
    ],
    "a block must end with its result": ["def f(x) { y = x }\n", "def f(x) { require x }\n"],
}


class _LineBreaks(PostLex):
    """Keeps only the line breaks that end a declaration or a statement."""

    always_accept = ("_NL",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        opened: list[str] = []
        last: Token | None = None
        pending: Token | None = None
        for token in stream:
            if token.type == "_NL":
                can_end = last == "->" or last not in _CANNOT_END
                if last and can_end and opened[-1:] in ([], ["{"]):
                    pending = pending or token
                continue
            # An example that lacks its result ends where the next clause plainly starts.
            if pending and (token in _CLAUSES if last == "->" else token not in _CANNOT_START):
                yield pending
            if token in _CLOSERS:
                opened.append(str(token))
            elif opened and token == _CLOSERS[opened[-1]]:
                opened.pop()
            last, pending = token, None
            yield token
        if pending and last != "->":
            yield pending


@functools.cache
def _parser(verbatim: bool) -> Lark:
    grammar = resources.files("shapewright.grammar").joinpath("shp.lark").read_text("utf-8")
    return Lark(
        grammar,
        parser="lalr",
        lexer="basic",
        postlex=_LineBreaks(),
        start=["module", "outline", "expr", "sample"],
        propagate_positions=not verbatim,
        keep_all_tokens=verbatim,
        maybe_placeholders=not verbatim,
    )


@functools.cache
def keywords() -> frozenset[str]:
    spellings = [terminal.pattern.value for terminal in _parser(False).terminals]
    return frozenset(filter(str.isidentifier, spellings))


def written(name: str) -> str:
    """A name as a file spells it: in backticks only if it needs them."""
    return name if _PLAIN_NAME.fullmatch(name) and name not in keywords() else f"`{name}`"


def parse_tree(source: Source, start: str = "module", verbatim: bool = False) -> Tree[Token]:
    """A `verbatim` tree keeps its keywords and punctuation, and only its tokens have positions."""
    text = source.text + "\n" if start in ("module", "outline") else source.text
    try:
        tree = _parser(verbatim).parse(text, start=start)
    except UnexpectedInput as error:
        if verbatim:
            # Known mistakes are recognized by the states of the plain parser.
            parse_tree(source, start)
        _explain(source, error, start)
    _check_nesting(source, tree)
    return tree


def mended(text: str, drop_rest: bool = False) -> str:
    """The text with the line of its first syntax error cut there, and the statement closed.

    With `drop_rest`, or at the end of the text, the declaration is closed and nothing follows.
    """
    try:
        _parser(False).parse(text + "\n", start="module")
    except UnexpectedInput as error:
        parser = error.interactive_parser
        at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        stop = len(text) if at_end else error.pos_in_stream or 0
        if at_end or drop_rest:
            # The last line may end in a comment.
            last = text[:stop].rpartition("\n")[2]
            return text[:stop] + "\n" * ("#" in last) + _filled(parser, {"$END"})
        _, newline, rest = text[stop:].partition("\n")
        return text[:stop] + _filled(parser, {"$END", "_NL", "REQUIRE"}) + newline + rest
    return text


def _filled(parser: InteractiveParser, goals: set[str]) -> str:
    """The words after which the parser accepts one of these terminals."""
    words = ""
    for _ in range(4 * MAX_NESTING):
        accepted = parser.accepts()  # type: ignore[no-untyped-call]
        if not goals.isdisjoint(accepted):
            break
        token = next(token for token in _fillers() if token.type in accepted)
        parser.feed_token(token)
        words += f" {token}"
    return words


@functools.cache
def _fillers() -> list[Token]:
    return [Token("_NL", "\n") if word == "\n" else tokens(word)[0] for word in _FILLERS]


def tokens(text: str) -> list[Token]:
    """Those up to the first character that belongs to none."""
    found: list[Token] = []
    with contextlib.suppress(UnexpectedCharacters):
        found.extend(_parser(False).lex(text))
    return found


def span(part: Tree[Token] | Token) -> Span:
    if isinstance(part, Tree) and part.meta.empty:
        return NOWHERE
    place: Any = part.meta if isinstance(part, Tree) else part
    return Span(place.line, place.column, place.end_line, place.end_column)


def _check_nesting(source: Source, tree: Tree[Token]) -> None:
    level = [tree]
    for _ in range(MAX_NESTING):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        at = next((span(node) for node in level if not node.meta.empty), NOWHERE)
        raise FaultError(Fault(source, at, f"nested more than {MAX_NESTING} deep"))


def _explain(source: Source, error: UnexpectedInput, start: str) -> NoReturn:
    if isinstance(error, UnexpectedToken):
        found = _WORDS[error.token.type] if error.token.type in ("_NL", "$END") else None
        message = f"expected {_expected(error)}, found {found or f'`{error.token}`'}"
        if start == "module" and (hint := _known_mistake(error)):
            message += f": {hint}"
    elif isinstance(error, UnexpectedCharacters) and error.char == '"':
        message = "this string is not closed on its line"
    else:
        message = f"unexpected character {getattr(error, 'char', '')!r}"
    line, column = max(error.line, 1), max(error.column, 1)
    width = len(getattr(error, "token", "").strip()) or 1
    raise FaultError(Fault(source, Span(line, column, line, column + width), message)) from None


def _known_mistake(error: UnexpectedToken) -> str | None:
    def parse(text: str) -> Tree[Token]:
        return _parser(False).parse(text, start="module")

    # The parser is in another state once it has read a declaration.
    examples = {
        hint: [start + text for text in texts for start in ("", "dialect any\n")]
        for hint, texts in _MISTAKES.items()
    }
    return error.match_examples(parse, examples, use_accepts=True)


def _expected(error: UnexpectedToken) -> str:
    words = {
        _WORDS.get(name) or f"`{_parser(False).get_terminal(name).pattern.value}`"
        for name in error.accepts or error.expected
    }
    if {"a name", "a number", "`(`"} <= words:
        words = words - _STARTS | {"an expression"}
    elif "`+`" in words:
        words = words - _OPERATORS | {"an operator"}
    *rest, last = sorted(words)
    return f"{', '.join(rest)} or {last}" if rest else last
