"""Layouts: the shape in which a device stores a tensor."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Final, NamedTuple, TypeAlias

from shapewright.api.analysis import Analysis
from shapewright.api.names import exported, imported
from shapewright.errors import InputError, ShapeError, suggestion
from shapewright.facts import UNKNOWN, Fact, Open, elements, lattice
from shapewright.facts.dtypes import BITS
from shapewright.facts.text import show
from shapewright.language.codegen.rules import LINKER
from shapewright.language.library.files import LIBRARY, link
from shapewright.language.runtime.trial import MISUSES, VALUE_LIMIT, Failure, NoGraph, Trial
from shapewright.language.syntax.source import Source, refuse
from shapewright.language.syntax.unit import Unit
from shapewright.sizes import Expr, Size, Symbol

Layout: TypeAlias = Callable[[tuple[Size, ...], str], Sequence[Size] | None]
"""From a shape and a dtype to the stored shape. It raises ValueError if there is none."""

LayoutLike: TypeAlias = Layout | str | PathLike[str]

_TRIED_SIZES: Final = (0, 1, 7, 1009, 2**6 * 3**2 * 5 * 7)
"""What stands in for a size that is no number: the last meets most conditions of divisibility."""


class Stored(NamedTuple):
    """A tensor as a device stores it. None stands for what is unknown."""

    dtype: str | None
    shape: tuple[Size, ...] | None
    bytes: Size | None


def load_layout(layout: LayoutLike) -> Layout:
    """A function, a shipped layout's name, a `.shp` file or `module:function`."""
    if callable(layout):
        return layout
    name = str(layout)
    shipped = {path.stem: path for path in sorted((LIBRARY / "layouts").glob("*.shp"))}
    if name in shipped or name.endswith(".shp"):
        return _from_rules(link(Source.read(shipped.get(name, Path(name)))))
    if ":" not in name:
        known = ", ".join(shipped)
        raise InputError(f"{name!r} is not a layout; they are {known}{suggestion(name, shipped)}")
    import pkgutil

    try:
        function: Layout = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot load the layout {name!r}: {error}") from None
    return function


def _from_rules(unit: Unit) -> Layout:
    from shapewright.language.check import check

    refuse(check(unit))
    definition = unit.definitions.get("layout")
    function = definition and len(definition.parameters) == 2 and LINKER.function(unit, "layout")
    if not function:
        raise InputError(f"{unit.source.name} must have a `def layout(shape, dtype)`")

    def layout(shape: tuple[Size, ...], dtype: str) -> Sequence[Size] | None:
        trial = Trial(NoGraph(), VALUE_LIMIT)
        try:
            stored = function(trial, shape, dtype)
        except Failure as failure:
            raise ValueError(failure.text(lambda symbol: str(symbol.name))) from None
        except MISUSES as misuse:
            raise InputError(f"{unit.source.name}: {misuse}") from None
        return stored if type(stored) is tuple and not _has_unknowns(stored, trial.owns) else None

    return layout


def _has_unknowns(shape: tuple[Any, ...], made_up: Callable[[Symbol], bool]) -> bool:
    return any(
        n is UNKNOWN or (isinstance(n, Expr) and any(map(made_up, n.symbols))) for n in shape
    )


def store(name: str, fact: Fact, layout: Layout, analysis: Analysis) -> Stored:
    dtype, shape = None if fact.dtype is UNKNOWN else fact.dtype, fact.shape
    if dtype is None or isinstance(shape, Open) or UNKNOWN in shape:
        return Stored(dtype, None, None)
    axes = exported(tuple(map(_size, shape)), analysis.name_of)
    try:
        stored = layout(axes, dtype)
        if stored is None:
            return Stored(dtype, None, None)
        stored = tuple(map(_size, _listed(stored)))
        _check(imported(stored), shape, analysis)
    except InputError:
        raise
    except ValueError as error:
        message = f"the layout cannot store {name!r}, {show(fact, analysis.name_of)}: {error}"
        raise ShapeError(message, name) from None
    bits = elements.product([*stored, BITS.get(dtype, UNKNOWN)])
    return Stored(dtype, stored, None if bits is UNKNOWN else elements.ceildiv(bits, 8))


def _check(stored: tuple[Size, ...], shape: tuple[Any, ...], analysis: Analysis) -> None:
    """Raises ValueError if there are sizes, valid for the model, at which `stored` is no use."""
    conditions = tuple(condition for condition, _ in analysis.scope.conditions())
    for number in _TRIED_SIZES:
        near = functools.partial(_near, number)
        axes, needed = lattice.substitute((stored, shape), near)
        is_negative = any(n is not UNKNOWN and n < 0 for n in axes)
        is_small = elements.at_least(elements.product(axes), elements.product(needed)) is False
        if (is_negative or is_small) and False not in lattice.substitute(conditions, near):
            fault = "a negative size" if is_negative else "too few elements"
            where = "" if needed == shape else f" for {show(needed)}"
            raise ValueError(f"{show(stored, analysis.name_of)} has {fault}{where}")


def _near(number: int, symbol: Symbol) -> int:
    """A value that the symbol can have."""
    return int(min(max(-(-number // symbol.step) * symbol.step, symbol.lo), symbol.hi))


def _listed(stored: Any) -> Iterable[Any]:
    if not isinstance(stored, Iterable):
        raise InputError(f"a layout must give a list of sizes, not {stored!r}")
    return stored


def _size(axis: Any) -> Size:
    if not isinstance(axis, int | Expr):
        raise InputError(f"a layout must give sizes, not {axis!r}")
    return axis
