"""Every tensor's shape as integers, for one set of input sizes after another."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeAlias

from shapewright import sizes
from shapewright.api.analysis import Analysis
from shapewright.api.conditions import eliminated, filled
from shapewright.api.sizing import Sizing, size_number
from shapewright.errors import InputError, ShapeError
from shapewright.facts import Open
from shapewright.facts.origins import is_fed
from shapewright.sizes import Expr

ConcreteShapes: TypeAlias = dict[str, tuple[int | None, ...] | None]


class CompiledShapes:
    """Takes numbers for the sizes of these names. Any other must follow from them."""

    def __init__(self, analysis: Analysis, names: Sequence[str]) -> None:
        self._analysis = analysis
        self._fed = {analysis.name_of(s): s for s in analysis.shape_symbols if is_fed(s)}
        given = [(self._fed.get(name) or analysis.input_size(name)).name for name in names]
        required = [condition for condition, _ in analysis.requirements]
        conditions, tied = eliminated(required, lambda symbol: symbol.name not in given)
        self._refuse_missing({*given, *tied})

        facts = analysis.facts
        shapes: list[Any] = [None if isinstance(f.shape, Open) else f.shape for f in facts.values()]
        distinct = {shape: i for i, shape in enumerate(dict.fromkeys(filter(None, shapes)))}
        axes = dict.fromkeys(a for shape in distinct for a in shape if isinstance(a, int | Expr))
        terms = [*conditions, *[filled(axis, tied) for axis in axes]]
        self._evaluate, self._checked = sizes.compile_terms(terms, given), len(conditions)
        # Each list of values ends in the None that stands for an unknown axis or rank.
        places = {axis: i for i, axis in enumerate(axes, len(conditions))}
        self._shapes = [_picker([places.get(axis, -1) for axis in shape]) for shape in distinct]
        self._tensors = _picker(
            [-2 if shape == () else distinct.get(shape, -1) for shape in shapes]
        )
        self._names = list(facts)

    def __call__(self, given: Mapping[str, Any]) -> ConcreteShapes:
        numbers = [self._number(name, value) for name, value in given.items()]
        values = (*self._evaluate(*numbers), None)
        if False in values[: self._checked]:
            Sizing(self._analysis, {k: n for k, n in given.items() if k not in self._fed})
            raise ShapeError(f"the model cannot run at {dict(given)}")
        shapes = [*[pick(values) for pick in self._shapes], (), None]
        return dict(zip(self._names, self._tensors(shapes), strict=True))

    def _number(self, name: str, value: Any) -> int:
        if name not in self._fed:
            return size_number(name, value)
        if not hasattr(value, "__index__"):
            raise InputError(f"{name} must be a whole number or a bool, not {value!r}")
        return operator.index(value)

    def _refuse_missing(self, decided: set[Hashable]) -> None:
        known = self._analysis.input_sizes
        if missing := [name for name, symbol in known.items() if symbol.name not in decided]:
            raise InputError(f"no number is given for {', '.join(missing)}")


def _picker(positions: list[int]) -> Callable[[Sequence[Any]], tuple[Any, ...]]:
    if len(positions) > 1:
        return operator.itemgetter(*positions)
    return lambda items: tuple([items[position] for position in positions])
