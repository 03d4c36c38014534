"""What merging, zeroing and adding make of the payloads of TensorFlow's variants."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Final

from shapewright.dialects.tf.payloads import (
    COMPOSITE,
    DATASET,
    LIST,
    MAP,
    NO_GAPS,
    OPTIONAL,
    PRIMITIVES,
    RAGGED,
    SUMMARY,
)
from shapewright.facts import elements, lattice, variants
from shapewright.facts.model import DEAD, UNKNOWN, Fact, Record
from shapewright.facts.variants import ABOUT_ELEMENTS, Kind, copyable


def _merged(a: Any, b: Any) -> Any:
    return lattice.merge(a, b, lambda _condition: None)


def _each(items: Any, change: Callable[[Any], Any]) -> Any:
    return tuple(map(change, items)) if type(items) is tuple else change(items)


def _zeroed(tensor: Any) -> Any:
    if tensor is DEAD or type(tensor) is not Fact:
        return tensor if tensor is DEAD else UNKNOWN
    held = variants.operate("zeros_like", tensor.contents) if tensor.dtype == "variant" else UNKNOWN
    return Fact(tensor.dtype, tensor.shape, None, held)


def _summed(a: Any, b: Any) -> Any:
    """The sum of two tensors, or of two lists of them, that are both there."""
    if type(a) is tuple and type(b) is tuple and len(a) == len(b):
        return tuple(map(_summed, a, b))
    if a is DEAD or b is DEAD or type(a) is not Fact or type(b) is not Fact:
        return _shapes_only(b if a is DEAD or a is UNKNOWN else a)
    held = variants.operate("add", a.contents, b.contents) if a.dtype == "variant" else UNKNOWN
    return _merged(_shapes_only(a), _shapes_only(b))._replace(contents=held)


def _shapes_only(x: Any) -> Any:
    if type(x) is tuple:
        return tuple(map(_shapes_only, x))
    return x if x is DEAD else Fact(x.dtype, x.shape) if type(x) is Fact else UNKNOWN


def _either(a: Any, b: Any) -> Any:
    """An item of the sum of two containers, in which one side may be missing."""
    return _shapes_only(lattice.relax(a, b))


def _merge_lists(a: Record, b: Record) -> Record:
    """Each `first_gap` is only a lower bound, and an item says nothing unless one is set."""
    shared = {name: _merged(a[name], b[name]) for name in ("dtype", "length", "declared")}
    item = b["item"] if a["item"] is DEAD else a["item"]
    if b["item"] is not DEAD:
        with suppress(lattice.Contradiction):
            item = _merged(item, b["item"])
    gaps = [x["first_gap"] for x in (a, b) if x["first_gap"] is not UNKNOWN] or [UNKNOWN]
    return Record({**a, **shared, "item": item, "first_gap": elements.maximum(gaps[0], gaps[-1])})


def _add_lists(a: Record, b: Record) -> Record:
    length, first_gap = _merged(a["length"], b["length"]), UNKNOWN
    item = _either(a["item"], b["item"])
    for side in (a, b):
        if elements.at_least(side["first_gap"], length) is True:
            item, first_gap = _shapes_only(side["item"]), NO_GAPS  # type: ignore[assignment]
    declared = a["declared"] if a["declared"] == b["declared"] else _both_declared(a, b)
    fields = {"length": length, "declared": declared, "item": item, "first_gap": first_gap}
    return Record({**a, **fields, "dtype": _merged(a["dtype"], b["dtype"])})


def _both_declared(a: Record, b: Record) -> Any:
    first, second = a["declared"], b["declared"]
    if first is None or second is None:
        return second if first is None else first
    if type(first) is tuple and type(second) is tuple and len(first) == len(second):
        return tuple(map(elements.maximum, first, second))
    return UNKNOWN


def _add_maps(a: Record, b: Record) -> Record:
    return Record({**a, "key": _either(a["key"], b["key"]), "item": _either(a["item"], b["item"])})


def _zeroing(field: str) -> Callable[[Record], Record]:
    return lambda x: Record({**x, field: _each(x[field], _zeroed)})


def _adding(field: str) -> Callable[[Record, Record], Record]:
    return lambda a, b: Record({**a, field: _summed(a[field], b[field])})


def _list_holding(tensors: tuple[Fact, ...], held: Any) -> Record | None:
    """Of a list that is not known, the tensor is also the declared element, as in TensorFlow."""
    if len(tensors) != 1:
        return None
    (item,) = tensors
    is_known = variants.type_name(held) == LIST
    declared = UNKNOWN if is_known or type(item.shape) is not tuple else item.shape
    fields = {"dtype": item.dtype, "length": UNKNOWN, "declared": declared, "item": item}
    return Record({"kind": LIST, **fields, "first_gap": NO_GAPS})


def _optional_holding(tensors: tuple[Fact, ...], _held: Any) -> Record:
    return Record({"kind": OPTIONAL, "present": UNKNOWN, "items": tensors})


def _dataset_holding(tensors: tuple[Fact, ...], _held: Any) -> Record:
    runs = (Record({"element": tensors, "end": UNKNOWN}),)
    fields = {"element": tensors, "runs": runs, "endless": UNKNOWN, "fragile": False}
    return Record({"kind": DATASET, **fields})


def _merge_datasets(a: Record, b: Record) -> Record:
    """Two accounts may cut one dataset into different runs, so those of `b` are kept."""
    if type(b.get("runs")) is not tuple:
        return a
    runs = [Record({**run, "element": _merged(run["element"], a["element"])}) for run in b["runs"]]
    return Record({**b, "element": _merged(b["element"], a["element"]), "runs": tuple(runs)})


def _stored(name: str) -> Callable[..., Any]:
    """Its decoder, which needs protobuf and so is loaded when it is first used."""

    def decode(metadata: bytes, parts: tuple[Fact, ...]) -> Any:
        from shapewright.dialects.tf.stored_variants import decoded

        return decoded(name, metadata, parts)

    return decode


def _primitive(name: str, zero: Any) -> Kind:
    return copyable(
        decode=_stored(name),
        zeros_like=lambda x: Record({**x, "value": zero}),
        add=lambda a, _b: Record({**a, "value": UNKNOWN}),
    )


KINDS: Final = {
    LIST: copyable(
        _merge_lists,
        _list_holding,
        decode=_stored(LIST),
        zeros_like=_zeroing("item"),
        add=_add_lists,
    ),
    MAP: copyable(
        decode=_stored(MAP),
        zeros_like=lambda x: Record({**x, "key": DEAD, "item": DEAD}),
        add=_add_maps,
    ),
    OPTIONAL: copyable(
        holding=_optional_holding,
        decode=_stored(OPTIONAL),
        zeros_like=_zeroing("items"),
        add=_adding("items"),
    ),
    RAGGED: copyable(decode=_stored(RAGGED), zeros_like=_zeroing("values"), add=_adding("values")),
    DATASET: copyable(_merge_datasets, _dataset_holding),
    SUMMARY: ABOUT_ELEMENTS,
    COMPOSITE: copyable(decode=_stored(COMPOSITE)),
    **{name: _primitive(name, zero) for name, zero in PRIMITIVES.items()},
}
