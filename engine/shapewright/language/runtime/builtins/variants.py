"""Builtins that dispatch on the kind of a variant's payload."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from shapewright.facts import UNKNOWN, Fact, Open, lattice, variants
from shapewright.language.runtime.builtins.registry import builtin
from shapewright.language.runtime.operators import as_list, as_tensor
from shapewright.language.runtime.trial import Caveat, Failure, Trial


def _dispatched(trial: Trial, action: Callable[[], Any]) -> Any:
    """A missing entry says nothing about the op's runs, so it only costs the payload."""
    try:
        return action()
    except variants.MissingOperation as missing:
        trial.effects.append(Caveat(f"what it holds is unknown: {missing}"))
        return UNKNOWN
    except lattice.Contradiction as clash:
        parts = ("the variants do not fit: ", clash.first, " and ", clash.second, " differ")
        raise Failure(*parts, clash=(clash.first, clash.second)) from None


@builtin
def payload(_trial: Trial, tensor: Any, kind: str) -> Any:
    """What a tensor holds if that is of this kind, and otherwise an unknown."""
    held = as_tensor(tensor).contents
    return held if held is not UNKNOWN and variants.type_name(held) == kind else UNKNOWN


@builtin
def operate(trial: Trial, operation: str, tensors: Any, device: str) -> Any:
    """What an operation makes of the payloads of variants. A binary one folds over them."""
    facts = as_list(tensors)
    if isinstance(facts, Open) or not facts:
        return UNKNOWN
    held = [as_tensor(fact).contents for fact in facts]
    if not all(map(variants.type_name, held)) or as_tensor(facts[0]).dtype != "variant":
        return UNKNOWN
    apply = functools.partial(variants.operate, operation, device=variants.device_type(device))
    if operation == "add":
        return _dispatched(trial, lambda: functools.reduce(apply, held))
    return _dispatched(trial, lambda: apply(*held))


@builtin
def unpacked(trial: Trial, tensor: Any) -> Fact:
    """A stored tensor, with its payload decoded if it has one."""
    fact = as_tensor(tensor)
    if fact.contents is UNKNOWN:
        return fact
    return fact._replace(contents=_dispatched(trial, lambda: variants.decoded(fact).contents))


@builtin
def apparent_shape(_trial: Trial, tensor: Any) -> Any:
    """A tensor's shape, or that of a scalar variant's payload if its kind gives one."""
    fact = as_tensor(tensor)
    shape = variants.kind_of(fact.contents).shape
    if shape is None or lattice.equal(fact.shape, ()) is False:
        return fact.shape
    own = shape(fact.contents)
    return own if fact.shape == () else lattice.relax(fact.shape, own)


@builtin
def copied(trial: Trial, tensor: Any, source: Any, target: Any) -> Fact:
    """A tensor that has gone from one device to another."""
    fact = as_tensor(tensor)
    if fact.dtype != "variant" or source == target or not variants.type_name(fact.contents):
        return fact
    if source is UNKNOWN or target is UNKNOWN:
        return fact._replace(contents=UNKNOWN)
    start, end = variants.device_type(source), variants.device_type(target)
    if start == end == variants.HOST:
        return fact
    operation = "_to_".join("host" if side == variants.HOST else "device" for side in (start, end))
    device = start if end == variants.HOST else end
    return fact._replace(contents=operate(trial, operation, (fact,), device))
