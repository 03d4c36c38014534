"""Merge and relax, on facts and on all the data that facts are made of."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Final, TypeAlias

from shapewright import sizes
from shapewright.facts import elements, lists, variants
from shapewright.facts.elements import TERMS, Maybe
from shapewright.facts.model import DEAD, UNKNOWN, Cells, Fact, Open, Record, Unknown
from shapewright.facts.origins import is_named
from shapewright.sizes import Condition, Expr, Real, Size, Symbol

Assume: TypeAlias = Callable[[Condition], object]
Leaf: TypeAlias = Callable[[Any, Any], Any]

_LISTS: Final = (tuple, Open)
_CONSTANT: Final = frozenset({int, float, bool, str, type(None), Unknown})
_PLAIN: Final = frozenset({int, str})
_NUMERIC: Final = (int, float, Expr, Condition, Real)


class Contradiction(Exception):
    """Two things that must be equal cannot be. `what` says which part of them differs."""

    def __init__(self, first: Any, second: Any, what: str = "value") -> None:
        super().__init__(first, second, what)
        self.first, self.second, self.what = first, second, what


def merge(a: Any, b: Any, assume: Assume) -> Any:
    """What two truths about one thing say together. `assume` is told what must hold for that."""
    if a is b or b is UNKNOWN:
        return a
    if a is UNKNOWN:
        return b
    if isinstance(a, _NUMERIC) and isinstance(b, _NUMERIC):
        return _merge_numbers(a, b, assume, "value")
    if type(a) in _LISTS and type(b) in _LISTS:
        return _merge_lists(a, b, assume)
    if type(a) is Fact and type(b) is Fact:
        return _merge_facts(a, b, assume)
    if type(a) is Record and (own := variants.kind_of(a, b).merge):
        return own(a, b)
    if type(a) is Record and type(b) is Record and (shared := _shared_fields(a, b)) is not None:
        return Record({**a, **b, **{name: merge(a[name], b[name], assume) for name in shared}})
    if a == b or (type(a) is Cells and type(b) is Cells):
        return a
    raise Contradiction(a, b)


def _shared_fields(a: Record, b: Record) -> Iterable[str] | None:
    """None unless they have the same fields, or are payloads of one kind and one has more."""
    fewer, more = sorted((a.fields.keys(), b.fields.keys()), key=len)
    alike = fewer == more or ("kind" in fewer and a["kind"] == b["kind"] and fewer <= more)
    return fewer if alike else None


def _merge_numbers(a: Any, b: Any, assume: Assume, what: str) -> Any:
    same = elements.equal(a, b)
    if same is False:
        raise Contradiction(a, b, what)
    if isinstance(same, Condition):
        assume(same)
    if a is UNKNOWN or b is UNKNOWN:
        return b if a is UNKNOWN else a
    if a == b:
        return a
    first, second = _obscurity(a), _obscurity(b)
    if first == second and first[1]:
        return min(a, b, key=str)
    return a if first <= second else b


def _obscurity(x: Any) -> tuple[int, int]:
    """Of two equal sizes, a number says most, and then a short formula in the user's names."""
    if not isinstance(x, Expr | Condition):
        return (3 if type(x) is Real else 0), 0
    return (1 if all(map(is_named, x.symbols)) else 2), x.weight


def _merge_lists(a: Any, b: Any, assume: Assume) -> Any:
    if type(a) is tuple and type(b) is tuple:
        if len(a) != len(b):
            raise Contradiction(len(a), len(b), "length")
        return a if a == b else tuple([merge(x, y, assume) for x, y in zip(a, b, strict=True)])
    a, b = lists.as_open(a), lists.as_open(b)
    count = _merge_numbers(a.length, b.length, assume, "length")
    head = _merge_prefixes(a.head, b.head, assume)
    tail = _merge_prefixes(a.tail[::-1], b.tail[::-1], assume)[::-1]
    if elements.at_least(count, max(len(head), len(tail))) is False:
        raise Contradiction(count, max(len(head), len(tail)), "length")
    if type(count) is int and count <= lists.MAX_LIST:
        return merge(lists.open_list(head, (), count), lists.open_list((), tail, count), assume)
    return Open(head, tail, count)


def _merge_prefixes(a: tuple[Any, ...], b: tuple[Any, ...], assume: Assume) -> tuple[Any, ...]:
    shared = [merge(x, y, assume) for x, y in zip(a, b, strict=False)]
    return (*shared, *a[len(shared) :], *b[len(shared) :])


def _merge_facts(a: Fact, b: Fact, assume: Assume) -> Fact:
    if a is DEAD or b is DEAD:
        return DEAD
    if a.value is None or b.value is None:
        value = b.value if a.value is None else a.value
    else:
        value = merge(a.value, b.value, assume)
    dtype, shape = merge(a.dtype, b.dtype, assume), merge(a.shape, b.shape, assume)
    return Fact(dtype, shape, value, merge(a.contents, b.contents, assume))


def relax(a: Any, b: Any) -> Any:
    """What two alternatives share."""
    return combine(a, b, lambda _a, _b: UNKNOWN)


def combine(a: Any, b: Any, differ: Leaf) -> Any:
    """The structure that two alternatives share, with `differ` of each pair of unequal leaves."""
    if a is b or b is DEAD:
        return a
    if a is DEAD:
        return b
    if a is UNKNOWN or b is UNKNOWN:
        return UNKNOWN
    if type(a) in _LISTS and type(b) in _LISTS:
        return _combine_lists(a, b, differ)
    if type(a) is Fact and type(b) is Fact:
        return a if a == b else _combine_facts(a, b, differ)
    if type(a) is Record and (own := variants.kind_of(a, b).relax):
        return own(a, b)
    if type(a) is Record and type(b) is Record and (shared := _shared_fields(a, b)) is not None:
        return Record({name: combine(a[name], b[name], differ) for name in shared})
    if type(a) is Cells and type(b) is Cells:
        return Cells(tuple(sorted({*a.members, *b.members}, key=repr)))
    return a if a == b else differ(a, b)


def _combine_lists(a: Any, b: Any, differ: Leaf) -> Any:
    def pairwise(xs: tuple[Any, ...], ys: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple([combine(x, y, differ) for x, y in zip(xs, ys, strict=False)])

    if type(a) is tuple and type(b) is tuple and len(a) == len(b):
        return pairwise(a, b)
    a, b = lists.as_open(a), lists.as_open(b)
    tail = pairwise(a.tail[::-1], b.tail[::-1])[::-1]
    return Open(pairwise(a.head, b.head), tail, combine(a.length, b.length, differ))


def _combine_facts(a: Fact, b: Fact, differ: Leaf) -> Fact:
    value = None
    if a.value is not None and b.value is not None and a.dtype == b.dtype:
        value = lists.informative(combine(a.value, b.value, differ))
    shape, contents = combine(a.shape, b.shape, differ), combine(a.contents, b.contents, differ)
    return Fact(relax(a.dtype, b.dtype), shape, value, contents)


def equal(a: Any, b: Any) -> Maybe:
    """Whether two values, lists among them, are the same."""
    if type(a) is type(b) and type(a) in _PLAIN:
        return bool(a == b)
    if type(a) is Unknown or type(b) is Unknown:
        return UNKNOWN
    if isinstance(a, _NUMERIC) and isinstance(b, _NUMERIC):
        return elements.equal(a, b)
    if type(a) is tuple and type(b) is tuple:
        if len(a) != len(b) or _PLAIN.issuperset(map(type, a + b)):
            return bool(a == b)
        return elements.all_of(map(equal, a, b))
    if type(a) in _LISTS and type(b) in _LISTS:
        a, b = lists.as_open(a), lists.as_open(b)
        same_length = elements.equal(a.length, b.length)
        if a.length == 0 or b.length == 0:
            return False if a.head + a.tail + b.head + b.tail else same_length
        ends = [*map(equal, a.head, b.head), *map(equal, a.tail[::-1], b.tail[::-1])]
        return elements.all_of([same_length, *ends, UNKNOWN])
    if type(a) is type(b) and type(a) in (Fact, Record, Cells):
        return UNKNOWN
    return bool(a == b)


def map_leaves(x: Any, change: Callable[[Any], Any]) -> Any:
    """`x` with `change` applied to every size, number and other leaf. Dtypes are not leaves."""
    kind = type(x)
    if kind is tuple:
        return tuple([map_leaves(item, change) for item in x])
    if kind is Open:
        return lists.open_list(*map_leaves(tuple(x), change))
    if kind is Fact:
        if x is DEAD:
            return x
        value = None if x.value is None else lists.informative(map_leaves(x.value, change))
        return Fact(x.dtype, map_leaves(x.shape, change), value, map_leaves(x.contents, change))
    if kind is Record:
        return Record({name: map_leaves(item, change) for name, item in x.fields.items()})
    return x if x is UNKNOWN else change(x)


def map_terms(x: Any, change: Callable[[Any], Any]) -> Any:
    """`x` with `change` applied to the leaves that can hold symbols. The rest is not copied."""
    kind = type(x)
    if kind is tuple:
        if _CONSTANT.issuperset(map(type, x)):
            return x
        return tuple([item if type(item) is int else map_terms(item, change) for item in x])
    if kind is Fact:
        dtype, shape, value, contents = x
        shape = map_terms(shape, change)
        value = None if value is None else lists.informative(map_terms(value, change))
        contents = contents if contents is UNKNOWN else map_terms(contents, change)
        parts = (dtype, shape, value, contents)
        return x if parts == x else Fact(*parts)
    if kind is Open:
        return lists.open_list(*map_terms(tuple(x), change))
    if kind is Record:
        items = tuple(x.fields.values())
        changed = map_terms(items, change)
        return x if changed == items else Record(dict(zip(x.fields, changed, strict=True)))
    return x if kind in _CONSTANT else change(x)


def leaf_symbols(leaf: Any) -> frozenset[Symbol]:
    return leaf.symbols if isinstance(leaf, TERMS) else frozenset()


def substitute(x: Any, replace: Callable[[Symbol], Size]) -> Any:
    """`x` with each of its symbols replaced."""

    def change(leaf: Any) -> Any:
        if not isinstance(leaf, TERMS):
            return leaf
        try:
            return elements.tracked(sizes.substitute(leaf, replace))
        except ZeroDivisionError:
            return UNKNOWN

    return map_terms(x, change)


def forget(x: Any, lost: Callable[[Symbol], bool]) -> Any:
    """`x` with every leaf that holds a `lost` symbol made unknown."""
    return map_terms(x, lambda leaf: UNKNOWN if any(map(lost, leaf_symbols(leaf))) else leaf)


def symbols_in(x: Any) -> frozenset[Symbol]:
    found: set[Symbol] = set()

    def note(leaf: Any) -> Any:
        found.update(leaf_symbols(leaf))
        return leaf

    map_terms(x, note)
    return frozenset(found)
