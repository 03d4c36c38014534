"""The types of the language, and when one can stand for another.

A type says what a value may be. Only what cannot fit is refused, so `ANY` fits everywhere.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Final

from shapewright.language.syntax.source import Place

_MAX_WEIGHT: Final = 300
"""A type with more parts becomes `ANY`, as a few lines can double a list again and again."""


@dataclass(frozen=True, eq=False)
class Type:
    name: str
    serves_as: frozenset[str] = frozenset()
    """The other names under which a value of this type works."""

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        return isinstance(other, Type) and self._hash == other._hash and self._key == other._key

    def __hash__(self) -> int:
        return self._hash

    @functools.cached_property
    def _key(self) -> tuple[object, ...]:
        return tuple([getattr(self, name) for name in self.__dataclass_fields__])

    @functools.cached_property
    def _hash(self) -> int:
        return hash(self._key)

    @property
    def parts(self) -> Sequence[Type]:
        return ()

    @functools.cached_property
    def weight(self) -> int:
        return 1 + sum(part.weight for part in self.parts)

    @functools.cached_property
    def is_mixed(self) -> bool:
        """Whether branches or items of different types have met in it."""
        return any(part.is_mixed for part in self.parts)

    @functools.cached_property
    def soft(self) -> Type:
        """The type where a test may have ruled out some of its options."""
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class List(Type):
    name: str = "list"
    item: Type
    items: tuple[Type, ...] | None = None
    """The type at each position, if their number is fixed."""

    @property
    def parts(self) -> Sequence[Type]:
        return (self.item, *(self.items or ()))

    @functools.cached_property
    def soft(self) -> Type:
        return List(item=self.item.soft, items=self.items and tuple(x.soft for x in self.items))


@dataclass(frozen=True, eq=False, kw_only=True)
class Record(Type):
    name: str = "record"
    fields: tuple[tuple[str, Type], ...]

    @property
    def parts(self) -> Sequence[Type]:
        return [part for _, part in self.fields]

    @functools.cached_property
    def soft(self) -> Type:
        return record({name: part.soft for name, part in self.fields})


@dataclass(frozen=True, eq=False, kw_only=True)
class Either(Type):
    """One of several types. It fits where one of them does, unless it is strict."""

    name: str = "either"
    options: tuple[Type, ...]
    places: tuple[Place, ...] = ()
    """Where each option is written, if it is strict: each then occurs, so each must fit."""

    @property
    def parts(self) -> Sequence[Type]:
        return self.options

    @functools.cached_property
    def is_mixed(self) -> bool:
        pairs = itertools.combinations(self.options if self.places else (), 2)
        return not all(may_equal(*pair) for pair in pairs) or any(x.is_mixed for x in self.options)

    @functools.cached_property
    def soft(self) -> Type:
        return either(*self.options)


_NUMERIC: Final = frozenset({"size", "number", "bool"})

ANY: Final = Type("anything")
NOTHING: Final = Type("nothing")
"""Of `?`, `none`, `dead` and the items of `[]`, which may stand in for any value."""
SIZE: Final = Type("size", _NUMERIC)
NUMBER: Final = Type("number", _NUMERIC)
BOOL: Final = Type("bool", _NUMERIC)
DTYPE: Final = Type("dtype", frozenset({"text"}))
TEXT: Final = Type("text", frozenset({"dtype"}))
PLAIN_TEXT: Final = Type("text")
"""Text that is known not to name a dtype."""
TENSOR: Final = Type("tensor")
RECORD: Final = Type("record")
"""A record whose fields are not known."""
FUNCTION: Final = Type("function")
CELL: Final = Type("cell")


def list_of(item: Type, items: Iterable[Type] | None = None) -> Type:
    made = List(item=item, items=None if items is None else tuple(items))
    if made.weight > _MAX_WEIGHT:
        return List(item=item if item.weight < _MAX_WEIGHT else ANY)
    return made


def record(fields: Mapping[str, Type]) -> Type:
    made = Record(fields=tuple(fields.items()))
    return made if made.weight <= _MAX_WEIGHT else RECORD


def options_of(found: Type) -> Sequence[Type]:
    """The types that are left once every `Either` at the top is taken apart."""
    if isinstance(found, Either):
        return [inner for option in found.options for inner in options_of(option)]
    return (found,)


@functools.lru_cache(maxsize=4096)
def either(*types: Type) -> Type:
    """The type of a value that is one of these, where a test may tell which."""
    options = [option.soft for each in types for option in options_of(each)]
    return ANY if ANY in options else _joined([(option, None) for option in options])


def each_of(cases: Iterable[tuple[Type, Place]]) -> Type:
    """The type of the branches of a fork or the items of a list, which all occur."""
    flat: list[tuple[Type, Place | None]] = []
    for found, place in cases:
        if isinstance(found, Either) and found.places:
            flat += zip(found.options, found.places, strict=True)
        else:
            flat.append((found, place))
    return _joined(flat)


def _joined(cases: Sequence[tuple[Type, Place | None]]) -> Type:
    kept: dict[object, tuple[Type, Place | None]] = {}
    for found, place in cases:
        if found is NOTHING:
            continue
        first = kept.setdefault(family := _family(found), (found, place))
        if place and not may_equal(first[0], found):
            kept.setdefault(found, (found, place))
        elif first[0] != found:
            kept[family] = _merged(first, (found, place)), first[1]
    if len(kept) < 2:
        return next((found for found, _ in kept.values()), NOTHING)
    options, places = zip(*kept.values(), strict=True)
    made = Either(options=options, places=places if places[0] else ())
    return made if made.weight <= _MAX_WEIGHT else ANY


def _family(found: Type) -> object:
    if isinstance(found, Record):
        return frozenset(dict(found.fields))
    return "list" if isinstance(found, List) else "number" if found.name in _NUMERIC else found


def _merged(first: tuple[Type, Place | None], second: tuple[Type, Place | None]) -> Type:
    """Of two types of one family."""
    (a, here), (b, there) = first, second

    def join(x: Type, y: Type) -> Type:
        return each_of([(x, here), (y, there)]) if here and there else either(x, y)

    if isinstance(a, List) and isinstance(b, List):
        if a.items is None or b.items is None or len(a.items) != len(b.items):
            return list_of(join(a.item, b.item))
        return list_of(join(a.item, b.item), map(join, a.items, b.items))
    if isinstance(a, Record) and isinstance(b, Record):
        return record({name: join(part, dict(b.fields)[name]) for name, part in a.fields})
    return NUMBER if NUMBER in (a, b) else SIZE


LIST: Final = list_of(ANY)
SHAPE: Final = list_of(SIZE)
NUMBERS: Final = list_of(NUMBER)
TENSORS: Final = list_of(TENSOR)
ELEMENT: Final = either(NUMBER, TEXT)
ELEMENTS: Final = list_of(ELEMENT)
TENSOR_FIELDS: Final = {"dtype": DTYPE, "shape": SHAPE, "value": ELEMENTS, "contents": ANY}


def misfit(found: Type, wanted: Type) -> tuple[Type, Place | None] | None:
    """What of `found` cannot be `wanted`, with its place if it is one option of several."""
    if found is ANY or found is NOTHING or wanted is ANY or found is wanted:
        return None
    if isinstance(found, Either):
        misfits = [misfit(option, wanted) for option in found.options]
        for wrong, place in zip(misfits, found.places, strict=False):
            if wrong:
                return wrong[0], wrong[1] or place
        return (found, None) if all(misfits) else None
    if isinstance(wanted, Either):
        misfits = [misfit(found, option) for option in wanted.options]
        return (found, None) if all(misfits) else None
    if isinstance(found, List) and isinstance(wanted, List):
        wrong = misfit(found.item, wanted.item)
        return wrong and (list_of(wrong[0]), wrong[1])
    return None if wanted.name == found.name or wanted.name in found.serves_as else (found, None)


@functools.lru_cache(maxsize=4096)
def narrowed(found: Type, wanted: Type) -> Type:
    """What a value is, given that it has been used as `wanted` without a fault."""
    if found is ANY:
        return wanted
    if wanted is ANY or found is wanted:
        return found
    if isinstance(found, Either):
        fitting = [option for option in found.options if not misfit(option, wanted)]
        parts = [narrowed(option, wanted) for option in fitting]
        if found.places and len(parts) == len(found.places):
            return each_of(zip(parts, found.places, strict=True))
        return either(*parts) if parts else ANY
    if isinstance(found, List) and isinstance(wanted, List) and not found.items:
        return list_of(narrowed(found.item, wanted.item), found.items)
    return ANY if misfit(found, wanted) else found


def may_equal(a: Type, b: Type) -> bool:
    """Lists of unlike items count as unequal, although both may be empty."""
    if isinstance(a, Either) or isinstance(b, Either):
        return any(may_equal(x, y) for x in options_of(a) for y in options_of(b))
    if isinstance(a, List) and isinstance(b, List):
        return may_equal(a.item, b.item)
    if {a, b} == {DTYPE, PLAIN_TEXT}:
        return False
    return a is NOTHING or b is NOTHING or not (misfit(a, b) and misfit(b, a))


def places_in(found: Type) -> list[Place]:
    """Those of the branches and items of different types that have met in a type."""
    if not found.is_mixed:
        return []
    own = found.places if isinstance(found, Either) else ()
    return [*own, *[place for part in found.parts for place in places_in(part)]]


def spelt(found: Type) -> str:
    """A type in short, as an editor shows it."""
    if isinstance(found, List):
        is_mixed = found.items and len(set(found.items)) > 1
        return f"[{', '.join(map(spelt, found.items or ())) if is_mixed else spelt(found.item)}]"
    if isinstance(found, Record):
        return "{" + ", ".join(f"{name}: {spelt(part)}" for name, part in found.fields) + "}"
    if isinstance(found, Either):
        return " | ".join(dict.fromkeys(map(spelt, options_of(found))))
    return "?" if found in (ANY, NOTHING) else found.name


def described(found: Type, plural: bool = False) -> str:
    """A type in the words of a message."""
    if isinstance(found, Either):
        return " or ".join(dict.fromkeys(described(x, plural) for x in options_of(found)))
    if found.name in ("text", "anything", "nothing"):
        return found.name
    words = f"{found.name}s" if plural else f"a {found.name}"
    if isinstance(found, List) and found.item not in (ANY, NOTHING):
        return f"{words} of {described(found.item, plural=True)}"
    return words
