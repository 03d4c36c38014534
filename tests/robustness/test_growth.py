"""Work grows in proportion to a graph. It is counted in function calls, so no test is timed."""

import cProfile

import pytest

import shapewright
import synthetic
from shapewright import sizes
from shapewright.report.inference import as_json

SIZES = {
    synthetic.chain: 200,
    synthetic.wide: 200,
    synthetic.blocks: 200,
    synthetic.functional_loops: 5,
    synthetic.dataflow_loops: 5,
    synthetic.calls: 20,
    synthetic.doubling_calls: 7,
    synthetic.queues: 20,
    synthetic.branches: 20,
    synthetic.broadcasts: 100,
    synthetic.unknowns: 20,
    synthetic.errors: 30,
}


def calls_made(function, *arguments):
    sizes.clear_caches()
    profile = cProfile.Profile()
    profile.runcall(function, *arguments)
    return sum(entry.callcount for entry in profile.getstats())


def report(graph):
    return as_json(shapewright.infer(graph))


@pytest.mark.parametrize("build", SIZES, ids=lambda build: build.__name__)
def test_four_times_the_graph_takes_at_most_five_times_the_work(build):
    report(build(16))
    small, large = (calls_made(report, build(k * SIZES[build])) for k in (1, 4))
    assert large < 5 * small


def test_an_edit_near_the_end_costs_the_same_in_a_longer_graph():
    def work(n):
        refiner = shapewright.Refiner.from_model(synthetic.chain(n))
        return calls_made(refiner.update_node, f"x{n - 5}", ["x0"])

    assert work(2000) < 1.5 * work(20)


def test_guards_stay_short_along_branches_that_cannot_be_decided():
    graph = synthetic.branches(60)
    for node in graph.node:
        if node.name.startswith("test"):
            node.attr["shape"].shape.unknown_rank = True
    result = shapewright.infer(graph, {"x0": "[n, 8]"})
    assert str(result["x60"]) == "float32[n, 8]"
    assert max(len(outcome.guard) for outcome in result._analysis.scope.results.values()) < 20
