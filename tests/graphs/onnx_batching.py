"""Frees the batch of a random graph, and holds each row against the original's run on that row."""

import warnings

import numpy as np
import onnx

import shapewright
from graphs.onnx_running import REFUSALS, session_of
from graphs.traced import Tracer


def row_of(array, axis, row, rows):
    return np.split(array, rows, axis)[row]


def check(random, counts, rules=()):
    """Raises AssertionError if a copy is written and wrong."""
    old, data = random.choice([1, 1, 1, 2]), np.random.default_rng(random.getrandbits(32))
    rest = random.choices([1, 1, 2, 3, 4], k=random.randint(1, 3))
    axis = random.choice([0, 0, 1])

    def feed(batch):
        shape = [*rest[:axis], batch, *rest[axis:]]
        return {name: data.standard_normal(shape).astype("float32") for name in ("x", "z")}

    tracer = Tracer(random, feed(old), random.choice([11, 13, 17, 18]))
    for _ in range(random.randint(2, 7)):
        tracer.grow()
    if not tracer.nodes:
        return
    model = tracer.model(list(tracer.arrays)[-1:])
    try:
        inputs = dict.fromkeys("xz", (*rest[:axis], "b", *rest[axis:]))
        with warnings.catch_warnings(action="ignore", category=shapewright.CopyWarning):
            copy = shapewright.resize(model, inputs, rules=rules)
    except shapewright.ShapeError:
        counts["refused"] += 1
        return
    original, same, given = session_of(model), feed(old), feed(3)
    rows = [
        {name: row_of(x, axis, row, 3).repeat(old, axis) for name, x in given.items()}
        for row in range(3)
    ]
    try:
        whole, *alone = (original.run(None, arrays)[0] for arrays in (same, *rows))
    except REFUSALS:
        return  # Other data may take a branch that fails, and a copy owes such a run nothing.
    try:
        onnx.checker.check_model(copy)
        freed = session_of(copy)
        (stated,) = (i for i, size in enumerate(freed.get_outputs()[0].shape) if "b" in str(size))
        np.testing.assert_allclose(freed.run(None, same)[0], whole, 1e-3, 1e-4)
        (found,) = freed.run(None, given)
        for row in range(3):
            expected = row_of(alone[row], stated, 0, old)
            np.testing.assert_allclose(
                row_of(found, stated, row, 3), expected, 1e-3, 1e-4, strict=True
            )
    except Exception as error:
        error.add_note("\n".join(map(onnx.printer.to_text, (model, copy))))
        raise
    counts["graphs"] += 1
    counts.update({node.op_type for node in copy.graph.node})
