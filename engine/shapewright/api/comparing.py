"""`shapewright.diff`: whether a caller of one model could break on another."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from shapewright import sizes
from shapewright.api.conditions import Values, all_filled, eliminated, example, filled
from shapewright.api.inference import infer
from shapewright.api.interfaces import Interface, Port, interface_of, saved_answer, saved_interface
from shapewright.api.results import Result
from shapewright.api.shapes import ShapeLike
from shapewright.api.views import analysis_of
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
) -> Iterator[tuple[str, int, Size | None, Size | None]]:
    for name, port in old.items():
        other = new.get(name)
        if other and port.shape and other.shape and len(port.shape) == len(other.shape):
            yield from ((name, i, axis, other.shape[i]) for i, axis in enumerate(port.shape))


def _of_callee(symbol: Symbol) -> Size:
    """Sizes of two models have nothing in common but by the inputs. Their values are shared."""
    return symbol if symbol.lo < 0 else sizes.symbol(Alias(str(symbol.name), None))


def _is_unbound(symbol: Symbol) -> bool:
    return type(symbol.name) is Alias


class _Call:
    """A caller that was written for one model, calling another."""

    def __init__(self, known: Interface, called: Interface) -> None:
        self._known, self._called = known, called
        self._inputs = [
            (name, i, sizes.symbol(f"{name}_{i}") if given is None else given, taken)
            for name, i, given, taken in _axes(known.inputs, called.inputs)
            if taken is not None
        ]
        self._bound: dict[Hashable, Size] = {}
        for _, _, given, taken in self._inputs:
            if isinstance(own := self._own(taken), Symbol) and _is_unbound(own):
                self._bound[own.name] = given
        needed = [sizes.equal(given, self._own(taken)) for _, _, given, taken in self._inputs]
        needed += all_filled(map(self._renamed, called.requires), self._bound)
        self._bound |= eliminated(needed, _is_unbound)[1]

    def refusals(self, backwards: bool = False) -> Iterator[Change]:
        """What the called model asks of its inputs, and the caller need not give."""
        told: set[Truth] = set()
        for name, i, given, taken in self._inputs:
            claim = sizes.equal(given, self._own(taken))
            if claim is False or claim not in told:
                told.add(claim)
                old, new = (taken, given) if backwards else (given, self._own(taken))
                message = f"axis {i} of the input {name!r} was {old} and is {new}"
                yield from self._unless(claim, message, name)
        verb = "the old model required" if backwards else "the new model requires"
        for required in self._called.requires:
            for claim in all_filled([self._renamed(required)], self._bound):
                # An input that is new, or of another rank, is a change of its own.
                if claim not in told and not self._is_unmatched(claim):
                    shown = required if claim is False else claim
                    yield from self._unless(claim, f"{verb} {sizes.to_text(shown)}")

    def surprises(self) -> Iterator[Change]:
        """Axes of outputs that the caller may rely on."""
        outputs = {name: _output(self._called, name) for name in self._known.outputs}
        for name, i, expected, given in _axes(self._known.outputs, outputs):
            if expected is not None:
                size = None if given is None else self._own(given)
                message = f"axis {i} of the output {name!r} was {expected} and is"
                if size is None:
                    yield Change(True, f"{message} unknown", name)
                elif not self._is_unmatched(size):
                    claim = sizes.equal(expected, size)
                    yield from self._unless(claim, f"{message} {size}", name, self._accepted())

    def _accepted(self) -> list[Truth]:
        """What holds of the calls that the called model takes. Others are refusals."""
        needed = [sizes.equal(given, self._own(taken)) for _, _, given, taken in self._inputs]
        needed += all_filled(map(self._renamed, self._called.requires), self._bound)
        return [truth for truth in needed if not isinstance(truth, bool)]

    def _unless(
        self, claim: Truth, message: str, tensor: str = "", premises: list[Truth] | None = None
    ) -> Iterator[Change]:
        found = example(sizes.negate(claim), [*self._known.requires, *(premises or ())])
        if found is None:
            yield Change(True, f"{message}, which cannot be shown to be safe", tensor)
        elif found is not False:
            yield Change(True, message, tensor, _by_name(found))

    def _is_unmatched(self, term: Size | Truth) -> bool:
        old, new = self._known.inputs, self._called.inputs
        matched = {name for name, *_ in _axes(old, new)}
        has_strangers = any(port.shape and name not in matched for name, port in new.items())
        return has_strangers and any(map(_is_unbound, sizes.symbols_of(term)))

    def _renamed(self, term: Any) -> Any:
        return sizes.substitute(term, _of_callee)

    def _own(self, size: Size) -> Size:
        """A size of the called model, in the caller's names as far as they are bound."""
        try:
            own: Size = filled(self._renamed(size), self._bound)
        except ZeroDivisionError:
            own = self._renamed(size)
        return own


def _by_name(values: Values) -> dict[str, int] | None:
    return dict(sorted((name, n) for name, n in values.items() if type(name) is str)) or None
