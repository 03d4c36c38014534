"""The registry of what variants hold: kinds of payload by type name, and operations on each.

A payload is a `Record` whose field `kind` is its type name.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, Final, NamedTuple

from shapewright.errors import InputError, suggestion
from shapewright.facts.model import DEAD, UNKNOWN, Fact, Record

HOST: Final = "CPU"
COPIES: Final = ("host_to_device", "device_to_host", "device_to_device")
OPERATIONS: Final = ("decode", "zeros_like", "ones_like", "add", *COPIES)


class Kind(NamedTuple):
    """By default, payloads merge and relax field by field, and have their tensor's shape."""

    merge: Callable[[Record, Record], Any] | None = None
    relax: Callable[[Record, Record], Any] | None = None
    shape: Callable[[Record], Any] | None = None
    operations: Mapping[str, Callable[..., Any]] = MappingProxyType({})
    """Those that serve every device."""
    describes_value: bool = False
    """Whether the payload speaks of its tensor's elements, and so is lost where they are."""
    holding: Callable[[tuple[Fact, ...], Any], Record | None] | None = None
    """The payload that holds these tensors, if one can. It is told what is known of the variant."""


def copyable(merge: Any = None, holding: Any = None, **operations: Callable[..., Any]) -> Kind:
    """A kind whose payloads stay as they are when they go from one device to another."""
    copies = dict.fromkeys(COPIES, lambda payload: payload)
    return Kind(merge, operations=copies | operations, holding=holding)


class MissingOperation(Exception):
    def __init__(self, name: str, operation: str, device: str) -> None:
        super().__init__(f"no {operation} is registered for the variant type {name!r} on {device}")


_PLAIN: Final = Kind()
_lock: Final = threading.Lock()

ABOUT_ELEMENTS: Final = Kind(merge=lambda a, _b: a, describes_value=True)
"""Such payloads may differ and both be true, as they say nothing of an empty tensor."""

_kinds: Final[dict[str, Kind]] = {"greatest index": ABOUT_ELEMENTS}
_operations: Final[dict[tuple[str, str, str | None], Callable[..., Any]]] = {}


def generation() -> int:
    """Grows with every registration, so a memo that is keyed on it cannot go stale."""
    return len(_kinds) + len(_operations)


def declare(kinds: Mapping[str, Kind]) -> None:
    """Adds a dialect's own kinds. Dialects that share a kind each declare it."""
    with _lock:
        for name, kind in kinds.items():
            if _kinds.setdefault(name, kind) is not kind:
                raise InputError(f"two dialects have a variant type named {name!r}")
            _operations.update({(name, op, None): run for op, run in kind.operations.items()})


def add_kind(name: str, kind: Kind = _PLAIN) -> None:
    with _lock:
        if name in _kinds:
            raise InputError(f"the variant type {name!r} is already registered")
        _kinds[name] = kind


def add_operation(
    name: str, operation: str, function: Callable[..., Any], device: str | None = None
) -> None:
    """Without a device, the function serves every device that has none of its own."""
    if operation not in OPERATIONS:
        raise InputError(f"{operation!r} is not an operation; they are {', '.join(OPERATIONS)}")
    with _lock:
        if name not in _kinds:
            hint = suggestion(name, _kinds)
            raise InputError(f"the variant type {name!r} is not registered{hint}")
        if (name, operation, device) in _operations:
            raise InputError(
                f"{operation} is already registered for the variant type {name!r}"
                f" on {device or 'every device'}"
            )
        _operations[name, operation, device] = function


def type_name(payload: Any) -> str | None:
    name = payload.fields.get("kind") if type(payload) is Record else None
    return name if type(name) is str else None


def kind_of(*payloads: Any) -> Kind:
    """The kind that the payloads share, or else a plain one."""
    names = set(map(type_name, payloads))
    return _kinds.get(names.pop() or "", _PLAIN) if len(names) == 1 else _PLAIN


def without_value(contents: Any) -> Any:
    """What is left of a tensor's contents when its elements are forgotten."""
    return UNKNOWN if type(contents) is Record and kind_of(contents).describes_value else contents


def find(name: str, operation: str, device: str = HOST) -> Callable[..., Any]:
    function = _operations.get((name, operation, device), _operations.get((name, operation, None)))
    if function is None:
        raise MissingOperation(name, operation, device)
    return function


def operate(operation: str, *payloads: Any, device: str = HOST) -> Any:
    """What an operation makes of payloads, which is unknown unless they are of one known type."""
    names = set(map(type_name, payloads))
    name = names.pop()
    return UNKNOWN if names or name is None else find(name, operation, device)(*payloads)


def decoded(tensor: Fact) -> Fact:
    """The tensor with the payload that a file stored in it made readable."""
    held = tensor.contents
    name = type_name(held)
    if tensor is DEAD or name is None or "encoded" not in held:
        return tensor
    metadata, parts = held["encoded"]
    return tensor._replace(contents=find(name, "decode")(metadata, tuple(map(decoded, parts))))


def device_type(device: str) -> str:
    """The `GPU` of `/job:worker/device:GPU:0` or of `/gpu:0`. A name without one means the host."""
    for part in device.split("/"):
        family = part.removeprefix("device:").partition(":")[0]
        if family not in ("", "*", "job", "replica", "task"):
            return family.upper()
    return HOST
