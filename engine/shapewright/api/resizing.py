"""Gives a model other input sizes: numbers for its names, or a name for its fixed batch."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from shapewright import sizes
from shapewright.api.analysis import Analysis
from shapewright.api.annotating import defaults, reliances
from shapewright.api.diagnostics import Diagnostic
from shapewright.api.names import TensorNames
from shapewright.api.results import Result
from shapewright.api.rewriter import Rewriter, Rewritten
from shapewright.api.shapes import ShapeLike, SizeNames
from shapewright.api.views import analysis_of
from shapewright.errors import InputError
from shapewright.facts import DEAD, UNKNOWN, Fact, lattice
from shapewright.gc_pause import gc_paused
from shapewright.graph import INPUT, Model
from shapewright.rewrite.batch.freeing import freed
from shapewright.rewrite.batch.layouts import Obstacle
from shapewright.rewrite.batch.modes import Batch
from shapewright.rewrite.batch.proof import Proof
from shapewright.rewrite.bodies import Bodies, is_fixed
from shapewright.sizes import Expr, Size, Symbol

Shapes: TypeAlias = dict[str, tuple[Any, ...]]


class Change(NamedTuple):
    """A batch that the model has fixed, and its axis in each input."""

    old: int
    new: Size
    axes: dict[str, int]


@gc_paused()
def resize(
    source: Any, target: Path | None, inputs: Mapping[str, ShapeLike], options: Mapping[str, Any]
) -> Rewritten:
    rewriter = Rewriter(source, options)
    model = rewriter.draft.model()
    wanted = _wanted(model, inputs)
    original = rewriter.solve_alone()
    try:
        change = _change(model, wanted, original)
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


def _declared(model: Model) -> dict[str, Any]:
    nodes = [n for n in model.graph.nodes.values() if n.op == INPUT or "declared" in n.attrs]
    return {node.name: node.attrs.get("declared", node.attrs["fact"]).shape for node in nodes}


def _wanted(model: Model, inputs: Mapping[str, ShapeLike]) -> Shapes:
    """A name that the user replaces in one input is replaced in the others too."""
    if not inputs:
        raise InputError("nothing to resize: give an input its shape, as in 'x=[batch, 3, 64, 64]'")
    declared, wanted, meanings = _declared(model), Shapes(), dict[Any, Any]()
    for name, written in inputs.items():
        node = TensorNames(model).require(name)[0]
        try:
            shape = SizeNames().shape(written)
        except InputError as error:
            raise InputError(f"cannot read the shape {written!r} of {name!r}: {error}") from None
        if node not in declared or type(shape) is not tuple:
            raise InputError(f"{name!r} must be an input, and its shape must have a rank")
        wanted[node] = shape
        for old, new in _pairs(declared[node], shape):
            if type(old) is Symbol and new is not UNKNOWN:
                meanings.setdefault(old, new)
    for name, shape in declared.items():
        stated = _with_formulas(shape, model.graph.annotations.get((name, 0), Fact()).shape)
        if type(stated) is tuple and not meanings.keys().isdisjoint(lattice.symbols_in(stated)):
            given = wanted.get(name, (UNKNOWN,) * len(stated))
            filled = [
                _meant(old, meanings) if n is UNKNOWN else n for old, n in _pairs(stated, given)
            ]
            wanted[name] = tuple(filled) or given
    return wanted


def _with_formulas(declared: Any, noted: Any) -> Any:
    """A formula such as `past + seq` is only a note, but a runtime checks the number it gives."""
    pairs = _pairs(noted, declared) if type(declared) is tuple else []
    return tuple(a if b is UNKNOWN and isinstance(a, Expr) else b for a, b in pairs) or declared


def _meant(size: Any, meanings: Mapping[Any, Any]) -> Any:
    if type(size) is Symbol:
        return meanings.get(size, UNKNOWN)
    number = lattice.substitute(size, lambda symbol: meanings.get(symbol, symbol))
    return number if type(number) is int else UNKNOWN


def _pairs(old: Any, new: tuple[Any, ...]) -> list[tuple[Any, Any]]:
    return list(zip(old, new, strict=True)) if type(old) is tuple and len(old) == len(new) else []


def _change(model: Model, wanted: Shapes, original: Result) -> Change | None:
    """An axis is also fixed if the file names it, but the graph works at one size only."""
    declared, found = _declared(model), list[tuple[str, int, int, Size]]()
    for name, shape in wanted.items():
        learned = None if original.errors else analysis_of(original).facts[name].shape
        known = dict(enumerate(old for old, _ in _pairs(learned, shape)))
        for axis, (old, new) in enumerate(_pairs(declared[name], shape)):
            if type(old) is not int and type(new) is Symbol and axis == 0:
                old = known.get(axis)
            if type(old) is int and new is not UNKNOWN and new != old:
                found.append((name, axis, old, new))
    if not found:
        return None
    _, _, old, new = found[0]
    axes = {name: axis for name, axis, _, _ in found}
    if type(new) is Symbol:
        found += [
            (name, axis, old, size)
            for name, shape in wanted.items()
            for axis, size in enumerate(shape)
            if new in lattice.leaf_symbols(size) and axes.get(name) != axis
        ]
        axes = {name: axis for name, axis, _, _ in reversed(found)}
    is_batch = old == 1 or 0 in axes.values() or type(new) is Symbol
    for name, axis, was, size in found:
        is_plain = type(size) is Symbol or (type(size) is int and size > 0)
        if (was, size, axis) != (old, new, axes[name]) or not (is_batch and is_plain and old):
            message = (
                f"the model is fixed to a size of {was} on its axis {axis}. Only a batch can be"
                " changed: one axis of each input, from one number to one number or name"
            )
            raise Obstacle(model.graph.nodes[name], message)
    return Change(old, new, axes)


def _free(rewriter: Rewriter, wanted: Shapes, change: Change) -> list[str]:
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


def _nearest(original: Result, wanted: Shapes) -> list[Diagnostic]:
    analysis, start = analysis_of(original), dict[str, int]()
    shapes = {name: analysis.facts[name].shape for name in wanted}
    for name, shape in wanted.items():
        for old, new in _pairs(shapes[name], shape):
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
