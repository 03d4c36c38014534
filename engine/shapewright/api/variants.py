"""Teaches shapewright what a new type of variant holds.

A payload is a read-only mapping of fields, which a rule writes as `{kind: "Name", field: ...}`.
A field is a number, a size, a string, a tensor (with `dtype` and `shape`), a tuple of such, or
`UNKNOWN`. A function that gives a payload returns any mapping; `kind` is filled in.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from shapewright.errors import InputError, ShapeError
from shapewright.facts import ANY_LIST, UNKNOWN, Record, lattice, variants
from shapewright.graph import registry

__all__ = ["UNKNOWN", "register_variant", "register_variant_operation"]

Payload: TypeAlias = Mapping[str, Any]


def register_variant(
    type_name: str,
    *,
    merge: Callable[[Payload, Payload], Payload] | None = None,
    relax: Callable[[Payload, Payload], Payload] | None = None,
    shape: Callable[[Payload], Sequence[Any]] | None = None,
) -> None:
    """Registers a type of payload for the rest of the process. Doing so twice raises InputError.

    `merge` combines two truths about one payload, and raises ShapeError if they contradict.
    `relax` keeps what two alternatives share; repeating it must come to rest. Both go field by
    field by default. `shape` is what the op Shape gives for a scalar variant of this type.
    """
    if not isinstance(type_name, str) or not type_name:
        raise InputError(f"a variant type needs a name, not {type_name!r}")
    kind = variants.Kind(
        None if merge is None else _giving_payload(type_name, merge),
        None if relax is None else _giving_payload(type_name, relax),
        None if shape is None else _giving_shape(shape),
    )
    _declare_dialects()
    variants.add_kind(type_name, kind)


def register_variant_operation(
    type_name: str, operation: str, function: Callable[..., Payload], *, device: str | None = None
) -> None:
    """Registers what an operation does to a type's payloads. Doing so twice raises InputError.

    `zeros_like`, `ones_like`, `host_to_device`, `device_to_host` and `device_to_device` take one
    payload. `add` takes two, and raises ShapeError if they do not fit. `decode` takes the metadata
    and the tensors of a stored constant. With a `device`, such as "GPU", the function serves only
    that type of device, ahead of one that is registered without.
    """
    place = None if device is None else variants.device_type(device)
    _declare_dialects()
    variants.add_operation(type_name, operation, _giving_payload(type_name, function), place)


def _declare_dialects() -> None:
    """So that which names are taken does not depend on which dialects have been used."""
    for name in registry.names():
        registry.require(name)


def _callable(function: Any) -> None:
    if not callable(function):
        raise InputError(f"expected a function, not {function!r}")


def _giving_payload(type_name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    _callable(function)

    def apply(*arguments: Any) -> Any:
        try:
            result = function(*arguments)
        except ShapeError as error:
            raise lattice.Contradiction(arguments[0], arguments[-1]) from error
        if result is not UNKNOWN and not isinstance(result, Mapping):
            raise InputError(f"a function of the variant type {type_name!r} gave {result!r}")
        return result if result is UNKNOWN else _frozen({"kind": type_name, **result})

    return apply


def _giving_shape(function: Callable[[Payload], Any]) -> Callable[[Record], Any]:
    _callable(function)

    def apply(payload: Record) -> Any:
        shape = _frozen(function(payload))
        return ANY_LIST if shape is UNKNOWN else shape

    return apply


def _frozen(x: Any) -> Any:
    if isinstance(x, Mapping):
        return Record({name: _frozen(item) for name, item in x.items()})
    return tuple(map(_frozen, x)) if type(x) in (list, tuple) else x
