"""Decides and simplifies terms, given conditions that are known to hold."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, TypeVar, cast

from shapewright.sizes.algebra.atoms import Broadcast, Extreme, Minimum, Select
from shapewright.sizes.algebra.choices import broadcast_all, select
from shapewright.sizes.algebra.comparisons import at_least, equal
from shapewright.sizes.algebra.conditions import Comparison, Disjunction
from shapewright.sizes.algebra.extremes import extreme
from shapewright.sizes.algebra.logic import any_of, conjuncts, negate
from shapewright.sizes.algebra.substitution import Rewriter
from shapewright.sizes.algebra.terms import Condition, Expr, Size, Term, Truth, is_total, order_of
from shapewright.sizes.algebra.walking import parts_of, subterms
from shapewright.sizes.solving.refutation import refuted, unify
from shapewright.sizes.solving.search import satisfiable

_Term = TypeVar("_Term", bound=Size | Truth)

_MAX_PREMISES = 12
_MAX_COMPARED = 6
_DEPTH = 2


def decide(condition: Truth, relations: Iterable[Truth] = ()) -> bool | None:
    """True if the condition holds wherever all relations do, False if nowhere, else None.

    None also means that no proof was found. Symbols of one name are one unknown.
    """
    if isinstance(condition, bool):
        return condition
    known = Relations(part for each in relations if each is not False for part in conjuncts(each))
    if (answer := known.decide(condition)) is not None:
        return answer
    premises = known.bearing_on(condition)
    claims = ((True, negate(condition)), (False, condition))
    return next((truth for truth, c in claims if satisfiable([c, *premises]) is False), None)


def settles_choices(condition: Condition) -> bool:
    """Whether it is made of inequalities, or is as `a == 1 or a == b`, which ends a broadcast."""
    if condition.partial:
        return False
    if isinstance(condition, Disjunction) and len(condition.parts) == 2 <= len(condition.symbols):
        return True
    comparisons = (term for term in subterms(condition) if isinstance(term, Comparison))
    return all(comparison.relation in (">=", "<=") for comparison in comparisons)


class Relations:
    """A fixed set of conditions. A symbol in them stands for every symbol of its name."""

    def __init__(self, conditions: Iterable[Condition] = ()) -> None:
        self.conditions = frozenset(conditions)
        self._by_name: dict[Hashable, list[Condition]] = {}
        for condition in sorted(self.conditions, key=order_of):
            for unknown in condition.symbols:
                self._by_name.setdefault(unknown.name, []).append(condition)
        self._simplified: dict[Term, Any] = {}

    def bearing_on(self, term: Term) -> list[Condition]:
        """The lightest of those that share a name with the term, or with one that does."""
        found: dict[Condition, None] = {}
        for _ in range(3):
            names = {s.name for each in (term, *found) for s in each.symbols}
            near = {c for name in names for c in self._by_name.get(name, [])[:_MAX_PREMISES]}
            fresh = sorted(near - found.keys(), key=order_of)
            found.update(dict.fromkeys(fresh[: _MAX_PREMISES - len(found)]))
        return list(found)

    def decide(self, truth: Truth) -> bool | None:
        if isinstance(truth, bool):
            return truth
        return True if self._proves(truth) else False if self._proves(negate(truth)) else None

    def simplify(self, term: _Term) -> _Term:
        """`term` less the choices that the relations settle. It is the same wherever they hold."""
        if isinstance(term, int) or not any(s.name in self._by_name for s in term.symbols):
            return term
        if term not in self._simplified:
            try:
                self._simplified[term] = self._simplest(term)
            except ZeroDivisionError:
                return term
        return cast(_Term, self._simplified[term])

    def _simplest(self, term: Expr | Condition) -> Size | Truth:
        settled = {old: new for old in _choices(term) if (new := self._settled(old)) is not old}
        result = Rewriter(settled).term(term) if settled else term
        if isinstance(result, Condition) and (answer := self.decide(result)) is not None:
            return answer
        return result

    def _proves(self, truth: Truth) -> bool:
        if isinstance(truth, bool):
            return truth
        unified = unify([negate(truth), *self.bearing_on(truth)])
        return unified is None or refuted(unified.truth, _DEPTH)

    def _settled(self, choice: Expr) -> Size:
        parts = [self.simplify(part) for part in parts_of(choice)]
        if isinstance(choice, Select):
            return self._arm(*parts)
        for part in parts[::-1] if len(parts) <= _MAX_COMPARED else ():
            others = parts.copy()
            others.remove(part)
            if any(self._proves(_hides(choice, other, part)) for other in others):
                parts = others
        if isinstance(choice, Extreme):
            return extreme(type(choice), frozenset(parts))
        return broadcast_all(tuple(parts))

    def _arm(self, condition: Truth, chosen: Size, other: Size) -> Size:
        if isinstance(condition, Condition) and is_total(chosen) and is_total(other):
            for test, arm in ((condition, chosen), (negate(condition), other)):
                if self._proves(any_of((test, equal(chosen, other)))):
                    return arm
        return select(condition, chosen, other)


def _hides(choice: Expr, kept: Size, dropped: Size) -> Truth:
    """That a choice among parts is the same without one of them, given that it has another."""
    if isinstance(choice, Broadcast):
        return any_of((equal(dropped, 1), equal(dropped, kept), negate(equal(kept, 1))))
    return at_least(dropped, kept) if isinstance(choice, Minimum) else at_least(kept, dropped)


def _choices(term: Any) -> Iterator[Expr]:
    """The outermost ones."""
    if isinstance(term, Extreme | Broadcast | Select):
        yield term
    elif isinstance(term, Term):
        for part in parts_of(term):
            yield from _choices(part)
