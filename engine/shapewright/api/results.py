"""What inference found, by tensor name."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, Self

from shapewright import sizes
from shapewright.api import diagnostics
from shapewright.api.analysis import Analysis
from shapewright.api.diagnostics import Diagnostic
from shapewright.api.handles import Held, handle_data, held_tensors
from shapewright.api.layouts import LayoutLike, Stored, load_layout, store
from shapewright.api.names import exported, tensor_name
from shapewright.api.views import GraphView
from shapewright.errors import ShapeError
from shapewright.facts import DEAD, Fact, Record
from shapewright.sizes import Truth

if TYPE_CHECKING:
    from shapewright.api.concrete import CompiledShapes, ConcreteShapes
    from shapewright.api.cost import Cost
    from shapewright.api.explanations import Cause, Explainer, Explanation
    from shapewright.api.ranges import RangeCheck, RangeLike
    from shapewright.api.requirements import Nearest, Requirement

MAX_TRACED_ERRORS: Final = 20


class Result(GraphView[Analysis]):
    """Every tensor of a model by name, in an order in which they can be computed."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names of the tensors that a run is fed."""
        return self._analysis.inputs

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the outputs that the file declares, or else of those that nothing uses."""
        return self._analysis.outputs

    @functools.cached_property
    def requires(self) -> tuple[str, ...]:
        """Conditions on the input sizes that every successful run meets, as Python text."""
        analysis = self._analysis
        return tuple(sizes.to_text(c, analysis.name_of) for c, _ in analysis.requirements)

    @functools.cached_property
    def requirements(self) -> tuple[Requirement, ...]:
        """The conditions of `requires`, each with a node that imposes it."""
        from shapewright.api.requirements import requirements

        return requirements(self._analysis)

    def nearest(self, start: Mapping[str, int]) -> Nearest:
        """The input sizes that meet `requires` and are closest to `start`, below and above it.

        Raises ShapeError if the model has an error, as no sizes are valid then.
        """
        from shapewright.api.requirements import nearest

        self._refuse_errors()
        return nearest(self._analysis, start)

    def check_range(self, ranges: Mapping[str, RangeLike]) -> RangeCheck:
        """Whether all sizes in these ranges work, as in `{"batch": (1, 8), "h": range(0, 99, 16)}`.

        Raises ShapeError if the model has an error.
        """
        from shapewright.api.ranges import check_range

        self._refuse_errors()
        return check_range(self._explainer, ranges)

    def at(self, sizes: Mapping[str, int] | None = None, /, **named: int) -> ConcreteShapes:
        """Every tensor's shape as integers, with None for an axis or a rank that is unknown.

        Raises ShapeError if the model has an error, or if the sizes break a requirement.
        """
        given = {**sizes, **named} if sizes else named
        if (compiled := self._compiled.get(names := tuple(given))) is None:
            from shapewright.api.concrete import CompiledShapes

            self._refuse_errors()
            compiled = self._compiled[names] = CompiledShapes(self._analysis, names)
        return compiled(given)

    def explain(self, tensor: str, axis: int | None = None) -> tuple[Explanation, ...]:
        """How each axis of a tensor, or just one, came to be."""
        return self._explainer.explain(tensor, axis)

    @functools.cached_property
    def causes(self) -> tuple[Cause, ...]:
        """The root causes of all unknown axes and ranks. The one that costs most comes first."""
        return self._explainer.causes()

    def decide(self, condition: str | Truth) -> bool | None:
        """True if a condition on sizes holds in every successful run, False if in none, else None.

        It is text such as `"h % 16 == 0"`, or a comparison of sizes from this result's shapes.
        """
        return self._analysis.decide(condition)

    def payload(self, name: str) -> Mapping[str, Any] | None:
        """The fields of what a variant holds, with its type as `kind`. None if that is unknown."""
        contents = self._analysis.require(name)[1].contents
        return exported(contents, self._analysis.name_of) if type(contents) is Record else None

    def cost(self, at: Mapping[str, int] | None = None) -> Cost:
        """Multiply-adds, parameters and memory, as formulas of the sizes that `at` leaves free.

        Raises ShapeError if the model has an error, or cannot run at those sizes.
        """
        from shapewright.api.cost import Cost

        self._refuse_errors()
        return Cost(self._analysis, at or {})

    def annotate(self, target: str | PathLike[str]) -> None:
        """Writes a copy of the model's file that records these shapes.

        Raises ShapeError if the model has an error, as the shapes then describe no run. What the
        copy relies on and cannot enforce is named in a CopyWarning.
        """
        from shapewright.api.annotating import annotated, issued

        self._refuse_errors()
        issued(annotated(self._analysis, self._analysis.file, Path(target)))

    def draw(self, target: str | PathLike[str], around: str | None = None, radius: int = 3) -> Path:
        """Draws the graph, or the nodes within `radius` edges of a tensor.

        Gives the path that it wrote, which ends in `.dot` if Graphviz is not installed. A name
        that ends in `.html` gets a page of the whole model, which opens at that tensor.
        """
        from shapewright.api.drawing import draw, write_page

        if Path(target).suffix.lower() == ".html":
            return write_page(self._explainer, self.errors, self.warnings, Path(target), around)
        return draw(self._explainer, Path(target), around, radius)

    @functools.cached_property
    def errors(self) -> tuple[Diagnostic, ...]:
        """Each independent reason why no run can succeed."""
        errors = diagnostics.errors(self._analysis)
        for i, problem in enumerate(self._analysis.errors[:MAX_TRACED_ERRORS]):
            errors[i] = errors[i]._replace(trace=self._explainer.trace(problem))
        return tuple(errors)

    @functools.cached_property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return tuple(diagnostics.warnings(self._analysis))

    def handle_contents(self, name: str) -> tuple[Held, ...]:
        """The dtype and shape of each tensor that a handle holds. Empty if nothing is known."""
        return tuple(map(Held.of, exported(self._held(name), self._analysis.name_of)))

    def handle_data(self, name: str) -> bytes:
        """The contents as TensorFlow's serialized `CppShapeInferenceResult.HandleData`."""
        return handle_data(self._analysis.require(name)[1], self._analysis.scope.context.cells)

    def stored(self, layout: LayoutLike = "identity") -> dict[str, Stored]:
        """How a device with this layout stores the inputs, outputs and variables.

        Raises ShapeError if the layout cannot store one of them.
        """
        arrange, analysis = load_layout(layout), self._analysis
        role = analysis.scope.context.role
        variables = [tensor_name(n, 0) for n in analysis.nodes() if role(n.op) == "variable"]
        found = {}
        for name in (*self.inputs, *self.outputs, *variables):
            fact = analysis.facts[name]
            if fact.dtype == "resource" and len(held := self._held(name)) == 1:
                fact = held[0]
            if fact.dtype != "resource" and fact is not DEAD:
                found[name] = store(name, fact, arrange, analysis)
        return found

    def __getstate__(self) -> dict[str, Any]:
        return {k: value for k, value in vars(self).items() if k not in ("_explainer", "_compiled")}

    def _repr_html_(self) -> str:
        from shapewright.api.notebook import as_html

        return as_html(self._analysis, self.errors)

    def __deepcopy__(self, _memo: Any) -> Self:
        return self

    def _refuse_errors(self) -> None:
        for error in self.errors[:1]:
            raise ShapeError(str(error), error.node)

    @functools.cached_property
    def _explainer(self) -> Explainer:
        from shapewright.api.explanations import Explainer

        return Explainer(self._analysis)

    @functools.cached_property
    def _compiled(self) -> dict[tuple[str, ...], CompiledShapes]:
        return {}

    def _held(self, name: str) -> tuple[Fact, ...]:
        return held_tensors(self._analysis.require(name)[1], self._analysis.scope.context.cells)
