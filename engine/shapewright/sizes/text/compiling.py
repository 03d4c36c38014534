"""Many terms as one Python function, for evaluating them again and again."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from shapewright.sizes.algebra.atoms import Broadcast, Extreme, Minimum, Quotient, Select
from shapewright.sizes.algebra.conditions import Comparison, Conjunction, Junction
from shapewright.sizes.algebra.evaluation import value_of
from shapewright.sizes.algebra.terms import Real, Size, Steps, Sum, Symbol, Term, Truth
from shapewright.sizes.algebra.walking import parts_of


def compile_terms(
    terms: Sequence[Size | Truth], names: Sequence[Hashable]
) -> Callable[..., tuple[Any, ...]]:
    """A function from one integer for each name, in their order, to the value of each term.

    It computes each distinct part once. A term is None if it is undefined at those values, or has
    a symbol of another name. The source holds only numbers, operators and names of its own.
    """
    writer = _Writer(names)
    results = "".join(f"{writer.result(term)}, " for term in terms)
    parameters = ", ".join(writer.parameters.values())
    lines = [f"def evaluate({parameters}):", *writer.lines, f"return ({results})"]

    def interpret(index: int, *numbers: int) -> int | None:
        term, used = writer.interpreted[index]
        try:
            return value_of(term, dict(zip(used, numbers, strict=True)))
        except ZeroDivisionError:
            return None

    scope: dict[str, Any] = {"__builtins__": {}, "min": min, "max": max, "interpret": interpret}
    exec("\n ".join(lines), scope)
    return scope["evaluate"]  # type: ignore[no-any-return]


class _Writer:
    """Parts that cannot fail become assignments. The rest is interpreted, which is lazy."""

    def __init__(self, names: Sequence[Hashable]) -> None:
        self.parameters = {name: f"p{i}" for i, name in enumerate(names)}
        self.lines: list[str] = []
        self.interpreted: list[tuple[Any, list[Hashable]]] = []
        self._variables: dict[Term, str] = {}
        self._failing: dict[Term, bool] = {}

    def result(self, term: Size | Truth) -> str:
        if isinstance(term, Term) and any(s.name not in self.parameters for s in term.symbols):
            return "None"
        return self._variable(term)

    def _variable(self, term: Size | Truth) -> str:
        if isinstance(term, int):
            return repr(term)
        if isinstance(term, Symbol):
            return self.parameters[term.name]
        if term not in self._variables:
            code = self._interpret(term) if self._may_fail(term) else self._code(term)
            self._variables[term] = f"t{len(self.lines)}"
            self.lines.append(f"{self._variables[term]} = {code}")
        return self._variables[term]

    def _may_fail(self, term: object) -> bool:
        if not isinstance(term, Term):
            return False
        if term not in self._failing:
            # Values may lie outside the bounds of symbols, so those do not clear a divisor.
            divides = isinstance(term, Quotient) and not isinstance(term.parts[1], int)
            own = divides or isinstance(term, Real)
            self._failing[term] = own or any(map(self._may_fail, parts_of(term)))
        return self._failing[term]

    def _interpret(self, term: Term) -> str:
        used = list({s.name for s in term.symbols})
        self.interpreted.append((term, used))
        arguments = ", ".join(self.parameters[name] for name in used)
        return f"interpret({len(self.interpreted) - 1}, {arguments})"

    def _code(self, term: Term) -> str:
        if isinstance(term, Sum):
            products = (" * ".join([str(c), *map(self._variable, m)]) for m, c in term.terms)
            return " + ".join([*products, str(term.constant)])
        if isinstance(term, Steps):
            return f"{self._variable(term.whole)} // {term.whole.step}"
        parts = [self._variable(part) for part in parts_of(term)]
        if isinstance(term, Comparison):
            return f"{parts[0]} {term.relation} {term.limit}"
        if isinstance(term, Junction):
            return (" and " if isinstance(term, Conjunction) else " or ").join(parts)
        if isinstance(term, Quotient):
            return " // ".join(parts)
        if isinstance(term, Select):
            return "{1} if {0} else {2}".format(*parts)
        if isinstance(term, Broadcast) and term.lo < 1:
            return "".join(f"{part} if {part} != 1 else " for part in parts) + "1"
        if isinstance(term, Extreme | Broadcast):
            return f"{'min' if isinstance(term, Minimum) else 'max'}({', '.join(parts)})"
        return self._interpret(term)
