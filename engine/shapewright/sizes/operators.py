"""The operators and methods of terms. Importing this binds them to the classes.

The rewrites use one another through these, so they cannot be defined beside the classes.
"""

from collections.abc import Callable, Mapping
from typing import Any

from shapewright.sizes.algebra import arithmetic, division
from shapewright.sizes.algebra.comparisons import at_least
from shapewright.sizes.algebra.evaluation import evaluate
from shapewright.sizes.algebra.substitution import substitute
from shapewright.sizes.algebra.terms import Condition, Expr, Size, Term
from shapewright.sizes.text.printing import to_text


def _operator(
    with_number: Callable[[Expr, int], Any], with_size: Callable[[Expr, Expr], Any] | None = None
) -> Callable[[Expr, Any], Any]:
    on_sizes: Any = with_size or with_number

    def apply(size: Expr, other: Any) -> Any:
        if isinstance(other, int):
            return with_number(size, other)
        return on_sizes(size, other) if isinstance(other, Expr) else NotImplemented

    return apply


def _substitute(term: Any, values: Mapping[Any, Size]) -> Any:
    """This term with symbols, given as such or by name, replaced."""
    return substitute(term, lambda s: values[s] if s in values else values.get(s.name, s))


Term.__repr__ = to_text  # type: ignore[assignment, method-assign]
Expr.substitute = Condition.substitute = _substitute
Expr.evaluate = evaluate
Condition.evaluate = evaluate

Expr.__neg__ = lambda a: arithmetic.scale(a, -1)
Expr.__add__ = Expr.__radd__ = _operator(arithmetic.shift, lambda a, b: arithmetic.combine(a, b, 1))
Expr.__sub__ = _operator(
    lambda a, n: arithmetic.shift(a, -n), lambda a, b: arithmetic.combine(a, b, -1)
)
Expr.__rsub__ = _operator(lambda a, n: -a + n)
Expr.__mul__ = Expr.__rmul__ = _operator(
    lambda a, n: arithmetic.scale(a, n) if n else 0, arithmetic.multiply
)
Expr.__floordiv__ = _operator(division.by_constant, division.by_size)
Expr.__rfloordiv__ = _operator(lambda a, n: division.by_size(n, a))
Expr.__mod__ = _operator(lambda a, b: a - b * (a // b))
Expr.__rmod__ = _operator(lambda a, n: n - a * (n // a))
Expr.__ge__ = _operator(at_least)
Expr.__le__ = _operator(lambda a, b: at_least(b, a))
Expr.__gt__ = _operator(lambda a, b: at_least(a, b + 1))
Expr.__lt__ = _operator(lambda a, b: at_least(b - 1, a))
