"""Checks the size algebra against z3, on seeded random terms with bounds and relations.

A tree is built as a size, and what the algebra then claims of it is printed. The tree and those
texts become SMT-LIB, and z3 looks for integers at which a claim fails.
"""

import ast
import operator
import random
from collections import Counter
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

import z3

from shapewright import sizes
from shapewright.sizes import MAX_AXIS, Condition, Expr

DOMAINS = [
    *[(0, MAX_AXIS, 1), (1, MAX_AXIS, 1)] * 4,
    (0, 1, 1),
    (0, 9, 1),
    (3, 500, 1),
    (-40, 40, 1),
    (-(2**63), 2**63 - 1, 1),
    (0, MAX_AXIS, 2),
    (16, MAX_AXIS, 16),
]
NUMBERS = [-3, -2, -1, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 7, 8, 16, 448]
BUILDERS = {
    "+": operator.add,
    "-": operator.sub,
    "*": sizes.product,
    "floordiv": operator.floordiv,
    "modulo": operator.mod,
    "ceildiv": sizes.ceildiv,
    "truncdiv": sizes.truncdiv,
    "least": sizes.minimum,
    "most": sizes.maximum,
    "broadcast": sizes.broadcast,
    "ite": sizes.select,
    "=": sizes.equal,
    "distinct": lambda a, b: sizes.negate(sizes.equal(a, b)),
    ">=": operator.ge,
    "<": operator.lt,
    "and": lambda *parts: sizes.all_of(parts),
    "or": lambda *parts: sizes.any_of(parts),
}
TERMS_PER_CONTEXT = 250
DIVISIONS = ("floordiv", "modulo", "ceildiv", "truncdiv")
PRELUDE = """
(set-option :rlimit 300000) (set-option :timeout 5000)
(declare-const a Int) (declare-const b Int) (declare-const c Int)
(define-fun floordiv ((x Int) (y Int)) Int (ite (> y 0) (div x y) (div (- x) (- y))))
(define-fun modulo ((x Int) (y Int)) Int (- x (* y (floordiv x y))))
(define-fun ceildiv ((x Int) (y Int)) Int (- (floordiv (- x) y)))
(define-fun truncdiv ((x Int) (y Int)) Int (ite (= (< x 0) (< y 0)) (floordiv x y) (ceildiv x y)))
(define-fun least ((x Int) (y Int)) Int (ite (< x y) x y))
(define-fun most ((x Int) (y Int)) Int (ite (< x y) y x))
(define-fun broadcast ((x Int) (y Int)) Int (ite (= x 1) y x))
"""
SYNTAX = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "floordiv", ast.Mod: "modulo"},
    **{ast.Eq: "=", ast.NotEq: "distinct", ast.GtE: ">=", ast.LtE: "<=", ast.Gt: ">", ast.Lt: "<"},
    **{ast.And: "and", ast.Or: "or", "min": "least", "max": "most"},
}


class Case(NamedTuple):
    tree: tuple
    domains: dict
    relations: tuple


class Claim(NamedTuple):
    """Wherever the tree is defined and `given` holds, `said` is defined and holds."""

    kind: str
    given: tuple
    said: object


class Generator:
    """Parts are used again, as rewrites need terms that have something in common."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = "abc"[: self.random.choice((1, 2, 2, 3))]
        self.is_linear = self.random.random() < 0.7
        self.made = list(self.names)

    def case(self):
        pick = self.random.choice
        tree = pick((self.size, self.condition))(pick((2, 2, 3, 3)))
        relations = tuple(self.condition(1) for _ in range(pick((0, 1, 1, 2))))
        return Case(tree, {name: pick(DOMAINS) for name in self.names}, relations)

    def size(self, depth):
        pick = self.random.choice
        if depth <= 0 or self.random.random() < 0.12:
            return pick(self.made if self.random.random() < 0.3 else self.names)
        kind = pick(["+", "-", "*", "floordiv", "least", "most"] * 2 + [*BUILDERS][:11])
        left = self.size(depth - 1)
        if kind == "ite" and self.random.random() < 0.2:
            # As a Reshape gives, whose 0 copies an axis that was broadcast.
            test = (pick(("=", "distinct", ">=", "<")), left, pick((0, 1, 2)))
            tree = (kind, test, *self.random.sample([left, ("broadcast", left, self.size(0))], 2))
        elif kind == "ite":
            tree = (kind, self.condition(depth - 1), left, self.operand(depth - 1))
        elif kind == "*" and not self.is_linear and self.random.random() < 0.2:
            # As a Reshape gives, whose -1 stands for another size beside a 0.
            test = (pick(("=", "distinct", ">=", "<")), left, pick((0, 1, 2)))
            tree = (kind, left, ("ite", test, self.size(0), self.operand(depth - 1)))
        elif kind in ("*", *DIVISIONS) and (self.is_linear or self.random.random() < 0.4):
            tree = (kind, left, pick(NUMBERS) or 6)
        else:
            tree = (kind, *self.random.sample([left, self.operand(depth - 1)], 2))
        self.made.append(tree)
        return tree

    def operand(self, depth):
        return self.random.choice(NUMBERS) if self.random.random() < 0.4 else self.size(depth)

    def condition(self, depth):
        pick = self.random.choice
        if depth > 0 and self.random.random() < 0.25:
            return (pick(("and", "or")), self.condition(depth - 1), self.condition(depth - 1))
        return (pick(("=", "distinct", ">=", "<")), self.size(depth), self.operand(depth - 1))


def build(tree, symbols):
    if not isinstance(tree, tuple):
        return symbols.get(tree, tree)
    term = BUILDERS[tree[0]](*[build(part, symbols) for part in tree[1:]])
    if getattr(term, "weight", 0) > sizes.MAX_WEIGHT:
        raise OverflowError
    return term


def printed(term):
    """The tree of the text that a user sees."""

    def read(node):
        match node:
            case ast.Constant(value) | ast.Name(value):
                return value
            case ast.UnaryOp(ast.USub(), operand):
                return ("-", 0, read(operand))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return (SYNTAX[type(op)], read(left), read(right))
            case ast.UnaryOp(ast.Not(), operand):
                return ("not", truth(operand))
            case ast.IfExp(test, body, other):
                return ("ite", truth(test), read(body), read(other))
            case ast.BoolOp(op, parts):
                return reduce(lambda x, y: (SYNTAX[type(op)], x, y), map(truth, parts))
            case ast.Call(ast.Name(name), parts):
                return reduce(lambda x, y: (SYNTAX[name], x, y), map(read, parts))

    def truth(node):
        return ("distinct", node.id, 0) if isinstance(node, ast.Name) else read(node)

    return read(ast.parse(sizes.to_text(term), mode="eval").body)


def within(tree, lo, hi, step=1):
    bounded = ("and", ("<=", lo, tree), ("<=", tree, hi))
    return bounded if step == 1 else ("and", bounded, ("=", ("modulo", tree, step), 0))


def claims(case):
    """All that the algebra says of a case. Nothing if the term is too large, or never defined."""
    symbols = {name: sizes.symbol(name, *domain) for name, domain in case.domains.items()}
    tree = case.tree
    try:
        term = build(tree, symbols)
    except (OverflowError, ZeroDivisionError):
        return []
    found = [Claim("form", (), ("=", printed(term), tree))]
    if isinstance(term, Expr):
        found.append(Claim("bounds", (), within(tree, term.lo, term.hi)))
    if isinstance(term, Condition):
        found.append(Claim("cases", (), ("=", printed(sizes.split_at_zero(term)), tree)))
        for unknown, value in sizes.solve(term, lambda s: s.name).items():
            kept = [within(s.name, s.lo, s.hi, s.step) for s in sizes.symbols_of(value)]
            for said in (("=", unknown.name, printed(value)), *sorted(kept)):
                found.append(Claim("solved", (tree,), said))
    with suppress(OverflowError, ZeroDivisionError):
        relations = [build(relation, symbols) for relation in case.relations]
        if False not in relations:
            found += _related(case, term, relations)
    return list(dict.fromkeys(found))


def _related(case, term, relations):
    known = sizes.Relations(part for each in relations for part in sizes.conjuncts(each))
    if (simple := known.simplify(term)) is not term:
        yield Claim("related", case.relations, ("=", printed(simple), case.tree))
    if not isinstance(term, Condition):
        return
    if (answer := sizes.decide(term, relations)) is not None:
        yield Claim("decided", case.relations, ("=", answer, case.tree))
    given = [(each, None) for each in (term, *relations) if each is not True]
    listed = ("and", True, *[printed(condition) for condition, _ in sizes.simplest(given)])
    same = ("=", listed, ("and", case.tree, *case.relations))
    yield Claim("listed", tuple(map(defined, case.relations)), same)


def smt(tree):
    if isinstance(tree, tuple):
        return f"({tree[0]} {' '.join(map(smt, tree[1:]))})"
    return f"(- {-tree})" if type(tree) is int and tree < 0 else str(tree).lower()


def defined(tree):
    """An arm that is not taken may be undefined, and so may a part that the other decides."""
    if not isinstance(tree, tuple):
        return True
    kind, *parts = tree
    each = [defined(part) for part in parts]
    if kind in DIVISIONS and not (isinstance(parts[1], int) and parts[1]):
        each.append(("distinct", parts[1], 0))
    if kind == "broadcast":
        each.append(("or", ("=", *parts), ("=", parts[0], 1), ("=", parts[1], 1)))
    if all(part is True for part in each):
        return True
    if kind == "ite":
        return ("and", each[0], ("ite", parts[0], each[1], each[2]))
    if kind in ("and", "or"):
        deciding = (("and", d, ("=", p, kind == "or")) for d, p in zip(each, parts, strict=True))
        return ("or", ("and", *each), *deciding)
    return ("and", *each)


def verdict(case, claim, context):
    """Whether the claim is "proved", "refuted" or, when z3 runs out of steps, "open"."""
    premises = [within(name, *domain) for name, domain in case.domains.items()]
    premises += [defined(case.tree), *claim.given, *map(defined, claim.given)]
    failure = ("not", ("and", defined(claim.said), claim.said))
    asserted = " ".join(f"(assert {smt(each)})" for each in (*premises, failure))
    script = f"(push) {asserted} (check-sat) (pop)"
    answer = z3.Z3_eval_smtlib2_string(context.ref(), script).strip()
    return {"unsat": "proved", "sat": "refuted", "unknown": "open"}[answer]


def new_context():
    context = z3.Context()
    z3.Z3_eval_smtlib2_string(context.ref(), PRELUDE)
    return context


def cases(count):
    """The first so many of which the algebra says something, each with its claims."""
    seed = 0
    while count:
        case, seed = Generator(seed).case(), seed + 1
        if found := claims(case):
            count -= 1
            yield case, found


def check(count):
    """Terms by their worst verdict, claims by kind and verdict, and the claims that are refuted."""
    terms, kinds, refuted = Counter(), Counter(), []
    for number, (case, found) in enumerate(cases(count)):
        if number % TERMS_PER_CONTEXT == 0:
            context = new_context()
        verdicts = {claim: verdict(case, claim, context) for claim in found}
        kinds.update((claim.kind, said) for claim, said in verdicts.items())
        terms[min(verdicts.values(), key=("refuted", "open", "proved").index)] += 1
        refuted += [(case, claim) for claim, said in verdicts.items() if said == "refuted"]
    return terms, kinds, refuted
