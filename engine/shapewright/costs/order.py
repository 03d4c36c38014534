"""The order in which a file lists its nodes, and how long each tensor lives in it."""

from __future__ import annotations

from collections.abc import Mapping

from shapewright.graph import Node
from shapewright.solver.plan import sources


def file_order(nodes: Mapping[str, Node]) -> list[Node]:
    """As listed, except that a node comes after its inputs. A loop's back edges are ignored."""
    ordered, seen = [], set()
    for start in nodes:
        stack = [] if start in seen else [(start, iter(sources(nodes[start])))]
        seen.add(start)
        while stack:
            name, pending = stack[-1]
            if (source := next((s for s in pending if s not in seen), None)) is None:
                ordered.append(nodes[name])
                stack.pop()
            else:
                seen.add(source)
                stack.append((source, iter(sources(nodes[source]))))
    return ordered
