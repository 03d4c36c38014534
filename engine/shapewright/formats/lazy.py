"""Mappings that convert the parts of a file when they are first asked for."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

from shapewright.facts import Fact
from shapewright.graph import Graph, Model, Ref


class Annotations(Mapping[Ref, Fact]):
    """What a file claims of its tensors, read all at once on first use."""

    def __init__(self, read: Callable[[], dict[Ref, Fact]]) -> None:
        self._read = read

    @cached_property
    def _facts(self) -> dict[Ref, Fact]:
        return self._read()

    def __getitem__(self, ref: Ref) -> Fact:
        return self._facts[ref]

    def __iter__(self) -> Iterator[Ref]:
        return iter(self._facts)

    def __len__(self) -> int:
        return len(self._facts)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has no file to read from."""
        return dict, (self._facts,)


class Functions(Mapping[str, Graph]):
    """A model's functions, converted one by one. `convert` gives None for one it cannot give."""

    def __init__(self, names: Collection[str], convert: Callable[[str], Graph | None]) -> None:
        self._names = names
        self._convert = convert
        self._graphs: dict[str, Graph | None] = {}

    def __getitem__(self, name: str) -> Graph:
        if name not in self._graphs:
            # Of two threads that convert at once, both get the graph that was stored first.
            self._graphs.setdefault(name, self._convert(name))
        graph = self._graphs[name]
        if graph is None:
            raise KeyError(name)
        return graph

    def __iter__(self) -> Iterator[str]:
        return (name for name in tuple(self._names) if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def with_graphs(model: Model, change: Callable[[Graph], Graph]) -> Model:
    """The model with `change` applied to its graph, and to each function that is asked for."""
    functions = model.functions

    def body(name: str) -> Graph | None:
        return change(functions[name]) if name in functions else None

    return replace(model, graph=change(model.graph), functions=Functions(tuple(functions), body))


def with_annotations(model: Model, change: Callable[[Fact], Fact]) -> Model:
    """The model with `change` applied to what the file claims, in every graph."""
    once = cache(change)

    def changed(graph: Graph) -> Graph:
        claims = Annotations(lambda: {ref: once(fact) for ref, fact in graph.annotations.items()})
        return replace(graph, annotations=claims)

    return with_graphs(model, changed)
