"""Gives a model other input sizes: numbers for its names, or a name for its fixed batch."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shapewright import sizes
from shapewright.api.analysis import Analysis
from shapewright.api.annotating import defaults, reliances
from shapewright.api.diagnostics import Diagnostic
from shapewright.api.new_shapes import BatchChange, InputShapes, batch_change, paired, wanted_shapes
from shapewright.api.results import Result
from shapewright.api.rewriter import Rewriter, Rewritten
from shapewright.api.shapes import ShapeLike, SizeNames
from shapewright.api.views import analysis_of
from shapewright.errors import InputError
from shapewright.facts import DEAD, UNKNOWN, lattice
from shapewright.gc_pause import gc_paused
from shapewright.graph import INPUT, Model
from shapewright.rewrite.batch.freeing import freed
from shapewright.rewrite.batch.layouts import Obstacle
from shapewright.rewrite.batch.modes import Batch
from shapewright.rewrite.batch.proof import Proof
from shapewright.rewrite.bodies import Bodies, is_fixed
from shapewright.sizes import Size, Symbol


@gc_paused()
def resize(
    source: Any, target: Path | None, inputs: Mapping[str, ShapeLike], options: Mapping[str, Any]
) -> Rewritten:
    rewriter = Rewriter(source, options)
    model = rewriter.draft.model()
    wanted = wanted_shapes(model, inputs)
    original = rewriter.solve_alone()
    try:
        change = batch_change(model, wanted, original)
        warnings = _free(rewriter, wanted, change) if change else []
    except Obstacle as obstacle:
        op = "input" if obstacle.op == INPUT else obstacle.op
        refusal = Diagnostic(obstacle.node or "", op, str(obstacle))
        return Rewritten(rewriter.last, refusals=[refusal])
    if change and rewriter.last.errors:
        return Rewritten(rewriter.last)
    result = rewriter.simplify(_written(wanted))
    if result.errors and not (change or original.errors):
        return Rewritten(result, refusals=_nearest(original, wanted))
    if not change:
        warnings = [*reliances(analysis_of(result)), *_still_open(analysis_of(result))]
    return rewriter.finish(result, target, warnings, everywhere=True)


def _free(rewriter: Rewriter, wanted: InputShapes, change: BatchChange) -> list[str]:
    """Gives the warnings. It frees nothing if the original has an error."""
    fixed = {name: list(shape) for name, shape in wanted.items()}
    for name, axis in change.axes.items():
        fixed[name][axis] = change.old
    inputs, options, draft = _written(fixed), rewriter.options, rewriter.draft
    # An assumption about the new batch says nothing of the original, and the copy needs none.
    options["assume"] = [text for text in options["assume"] if change.new not in _symbols(text)]
    draft.inline_functions(lambda op: rewriter.rules.find(op) is not None)
    folded = rewriter.simplify(inputs, trusts_defaults=True)
    if folded.errors or rewriter.solve(inputs, trusts_defaults=True).errors:
        return []
    batch = Batch(change.old, sizes.symbol("<batch>", 1), draft.is_uniform)
    proof = Proof(Bodies(analysis_of(rewriter.last).scope), batch, change.axes)
    rewriter.edit(freed(proof, draft.kinds))
    guesses = [
        f"the output {name!r} has its rows on axis {proof.layouts['', name].axis}, but the original"
        " does not say which of its axes of size 1 is the batch"
        for name in proof.guessed
    ]
    return [*reliances(analysis_of(folded)), *_relied_on(analysis_of(folded).model), *guesses]


def _still_open(analysis: Analysis) -> list[str]:
    """Fixed inputs fix all sizes, but for those that data or an op without a rule gives."""
    facts = analysis.facts
    if not all(is_fixed(facts[name].shape) for name in analysis.inputs):
        return []
    names = [n for n, fact in facts.items() if fact is not DEAD and not is_fixed(fact.shape)]
    more = f" and {len(names) - 1:,} more" if names[1:] else ""
    return [f"the inputs do not fix the shape of {name!r}{more}" for name in names[:1]]


def _symbols(assumption: str) -> list[Size]:
    found: list[Size] = []

    def lookup(name: str) -> Size:
        found.append(SizeNames()(name))
        return found[-1]

    try:
        sizes.parse_condition(assumption, lookup)
    except InputError as error:
        raise InputError(f"cannot read the assumption {assumption!r}: {error}") from None
    return found


def _relied_on(model: Model) -> list[str]:
    """Of a weight, only the shape was used, and the runtime holds a caller to the declared one."""
    facts = {node.name: (node.attrs["fact"], node.attrs["declared"]) for node in defaults(model)}
    names = [repr(n) for n, (fact, said) in facts.items() if fact.value or fact.shape != said.shape]
    more = f" and {len(names) - 5} more" if names[5:] else ""
    text = (
        f"the copy relies on the defaults of {', '.join(names[:5])}{more}, which can be overridden"
    )
    return [text] if names else []


def _written(shapes: Mapping[str, Any]) -> dict[str, ShapeLike]:
    return {name: [None if n is UNKNOWN else n for n in shape] for name, shape in shapes.items()}


def _nearest(original: Result, wanted: InputShapes) -> list[Diagnostic]:
    analysis, start = analysis_of(original), dict[str, int]()
    shapes = {name: analysis.facts[name].shape for name in wanted}
    for name, shape in wanted.items():
        for old, new in paired(shapes[name], shape):
            if type(old) is Symbol and type(new) is int and analysis.symbols.is_input_size(old):
                start.setdefault(analysis.name_of(old), new)

    def spelled(values: Mapping[str, int]) -> str:
        def size(symbol: Symbol) -> Size:
            return values.get(analysis.name_of(symbol), symbol)

        return ", ".join(
            f"{name}={analysis.shape_text(lattice.substitute(shape, size))}"
            for name, shape in shapes.items()
        )

    options = [each for each in original.nearest(start) if each is not None]
    texts = dict.fromkeys(map(spelled, options))
    asked = ", ".join(f"{name}={analysis.shape_text(shape)}" for name, shape in wanted.items())
    if not texts or asked in texts:
        return []
    message = f"these sizes cannot work; the nearest that can are {' and '.join(texts)}"
    return [Diagnostic(next(iter(wanted)), "input", message)]
