"""All that a page shows, as data for JSON. Tables refer to one another by row number."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any, Final

from shapewright import sizes
from shapewright.api.diagnostics import Diagnostic
from shapewright.api.explanations import MAX_STEPS, Explainer
from shapewright.api.nonempty import NonEmpty
from shapewright.api.page.formulas import FormulaTable
from shapewright.api.page.nodes import Nodes
from shapewright.api.page.origins import Origins
from shapewright.api.page.outline import MAX_CALLED_NODES, Outline
from shapewright.costs.ledger import Ledger
from shapewright.explain import blame
from shapewright.explain.places import Visit
from shapewright.sizes import MAX_AXIS, Condition
from shapewright.solver import ASSUMED

MAX_FAILED_BODIES: Final = 20


class Contents:
    def __init__(self, explainer: Explainer) -> None:
        analysis = self._analysis = explainer.analysis
        self._main = explainer.main
        nested = [problem for problem in analysis.errors if problem.path[1:]][:MAX_FAILED_BODIES]
        failures = [blame.failing_node(self._main, problem) for problem in nested]
        self._outline = Outline(self._main, filter(None, failures))
        self._formulas = FormulaTable(explainer)
        self._origins = Origins(explainer, self._outline, self._formulas)
        self._nodes = Nodes(explainer, self._outline, self._formulas, self._origins)

    def data(
        self, errors: Sequence[Diagnostic], warnings: Sequence[Diagnostic], around: str | None
    ) -> dict[str, Any]:
        """The page opens at the tensor `around`."""
        analysis, formulas, outline = self._analysis, self._formulas, self._outline
        is_costed = outline.is_whole and not errors
        if is_costed:
            self._nodes.add_costs(Ledger(analysis.scope, formulas.is_given))
        non_empty = NonEmpty(analysis)
        return {
            # A page is passed around, and the folders of its model are nobody's business.
            "name": PurePath(analysis.model.source).name,
            "dialect": analysis.model.dialect,
            "premises": analysis.request.premises if analysis.request else (),
            "isCosted": is_costed,
            "exceeded": None if outline.is_whole else MAX_CALLED_NODES,
            "maxSteps": MAX_STEPS,
            "start": around and self._tensor(analysis.require(around)[0]),
            "sizes": self._sizes(),
            "inputs": list(filter(None, map(self._tensor, analysis.inputs))),
            "outputs": list(filter(None, map(self._tensor, analysis.outputs))),
            "conditions": [self._condition(c, *source) for c, source in non_empty.requirements],
            "mayBeZero": non_empty.may_be_zero,
            "checks": list(self._checks()),
            "errors": list(map(self._diagnostic, errors)),
            "warnings": list(map(self._diagnostic, warnings)),
            "sites": [
                {"function": s.scope.function, "caller": s.caller and outline.numbers[s.caller]}
                for s in outline.sites
            ],
            "nodes": self._nodes.rows,
            "attributes": self._nodes.attribute_rows(),
            "steps": self._origins.step_rows(),
            "causes": self._origins.cause_rows(),
            "formulas": formulas.rows,
            "terms": formulas.terms.rows,
        }

    def _sizes(self) -> list[dict[str, Any]]:
        typical = self._analysis.typical_sizes({}) or {}
        return [
            {
                "name": name,
                "value": str(typical.get(name, "")),
                "least": str(-(2**63) if symbol.lo < 0 else 0),
                "most": str(2**63 - 1 if symbol.hi > MAX_AXIS else MAX_AXIS),
            }
            for name, symbol in self._formulas.sizes.items()
        ]

    def _checks(self) -> Iterator[dict[str, Any]]:
        """What each node requires, as it was learned: a check is exact if those before it hold.

        The simplest forms would merge the conditions of several nodes.
        """
        scope, steps = self._analysis.scope, dict[Condition, str]()
        for condition, step in (*scope.knowledge.constraints, *scope.conditions()):
            steps.setdefault(condition, step)
        for symbol in self._formulas.sizes.values():
            wide = sizes.symbol(symbol.name, min(symbol.lo, 0), max(symbol.hi, MAX_AXIS))
            if isinstance(declared := sizes.fits(wide, symbol), Condition):
                steps.setdefault(declared, ASSUMED)
        for condition, step in steps.items():
            if all(map(self._formulas.is_given, condition.symbols)):
                yield self._condition(condition, condition, step)

    def _condition(self, shown: Condition, original: Condition, step: str) -> dict[str, Any]:
        imposer = None if step == ASSUMED else blame.imposing_node(self._main, step, original)
        return {
            "formula": self._formulas.number(shown, self._main),
            "node": imposer and self._outline.number(imposer),
        }

    def _diagnostic(self, diagnostic: Diagnostic) -> dict[str, Any]:
        node, op, message, rule, path, trace = diagnostic
        number = self._outline.named(path or (node,), op)
        return {"node": number, "message": message, "trace": trace, "rule": rule}

    def _tensor(self, name: str) -> tuple[int, int] | None:
        found = self._analysis.names.find(name)
        return found and (self._outline.numbers[Visit(self._main, found[0])], found[1])
