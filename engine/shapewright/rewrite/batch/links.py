"""Which tensors differ from row to row, through the bodies of branches and loops too."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from shapewright.facts import Record, lattice
from shapewright.facts.origins import is_data
from shapewright.graph import Node
from shapewright.rewrite.batch.layouts import Layout, Tensor
from shapewright.rewrite.bodies import Bodies, Body, Varied, subgraphs


class Link(NamedTuple):
    """A node with bodies passes `source` on as `target`."""

    source: Tensor
    target: Tensor
    input: int | None = None
    """The position of `source`, if it is an input of the node."""
    result: int | None = None
    """Its position, if it is a result of a body."""
    sliced: int | None = None
    stacked: int | None = None

    def passed(self, layout: Layout) -> Layout | None:
        if self.sliced is not None:
            is_cut = layout.axis == self.sliced
            return (
                None if is_cut else layout._replace(axis=layout.axis - (layout.axis > self.sliced))
            )
        if self.stacked is not None:
            return layout._replace(axis=layout.axis + (layout.axis >= self.stacked))
        return layout

    def origin(self, layout: Layout) -> Layout | None:
        return self._replace(sliced=self.stacked, stacked=self.sliced).passed(layout)


def links(bodies: Bodies, body: Body, node: Node) -> list[Link] | None:
    """None unless the node's rule says how its bodies are run, and all of them were solved."""
    inner = [bodies.get(name) for _, name in subgraphs(node)]
    if not inner or None in inner:
        return None
    outputs, found = [(body.name, name) for name in node.outputs or ()], []
    for each in filter(None, inner):
        captured = zip(reversed(body.names(node.captures)), reversed(each.parameters), strict=False)
        found += [Link((body.name, outer), (each.name, own)) for outer, own in captured if own]
        if body.declared(node, "branches") is True:
            pairs = enumerate(zip(each.results, outputs, strict=False))
            found += [Link((each.name, own), outer, result=i) for i, (own, outer) in pairs]
        elif type(loop := body.declared(node, "repeats")) is Record and len(inner) == 1:
            try:
                found += _loop_links(body, node, each, loop)
            except (LookupError, TypeError, ValueError):
                return None
        else:
            return None
    return [link for link in found if link.target[1]]


def _loop_links(body: Body, node: Node, inner: Body, loop: Record) -> Iterator[Link]:
    inputs = [(body.name, name) for name in body.names(node.inputs)]
    outputs = dict(enumerate((body.name, name) for name in node.outputs or ()))
    parameters = [(inner.name, name) for name in inner.parameters]
    results = [(inner.name, name) for name in inner.results]
    for at, parameter, result, output in _rows(loop["states"]):
        yield Link(inputs[at], parameters[parameter], input=at)
        yield Link(results[result], parameters[parameter], result=result)
        yield Link(parameters[parameter], outputs.get(output, ("", "")))
    for at, axis, parameter in _rows(loop["slices"]):
        yield Link(inputs[at], parameters[parameter], input=at, sliced=axis)
    for result, output, axis in _rows(loop["stacks"]):
        yield Link(results[result], outputs.get(output, ("", "")), result=result, stacked=axis)


def _rows(table: Any) -> Any:
    if type(table) is not tuple or any(type(n) is not int or n < 0 for r in table for n in r):
        raise TypeError(table)
    return table


def reads_only_sizes(body: Body, node: Node) -> bool:
    """Whether all its outputs are known without looking at any element."""
    values = [body.known(name) for name in node.outputs or () if name]
    items = [item for value in values if value for item in value.value or ()]
    terms = [term for item in items for term in (item.by_call if type(item) is Varied else [item])]
    return all(values) and not any(map(is_data, lattice.symbols_in(tuple(terms))))


def varying(bodies: Bodies, inputs: Iterable[Tensor]) -> set[Tensor]:
    """The inputs, and all that their elements reach."""
    reached: dict[Tensor, list[Tensor]] = {}
    for body in bodies.values():
        for node in body.nodes:
            if (passed := links(bodies, body, node)) is not None:
                for link in passed:
                    reached.setdefault(link.source, []).append(link.target)
            elif not reads_only_sizes(body, node):
                outputs = [(body.name, name) for name in node.outputs or () if name]
                for name in body.reads(node):
                    reached.setdefault((body.name, name), []).extend(outputs)
    found, pending = set[Tensor](), list(inputs)
    while pending:
        if (tensor := pending.pop()) not in found:
            found.add(tensor)
            pending += reached.get(tensor, ())
    return found
