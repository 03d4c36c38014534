"""Grows a random graph, in whichever dialect its writer speaks.

Most steps work at any size, and a few need sizes to agree, so that there is something to learn and
some runs fail. A step that multiplies sizes passes on a cropped result, which keeps runs small.
"""

from typing import NamedTuple

NAMES = ("n", "m", "k")
MAX_RANK, MAX_DEPTH, CROP = 3, 2, 9


class Value(NamedTuple):
    """A tensor or a container. `rank` is that of a container's items, and None if it varies."""

    name: str
    dtype: str
    rank: int | None = 0


class Input(NamedTuple):
    """Each axis is a name, a number or None. With `hidden`, not even the rank is declared."""

    name: str
    axes: tuple
    hidden: bool = False


def grow(writer, random):
    """Writes a graph, and gives its float inputs. It also has the integer input `fed`."""
    axes = [*NAMES, *NAMES, None, None, 1, 2, 3] if random.random() < 0.9 else [0, 1, 2, 2, 3]
    inputs = [
        Input(f"x{i}", tuple(random.choices(axes, k=rank)), random.random() < 0.12)
        for i, rank in enumerate([2, random.randint(1, 3), random.randint(1, 2)])
    ]
    values = [writer.input(each, "float32")._replace(rank=len(each.axes)) for each in inputs]
    fed = writer.input(Input("fed", ()), writer.integer)
    Grower(writer, random, [*values, fed], 0).steps(random.randint(3, 9))
    return inputs


class Grower:
    """Adds steps to the main graph or to one body. `pool` is what they may read."""

    def __init__(self, writer, random, pool, depth):
        self.w, self.random, self.pool, self.depth = writer, random, list(pool), depth
        self.pick, self.between = random.choice, random.randint

    def steps(self, count):
        plain = [self.sliced, self.joined, self.made, self.reshaped, self.combined, self.filtered]
        plain += [self.rearranged, self.counted, self.listed, self.dialect_step]
        plain += [self.counted, self.from_shape, self.dialect_step]
        nested = [self.branch, self.branch, self.loop, self.loop, self.loop, self.call]
        for _ in range(count):
            nests = self.depth < MAX_DEPTH and self.chance(0.3 - 0.1 * self.depth)
            self.pool += self.pick(nested if nests else plain)()

    def chance(self, probability):
        return self.random.random() < probability

    def recent(self, values):
        return values[max(self.random.randrange(len(values)) for _ in range(2))]

    def of(self, dtype):
        return [value for value in self.pool if value.dtype == dtype]

    # ------------------------------------------------------------ operands

    def tensor(self, rank=None):
        """A float tensor that has axes, and this many if `rank` is given."""
        ranked = [x for x in self.of("float32") if x.rank]
        if fitting := [x for x in ranked if rank in (None, x.rank)]:
            return self.recent(fitting)
        return self.filled([self.size() for _ in range(rank or 1)])

    def axis(self, x):
        return self.random.randrange(x.rank)

    def number(self):
        """Any integer, which may be negative."""
        ranked = [x for x in self.of("float32") if x.rank]
        if ranked and self.chance(0.5):
            x = self.recent(ranked)
            return self.w.dim(x, self.axis(x))
        if self.chance(0.7) and (numbers := self.of(self.w.integer)):
            return self.recent(numbers)
        return self.w.constant(self.between(0, 3))

    def size(self):
        number = self.number()
        return self.w.apply("max", number, 0) if self.chance(0.5) else number

    def truth(self):
        w, kind = self.w, self.random.random()
        if kind < 0.15:
            return w.apply(self.pick(["and", "or"]), self.truth(), self.truth())
        if kind < 0.2:
            return w.apply("not", self.truth())
        if kind < 0.4:
            return w.apply(">", w.total(self.tensor()), float(self.between(0, 6)))
        other = self.number() if self.chance(0.5) else self.between(0, 3)
        return w.apply(self.pick(["<", "<=", ">", ">=", "=="]), self.number(), other)

    def filled(self, sizes):
        return self.w.fill(self.w.pack(sizes))._replace(rank=len(sizes))

    def cropped(self, x):
        for axis in range(x.rank):
            x = self.w.slice(x, axis, 0, CROP, 1)
        return x

    def resized(self, x, axis, size):
        """A tensor that is like `x` but for one axis."""
        return self.filled([size if i == axis else self.w.dim(x, i) for i in range(x.rank)])

    # ------------------------------------------------------------ plain steps

    def counted(self):
        w, a, b = self.w, self.number(), self.number()
        x, small = self.recent(self.of("float32")), self.pick([2, 2, 3, 4, -2])
        scale = self.pick([0.5, 1.5, 2.0, 0.25, 3.0, 0.7, -0.5])

        def through_floats():
            real = w.apply(self.pick("*/+"), w.cast(a, "float32"), scale)
            rounded = self.pick(["floor", "ceil", "round", None])
            return w.cast(w.apply(rounded, real) if rounded else real, w.integer)

        options = [
            lambda: w.apply(self.pick(["+", "-", "min", "max"]), a, b),
            lambda: w.apply(self.pick(["+", "-", "min", "max", "//", "%"]), a, small),
            lambda: w.apply(self.pick(["//", "%"]), a, w.apply("max", b, 1)),
            lambda: w.apply("min", w.apply("abs", w.apply("*", a, b)), CROP),
            lambda: w.apply("min", w.size(x), CROP),
            lambda: w.size(w.shape(x)),
            lambda: w.select(self.truth(), a, b),
            lambda: w.cast(self.truth(), w.integer),
            through_floats,
        ]
        return [self.pick(options)()]

    def from_shape(self):
        """Computes on a whole shape, whose length may not be known."""
        w, x = self.w, self.recent(self.of("float32"))
        # An integer division by zero would end onnxruntime's process.
        dims, other = w.shape(x), self.pick([self.between(1, 3), w.apply("max", self.number(), 1)])
        if self.chance(0.5):
            dims = w.apply(self.pick(["+", "-", "//", "%", "min", "max"]), dims, other)
        if self.chance(0.3):
            return [w.apply("min", w.product(dims), CROP)]
        if self.chance(0.3):
            return [w.fill(w.slice(dims, 0, None, None, -1))._replace(rank=x.rank)]
        kept = w.slice(dims, 0, *self.pick([(None, 2), (-2, None), (1, 3), (-3, -1)]), 1)
        parts = self.random.sample([kept, w.pack([self.size()])], 2)
        return [w.fill(w.concat(parts, 0))._replace(rank=None)]

    def sliced(self):
        x = self.tensor()
        ends = [self.pick([None, self.between(-3, 3), self.number()]) for _ in range(2)]
        return [self.w.slice(x, self.axis(x), *ends, self.pick([1, 1, 1, 2, 3, -1, -2]))]

    def joined(self):
        x = self.tensor()
        axis = self.axis(x)
        other = self.tensor(x.rank) if self.chance(0.4) else self.resized(x, axis, self.size())
        return [self.w.concat([x, other], axis - self.pick([0, x.rank]))]

    def made(self):
        w, x = self.w, self.tensor()

        def tiled():
            return self.cropped(w.tile(x, w.pack([w.apply("min", n, 3) for n in sizes()])))

        def sizes():
            return [self.size() for _ in range(x.rank)]

        options = [
            lambda: self.filled(sizes()),
            lambda: w.fill(w.shape(y := self.recent(self.of("float32"))))._replace(rank=y.rank),
            lambda: w.range(self.pick([0, self.number()]), self.number(), self.pick([1, 1, 2, -1])),
            lambda: w.pad(x, sizes(), [self.between(0, 2) for _ in range(x.rank)]),
            tiled,
        ]
        return [self.pick(options)()]

    def reshaped(self):
        w, x = self.w, self.recent(self.of("float32"))
        own = [w.dim(x, i) for i in range(x.rank or 0)]
        self.random.shuffle(own)
        kept = self.pick([own, own[1:], own[:1], [], [2], [self.size()], [1]])[: MAX_RANK - 1]
        if len(kept) != x.rank or self.chance(0.3) or not kept:
            kept.insert(self.between(0, len(kept)), -1)
        return [self.cropped(w.reshape(x, w.pack(kept))._replace(rank=len(kept)))]

    def combined(self):
        w, x, y = self.w, self.recent(self.of("float32")), self.tensor()
        if self.chance(0.4):
            left = self.tensor(2)
            weights = self.filled([self.pick([2, 3, self.size()]), self.between(1, 3)])
            right = self.pick([weights, self.tensor(2), w.transpose(left, [1, 0])])
            return [w.apply("@", left, right)]
        rank = None if x.rank is None else max(x.rank, y.rank)
        return [w.apply(self.pick(["+", "max"]), x, y)._replace(rank=rank)]

    def filtered(self):
        w, x = self.w, self.tensor()
        flat = w.reshape(x, w.pack([-1]))._replace(rank=1)
        if self.chance(0.3):
            return [self.cropped(w.unique(flat))]
        mask = w.apply(">", flat, float(self.between(0, 2)))
        return [self.cropped(w.masked(flat, mask))]

    def rearranged(self):
        w, x = self.w, self.tensor()
        axis = self.axis(x)
        options = [
            lambda: w.transpose(x, self.random.sample(range(x.rank), x.rank)),
            lambda: w.sum(x, axis, self.chance(0.5)),
            lambda: w.unsqueeze(x, axis) if x.rank < MAX_RANK else x,
            lambda: w.gather(x, self.pick([0, self.number()]), axis),
            lambda: w.squeeze(x),
        ]
        return [self.pick(options)()]

    def listed(self):
        w = self.w
        if not self.of("list") or self.chance(0.2):
            x = self.tensor()
            return [w.unstack(x) if x.rank > 1 and self.chance(0.5) else w.empty_list(x.rank)]
        items = self.recent(self.of("list"))
        options = [
            lambda: w.push(items, self.tensor(items.rank)),
            lambda: w.push(items, self.tensor(items.rank)),
            lambda: w.length(items),
            lambda: self.read(items),
        ]
        return [self.pick(options)()]

    def read(self, items):
        w = self.w
        options = [
            lambda: w.item(items, self.pick([0, w.apply("-", w.length(items), 1)])),
            lambda: self.cropped(w.concat_list(items)),
            lambda: w.stack(items) if items.rank < MAX_RANK else w.length(items),
            lambda: w.length(w.pop(items)),
            lambda: w.length(items),
        ]
        return self.pick(options)()

    def dialect_step(self):
        return self.pick(self.w.own_steps)(self)

    # ------------------------------------------------------------ steps with bodies

    def passed(self):
        """What a body may read."""
        return list(dict.fromkeys([self.tensor(), *[self.recent(self.pool) for _ in range(3)]]))

    def inside(self, values, count=None):
        inner = Grower(self.w, self.random, values, self.depth + 1)
        inner.steps(self.between(0, 3) if count is None else count)
        return inner

    def like(self, value):
        if value.dtype == "float32":
            return self.tensor(value.rank) if value.rank else self.recent(self.of("float32"))
        if value.dtype == self.w.integer:
            return self.number()
        return self.recent([x for x in self.of(value.dtype) if x.rank == value.rank])

    def branch(self):
        passed = self.passed()
        models = [self.pick(passed) for _ in range(self.between(1, 2))]
        models = [x._replace(rank=None) if self.loosens(x) else x for x in models]

        def arm(values):
            inner = self.inside(values)
            return [inner.like(model) for model in models]

        results = self.w.branch(self.truth(), passed, arm)
        return [x._replace(rank=model.rank) for x, model in zip(results, models, strict=True)]

    def loosens(self, x):
        return x.dtype == "float32" and (not x.rank or self.chance(0.1))

    def call(self):
        passed = self.passed()
        others = [self.like(x) if x.rank else x for x in passed]

        def body(values):
            inner = self.inside(values, self.between(1, 4))
            return [inner.pool[-1], inner.tensor()]

        return self.w.calls([passed, others][: self.between(1, 2)], body)

    def trips(self):
        """A number that is at most 4."""
        w, number = self.w, self.number()
        if self.chance(0.3):
            return w.constant(self.between(0, 3))
        is_input = self.depth == 0 and self.chance(0.7)
        limit = w.dim(self.pool[0], self.between(0, 1)) if is_input else w.apply("min", number, 3)
        return w.apply("-", limit, self.between(1, 2)) if self.chance(0.3) else limit

    def loop(self):
        w, passed, limit = self.w, self.passed(), self.trips()
        carried = [self.tensor(), *[self.recent(self.pool) for _ in range(self.between(0, 2))]]
        if self.chance(0.3):
            carried.append(w.empty_list(self.tensor().rank))
        carried[1:] = [x._replace(rank=None) if self.loosens(x) else x for x in carried[1:]]
        kind = self.pick(["up", "up", "up", "down", "early", "late", "meets", "grows", "shrinks"])
        stride, strict, bound = self.pick([1, 1, 2]), self.chance(0.7), self.between(0, 5)
        count = len(carried) + 1

        def test(values):
            i, x, end = values[0], values[1], values[count]
            if kind in ("grows", "shrinks"):
                return w.apply("<" if kind == "grows" else ">", w.dim(x, 0), bound)
            if kind == "down":
                return w.apply(">" if strict else ">=", i, 0)
            if kind == "meets":
                return w.apply("not", w.apply("==", i, w.apply("*", w.apply("abs", end), stride)))
            counts = w.apply("<" if strict else "<=", i, end)
            if kind == "late":
                return w.apply("or", counts, w.apply("<", w.apply("*", i, 2), bound))
            if kind == "early":
                return w.apply("and", counts, self.inside(values, 0).truth())
            return counts

        def body(values):
            inner = self.inside([*values[count:], *values[:count]])
            i, x = values[:2]
            state = [inner.following(value) for value in values[1:count]]
            if values[1][1:] == values[count - 1][1:] and self.chance(0.3):
                state[0], state[-1] = state[-1], state[0]
            if kind == "grows":
                state[0] = w.concat([x, inner.resized(x, 0, stride)], 0)
            elif kind == "shrinks":
                state[0] = w.slice(x, 0, 1, None, stride)
            return [w.apply("-" if kind == "down" else "+", i, stride), *state]

        first = 0 if kind == "meets" else self.pick([0, 0, 1])
        start = limit if kind == "down" else w.constant(first)
        results = w.loop([start, *carried], [limit, *passed], test, body)
        return [*results, *[self.read(x) for x in results if x.dtype == "list"]]

    def following(self, value):
        """What a loop carries to its next trip in place of `value`."""
        w = self.w
        if value.dtype == "list" and self.chance(0.8):
            return w.push(value, self.tensor(value.rank))
        if value.dtype == w.integer:
            change = self.pick([1, 2, w.apply("min", self.size(), 3)])
            stepped = w.apply(self.pick("+-"), value, change)
            return self.pick([stepped, w.apply("min", self.number(), CROP)])
        if value.dtype != "float32" or not value.rank:
            return self.like(value)
        axis, few = self.axis(value), w.apply("min", self.size(), 3)
        options = [
            lambda: w.concat([value, self.resized(value, axis, self.pick([1, few]))], axis),
            lambda: w.slice(value, axis, self.pick([1, few]), None, 1),
            lambda: self.cropped(self.like(value)),
            lambda: self.pick([x for x in self.pool[:8] if x[1:] == value[1:]] or [value]),
            lambda: value,
        ]
        return self.pick(options)()
