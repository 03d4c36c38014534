"""Other ways to tell a node its output's shape. They are guessed, and its rule judges them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from shapewright.facts import Fact
from shapewright.graph import Node
from shapewright.rewrite.bodies import Body, is_whole
from shapewright.rewrite.recipes import vector


class Target(NamedTuple):
    value: Fact
    bare: bool
    """Whether the node's attributes go back to their defaults."""


def candidates(source: Any, result: tuple[Any, ...], may_be_bare: bool) -> Iterator[Target]:
    """Those with the fewest formulas come first. `source` is the shape of the node's first input.

    Frameworks write 0 or 1 for a size that the input has already, and -1 for what is left over.
    """
    source = source if type(source) is tuple else ()
    lists = []
    for mark, kept in ((0, source), (1, (*[None] * len(result), *source)[-len(result) :])):
        items = [
            mark if not isinstance(size, int) and size in kept[i : i + 1] else size
            for i, size in enumerate(result)
        ]
        lists.append(items)
        free = [i for i, size in enumerate(items) if not isinstance(size, int)]
        lists += [[*items[:i], -1, *items[i + 1 :]] for i in free if mark == 0]
    free = [i for i, size in enumerate(result) if not isinstance(size, int)]
    lists += [[*result[:i], -1, *result[i + 1 :]] for i in free]
    lists = [items for items in lists if not (0 in result and -1 in items)]
    values = dict.fromkeys(map(vector, [*lists, result]))
    for value in sorted(values, key=lambda v: sum(not isinstance(x, int) for x in v.value or ())):
        yield from (Target(value, bare) for bare in (False, True)[: 1 + may_be_bare])


def gives_the_same(body: Body, node: Node, position: int, target: Target) -> bool:
    """Whether the node works with this target wherever it does with its own, to the same shape."""
    trials = body.tried(node, lambda at, old: target.value if at == position else old, target.bare)
    for scope, outcome in trials:
        old = scope.results[node.name]
        shapes = [fact.shape for fact in outcome.outputs]
        if outcome.problems() or outcome.placeholders is not None or not all(map(is_whole, shapes)):
            return False
        if shapes != [fact.shape for fact in old.outputs]:
            return False
        if not {*outcome.conditions} <= {*old.conditions}:
            return False
    return True
