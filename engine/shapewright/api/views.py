"""The tensors of one solved graph by name: the main graph, or a function's body at one call."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Generic, TypeVar

from shapewright.api.analysis import CallAnalysis, GraphAnalysis
from shapewright.api.tensors import Tensor

_Analysis = TypeVar("_Analysis", bound=GraphAnalysis)


class GraphView(Mapping[str, Tensor], Generic[_Analysis]):
    """Iterates in an order in which the tensors can be computed."""

    def __init__(self, analysis: _Analysis) -> None:
        self._analysis = analysis

    def __getitem__(self, name: str) -> Tensor:
        found = self._analysis.find(name) if isinstance(name, str) else None
        if found is None:
            raise KeyError(name)
        return Tensor(*found, self._analysis)

    def __iter__(self) -> Iterator[str]:
        return iter(self._analysis.facts)

    def __len__(self) -> int:
        return len(self._analysis.facts)

    def calls(self, node: str) -> tuple[Call, ...]:
        """The functions that a node calls, with their tensors at this call site.

        A branch that cannot be taken is left out. For a loop, the facts hold on every trip.
        """
        if node not in self._analysis.graph.nodes:
            node = self._analysis.names.require(node)[0]
        return tuple(map(Call, self._analysis.calls(node)))


def analysis_of(view: GraphView[_Analysis]) -> _Analysis:
    """The engine's way in to what a user's result holds."""
    return view._analysis


class Call(GraphView[CallAnalysis]):
    """The tensors inside a function, at one call site."""

    @property
    def function(self) -> str:
        return self._analysis.scope.function

    @property
    def path(self) -> tuple[str, ...]:
        """The calling nodes, from the main graph's inwards."""
        return self._analysis.path

    def __repr__(self) -> str:
        return f"<Call of {self.function!r} at {' > '.join(self.path)}>"
