"""Holds what was inferred against what one run computed."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from float_functions import FUNCTIONS
from graphs.growing import NAMES
from shapewright import sizes
from shapewright.facts import Open
from shapewright.facts.origins import Origin
from shapewright.sizes import Condition, Expr, Symbol


class Seen(NamedTuple):
    """A tensor that a run computed. `elements` is None if only its shape was recorded."""

    name: str
    dtype: str
    shape: tuple
    elements: list | None = None

    @classmethod
    def of(cls, name, array):
        array = np.asarray(array)
        return cls(name, array.dtype.name, array.shape, array.ravel()[:256].tolist())


def feeds(inputs, random, integer, count, least=1):
    """Named sizes with arrays for them. Many sizes are alike, as most graphs need that."""
    for _ in range(count):
        usual, spread = random.randint(1, 3), random.choice([0, 0.3, 1])

        def size(least, usual=usual, spread=spread):
            return random.randint(least, 4) if random.random() < spread else usual

        named = {name: size(least) for name in NAMES}
        data = np.random.default_rng(random.getrandbits(32))
        arrays = {"fed": np.array(size(-1), integer)}
        for name, axes, _ in inputs:
            shape = [size(0) if axis is None else named.get(axis, axis) for axis in axes]
            arrays[name] = data.integers(0, 4, shape).astype("float32")
            named |= {f"{name}_{i}": n for i, n in enumerate(shape)}
        yield named, arrays


def claims(tensor, seen):
    """Pairs of what is said of a tensor and what it really has."""
    shape = tensor._fact.shape
    if isinstance(shape, Open):
        yield shape.length, len(seen.shape)
        yield max(len(shape.head), len(shape.tail)) <= len(seen.shape), True
        yield from zip(shape.head, seen.shape, strict=False)
        yield from zip(shape.tail[::-1], seen.shape[::-1], strict=False)
    else:
        yield len(shape), len(seen.shape)
        yield from zip(shape, seen.shape, strict=False)
    if tensor.value is not None and seen.elements is not None:
        yield len(tensor.value), len(seen.elements)
        yield from zip(tensor.value, seen.elements, strict=False)


def keeps_to(symbol, number):
    return symbol.lo <= number <= symbol.hi and number % symbol.step == 0


class Run:
    """The value of each symbol in one run, learned from the tensors as they come."""

    def __init__(self, named):
        self.values = {name: named[name] for name in NAMES}
        self.open = []
        """Equations on symbols that no tensor has shown yet."""
        self.counts = Counter()

    def fault(self, tensor, seen, repeats=False):
        """What is wrong, if anything. A tensor that `repeats` has its own symbols on each trip."""
        if tensor.dead:
            return "it is called dead"
        if tensor.dtype not in (None, seen.dtype):
            return f"it is {seen.dtype}"
        values, equations = (dict(self.values), []) if repeats else (self.values, self.open)
        before = len(equations)
        for said, real in claims(tensor, seen):
            if not self._agrees(said, real, values, equations):
                return f"{said} is {real} in {seen.shape} = {seen.elements}"
        if len(equations) > before and not solvable(equations, values):
            return f"no values fit {equations} in {seen.shape} = {seen.elements}"
        return None

    def _agrees(self, said, real, values, equations):
        if isinstance(said, int | float):
            return said == real or np.isclose(said, real, rtol=1e-6, equal_nan=True)
        if not isinstance(said, Expr | Condition):
            return True
        if isinstance(said, Symbol):
            values.setdefault(said.name, int(real))
        if not all(keeps_to(s, values[s.name]) for s in said.symbols if s.name in values):
            return False
        if all(symbol.name in values for symbol in said.symbols):
            self.counts["formulas"] += not isinstance(said, Symbol)
            return sizes.evaluate(said, values) == real
        if isinstance(said, Condition):
            equations.append(said if real else sizes.negate(said))
        else:
            equations.append(sizes.equal(said, int(real)))
        return real == int(real)


def solvable(equations, values):
    rest = [sizes.substitute(each, lambda s: values.get(s.name, s)) for each in equations]
    return sizes.satisfiable(rest) is not False


def called(view):
    """Every function body below a graph, at every call site."""
    for node in view._analysis.graph.nodes:
        for call in view.calls(node):
            yield call
            yield from called(call)


class Judge:
    """Checks the promise of specs/semantics.md on the successful runs of one graph."""

    def __init__(self, result, counts):
        self.result, self.counts = result, counts
        self.order = {name: i for i, name in enumerate(result)}
        self.inner = {}
        for call in called(result):
            for name in call:
                self.inner.setdefault(name, []).append(call[name])

    def faults(self, named, once, repeated=()):
        """`once` are tensors of the main graph. `repeated` may lie in branches, loops and calls."""
        result, run = self.result, Run(named)
        yield from (f"a run succeeded despite: {error}" for error in result.errors)
        for seen in sorted(once, key=lambda seen: self.order[seen.name]):
            if fault := run.fault(result[seen.name], seen):
                yield f"{result[seen.name]!r}: {fault}"
        unmet = [text for text in result.requires if not eval(text, FUNCTIONS | named)]
        yield from (f"it requires {text}" for text in unmet)
        run.values = {name: n for name, n in run.values.items() if not varies(name)}
        for seen in repeated:
            # The trace does not say which call a tensor belongs to, so any may account for it.
            tensors = [result[seen.name]] if seen.name in self.order else self.inner.get(seen.name)
            faults = [run.fault(tensor, seen, repeats=True) for tensor in tensors or ()]
            if faults and all(faults):
                yield f"{tensors[0]!r}: {faults[0]}"
            self.counts["inner tensors"] += bool(faults)
        self.counts.update(run.counts, runs=1, requirements=len(result.requires))


def varies(name):
    return type(name) is Origin and name.varies
