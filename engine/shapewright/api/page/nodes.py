"""Each node of a page: what it reads, what it gives and what it costs."""

from __future__ import annotations

import functools
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any, Final

from shapewright.api.explanations import Explainer
from shapewright.api.names import tensor_name
from shapewright.api.page.formulas import FormulaTable
from shapewright.api.page.origins import Origins
from shapewright.api.page.outline import Outline
from shapewright.costs.ledger import Ledger
from shapewright.explain.parts import Part
from shapewright.explain.places import Place, Spot, Visit
from shapewright.facts import DEAD, UNKNOWN, Fact, Open, Record
from shapewright.facts.text import show
from shapewright.graph import CONSTANT, INPUT, FunctionRef, Ref

MAX_ITEMS: Final = 8
"""The most elements of a tensor, or items of an attribute, that are shown."""

MAX_TEXT: Final = 200


class Nodes:
    """A row leaves out the fields that are empty."""

    def __init__(
        self, explainer: Explainer, outline: Outline, formulas: FormulaTable, origins: Origins
    ) -> None:
        self._explainer, self._outline = explainer, outline
        self._formulas, self._origins = formulas, origins
        self._sites = {site: number for number, site in enumerate(outline.sites)}
        self._view = functools.cache(explainer.view)
        self.attributes: dict[Record, int] = {}
        self.rows = list(map(self._row, outline.numbers))

    def attribute_rows(self) -> list[list[tuple[str, str]]]:
        return [
            [(key, _text(each[key])) for key in each if key != "fact"] for each in self.attributes
        ]

    def add_costs(self, ledger: Ledger) -> None:
        """Two branches may have equal paths. The ledger and the outline take them in one order."""
        waiting: dict[Any, deque[dict[str, Any]]] = defaultdict(deque)
        for visit, row in zip(self._outline.numbers, self.rows, strict=True):
            waiting[visit.path, id(visit.node)].append(row)
        rows = {id(line): waiting[line.path, id(line.node)].popleft() for line in ledger.lines}
        for line in ledger.lines:
            figures = (line.macs, line.parameters, line.weight_bytes, line.live_bytes)
            rows[id(line)]["cost"] = list(map(self._formulas.terms.number, figures))
            if type(line.macs) is not int:
                rows[id(line)]["macs"] = self._formulas.number(line.macs, self._explainer.main)
        for line, what, reason in ledger.omissions:
            rows[id(line)].setdefault("omitted", {})[what] = reason

    def _row(self, visit: Visit) -> dict[str, Any]:
        node, site = visit.node, visit.site
        row = {
            "op": {INPUT: visit.role, CONSTANT: "constant"}.get(node.op, node.op),
            "kind": _kind(visit),
            "site": self._sites[site],
            "inputs": [ref and self._source(visit, ref) for ref in (*node.inputs, *node.captures)],
            "after": [self._outline.numbers[Visit(site, name)] for name in node.controls],
            "outputs": list(self._outputs(visit)),
            "attributes": self.attributes.setdefault(node.attrs, len(self.attributes)),
        }
        return {"name": node.name, **{key: value for key, value in row.items() if value}}

    def _source(self, visit: Visit, ref: Ref) -> tuple[int, int | None]:
        return self._outline.numbers[Visit(visit.site, ref[0])], visit.site.scope.position(ref)

    def _outputs(self, visit: Visit) -> Iterator[dict[str, Any] | None]:
        for port, fact in enumerate(() if visit.outcome.dead else visit.outcome.outputs):
            name = tensor_name(visit.node, port)
            yield {"name": name, **self._tensor(Place(visit, port))} if fact and name else None

    def _tensor(self, place: Place) -> dict[str, Any]:
        fact, site = place.fact, place.visit.site
        if fact is DEAD:
            return {"text": "never computed"}
        row: dict[str, Any] = {} if fact.dtype is UNKNOWN else {"dtype": fact.dtype}
        causes, losses = self._origins.causes, self._explainer.losses
        if isinstance(fact.shape, Open):
            row["text"] = self._view(site).shape_text(fact.shape)
            return row | ({"causes": [causes(losses.of_shape(place))]} if self._is_traced else {})
        row["shape"] = [self._formulas.number(axis, site) for axis in fact.shape]
        if _has_short_value(fact) and not site.scope.context.follows_only_as_shape(
            place.visit.node
        ):
            row["value"] = [self._formulas.number(item, site) for item in fact.value or ()]
        if self._is_traced:
            spots = [Spot(place, Part("axis", i)) for i in range(len(fact.shape))]
            row["steps"] = list(map(self._origins.step, spots))
            if any(lost := list(map(losses.of, spots, fact.shape))):
                row["causes"] = list(map(causes, lost))
        return row

    @property
    def _is_traced(self) -> bool:
        """The way back from an axis may lead through every call."""
        return self._outline.is_whole


def _kind(visit: Visit) -> str:
    node = visit.node
    if visit.outcome.dead:
        return "dead"
    if visit.role in ("input", "parameter"):
        return "input"
    stores = not node.inputs and any(type(value) is Fact for value in node.attrs.values())
    return "constant" if stores else ""


def _has_short_value(fact: Fact) -> bool:
    value = fact.value
    if type(value) is not tuple or fact.dtype == "string":
        return False
    return 0 < len(value) <= MAX_ITEMS and UNKNOWN not in value


def _text(attribute: Any) -> str:
    if type(attribute) is FunctionRef:
        return attribute.name
    if type(attribute) is tuple:
        more = [f"... {len(attribute):,} in all"] if attribute[MAX_ITEMS:] else []
        return f"[{', '.join([*map(_text, attribute[:MAX_ITEMS]), *more])}]"
    text = f"{attribute:.7g}" if type(attribute) is float else show(attribute)
    return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}..."
