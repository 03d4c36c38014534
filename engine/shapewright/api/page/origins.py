"""Where axes come from. Their stories overlap, so a page has each step once, with links."""

from __future__ import annotations

from typing import Any

from shapewright.api.explanations import Explainer
from shapewright.api.page.formulas import FormulaTable
from shapewright.api.page.outline import Outline
from shapewright.explain.derivation import Link
from shapewright.explain.formulas import size_of
from shapewright.explain.losses import Loss
from shapewright.explain.places import Spot, Visit


class Origins:
    def __init__(self, explainer: Explainer, outline: Outline, formulas: FormulaTable) -> None:
        self._explainer, self._outline, self._formulas = explainer, outline, formulas
        self._links: list[Link] = []
        self._steps: dict[tuple[Spot, Visit | None], int] = {}
        self._firsts: dict[Spot, int] = {}
        self._causes: dict[Loss, int] = {}

    def step(self, spot: Spot) -> int:
        """The number of the last step that made a size."""
        link = self._explainer.derivations.maker(spot)
        number = self._steps.setdefault((link.spot, link.other), len(self._links))
        if number == len(self._links):
            self._links.append(link)
        return number

    def causes(self, losses: list[Loss]) -> list[int]:
        return [self._causes.setdefault(loss, len(self._causes)) for loss in losses]

    def step_rows(self) -> list[dict[str, Any]]:
        """Those that were asked for, and all that they lead back to, which join the list."""
        return [self._step_row(number, link) for number, link in enumerate(self._links)]

    def cause_rows(self) -> list[dict[str, Any]]:
        causes = [(self._explainer.cause(loss), loss.visit) for loss in self._causes]
        return [
            {
                "node": self._outline.number(visit),
                "message": cause.message,
                "advice": cause.advice,
                "tensors": len(cause.tensors),
            }
            for cause, visit in causes
        ]

    def _step_row(self, number: int, link: Link) -> dict[str, Any]:
        link = self._explainer.derivations.without_constants(link)
        row: dict[str, Any] = {"sources": list(map(self.step, link.sources))}
        # A constant's axis has a step for each node that takes it, and a story tells one of them.
        if (first := self._firsts.setdefault(link.spot, number)) != number:
            row["same"] = first
        if link.is_worth_telling:
            step, visit = self._explainer.step(link), link.spot.visit
            row["size"] = self._formulas.number(size_of(link.spot.value), visit.site)
            row |= {"formula": step.formula, "message": step.message}
            row["node"] = self._outline.number(visit)
        return row
