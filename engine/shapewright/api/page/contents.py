"""All that a page shows, as data for JSON. Tables refer to one another by row number."""

from __future__ import annotations

import functools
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
from shapewright.facts.dtypes import INTEGER_RANGES
from shapewright.facts.origins import Origin, is_fed
from shapewright.sizes import MAX_AXIS, Condition, Symbol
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
            "sizes": list(self._sizes()),
            "inputs": list(filter(None, map(self._tensor, analysis.inputs))),
            "outputs": list(filter(None, map(self._tensor, analysis.outputs))),
            "conditions": [self._condition(c, *source) for c, source in non_empty.requirements],
            "mayBeZero": non_empty.may_be_zero,
            "checks": [self._condition(c, c, step) for c, step in self._checks.items()],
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

    def _sizes(self) -> Iterator[dict[str, str]]:
        """Each starts at a number that works. A fed one that a check speaks of starts with none."""
        typical = self._analysis.typical_sizes({}) or {}
        checked = {symbol.name for condition in self._checks for symbol in condition.symbols}
        for name, symbol in self._formulas.sizes.items():
            least, most = self._range(symbol)
            start = typical.get(name, "" if symbol.name in checked else 1)
            yield {"name": name, "value": str(start), "least": str(least), "most": str(most)}

    def _range(self, symbol: Symbol) -> tuple[int, int]:
        """What a box takes, which goes past the bounds that were learned: those are checks."""
        if isinstance(symbol.name, Origin) and is_fed(symbol):
            dtype = self._analysis.outputs_of(symbol.name.node)[0].dtype
            return INTEGER_RANGES.get(str(dtype), (0, 1))
        return int(max(min(symbol.lo, 0), -(2**63))), int(min(max(symbol.hi, MAX_AXIS), 2**63))

    @functools.cached_property
    def _checks(self) -> dict[Condition, str]:
        """What each node requires, as it was learned: a check is exact if those before it hold.

        The simplest forms would merge the conditions of several nodes.
        """
        scope, steps = self._analysis.scope, dict[Condition, str]()
        for condition, step in (*scope.knowledge.constraints, *scope.conditions()):
            if all(map(self._formulas.is_given, condition.symbols)):
                steps.setdefault(condition, step)
        for symbol in self._formulas.sizes.values():
            declared = sizes.fits(sizes.symbol(symbol.name, *self._range(symbol)), symbol)
            if isinstance(declared, Condition):
                steps.setdefault(declared, ASSUMED)
        return steps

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
