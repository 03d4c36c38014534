"""Grows random programs, runs them with torch's kernels, and writes them as archives.

No tracing is involved, so no size is specialised. A step is kept if it runs on one example.
"""

import contextlib
import itertools
import json
import math
import operator
from typing import Any, NamedTuple

import torch
from torch._higher_order_ops import cond, scan, while_loop  # noqa: F401 (they define their ops)

from dialects.torch.programs import PROGRAM, seen, zipped
from graphs.growing import NAMES
from shapewright.dialects.torch.records import DTYPES

aten, higher_order = torch.ops.aten, torch.ops.higher_order
FAILURES = (RuntimeError, IndexError, ValueError, TypeError, ZeroDivisionError, AssertionError)
TYPES = (torch.float32, torch.float16, torch.float64, torch.int64, torch.int32, torch.bool)
CODES = {getattr(torch, name): code for code, name in DTYPES.items()}
LARGEST = 20_000


class Value(NamedTuple):
    name: str
    example: Any


class Body:
    """A graph, which is called like a function. `found` has each value of the last call."""

    def __init__(self, parameters):
        self.parameters, self.steps, self.results, self.found = parameters, [], [], []
        self.is_test = False

    def __call__(self, *arguments):
        values = {each.name: x for each, x in zip(self.parameters, arguments, strict=True)}
        self.found = []
        for op, given, named, outputs in self.steps:
            results = applied(op, given, named, lambda value: values[value.name])
            for value, result in zip(outputs, results, strict=True):
                values[value.name] = result
                self.found.append(seen(value.name, result))
        results = tuple(values[each.name] for each in self.results)
        return results[0] if self.is_test else results

    def described(self):
        def node(op, given, named, outputs):
            is_aten = hasattr(op, "_schema")
            names = [each.name for each in op._schema.arguments] if is_aten else [""] * len(given)
            pairs = [*zip(names, given, strict=False), *named.items()]
            return {
                "target": str(op) if is_aten else f"{module_of(op)}.{op.__name__}",
                "inputs": [{"name": name, "arg": argument(value)} for name, value in pairs],
                "outputs": list(map(argument, outputs)),
                "metadata": {},
            }

        return {
            "inputs": list(map(argument, self.parameters)),
            "nodes": list(itertools.starmap(node, self.steps)),
            "outputs": list(map(argument, self.results)),
            "tensor_values": {},
            "sym_int_values": {},
        }


def module_of(op):
    return "higher_order" if isinstance(op, torch._ops.HigherOrderOperator) else op.__module__


def applied(op, given, named, lookup):
    def real(x):
        return lookup(x) if type(x) is Value else type(x)(map(real, x)) if is_list(x) else x

    results = op(*map(real, given), **named)
    results = results if is_list(results) else [] if results is None else [results]
    if any(x.numel() > LARGEST if torch.is_tensor(x) else abs(x) > LARGEST for x in results):
        raise ValueError("it grows too much")
    return results


def is_list(x):
    return type(x) in (list, tuple)


def argument(x):
    if type(x) is Value and torch.is_tensor(x.example):
        return {"as_tensor": {"name": x.name}}
    if type(x) is Value:
        return {f"as_sym_{type(x.example).__name__}": {"as_name": x.name}}
    if type(x) is Body:
        return {"as_graph": {"name": "body", "graph": x.described()}}
    if is_list(x):
        return {"as_arguments": list(map(argument, x))}
    if type(x) is torch.dtype:
        return {"as_scalar_type": CODES[x]}
    return {{type(None): "as_none", str: "as_string"}.get(type(x), f"as_{type(x).__name__}"): x}


def archive(body):
    """The inputs record only their dtypes and ranks."""
    graph = body.described()
    for name, x in body.parameters:
        sizes = [{"as_expr": {"expr_str": "?"}}] * x.ndim
        graph["tensor_values"][name] = {"dtype": CODES[x.dtype], "sizes": sizes}
        graph["tensor_values"][name]["device"] = {"type": "cpu"}
    signature = {"input_specs": [{"user_input": {}}] * len(body.parameters)}
    program = {
        "graph_module": {"graph": graph, "signature": signature, "module_call_graph": []},
        "schema_version": {"major": 8, "minor": 0},
        "range_constraints": {},
    }
    return zipped({PROGRAM: json.dumps(program)})


def fed(inputs, sizes):
    """`inputs` has the dtype and the axes of each."""
    shapes = [(dtype, [sizes.get(n, n) for n in axes]) for dtype, axes in inputs.values()]
    return [torch.randint(0, 3, shape).to(dtype) for dtype, shape in shapes]


def grow(random):
    """A program, and its inputs."""
    inputs = {
        f"x{i}": (dtype, random.choices([*NAMES, *NAMES, 1, 2], k=random.randint(1, 3)))
        for i, dtype in enumerate([torch.float32, random.choice(TYPES), torch.int64])
    }
    examples = fed(inputs, {name: random.randint(2, 3) for name in NAMES})
    grower = Grower(random, itertools.count(), list(map(Value, inputs, examples)))
    grower.steps(random.randint(4, 12))
    return grower.body, inputs


class Grower:
    """Only where `may_write` holds does torch let an op work in place."""

    def __init__(self, random, numbers, parameters, depth=0, may_write=True):
        self.random, self.numbers, self.depth, self.may_write = random, numbers, depth, may_write
        self.pick, self.between = random.choice, random.randint
        self.body, self.pool = Body(parameters), list(parameters)

    def fresh(self, example):
        return Value(f"v{next(self.numbers)}", example)

    def op(self, op, *given, **named):
        op = op.default if isinstance(op, torch._ops.OpOverloadPacket) else op
        outputs = list(map(self.fresh, applied(op, given, named, lambda value: value.example)))
        self.body.steps.append((op, given, named, outputs))
        self.pool += outputs
        return outputs[0] if outputs else None

    def steps(self, count):
        plain = [self.counted, self.made, self.viewed, self.combined, self.indexed, self.layer]
        plain += [self.written] * self.may_write
        nested = [self.branch, self.loop, self.scanned, self.wrapped]
        for _ in range(count):
            nests = self.random.random() < 0.2 - 0.1 * self.depth
            with contextlib.suppress(*FAILURES):
                self.pick(nested)() if nests else self.op(*self.pick(self.pick(plain)())())

    # ------------------------------------------------------------ operands

    def recent(self, test):
        values = [each for each in self.pool if test(each.example)]
        return values[max(self.random.randrange(len(values)) for _ in range(2))]

    def tensor(self, test=lambda x: x.ndim > 0):
        return self.recent(lambda x: torch.is_tensor(x) and test(x))

    def axis(self, x):
        return self.random.randrange(-x.example.ndim, x.example.ndim)

    def number(self):
        kind = self.random.random()
        if kind < 0.4 and any(type(each.example) is int for each in self.pool):
            return self.recent(lambda x: type(x) is int)
        if kind < 0.8:
            return self.op(aten.sym_size.int, x := self.tensor(), self.axis(x))
        return self.between(-1, 3)

    def sizes(self, count):
        return [self.number() for _ in range(count)]

    def truth(self):
        test = self.pick([operator.lt, operator.ge, operator.eq, operator.ne])
        return self.op(test, self.number(), self.number())

    def counts(self):
        """A tensor of integers whose elements are followed."""
        return self.op(aten.full, self.pick([[], [2]]), self.number())

    def item(self, x):
        return self.op(aten.item, self.op(aten.sum, x))

    # ------------------------------------------------------------ plain steps

    def counted(self):
        binary = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod]
        on_tensors = [aten.add.Tensor, aten.mul.Tensor, aten.floor_divide, aten.remainder.Scalar]
        scale = self.pick([0.5, 1.5, 0.7])
        return [
            lambda: (self.pick([*binary, torch.sym_max, torch.sym_min]), *self.sizes(2)),
            lambda: (math.trunc, self.op(operator.mul, self.number(), scale)),
            lambda: (math.trunc, self.op(operator.truediv, *self.sizes(2))),
            lambda: (torch.sym_ite, self.truth(), *self.sizes(2)),
            lambda: (aten.sym_numel, self.tensor()),
            lambda: (aten._assert_scalar, self.truth(), "it must hold"),
            lambda: (aten.ones, [self.item(self.tensor(lambda x: x.dtype == torch.int64))]),
            lambda: (self.pick(on_tensors), self.counts(), self.number()),
        ]

    def made(self):
        x = self.tensor()
        return [
            lambda: (aten.ones, self.sizes(self.between(1, 3))),
            lambda: (aten.arange.start_step, *self.sizes(2), self.pick([1, 2, -1, 0.5])),
            lambda: (aten.repeat, x, self.sizes(x.example.ndim)),
            lambda: (aten.pad, x, self.sizes(2), self.pick(["constant", "reflect", "circular"])),
            lambda: (aten.to.dtype, x, self.pick(TYPES)),
            lambda: (aten.cat, [x, self.tensor()], self.axis(x)),
            lambda: (aten.stack, [x, self.tensor()], self.axis(x)),
        ]

    def viewed(self):
        x = self.tensor()
        axis = self.axis(x)
        return [
            lambda: (aten.slice.Tensor, x, axis, *self.sizes(2), self.between(1, 2)),
            lambda: (aten.reshape, x, self.random.sample([-1, self.number()], 2)),
            lambda: (aten.expand, x, [self.number(), *[-1] * x.example.ndim]),
            lambda: (aten.transpose.int, x, axis, self.axis(x)),
            lambda: (self.pick([aten.squeeze.dim, aten.unsqueeze, aten.unbind.int]), x, axis),
            lambda: (aten.flatten.using_ints, x, axis),
            lambda: (self.pick([aten.chunk, aten.split.Tensor]), x, self.between(1, 3), axis),
            lambda: (aten.unfold, x, axis, self.between(1, 2), self.between(1, 2)),
            lambda: (aten.diagonal, x, self.between(-1, 1)),
        ]

    def combined(self):
        x, y = self.tensor(), self.tensor(lambda x: True)
        binary = [aten.add.Tensor, aten.mul.Tensor, aten.div.Tensor]
        return [
            lambda: (self.pick(binary), x, self.pick([y, y, 0.5, self.number()])),
            lambda: (aten.where.self, self.op(aten.gt.Scalar, x, 0), x, y),
            lambda: (aten.matmul, x, self.pick([y, self.op(aten.mT, x)])),
            lambda: (self.pick([aten.sum.dim_IntList, aten.amax]), x, [self.axis(x)]),
            lambda: (aten.topk, x, self.number(), self.axis(x)),
        ]

    def indexed(self):
        x, index = self.tensor(), self.op(aten.zeros, self.sizes(1), dtype=torch.int64)
        mask = self.op(aten.gt.Scalar, self.pick([x, self.tensor()]), 0)
        indices = self.random.choices([None, index, index, mask], k=self.between(0, 2))
        return [
            lambda: (aten.index.Tensor, x, [*indices, self.pick([index, mask])]),
            lambda: (aten.select.int, x, self.axis(x), self.number()),
            lambda: (aten.index_select, x, self.axis(x), index),
            lambda: (self.pick([aten.nonzero, aten._unique2, aten.nonzero_numpy]), x),
            lambda: (aten.masked_select, x, mask),
            lambda: (aten.repeat_interleave.self_Tensor, x, self.counts(), self.axis(x)),
        ]

    def layer(self):
        x = self.tensor(lambda x: x.ndim in (2, 3) and x.dtype == torch.float32)
        window, stride, pad = self.between(1, 3), [self.between(1, 2)], [self.between(0, 1)]
        weight = self.op(aten.ones, [self.number(), self.number(), window])
        batch = self.op(aten.unsqueeze, x, 0) if x.example.ndim == 2 else x
        return [
            lambda: (self.pick([aten.conv1d, aten.conv_transpose1d]), x, weight, None, stride, pad),
            lambda: (aten.avg_pool1d, x, [window], stride, pad, self.pick([True, False])),
            lambda: (aten.upsample_nearest1d.vec, batch, None, [self.pick([0.5, 1.5, 2.0])]),
            lambda: (aten.linear, x, self.op(aten.ones, self.sizes(2))),
            lambda: (aten.scaled_dot_product_attention, x, x, x),
            lambda: (aten.fft_rfft, x),
        ]

    def written(self):
        """Writes through a view, and then takes a size from what is viewed."""
        x = self.counts()
        self.op(aten.add_.Tensor, self.op(aten.view, x, [-1]), self.number())
        return [lambda: (aten.ones, [self.item(x)])]

    # ------------------------------------------------------------ steps with bodies

    def inside(self, passed, results, may_write=False):
        """`results` takes the body's grower, which has made some steps."""
        parameters = [self.fresh(each.example) for each in passed]
        inner = Grower(self.random, self.numbers, parameters, self.depth + 1, may_write)
        inner.steps(self.between(1, 4))
        inner.body.results = results(inner, *parameters)
        return inner.body

    def branch(self):
        passed = (self.tensor(), self.tensor())
        test = self.truth() if self.between(0, 1) else self.op(aten.any, self.tensor())
        arms = [self.inside(passed, lambda inner, *_: [inner.tensor()]) for _ in range(2)]
        self.op(higher_order.cond, test, *arms, passed)

    def loop(self):
        def test(inner, i, x, end):
            return [inner.op(aten.lt.Tensor, i, end)]

        def trip(inner, i, x, end):
            options = [inner.tensor(), inner.op(aten.slice.Tensor, x, 0, 1)]
            return [inner.op(aten.add.Tensor, i, 1), self.pick(options)]

        limit = self.op(torch.sym_min, self.number(), 3)
        passed = self.op(aten.full, [], 0), self.tensor(), self.op(aten.full, [], limit)
        bodies = self.inside(passed, test), self.inside(passed, trip)
        bodies[0].is_test = True
        self.op(higher_order.while_loop, *bodies, passed[:2], passed[2:])

    def scanned(self):
        def step(inner, carry, row):
            return [inner.op(aten.clone, carry), inner.op(aten.nonzero_static, row, size=2)]

        carry, rows = self.tensor(), self.tensor()
        body = self.inside([carry, Value("", rows.example[0])], step)
        self.op(higher_order.scan, body, [carry], [rows], ())

    def wrapped(self):
        passed = (self.tensor(), self.counts())
        body = self.inside(passed, lambda inner, *_: [inner.tensor()], self.may_write)
        if self.between(0, 1):
            self.op(higher_order.wrap_with_set_grad_enabled, False, body, *passed)
        else:
            self.op(
                higher_order.wrap_with_autocast, "cpu", torch.bfloat16, True, False, body, *passed
            )
