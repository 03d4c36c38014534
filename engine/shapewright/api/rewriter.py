"""Solves a draft, edits it, and solves it again."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from shapewright.api.annotating import Copy, reliances, shapes_of, with_defaults_fed
from shapewright.api.diagnostics import Diagnostic
from shapewright.api.inference import infer
from shapewright.api.results import Result
from shapewright.api.shapes import ShapeLike
from shapewright.api.views import analysis_of
from shapewright.formats import dialect_of
from shapewright.formats.lazy import with_graphs
from shapewright.gc_pause import gc_paused
from shapewright.graph import Model
from shapewright.graph.dialect import ReadOptions
from shapewright.graph.edits import Edits
from shapewright.rewrite.bodies import Bodies, makes_up_shapes
from shapewright.rewrite.simplifying import decided_branches, simplified


class Rewritten(NamedTuple):
    result: Result
    """What was inferred of the model. With an error, or with a refusal, there is no copy."""
    copy: Copy | None = None
    refusals: Sequence[Diagnostic] = ()
    ops: Mapping[str, tuple[int, int]] = {}
    """How many nodes of each op the original has, and how many the copy."""


class Rewriter:
    """`options` are those of `infer`."""

    def __init__(self, source: Any, options: Mapping[str, Any]) -> None:
        assume = options.get("assume", ())
        # An iterator would be used up by the first solve.
        self.options = {**options, "assume": [assume] if isinstance(assume, str) else [*assume]}
        name = str(source) if isinstance(source, Path) else ReadOptions().name
        how = ReadOptions(name, options.get("signature"), options.get("tags"))
        self.draft = dialect_of(source).draft(source, how)
        self._ops = self.draft.ops()

    def solve(self, inputs: Mapping[str, ShapeLike], trusts_defaults: bool = False) -> Result:
        return self._solve(inputs, trusts_defaults, self.options)

    def solve_alone(self) -> Result:
        """Without what the user says of the inputs, which may be in names that the file lacks."""
        return self._solve({}, True, {**self.options, "assume": (), "values": None})

    def _solve(
        self, inputs: Mapping[str, ShapeLike], trusts_defaults: bool, options: Mapping[str, Any]
    ) -> Result:
        model = self._read = self.draft.model()
        if not options.get("trust_annotations"):
            model = _without_annotations(model)
        if not trusts_defaults:
            model = with_defaults_fed(model, but=inputs)
        self.last = infer(model, inputs, **options)
        self.rules = self.options["rules"] = analysis_of(self.last).scope.context.rules
        return self.last

    def edit(self, edits: Mapping[str, Edits]) -> None:
        """`edits` follow from the last solve."""
        self.draft.edit(self._read, edits)

    def simplify(self, inputs: Mapping[str, ShapeLike], trusts_defaults: bool = False) -> Result:
        """Gives what was inferred before the last edits, which still holds of all that is left."""
        while not (result := self.solve(inputs, trusts_defaults)).errors:
            bodies = Bodies(analysis_of(result).scope, spared=makes_up_shapes)
            branches = decided_branches(bodies)
            self.edit(branches or simplified(bodies, self.draft.kinds))
            if not branches:
                break
        return result

    def finish(
        self, result: Result, target: Path | None, warnings: Sequence[str], everywhere: bool
    ) -> Rewritten:
        if result.errors:
            return Rewritten(result)
        self.draft.record(shapes_of(analysis_of(result)), everywhere)
        ops = self.draft.ops()
        model, objections = self.draft.finish(target)
        copy = Copy(model, [*warnings, *objections])
        return Rewritten(result, copy, (), {op: (self._ops[op], ops[op]) for op in self._ops | ops})


@gc_paused()
def simplify(
    source: Any, target: Path | None, inputs: Mapping[str, ShapeLike], options: Mapping[str, Any]
) -> Rewritten:
    rewriter = Rewriter(source, options)
    result = rewriter.simplify(inputs)
    return rewriter.finish(result, target, reliances(analysis_of(result)), bool(inputs))


def _without_annotations(model: Model) -> Model:
    """What a file records of an op that has no rule is often stale, and an edit must not be."""
    return with_graphs(model, lambda graph: dataclasses.replace(graph, annotations={}))
