"""Questions about a model's conditions that `requires --range`, `diff` and `at` share."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Final, Literal, TypeAlias

from shapewright import sizes
from shapewright.sizes import Condition, Size, Symbol, Truth

Values: TypeAlias = dict[Any, int]
"""Numbers for symbols, by their names."""

MAX_ENUMERATED: Final = 200_000


def filled(term: Any, replacements: Mapping[Hashable, Size]) -> Any:
    return sizes.substitute(term, lambda symbol: replacements.get(symbol.name, symbol))


def all_filled(truths: Iterable[Truth], replacements: Mapping[Hashable, Size]) -> list[Truth]:
    """Less those that become true. One that becomes undefined is guarded by another."""
    found = []
    for truth in truths:
        try:
            found.append(filled(truth, replacements))
        except ZeroDivisionError:
            continue
    return [truth for truth in found if truth is not True]


def eliminated(
    truths: Iterable[Truth], is_free: Callable[[Symbol], bool]
) -> tuple[list[Truth], dict[Hashable, Size]]:
    """The conditions less each free symbol that an equation decides, and what those equal."""
    left, tied = list(truths), dict[Hashable, Size]()
    while found := next(filter(None, (_decided(truth, is_free) for truth in left)), None):
        symbol, value = found
        change = {symbol.name: value}
        left = all_filled([*left, sizes.fits(value, symbol)], change)
        tied = {name: filled(size, change) for name, size in tied.items()} | change
    return left, tied


def _decided(truth: Truth, is_free: Callable[[Symbol], bool]) -> tuple[Symbol, Size] | None:
    symbols = {symbol.name: symbol for symbol in sizes.symbols_of(truth)}
    for symbol in sorted(filter(is_free, symbols.values()), key=repr):
        value = sizes.solve(truth, {symbol: 0}.get).get(symbol, symbol)
        if all(each.name != symbol.name for each in sizes.symbols_of(value)):
            return symbol, value
    return None


def linked(names: Iterable[Hashable], truths: Sequence[Truth]) -> list[Truth]:
    """The conditions that speak of these names, or of one that a chain of conditions ties in."""
    reached = set(names)
    groups = [{symbol.name for symbol in sizes.symbols_of(truth)} for truth in truths]
    while (wider := reached.union(*[group for group in groups if group & reached])) != reached:
        reached = wider
    return [t for t, group in zip(truths, groups, strict=True) if t is False or group & reached]


def example(wanted: Truth, premises: Sequence[Truth]) -> Values | Literal[False] | None:
    """Sizes at which all hold, none of them 0 if that can be. False if there are none.

    None means that neither was shown. Premises that do not bear on `wanted` are left out.
    """
    truths = [wanted, *linked([symbol.name for symbol in sizes.symbols_of(wanted)], premises)]
    if False in truths or sizes.decide(wanted, truths[1:]) is False:
        return False
    symbols = {s.name: s for truth in truths for s in sizes.symbols_of(truth)}
    for least in (1, 0):
        start = {name: least for name, symbol in symbols.items() if symbol.lo >= 0}
        if (found := sizes.nearest(truths, start)[1]) is not None:
            return found
    return _enumerated(truths, list(symbols.values()))


def _enumerated(truths: list[Truth], symbols: list[Symbol]) -> Values | Literal[False] | None:
    if math.prod(symbol.hi - symbol.lo + 1 for symbol in symbols) > MAX_ENUMERATED:
        return None
    names = [symbol.name for symbol in symbols]
    meets = sizes.compile_terms([truth for truth in truths if isinstance(truth, Condition)], names)
    points = itertools.product(*[range(int(s.lo), int(s.hi) + 1, s.step) for s in symbols])
    found = next((point for point in points if all(meets(*point))), None)
    return found is not None and dict(zip(names, found, strict=True))
