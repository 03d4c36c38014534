"""Numbers the nodes of a model, with those of each function once for each call site."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Final

from shapewright.costs.order import file_order
from shapewright.explain.places import Site, Visit
from shapewright.solver.scope import Scope

MAX_CALLED_NODES: Final = 100_000
"""Calls within calls multiply. Past this, a solved body is listed only at its first call."""


class Outline:
    """`failures` are nodes with an error, whose bodies no call keeps a link to."""

    def __init__(self, main: Site, failures: Iterable[Visit]) -> None:
        self._failed: dict[Visit, list[Site]] = {}
        for site in (site for visit in failures for site in visit.site.outwards()):
            if site.caller:
                self._failed.setdefault(site.caller, []).append(site)
        self.is_whole = self._called_nodes(main, {}) <= MAX_CALLED_NODES
        self.sites: list[Site] = []
        self.numbers: dict[Visit, int] = {}
        """In the order of the file, where the nodes of a body follow its caller."""
        self._by_function: dict[tuple[int | None, str], Site] = {}
        self._add(main, set())
        self._by_path = {(v.path, v.node.op): n for v, n in reversed(self.numbers.items())}

    def number(self, visit: Visit) -> int:
        """Of the node, of its twin in the body that is listed, or else of its caller."""
        if (found := self.numbers.get(visit)) is not None:
            return found
        assert visit.site.caller
        caller = self.number(visit.site.caller)
        site = self._by_function.get((caller, visit.site.scope.function), visit.site)
        return self.numbers.get(Visit(site, visit.name), caller)

    def named(self, path: Sequence[str], op: str) -> int | None:
        """The number of the node that a message names, or else of its outermost caller."""
        outermost = self.numbers.get(Visit(self.sites[0], path[0]))
        return self._by_path.get((tuple(path), op), outermost)

    def _bodies(self, visit: Visit) -> Iterable[Site]:
        """A rule may solve a function more than once, and the last time holds for all runs."""
        bodies = (*visit.bodies(), *self._failed.get(visit, ()))
        return {body.scope.function: body for body in bodies}.values()

    def _called_nodes(self, site: Site, counts: dict[Scope, int]) -> int:
        if site.scope not in counts:
            visits = (Visit(site, name) for name in site.scope.plan.graph.nodes)
            counts[site.scope] = sum(
                len(body.scope.plan.graph.nodes) + self._called_nodes(body, counts)
                for visit in visits
                for body in self._bodies(visit)
            )
        return counts[site.scope]

    def _add(self, site: Site, listed: set[Scope]) -> None:
        scope = site.scope
        listed.add(scope)
        self.sites.append(site)
        self._by_function[site.caller and self.numbers[site.caller], scope.function] = site
        for node in sorted(file_order(scope.plan.graph.nodes), key=lambda n: not scope.is_input(n)):
            visit = Visit(site, node.name)
            self.numbers[visit] = len(self.numbers)
            for body in self._bodies(visit):
                if self.is_whole or body.scope not in listed:
                    self._add(body, listed)
