"""Copies of random ONNX graphs are run beside their originals.

GRAPHS sets how many are compared for each kind of copy, and GRAPHS_SEED picks other ones.
"""

import os
from collections import Counter
from functools import partial
from random import Random

import pytest

import shapewright

pytest.importorskip("onnxruntime")

from graphs import onnx_batching, onnx_copying

GRAPHS = int(os.environ.get("GRAPHS", "15"))
FIRST = int(os.environ.get("GRAPHS_SEED", "0")) * 1_000_000


def compared(check, graphs=GRAPHS):
    """What `check` counts. Graphs that never run, and refusals, are not among the `graphs`."""
    counts = Counter()
    for seed in range(FIRST, FIRST + 10 * graphs):
        try:
            check(Random(seed), counts)
        except Exception as error:
            error.add_note(f"The graph is that of Random({seed}).")
            raise
        if counts["graphs"] == graphs:
            return counts
    raise AssertionError(f"too few graphs were compared: {counts}")


@pytest.mark.parametrize(("name", "optimized"), [("simplify", False), ("annotate", True)])
def test_a_copy_gives_the_same_bits(name, optimized):
    rewrite = getattr(shapewright, name)
    check = partial(onnx_copying.check, rewrite=rewrite, optimized=optimized)
    counts = compared(check)
    assert min(counts["empty inputs"], counts["overridden"]) >= 0.3 * GRAPHS
    assert name == "annotate" or counts["smaller"] >= 0.8 * GRAPHS


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(347, id="it reshapes nothing"),
        pytest.param(1790, id="it fails if it runs"),
        pytest.param(2998, id="it declares another rank"),
        pytest.param(2542, id="it takes the Size of a shape"),
        pytest.param(2907, id="it measures a branch that is always taken"),
    ],
)
def test_the_optimizer_loads_a_copy_with_a_doubtful_body(seed):
    counts = Counter()
    onnx_copying.check(Random(seed), counts, shapewright.annotate, optimized=True)
    assert counts["graphs"] == 1


def test_each_row_of_a_freed_batch_gets_what_the_original_gives_it():
    counts = compared(onnx_batching.check, 2 * GRAPHS)
    assert min(counts["refused"], counts["Expand"], counts["Reshape"]) >= 0.1 * GRAPHS


def test_a_wrong_declaration_is_caught(tmp_path):
    (tmp_path / "wrong.shp").write_text("""dialect onnx
        override op Transpose(x: T[*s]; perm: [int]) -> (y: T[*permuted(s, perm)]) {
          declare pure
          declare reshapes
        }""")
    rules = shapewright.load_rules("onnx", tmp_path)
    with pytest.raises(AssertionError, match="Not equal"):
        compared(partial(onnx_batching.check, rules=rules), 1000)


def test_a_copy_that_relies_on_a_value_is_caught():
    rewrite = partial(shapewright.simplify, values={"fed": 2})
    with pytest.raises(AssertionError, match="other outputs"):
        compared(partial(onnx_copying.check, rewrite=rewrite, optimized=False), 200)
