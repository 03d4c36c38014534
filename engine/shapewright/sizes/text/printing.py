"""Sizes and conditions as short Python expressions."""

from collections.abc import Callable
from enum import IntEnum
from fractions import Fraction
from math import gcd, lcm
from typing import Any, NamedTuple

from shapewright.sizes.algebra.arithmetic import collect, factorise, is_linear
from shapewright.sizes.algebra.atoms import (
    Broadcast,
    Extreme,
    Maximum,
    Minimum,
    Quotient,
    Root,
    Rounded,
    Select,
)
from shapewright.sizes.algebra.conditions import Comparison, Conjunction, Junction
from shapewright.sizes.algebra.extremes import extreme
from shapewright.sizes.algebra.floats import PRECISION, compute
from shapewright.sizes.algebra.polynomials import atoms_of, divide_exactly, expand, split
from shapewright.sizes.algebra.substitution import Rewriter
from shapewright.sizes.algebra.terms import (
    Condition,
    Expr,
    Monomial,
    Number,
    Real,
    Size,
    Steps,
    Symbol,
    Term,
    Truth,
)

_MIRRORED = {"==": "==", "!=": "!=", ">=": "<=", "<=": ">="}


class _Level(IntEnum):
    """How tightly a piece of text binds."""

    CONDITIONAL = 0
    JUNCTION = 1
    COMPARISON = 2
    SUM = 3
    DIVISION = 4
    PRODUCT = 5
    ATOM = 6


# How tightly each operator of reals binds, and what its two operands need.
_INFIX = {
    "+": (_Level.SUM, _Level.SUM, _Level.DIVISION),
    "-": (_Level.SUM, _Level.SUM, _Level.DIVISION),
    "*": (_Level.PRODUCT, _Level.PRODUCT, _Level.PRODUCT),
    "/": (_Level.DIVISION, _Level.PRODUCT, _Level.ATOM),
}


class _Text(NamedTuple):
    text: str
    level: _Level

    def at(self, level: _Level) -> str:
        return self.text if self.level >= level else f"({self.text})"


class _Piece(NamedTuple):
    """One summand."""

    coefficient: int
    factors: list[_Text]


def _default_name(unknown: Symbol) -> str:
    return str(unknown.name)


def to_text(term: Number | Truth, name_of: Callable[[Symbol], str] = _default_name) -> str:
    """A Python expression with the value of `term`."""
    if isinstance(term, Symbol):
        return name_of(term)
    printer = _Printer(name_of)
    return (printer.condition(term) if isinstance(term, Condition) else printer.number(term)).text


def _call(function: str, arguments: list[_Text]) -> _Text:
    return _Text(f"{function}({', '.join(part.text for part in arguments)})", _Level.ATOM)


def _literal(number: Fraction) -> _Text:
    """A literal is an exact decimal, so the float nearest to 0.7 is `float32(0.7)`."""
    for digits in range(1, 18) if abs(number) < 2**53 else ():
        written = Fraction(text := f"{float(number):.{digits}g}")
        if written == number:
            return _Text(text, _Level.ATOM)
        for kind in PRECISION:
            if compute(kind, written) == number and Fraction(repr(float(number))) != number:
                return _Text(f"{kind}({text})", _Level.ATOM)
    return _Text(f"{number.numerator} / {number.denominator}", _Level.DIVISION)


def _product(coefficient: int, factors: list[_Text]) -> _Text:
    if coefficient == 1 and len(factors) == 1:
        return factors[0]
    body = " * ".join(factor.at(_Level.PRODUCT) for factor in factors)
    prefix = {1: "", -1: "-"}.get(coefficient, f"{coefficient} * ")
    return _Text(prefix + body, _Level.PRODUCT)


def _sum(pieces: list[_Piece], constant: int) -> _Text:
    """Starts with something positive if it can: `5 - n`."""
    pieces = sorted(pieces, key=lambda piece: piece.coefficient < 0)
    if not pieces or (constant > 0 and pieces[0].coefficient < 0):
        first, constant = _Text(str(constant), _Level.ATOM), 0
    else:
        first, pieces = _product(*pieces[0]), pieces[1:]
    if not pieces and not constant:
        return first
    words = [first.at(_Level.SUM)]
    for coefficient, factors in pieces:
        words += ["+" if coefficient > 0 else "-"]
        words += [_product(abs(coefficient), factors).at(_Level.DIVISION)]
    if constant:
        words += ["+" if constant > 0 else "-", str(abs(constant))]
    return _Text(" ".join(words), _Level.SUM)


def _remainder_in(size: Expr) -> tuple[Size, Size, Size, Size] | None:
    """`k`, `x`, `d` and a shorter `rest` with `size == k * (x % d) + rest`."""
    for atom in reversed(atoms_of(size) if len(size.terms) > 1 else []):
        if not isinstance(atom, Quotient):
            continue
        numerator, divisor = atom.parts
        slope, others = split(expand(size), atom)
        if isinstance(divisor, int):
            modulus = gcd(divisor, *slope.values())
            numerator, divisor = numerator // (divisor // modulus), modulus
        multiple = None if divisor == 1 else divide_exactly(slope, expand(divisor))
        if multiple is not None:
            factor = -collect(multiple)
            rest = collect(others) - factor * numerator
            if isinstance(rest, int) or len(rest.terms) < sum(map(bool, others)):
                return factor, numerator, divisor, rest
    return None


def _shared_condition(size: Expr) -> tuple[Condition, Size, Size] | None:
    """`size` as one conditional, if several in it have the same condition."""
    selects: list[Any] = [atom for atom in atoms_of(size) if isinstance(atom, Select)]
    if size.partial or len(selects) < 2 or len({atom.parts[0] for atom in selects}) > 1:
        return None
    chosen, other = (
        Rewriter({atom: atom.parts[arm] for atom in selects}).size(size) for arm in (1, 2)
    )
    return selects[0].parts[0], chosen, other


def _completed_product(size: Expr) -> Expr | None:
    """For `x * y + b * x + a * y`, which an area gives, `(x + a) * (y + b)`."""
    if len(size.terms) != 3:
        return None
    (x, b), (y, a), (both, coefficient) = size.terms
    is_product = both == x + y and len(both) == 2 and abs(coefficient) == 1
    completed = size * coefficient + a * b if is_product else None
    return completed if isinstance(completed, Expr) else None


class _Printer:
    def __init__(self, name_of: Callable[[Symbol], str]) -> None:
        self._name_of = name_of
        self._done: dict[Expr, _Text] = {}

    def size(self, size: Size) -> _Text:
        if isinstance(size, int):
            return _Text(str(size), _Level.ATOM)
        if isinstance(size, Symbol):
            return _Text(self._name_of(size), _Level.ATOM)
        if size not in self._done:
            self._done[size] = self._shortest(size)
        return self._done[size]

    def _shortest(self, size: Expr) -> _Text:
        if size.terms == (((size,), 1),):
            return self._atom(size)
        forms = [_sum(*self._pieces(size))]
        (monomial, coefficient), *others = size.terms
        if isinstance(atom := monomial[0], Quotient) and is_linear(size) and not others:
            numerator, divisor = atom.parts
            if coefficient == 1 and isinstance(divisor, int):
                forms.append(self._divided(numerator + size.constant * divisor, "//", divisor))
        elif not is_linear(size) and (others or size.constant):
            number, factors = factorise(size)
            if len(factors) > 1:
                forms.append(_product(*self._piece(factors, number)))
        if (cases := _shared_condition(size)) is not None:
            forms.append(self._conditional(*cases))
        return min(forms, key=lambda form: len(form.text))

    def _pieces(self, size: Size) -> tuple[list[_Piece], int]:
        if isinstance(size, int):
            return [], size
        if (found := _remainder_in(size)) is None:
            return [self._piece(*term) for term in size.terms], size.constant
        factor, numerator, divisor, rest = found
        if divisor == 2 and isinstance(numerator, Expr) and numerator.constant % 2:
            factor, numerator, rest = -factor, numerator - 1, rest + factor
        number, factors = factorise(factor)
        piece = self._piece(factors, number)
        piece.factors.append(self._divided(numerator, "%", divisor))
        pieces, constant = self._pieces(rest)
        return [*pieces, piece], constant

    def _piece(self, factors: Monomial, coefficient: int) -> _Piece:
        texts = []
        for factor in factors:
            if isinstance(factor, Steps):
                share = gcd(coefficient, factor.whole.step)
                coefficient //= share
                texts.append(self._fraction_of(factor.whole, factor.whole.step // share))
            else:
                texts.append(self.size(factor))
        return _Piece(coefficient, texts)

    def _fraction_of(self, unknown: Symbol, divisor: int) -> _Text:
        name = self._name_of(unknown)
        if divisor == 1:
            return _Text(name, _Level.ATOM)
        return _Text(f"{name} // {divisor}", _Level.DIVISION)

    def _divided(self, numerator: Size, sign: str, divisor: Size) -> _Text:
        if sign == "//" and isinstance(numerator, Expr) and isinstance(divisor, int):
            (monomial, coefficient), *others = numerator.terms
            if isinstance(monomial[0], Steps) and len(monomial) == coefficient == 1 and not others:
                step = monomial[0].whole.step
                numerator, divisor = numerator * step, divisor * step
        left, right = self.size(numerator).at(_Level.PRODUCT), self.size(divisor).at(_Level.ATOM)
        return _Text(f"{left} {sign} {right}", _Level.DIVISION)

    def _atom(self, atom: Expr) -> _Text:
        if isinstance(atom, Steps):
            return self._fraction_of(atom.whole, atom.whole.step)
        if isinstance(atom, Quotient):
            return self._divided(atom.parts[0], "//", atom.parts[1])
        if isinstance(atom, Select):
            return self._conditional(*atom.parts)
        if isinstance(atom, Rounded | Root):
            function = atom.rounding if isinstance(atom, Rounded) else "isqrt"
            return _call(function, [self.number(atom.parts[0])])
        assert isinstance(atom, Extreme | Broadcast)
        if isinstance(atom, Broadcast) and atom.lo >= 1:
            return self.size(extreme(Maximum, frozenset(atom.parts)))
        parts = [self.size(part) for part in sorted(atom.parts, key=lambda p: isinstance(p, int))]
        if isinstance(atom, Broadcast):
            arms = [f"{text} if {text} != 1" for text in [p.at(_Level.SUM) for p in parts[:-1]]]
            return _Text(" else ".join([*arms, parts[-1].text]), _Level.CONDITIONAL)
        return _call("min" if isinstance(atom, Minimum) else "max", parts)

    def number(self, x: Number) -> _Text:
        if not isinstance(x, Real):
            return _literal(x) if isinstance(x, Fraction) else self.size(x)
        if x.operation == "if":
            return self._conditional(*x.parts)
        constant_last = x.operation in ("+", "min", "max") and not isinstance(x.parts[0], Term)
        parts = [self.number(part) for part in x.parts[:: -1 if constant_last else 1]]
        if x.operation not in _INFIX:
            return _call(x.operation, parts)
        level, left, right = _INFIX[x.operation]
        return _Text(f"{parts[0].at(left)} {x.operation} {parts[1].at(right)}", level)

    def _conditional(self, condition: Condition, chosen: Number, other: Number) -> _Text:
        first, test = self.number(chosen).at(_Level.SUM), self.condition(condition, is_test=True)
        return _Text(f"{first} if {test.text} else {self.number(other).text}", _Level.CONDITIONAL)

    def condition(self, condition: Condition, is_test: bool = False) -> _Text:
        """In the test of a conditional, a symbol that is 0 or 1 stands for itself."""
        if isinstance(condition, Comparison):
            size = condition.size
            if is_test and isinstance(size, Symbol) and (size.lo, size.hi) == (0, 1):
                negation = "" if condition.relation == ">=" else "not "
                return _Text(negation + self._name_of(size), _Level.COMPARISON)
            return self._comparison(condition)
        assert isinstance(condition, Junction)
        # Python stops at the first part that decides, so guards go before what they guard.
        parts = sorted(condition.parts, key=lambda part: part.partial)
        word = " and " if isinstance(condition, Conjunction) else " or "
        texts = [self.condition(part, is_test).at(_Level.COMPARISON) for part in parts]
        return _Text(word.join(texts), _Level.JUNCTION)

    def _comparison(self, condition: Comparison) -> _Text:
        size, limit = condition.size, condition.limit
        relation: str = condition.relation
        if (relation, limit) in ((">=", size.hi), ("<=", size.lo)):
            relation = "=="
        if (completed := _completed_product(size)) is not None:
            sign = size.terms[-1][1]
            relation = relation if sign > 0 else _MIRRORED[relation]
            area, total = self.size(completed).at(_Level.SUM), sign * limit + completed.constant
            return _Text(f"{area} {relation} {total}", _Level.COMPARISON)
        difference = size - limit
        if is_linear(size) and all(isinstance(atom, Symbol | Steps) for atom in atoms_of(size)):
            steps = ((next(iter(m[0].symbols)).step, c) for m, c in size.terms)
            difference *= lcm(*(step // gcd(step, c) for step, c in steps))
        pieces, constant = self._pieces(difference)
        left = [piece for piece in pieces if piece.coefficient > 0]
        right = [_Piece(-c, factors) for c, factors in pieces if c < 0]
        if not left:
            left, right, constant, relation = right, left, -constant, _MIRRORED[relation]
        if right and (relation, constant) in ((">=", -1), ("<=", 1)):
            relation, constant = relation[0], 0
        sides = _sum(left, 0).at(_Level.SUM), _sum(right, -constant).at(_Level.SUM)
        return _Text(f" {relation} ".join(sides), _Level.COMPARISON)
