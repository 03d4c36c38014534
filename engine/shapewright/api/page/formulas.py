"""The sizes that a page lets its reader set, and the formulas of them that it shows."""

from __future__ import annotations

from typing import Any

from shapewright.api.analysis import Analysis
from shapewright.api.explanations import Explainer
from shapewright.api.page.terms import Terms
from shapewright.explain.places import Site
from shapewright.facts import lattice
from shapewright.facts.origins import is_fed, is_named
from shapewright.sizes import Condition, Expr, Symbol


class FormulaTable:
    """A row has the text that commands print, and the number of its term if it has one."""

    def __init__(self, explainer: Explainer) -> None:
        self._explainer = explainer
        self.sizes = _free_sizes(explainer.analysis)
        self._names = {symbol.name for symbol in self.sizes.values()}
        self.terms = Terms([symbol.name for symbol in self.sizes.values()])
        self.rows: list[tuple[str, int | None]] = []
        self._numbers: dict[tuple[Any, ...], int] = {}

    def is_given(self, symbol: Symbol) -> bool:
        return symbol.name in self._names

    def number(self, value: Any, site: Site) -> int:
        """Each call of a function has its own names for the unknowns in it."""
        is_known = all(map(self.is_given, lattice.leaf_symbols(value)))
        key = (type(value), value, None if is_known else site)
        if key not in self._numbers:
            self._numbers[key] = len(self.rows)
            has_term = is_known and (type(value) is int or isinstance(value, Expr | Condition))
            text = self._explainer.view(site).axis_text(value)
            self.rows.append((text, self.terms.number(value) if has_term else None))
        return self._numbers[key]


def _free_sizes(analysis: Analysis) -> dict[str, Symbol]:
    """By name: the input sizes in the order of the inputs, then the numbers that are fed."""
    inputs = [analysis.outputs_of(node.name)[0] for node in analysis.input_nodes]
    axes = [axis for fact in inputs if type(fact.shape) is tuple for axis in fact.shape]
    found = [axis for axis in axes if type(axis) is Symbol and analysis.symbols.is_input_size(axis)]
    found += analysis.input_sizes.values()
    for fact in inputs:
        symbols = sorted(lattice.symbols_in(fact.value), key=repr)
        found += [symbol for symbol in symbols if is_fed(symbol) or is_named(symbol)]
    sizes: dict[str, Symbol] = {}
    for symbol in found:
        sizes.setdefault(analysis.name_of(symbol), symbol)
    return sizes
