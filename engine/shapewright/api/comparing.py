"""`shapewright.diff`: whether a caller of one model could break on another."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from shapewright import sizes
from shapewright.api.conditions import Values, eliminated, example
from shapewright.api.inference import infer
from shapewright.api.interfaces import Interface, Port, interface_of, saved_answer, saved_interface
from shapewright.api.results import Result
from shapewright.api.shapes import ShapeLike
from shapewright.api.views import analysis_of
from shapewright.errors import InputError
from shapewright.facts.origins import Alias
from shapewright.formats.files import blaming
from shapewright.sizes import Size, Symbol, Truth


class Change(NamedTuple):
    """`example` has sizes at which a caller breaks, in the old model's names."""

    breaking: bool
    message: str
    tensor: str = ""
    example: dict[str, int] | None = None

    def __str__(self) -> str:
        values = ",".join(f"{name}={n}" for name, n in (self.example or {}).items())
        return f"{self.message} (breaks at {values})" if values else self.message


def diff(
    old: Any, new: Any, inputs: Mapping[str, ShapeLike] | None = None, **options: Any
) -> tuple[Change, ...]:
    """How the inputs, outputs and valid sizes of two models differ, up to the names of sizes.

    Each is a model as for `infer`, a Result, or output of `infer --json`, saved or parsed. `inputs`
    and `options` are those of `infer`. The changes on which a caller could break come first.
    """
    before, after = (_interface(model, inputs, options) for model in (old, new))
    if after.error:
        return (Change(True, f"the new model cannot run: {after.error}"),)
    if before.error:
        return (Change(False, f"the old model could not run: {before.error}"),)
    call = _Call(before, after)
    changes = [*_ports(before, after), *call.refusals(), *call.surprises()]
    if not any(change.breaking for change in changes):
        changes += [
            Change(False, f"more sizes work: {change.message}", change.tensor)
            for change in _Call(after, before).refusals(backwards=True)
        ]
    return tuple(sorted(changes, key=lambda change: not change.breaking))


def _interface(model: Any, inputs: Any, options: Mapping[str, Any]) -> Interface:
    if isinstance(model, str | PathLike):
        with blaming(model):
            if (answer := saved_answer(Path(model))) is not None:
                return saved_interface(answer)
    if isinstance(model, dict) and "tensors" in model:
        return saved_interface(model)
    result = model if isinstance(model, Result) else infer(model, inputs, **options)
    return interface_of(analysis_of(result))


def _output(interface: Interface, name: str) -> Port | None:
    return interface.outputs.get(name) or (interface.inner(name) if interface.inner else None)


def _ports(old: Interface, new: Interface) -> Iterator[Change]:
    """Changes of name, place, dtype and rank."""
    places = {name: i for i, name in enumerate(new.outputs)}
    for name, port in old.inputs.items():
        yield from _port("input", name, port, new.inputs.get(name))
    for name in [name for name in new.inputs if name not in old.inputs]:
        yield Change(True, f"the input {name!r} is new", name)
    for i, (name, port) in enumerate(old.outputs.items()):
        yield from _port("output", name, port, _output(new, name))
        if not new.inner and places.get(name, i) != i:
            yield Change(True, f"the output {name!r} moved from place {i} to {places[name]}", name)
    for name in [name for name in new.outputs if name not in old.outputs]:
        yield Change(False, f"the output {name!r} is new", name)


def _port(side: str, name: str, old: Port, new: Port | None) -> Iterator[Change]:
    if new is None:
        yield Change(True, f"the {side} {name!r} is gone", name)
        return
    ranks = [None if port.shape is None else len(port.shape) for port in (old, new)]
    for what, before, after in (("dtype", old.dtype, new.dtype), ("rank", *ranks)):
        if before != after:
            # An input may become more general, and an output more specific.
            is_safe = (after if side == "input" else before) is None
            texts = ["unknown" if each is None else each for each in (before, after)]
            message = f"the {what} of the {side} {name!r} was {texts[0]} and is {texts[1]}"
            yield Change(not is_safe, message, name)


def _axes(
    old: Mapping[str, Port], new: Mapping[str, Port | None]
) -> Iterator[tuple[str, int, str | None, str | None]]:
    for name, port in old.items():
        other = new.get(name)
        if other and port.shape and other.shape and len(port.shape) == len(other.shape):
            yield from ((name, i, axis, other.shape[i]) for i, axis in enumerate(port.shape))


def _is_unbound(symbol: Symbol) -> bool:
    return type(symbol.name) is Alias


def _value(name: str) -> Size:
    """That of an input, which two models share by its name."""
    return sizes.symbol(name, -math.inf, math.inf)


class _Call:
    """A caller that was written for one model, calling another.

    The sizes of the two have nothing in common but what the inputs' axes bind.
    """

    def __init__(self, known: Interface, called: Interface) -> None:
        self._known, self._called = known, called
        self._premises = [sizes.parse_condition(text, self._callers) for text in known.requires]
        self._inputs = [
            (name, i, self._given(given) if given else sizes.symbol(f"{name}_{i}"), taken)
            for name, i, given, taken in _axes(known.inputs, called.inputs)
            if taken
        ]
        self._bound: dict[Hashable, Size] = {}
        for _, _, given, taken in self._inputs:
            if taken in called.sizes:
                self._bound.setdefault(Alias(taken, None), given)
        self._bound |= eliminated(self._needed(), _is_unbound)[1]

    def refusals(self, backwards: bool = False) -> Iterator[Change]:
        """What the called model asks of its inputs, and the caller need not give."""
        told: set[Truth] = set()
        for name, i, given, taken in self._inputs:
            claim = sizes.equal(given, size := self._taken(taken))
            if claim is False or claim not in told:
                told.add(claim)
                old, new = (taken, given) if backwards else (given, size)
                message = f"axis {i} of the input {name!r} was {old} and is {new}"
                yield from self._unless(claim, message, name)
        verb = "the old model required" if backwards else "the new model requires"
        for text in self._called.requires:
            claim = self._required(text)
            # An input that is new, or of another rank, is a change of its own.
            if claim not in (*told, *self._premises) and not self._is_unmatched(claim):
                yield from self._unless(claim, f"{verb} {text if claim is False else claim}")

    def surprises(self) -> Iterator[Change]:
        """Axes of outputs that the caller may rely on, in the calls that are not refused."""
        accepted = [truth for truth in self._needed() if not isinstance(truth, bool)]
        outputs = {name: _output(self._called, name) for name in self._known.outputs}
        for name, i, old, new in _axes(self._known.outputs, outputs):
            message = f"axis {i} of the output {name!r} was {old} and is"
            if old and not new:
                yield Change(True, f"{message} unknown", name)
            elif old and new and not self._is_unmatched(size := self._taken(new)):
                claim = sizes.equal(self._given(old), size)
                yield from self._unless(claim, f"{message} {size}", name, accepted)

    def _needed(self) -> list[Truth]:
        equal = [sizes.equal(given, self._taken(taken)) for _, _, given, taken in self._inputs]
        return [*equal, *map(self._required, self._called.requires)]

    def _unless(
        self, claim: Truth, message: str, tensor: str = "", premises: Sequence[Truth] = ()
    ) -> Iterator[Change]:
        found = example(sizes.negate(claim), [*self._premises, *premises])
        if found is None:
            yield Change(True, f"{message}, which cannot be shown to be safe", tensor)
        elif found is not False:
            yield Change(True, message, tensor, _by_name(found))

    def _is_unmatched(self, term: Size | Truth) -> bool:
        old, new = self._known.inputs, self._called.inputs
        if not any(map(_is_unbound, sizes.symbols_of(term))):
            return False
        matched = {name for name, *_ in _axes(old, new)}
        return any(port.shape and name not in matched for name, port in new.items())

    def _callers(self, name: str) -> Size:
        return sizes.symbol(name) if name in self._known.sizes else _value(name)

    def _callees(self, name: str) -> Size:
        own = Alias(name, None)
        return (
            self._bound.get(own, sizes.symbol(own)) if name in self._called.sizes else _value(name)
        )

    def _given(self, text: str) -> Size:
        return sizes.parse_size(text, self._callers)

    def _taken(self, text: str) -> Size:
        """An axis of the called model, in the caller's names as far as they are bound."""
        try:
            return sizes.parse_size(text, self._callees)
        except InputError:
            # At the caller's sizes it is undefined, or too long. Nothing is then shown of it.
            return sizes.symbol(Alias(text, None))

    def _required(self, text: str) -> Truth:
        try:
            return sizes.parse_condition(text, self._callees)
        except InputError:
            return False


def _by_name(values: Values) -> dict[str, int] | None:
    return dict(sorted((name, n) for name, n in values.items() if type(name) is str)) or None
