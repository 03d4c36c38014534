"""Random whole graphs are inferred once, and then run at several sizes.

GRAPHS sets how many there are of each dialect, and GRAPHS_SEED picks other ones.
"""

import importlib
import os
from collections import Counter

import pytest
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st

GRAPHS = int(os.environ.get("GRAPHS", "45"))
RUNTIMES = {"tf": "tensorflow", "onnx": "onnxruntime"}
CONTROL_FLOW = {"tf": ["While", "Enter", "If"], "onnx": ["Loop", "If"]}

# Each is true of most runs, and wrong in another way.
FAULTS = {
    "an axis": """dialect tf
        override op Unique(x: T[n]) -> (y: T[n], idx: int32[n])""",
    "a bound": """dialect tf
        override op Where(input: [*s]) -> (index: int64[some(1), len(s)])""",
    "a value": """dialect onnx
        override op Size(data: [*s]) -> (size: int64[] = [max(prod(s), 1)])""",
    "a requirement": """dialect onnx
        override op Transpose(data: T[*s]) -> (transposed: T[*?]) { require s[0] >= 2 }""",
    "a dead tensor": """dialect tf
        override op Switch(data, pred: [] = [taken])
          -> (output_false = data when not taken,
              output_true = data when known(taken) and taken)""",
}


def campaign(dialect, graphs, rules=()):
    pytest.importorskip(RUNTIMES[dialect])
    running, counts = importlib.import_module(f"graphs.{dialect}_running"), Counter()

    # A seed does not shrink. The failure names the first tensor that is wrong instead.
    @seed(int(os.environ.get("GRAPHS_SEED", "0")))
    @settings(max_examples=graphs, deadline=None, database=None, phases=[Phase.generate])
    @given(st.randoms(use_true_random=True))
    def holds(random):
        running.check(random, counts, rules)

    holds()
    return counts


@pytest.mark.parametrize("dialect", RUNTIMES)
def test_what_is_inferred_is_true_of_every_run(dialect):
    counts = campaign(dialect, GRAPHS)
    least = {"graphs that ran": 0.4, "runs": 2, "formulas": 15, "requirements": 0.1}
    least |= dict.fromkeys(CONTROL_FLOW[dialect], 0.04)
    least |= {"inner tensors": 100} if dialect == "tf" else {}
    assert {name: counts[name] for name in least if counts[name] < least[name] * GRAPHS} == {}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_rule_is_caught(fault, tmp_path):
    (tmp_path / "wrong.shp").write_text(FAULTS[fault])
    with pytest.raises(AssertionError, match=r"^(<Tensor|it requires|a run succeeded)"):
        campaign(FAULTS[fault].split()[1], 200, [tmp_path])
