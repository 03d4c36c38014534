"""A result as a table. It speaks of inputs that are not empty, and says which may be."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Final, NamedTuple

from shapewright import sizes
from shapewright.api.analysis import Analysis, GraphAnalysis
from shapewright.api.layouts import Stored
from shapewright.api.nonempty import NonEmpty
from shapewright.facts import ANY_LIST, DEAD, UNKNOWN, Fact, Open, Shape
from shapewright.facts.lattice import symbols_in
from shapewright.facts.text import show
from shapewright.report.abbreviation import abbreviate
from shapewright.sizes import MAX_AXIS, Expr

MAX_REQUIREMENTS: Final = 12
MAX_CONDITION: Final = 160
_MAX_NAMES: Final = 8


class _Row(NamedTuple):
    name: str
    dtype: str
    layout: str
    """The rest of the line, with `{}` for each of the formulas."""
    formulas: Sequence[str] = ()


class Table:
    """Gathers sections, and then gives their lines."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._non_empty = analysis, NonEmpty(analysis)
        self._sections: list[tuple[str, list[_Row]]] = []
        self._axes: dict[tuple[GraphAnalysis, Any], str] = {}
        self._unknowns: dict[str, Expr] = {}

    def add_tensors(self, title: str, view: GraphAnalysis, names: Iterable[str]) -> None:
        rows = []
        for name, fact in map(view.require, names):
            if fact is DEAD:
                rows.append(_Row(name, "?", "never computed"))
            else:
                dtype = "?" if fact.dtype is UNKNOWN else fact.dtype
                rows.append(_Row(name, dtype, *self._shape(view, fact.shape)))
        self._sections.append((title, rows))

    def add_stored(self, title: str, stored: Mapping[str, Stored]) -> None:
        view, rows = self._analysis, []
        for name, item in stored.items():
            layout, axes = self._shape(view, ANY_LIST if item.shape is None else item.shape)
            size = "?" if item.bytes is None else self._axis(view, item.bytes)
            rows.append(_Row(name, item.dtype or "?", layout + "  bytes: {}", [*axes, size]))
        self._sections.append((title, rows))

    def lines(self, everything: bool) -> Iterator[str]:
        """With `everything`, no condition is left out."""
        analysis = self._analysis
        requires = [sizes.to_text(c, analysis.name_of) for c, _ in self._non_empty.requirements]
        conditions, remarks = abridged(requires, everything)
        rows = [row for _, section in self._sections for row in section]
        formulas = [*(text for row in rows for text in row.formulas), *conditions]
        short, parts = abbreviate(formulas, analysis.input_sizes)
        names = min(max((len(row.name) for row in rows), default=0), 60)
        dtypes = max((len(row.dtype) for row in rows), default=0)
        for title, section in self._sections:
            yield from [title] if section else []
            for name, dtype, layout, texts in section:
                yield f"  {name:{names}}  {dtype:{dtypes}}  {layout.format(*map(short.get, texts))}"
        yield from _block("requires", [*(short[text] for text in conditions), *remarks])
        defined = [f"{name} = {text}" for name, text in parts.items()]
        yield from _block("where", [*defined, *self._bounds()])
        yield from emptiness_remark(self._non_empty.may_be_zero)
        yield summary(analysis)

    def _shape(self, view: GraphAnalysis, shape: Shape) -> tuple[str, list[str]]:
        if isinstance(shape, Open):
            head, tail = (["{}"] * len(end) for end in (shape.head, shape.tail))
            slots, shape = [*head, "*?", *tail], shape.head + shape.tail
        else:
            slots = ["{}"] * len(shape)
        return f"[{', '.join(slots)}]", [self._axis(view, axis) for axis in shape]

    def _axis(self, view: GraphAnalysis, size: Any) -> str:
        if (view, size) not in self._axes:
            self._axes[view, size] = self._axis_text(view, size)
        return self._axes[view, size]

    def _axis_text(self, view: GraphAnalysis, size: Any) -> str:
        if not isinstance(size, Expr):
            return show(size)
        exact, size = size, self._non_empty.size(size)
        if view.is_opaque(size):
            self._unknowns[view.axis_text(exact)] = size
            return view.axis_text(exact)
        for symbol in symbols_in(size):
            if not view.symbols.is_input_size(symbol):
                self._unknowns[view.name_of(symbol)] = symbol
        return show(size, view.name_of)

    def _bounds(self) -> Iterator[str]:
        """Of the unknowns that are shown, where more is known than that they are sizes."""
        for name in sorted(self._unknowns, key=lambda name: (len(name), name)):
            size = self._unknowns[name]
            if size.hi < MAX_AXIS // 2:
                yield f"{size.lo} <= {name} <= {size.hi}"
            elif size.lo > 0:
                yield f"{name} >= {size.lo}"


def _block(title: str, lines: Sequence[str]) -> list[str]:
    return [title, *(f"  {line}" for line in lines)] if lines else []


def emptiness_remark(names: Sequence[str]) -> list[str]:
    if not names:
        return []
    listed = list(names) if len(names) <= _MAX_NAMES else [*names[:5], f"{len(names) - 5:,} more"]
    subject = " and ".join(filter(None, (", ".join(listed[:-1]), listed[-1])))
    return [f"{subject} may also be 0, which only --json covers"]


def abridged(conditions: Sequence[str], everything: bool) -> tuple[dict[str, None], list[str]]:
    """The conditions that fit a screen, in order, and the lines that tell of the rest."""
    short = [condition for condition in conditions if len(condition) <= MAX_CONDITION]
    kept = dict.fromkeys(conditions if everything else short[:MAX_REQUIREMENTS])
    more = sum(condition not in kept for condition in conditions)
    remarks = [
        f"{more:,} long or further condition{'s' * (more > 1)} left out; --all lists every one.",
        "Giving equal input sizes one name, with --input, makes them fewer and shorter.",
    ]
    return kept, remarks if more else []


def summary(analysis: Analysis) -> str:
    is_input_size = analysis.symbols.is_input_size
    facts = [fact for fact in analysis.facts.values() if fact is not DEAD]
    shapes = Counter(fact.shape for fact in facts if not isinstance(fact.shape, Open))
    unranked = len(facts) - shapes.total()
    resolved = sum(n for shape, n in shapes.items() if all(map(is_input_size, symbols_in(shape))))
    counts = {
        "resolved": resolved,
        "with unknown sizes": len(facts) - resolved - unranked,
        "of unknown rank": unranked,
        "never computed": len(analysis.facts) - len(facts),
    }
    parts = [f"{count:,} {what}" for what, count in counts.items() if count or what == "resolved"]
    return f"{len(analysis.facts):,} tensor{'s' * (len(analysis.facts) != 1)}: {', '.join(parts)}"


def tensor_text(view: GraphAnalysis, fact: Fact) -> str:
    if fact is DEAD:
        return "never computed"
    return ("" if fact.dtype is UNKNOWN else fact.dtype) + view.shape_text(fact.shape)
