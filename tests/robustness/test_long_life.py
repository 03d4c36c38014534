"""A process that goes on inferring, on one thread or several."""

import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import shapewright
import synthetic
from shapewright import sizes
from shapewright.language.library import files as units
from shapewright.language.library import ruleset
from shapewright.report.inference import as_json

BUILDERS = (
    synthetic.blocks,
    synthetic.functional_loops,
    synthetic.dataflow_loops,
    synthetic.queues,
)


def infer_another(i):
    """No two share a size's name or an unknown op."""
    graph = BUILDERS[i % 4](16 if i % 4 == 0 else 1)
    synthetic.add(graph.node, "custom", f"Custom{i}", "x1")
    synthetic.constant(graph.node, "kernel", [9 + i, 8])
    synthetic.add(graph.node, "wrong", "MatMul", "x0", "kernel")
    return as_json(shapewright.infer(graph, {"x0": f"[n{i} + {i}, 8]"}))


def objects_after(numbers):
    for i in numbers:
        infer_another(i)
    sizes.clear_caches()
    while gc.collect():
        pass
    return len(gc.get_objects())


def test_nothing_is_kept_of_a_model_but_the_bounded_memos():
    settled = objects_after(range(12))
    assert objects_after(range(12, 92)) - settled < 40


def test_models_are_freed_without_a_call_to_the_collector():
    graph, alive = synthetic.chain(200), weakref.WeakSet()
    for _ in range(60):
        alive.add(shapewright.infer(graph)._analysis.model)
    assert len(alive) < 15


@pytest.mark.parametrize("enabled", [False, True])
def test_the_collector_is_left_as_it_was(enabled):
    (gc.enable if enabled else gc.disable)()
    try:
        with pytest.raises(shapewright.InputError):
            shapewright.infer(synthetic.chain(2), {"absent": [1]})
        assert gc.isenabled() == enabled
    finally:
        gc.enable()


@pytest.fixture
def in_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(4) as pool:
        yield lambda function, items: list(pool.map(function, items))
    sys.setswitchinterval(interval)


def test_threads_share_rules_that_none_has_loaded_yet(in_threads):
    expected = [infer_another(i) for i in range(4)]
    memos = (ruleset.installed_rules, ruleset._shipped_entry, units.shipped)
    for memo in memos:
        memo.cache_clear()
    sizes.clear_caches()
    assert in_threads(infer_another, [*range(4)] * 4) == expected * 4
    assert gc.isenabled()


@pytest.mark.parametrize("build", [synthetic.blocks, synthetic.dataflow_loops, synthetic.branches])
def test_threads_read_and_edit_one_snapshot(build, in_threads):
    def session():
        shared = shapewright.Refiner.from_model(build(16 if build is synthetic.blocks else 2))

        def edit(i):
            edited = shared.add_node("found", "Where", ["x2"]).set_shape("x0", [i + 1, 8])
            return as_json(edited), as_json(shared)

        return edit

    assert in_threads(session(), range(12)) == list(map(session(), range(12)))
