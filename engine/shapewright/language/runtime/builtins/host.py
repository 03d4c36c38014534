"""Builtins that reach outside the node: calls, cells and warnings."""

from __future__ import annotations

import functools
from typing import Any

from shapewright.facts import ANY_LIST, DEAD, UNKNOWN, Cell, Cells, Fact, Open, Record, lattice
from shapewright.graph import FunctionRef
from shapewright.language.runtime.builtins.registry import builtin
from shapewright.language.runtime.operators import as_list, as_tensor
from shapewright.language.runtime.trial import Caveat, Trial, Write


def _function(value: Any) -> FunctionRef:
    if not isinstance(value, FunctionRef):
        raise TypeError(f"expected a function, found {value!r}")
    return value


@builtin
def call(trial: Trial, function: Any, arguments: Any) -> Any:
    """The results of one of the model's functions."""
    given = as_list(arguments)
    if function is UNKNOWN or isinstance(given, Open):
        return ANY_LIST
    return trial.host.call(trial, _function(function), [*map(as_tensor, given), *trial.captures])


@builtin
def forgotten(trial: Trial, value: Any) -> Any:
    """The value with `?` for each unknown that this evaluation has made."""
    return lattice.forget(value, trial.owns)


@builtin
def arity(trial: Trial, function: Any) -> Record:
    inputs, outputs = trial.host.arity(_function(function))
    return Record({"inputs": inputs - len(trial.captures), "outputs": outputs})


@builtin
def stated_types(_trial: Trial, function: Any) -> Record:
    """What a subgraph says of its inputs and outputs, which may be stale."""
    nothing = {"inputs": ANY_LIST, "outputs": ANY_LIST, "more": True}
    return _function(function).stated or Record(nothing)


@builtin
def cell(_trial: Trial, key: Any, initial: Any, lasting: Any, terms: Any = UNKNOWN) -> Cells:
    """Shared state. Cells with equal keys have the same writers."""
    return Cells((Cell(key, initial, lasting is not False, terms),))


def _cells(handle: Any) -> tuple[Cell, ...]:
    held = handle.contents if type(handle) is Fact else handle
    return held.members if type(held) is Cells else ()


@builtin
def read(trial: Trial, handle: Any) -> Any:
    """What a handle's cell holds: dead until something is written, unknown if it has no cell."""
    cells = _cells(handle)
    for member in cells:
        trial.reads[member] = trial.host.read(member)
    if not cells:
        return UNKNOWN
    return functools.reduce(lattice.relax, [trial.reads[member] for member in cells], DEAD)


@builtin
def terms(_trial: Trial, handle: Any) -> Any:
    """The constants that a handle's cell was made with."""
    return functools.reduce(lattice.relax, [member.terms for member in _cells(handle)] or [UNKNOWN])


@builtin
def write(trial: Trial, handle: Any, held: Any) -> None:
    trial.effects += [Write(member, held) for member in _cells(handle)]


@builtin
def warn(trial: Trial, condition: Any, text: str) -> None:
    """Warns of the node if the condition is known to hold."""
    if condition is True:
        trial.effects.append(Caveat(text))
