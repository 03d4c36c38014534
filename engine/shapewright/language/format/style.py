"""How each construct is spaced, where it may break, and what each break costs.

A break is offered only where the parser ignores it: in `( )` and `[ ]`, or next to an operator.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Final

from shapewright.language.format.layout import (
    Break,
    Close,
    Comment,
    Document,
    Open,
    Shortcut,
    flat,
)
from shapewright.language.format.phrases import Phrase

# A break costs a line, and more the deeper it cuts into a statement.
_LINE: Final = 10
_PER_LEVEL: Final = 4
_RELUCTANT: Final = 30
_SHORT: Final = 36
"""Brackets and operators that span fewer columns than this are broken only reluctantly."""

_TIGHT: Final = frozenset(
    {"field", "overload", "minus", "optional", "variadic", "slice", "list_of", "run"}
)
_BRACED: Final = frozenset({"block", "match"})
_LEVELS: Final = {"+": "sum", "-": "sum", "**": "power"}


def styled(declarations: Sequence[Phrase], below: Sequence[str]) -> Document:
    lines = _Styler().lines(declarations, below, 0)
    return [*lines[1:], Break()] if lines else []


def _anchored(document: Document, hang: int = 0) -> Document:
    return [Open(hang), *document, Close()]


def _or_flat(document: Document, toll: int = 0, eager: bool = False) -> Document:
    text = flat(document)
    return document if text is None else [Shortcut(text, len(document), toll, eager), *document]


def _then(document: Document, gap: Break, toll: int = 0) -> Document:
    """A document and an optional break, which is taken if the document has several lines."""
    text = flat(document)
    broken = [*document, Break(gap.offset, gap.cost)]
    if text is None:
        return broken
    # With no toll to pay, the document on one line can still be followed by the break.
    inner = _or_flat(document, toll) if toll else document
    return [Shortcut(f"{text}{gap.otherwise}", len(inner) + 1), *inner, broken[-1]]


def _filled(items: Sequence[Document], gap: Break) -> Document:
    """As many items on a line as fit. One of several lines had better start a line."""
    if len(items) < 2:
        return items[0] if items else []
    document = _then(items[0], gap)
    for item in items[1:-1]:
        document += _then(item, gap, _RELUCTANT)
    return document + _or_flat(items[-1], _RELUCTANT)


def _kept_whole(document: Document) -> Document:
    text = flat(document)
    if text is None:
        return document
    return [Shortcut(text, len(document), _RELUCTANT if len(text) < _SHORT else 0), *document]


def _or_below(document: Document, gap: Break) -> Document:
    """On the rest of this line, or else starting on the next."""
    text = flat(document)
    below = [Break(gap.offset, gap.cost), *document]
    return below if text is None else [Shortcut(f" {text}", len(below)), *below]


def _split(first: Document, gap: Break, second: Document) -> Document:
    """On one line, or else broken here before anywhere else."""
    text = flat([*first, gap, *second])
    broken = [*first, Break(gap.offset, gap.cost), *second]
    return broken if text is None else [Shortcut(text, len(broken)), *broken]


def _level(phrase: Phrase) -> str:
    if phrase.kind == "binary":
        return _LEVELS.get(phrase.parts[1].text, "product")
    return phrase.kind


class _Styler:
    def __init__(self) -> None:
        self.depth = 0
        self.in_brackets = False

    def gap(self, offset: int = 2, extra: int = 0, otherwise: str | None = " ") -> Break:
        return Break(offset, _LINE + _PER_LEVEL * self.depth + extra, otherwise)

    def of(self, phrase: Phrase) -> Document:
        document = self.bare(phrase)
        if phrase.above:
            document = [*[Comment(line, True) for line in phrase.above if line], *document]
        return [*document, Comment(phrase.beside, False)] if phrase.beside else document

    def bare(self, phrase: Phrase) -> Document:
        if not phrase.kind:
            return [phrase.text]
        style: Callable[[Phrase], Document] = getattr(self, f"on_{phrase.kind}", self.plain)
        return style(phrase)

    def inner(self, phrase: Phrase) -> Document:
        self.depth += 1
        document = self.of(phrase)
        self.depth -= 1
        return document

    def plain(self, phrase: Phrase) -> Document:
        return self.words(phrase.parts, tight=phrase.kind in _TIGHT, colon=phrase.kind != "slice")

    def words(self, parts: Sequence[Phrase], tight: bool = False, colon: bool = True) -> Document:
        """Parts in a row, with no break between them."""
        document: Document = []
        for i, part in enumerate(parts):
            attached = tight or part.text in (",", ":") or part.kind in ("optional", "variadic")
            if i and (not attached or (colon and parts[i - 1].text in (":", ";"))):
                document.append(" ")
            document += self.of(part)
        return document

    def split(self, parts: Sequence[Phrase], before: Sequence[str]) -> list[Document]:
        """The parts in rows, of which each but the first starts with one of these words."""
        cuts = [0, *[i for i, part in enumerate(parts) if i and part.text in before], len(parts)]
        self.depth += 1
        rows = [self.words(parts[cuts[i] : cuts[i + 1]]) for i in range(len(cuts) - 1)]
        self.depth -= 1
        return rows

    def commas(self, parts: Sequence[Phrase], offset: int = 2, extra: int = 0) -> Document:
        self.depth += 1
        items = [self.words(parts[i : i + 2]) for i in range(0, len(parts), 2)]
        self.depth -= 1
        return _filled(items, self.gap(offset, extra))

    def commented(self, phrase: Phrase, document: Document) -> Document:
        """The document in the place of the phrase's words."""
        above = [Comment(line, True) for line in phrase.above if line]
        return [*above, *document, *[Comment(line, False) for line in [phrase.beside] if line]]

    def listed(self, phrase: Phrase, offset: int = 2, extra: int = 0) -> Document:
        outer, self.in_brackets = self.in_brackets, self.in_brackets or phrase.kind == "items"
        document = self.commented(phrase, self.commas(phrase.parts, offset, extra))
        self.in_brackets = outer
        return document

    # ------------------------------------------------------------ sequences of lines

    def lines(self, phrases: Sequence[Phrase], below: Sequence[str], offset: int) -> Document:
        """Each phrase and comment after a break. Blank lines are kept, singly, between them."""
        outer = self.depth, self.in_brackets
        self.depth, self.in_brackets = 0, False
        rows: list[Document] = []
        for phrase in phrases:
            rows += [[line] if line else [] for line in phrase.above]
            row = self.bare(phrase)
            # The parser reads on past a line that ends in `->`.
            is_open = phrase.kind == "example" and phrase.parts[-2].text == "->"
            if is_open and not phrase.parts[-1].parts and phrase != phrases[-1]:
                row.append(";")
            row = _or_flat(_anchored(row), eager=True)
            rows.append([*row, Comment(phrase.beside, False)] if phrase.beside else row)
        rows += [[line] if line else [] for line in below]
        self.depth, self.in_brackets = outer
        document: Document = []
        for i, row in enumerate(rows):
            if row:
                document += [Break(offset)] * (2 if document and not rows[i - 1] else 1) + row
        return document

    def braces(self, parts: Sequence[Phrase]) -> Document:
        opener, *inside, closer = parts
        lines = self.lines(inside, closer.above, 2)
        end: Document = [Break(0, _LINE)] if lines or opener.beside else []
        return [*self.of(opener), *lines, *end, "}"]

    def on_block(self, phrase: Phrase) -> Document:
        document = _anchored(self.braces(phrase.parts))
        opener, result, *_, closer = phrase.parts
        commented = opener.beside or result.beside or any(result.above) or any(closer.above)
        if len(phrase.parts) > 3 or commented:
            return document
        # Past `Open`, the brace and the first break stands the result's own shortcut, if any.
        if isinstance(line := document[3], Shortcut):
            return [Shortcut(f"{{ {line.text} }}", len(document)), *document]
        return document

    def on_match(self, phrase: Phrase) -> Document:
        return _anchored([*self.words(phrase.parts[:2]), " ", *self.braces(phrase.parts[2:])])

    # ------------------------------------------------------------ declarations and statements

    def on_definition(self, phrase: Phrase) -> Document:
        keyword, name, opener, names, closer, *equals, body = phrase.parts
        head = [*self.words([keyword, name]), *self.of(opener), *self.listed(names, 4, _RELUCTANT)]
        head += [*self.of(closer), " "]
        if not equals:
            return head + self.commented(body, self.braces(body.parts))
        if body.kind in _BRACED:
            return head + self.words([*equals, body])
        return head + self.of(equals[0]) + _or_below(self.of(body), self.gap())

    def on_rule(self, phrase: Phrase) -> Document:
        parts = list(phrase.parts)
        body = parts.pop() if parts[-1].kind == "body" else None
        start = next(i for i, part in enumerate(parts) if part.kind == "ops")
        arrow = next(i for i, part in enumerate(parts) if part.text == "->")
        ops, opener, inputs, *rest = parts[start:arrow]
        names = _filled(self.split(ops.parts, ["|"]), self.gap(2, 4))
        document = [*self.words(parts[:start]), " ", *self.commented(ops, names)]

        self.in_brackets = True
        head = [*self.of(opener), self.gap(4, 14, ""), *self.listed(inputs, 4, 3)]
        if rest[0].text == ";":
            semicolon, attributes, *rest = rest
            listed = _or_flat(self.listed(attributes, 4, 3), _RELUCTANT if inputs.parts else 0)
            head += [*self.of(semicolon), self.gap(4), *listed]
        closer, *since = rest
        sign, opener, outputs, *end = parts[arrow:]
        result = [*self.words([*since, sign, opener]), *_anchored(self.listed(outputs, 4, 4))]
        result += self.words(end)
        self.in_brackets = False

        gap = self.gap(2, -2)
        head += self.of(closer)
        document += _split(head, gap, result) if outputs.parts else [*head, gap, *result]
        if body:
            document += [" ", *self.commented(body, self.braces(body.parts))]
        return document

    def on_input(self, phrase: Phrase) -> Document:
        rows = self.split(phrase.parts, ["holds", "when"])
        return rows[0] if len(rows) == 1 else _kept_whole(_anchored(_filled(rows, self.gap(2, 4))))

    on_sample = on_input

    def on_output(self, phrase: Phrase) -> Document:
        rows = self.split(phrase.parts, ["=", "holds", "when"])
        return rows[0] if len(rows) == 1 else _kept_whole(_anchored(_filled(rows, self.gap(2)), 2))

    def on_choices(self, phrase: Phrase) -> Document:
        return _anchored(_filled(self.split(phrase.parts, ["|"]), self.gap(2, _RELUCTANT)))

    def on_example(self, phrase: Phrase) -> Document:
        start = next(i for i, part in enumerate(phrase.parts) if part.kind == "samples")
        inputs, *rest = phrase.parts[start:]
        settings = rest[:2] if rest and rest[0].text == ";" else []
        document = self.words(phrase.parts[:start])
        if inputs.parts:
            document += [" ", *self.listed(inputs, 2, 4)]
        if settings:
            document += [] if inputs.parts else [" "]
            document += [*self.of(settings[0]), self.gap(2, 1), *self.listed(settings[1], 2, 3)]
        if rest == settings:
            return document
        arrow, result = rest[-2:]
        document += [self.gap(2, -2), *self.of(arrow)]
        if result.kind == "rejection":
            return [*document, " ", *self.of(result)]
        return (
            [*document, " ", *_anchored(self.listed(result, 2, 12))] if result.parts else document
        )

    def on_equation(self, phrase: Phrase) -> Document:
        pattern, sign, value, *message = phrase.parts
        gap = " " if value.kind in _BRACED else self.gap(2, 3)
        document = [*self.inner(pattern), " ", *self.of(sign), gap, *self.of(value)]
        return self.with_message(document, message)

    on_arm = on_equation

    def on_require(self, phrase: Phrase) -> Document:
        return self.with_message(self.words(phrase.parts[:2]), phrase.parts[2:])

    on_quirk = on_require

    def on_declare(self, phrase: Phrase) -> Document:
        head, value = self.words(phrase.parts[:3]), phrase.parts[3:]
        return [*head, self.gap(2, 3), *self.of(value[0])] if value else head

    def with_message(self, document: Document, message: Sequence[Phrase]) -> Document:
        return _then(document, self.gap(2, -2)) + self.words(message) if message else document

    # ------------------------------------------------------------ expressions

    def on_conditional(self, phrase: Phrase) -> Document:
        """On one line, or with each `else` of the chain at the start of its own."""
        document: Document = []
        gaps: list[int] = []
        gap = self.gap(0)
        while True:
            keyword, test, then, value, otherwise, rest = phrase.parts
            document += _then([*self.of(keyword), " ", *self.inner(test)], self.gap(0, 2))
            document += [*self.of(then), " ", *self.inner(value)]
            if value.kind in _BRACED:
                document.append(" ")
            elif rest.kind in _BRACED and not gaps:
                document = _then(document, gap)
            else:
                gaps.append(len(document))
                document.append(gap)
            document += [*self.of(otherwise), " "]
            if rest.kind != "conditional" or any(rest.above):
                break
            phrase = rest
        document += self.inner(rest)
        text = flat(document)
        for position in gaps:
            document[position] = Break(gap.offset, gap.cost)
        document = _anchored(document, hang=2)
        return _kept_whole(document if text is None else [Shortcut(text, len(document)), *document])

    def on_iterate(self, phrase: Phrase) -> Document:
        start, loop = self.split(phrase.parts, ["while"])
        return _anchored(_then(start, self.gap()) + loop)

    def on_binary(self, phrase: Phrase) -> Document:
        """A run of operators of one precedence, each of which may start a line."""
        parts = list(phrase.parts)
        while _level(parts[0]) == _level(phrase) != "comparison" and not parts[0].beside:
            parts[:1] = parts[0].parts
        while parts[-1].kind == phrase.kind == "fallback" and not any(parts[-1].above):
            parts[-1:] = parts[-1].parts
        extra = 0 if phrase.kind in ("either", "both") else 6
        document, row = [], self.inner(parts[0])
        for operator, operand in zip(parts[1::2], parts[2::2], strict=True):
            # Outside brackets, `-` and `not in` would start a new statement.
            if not self.in_brackets and (operator.parts or [operator])[0].text in ("-", "not"):
                document += _then([*row, " ", *self.of(operator)], self.gap(2, extra + 2))
                row = self.inner(operand)
            else:
                document += _then(row, self.gap(2, extra))
                row = [*self.of(operator), " ", *self.inner(operand)]
        return _kept_whole(_anchored(document + row))

    on_either = on_both = on_fallback = on_comparison = on_update = on_binary

    def on_call(self, phrase: Phrase) -> Document:
        *base, opener, items, closer = phrase.parts
        document = self.of(opener)
        if items.parts:
            self.depth += 1
            document += [self.gap(2, 2, ""), *self.listed(items)]
            self.depth -= 1
        return self.words(base) + _kept_whole(_anchored(document + self.of(closer)))

    on_list = on_subscript = on_call

    def on_record(self, phrase: Phrase) -> Document:
        opener, *fields, closer = phrase.parts
        outer, self.in_brackets = self.in_brackets, False
        document = [*self.of(opener), *self.commas(fields, 2, 4), *self.of(closer)]
        self.in_brackets = outer
        return _kept_whole(_anchored(document))

    def on_comprehension(self, phrase: Phrase) -> Document:
        opener, item, *generators, closer = phrase.parts
        outer, self.in_brackets = self.in_brackets, True
        rows = [self.of(opener) + self.inner(item), *map(self.of, generators)]
        self.in_brackets = outer
        return _kept_whole(_anchored(_filled(rows, self.gap(2, 1)) + self.of(closer)))

    def on_generator(self, phrase: Phrase) -> Document:
        return _filled(self.split(phrase.parts, ["if"]), self.gap(2, 2))

    def on_atom(self, phrase: Phrase) -> Document:
        """An expression in parentheses."""
        opener, inside, closer = phrase.parts
        outer, self.in_brackets = self.in_brackets, True
        document = [*self.of(opener), self.gap(2, 8, ""), *self.inner(inside), *self.of(closer)]
        self.in_brackets = outer
        return _kept_whole(_anchored(document))
