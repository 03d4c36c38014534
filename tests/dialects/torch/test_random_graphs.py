"""Random whole programs are inferred once, and then run by torch at several sizes.

GRAPHS sets how many there are, and GRAPHS_SEED picks other ones.
"""

import os
from collections import Counter
from random import Random

import pytest
import torch

import shapewright
from dialects.torch.random_programs import FAILURES, archive, fed, grow
from graphs.growing import NAMES
from graphs.judging import Judge

GRAPHS = int(os.environ.get("GRAPHS", "30"))
SEED = int(os.environ.get("GRAPHS_SEED", "0"))
TRIES = 10

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def check(number, counts, rules=()):
    random = Random(f"{SEED} {number}")
    torch.manual_seed(random.getrandbits(32))
    body, inputs = grow(random)
    shapes = {name: axes for name, (_, axes) in inputs.items()}
    result = shapewright.infer(archive(body), shapes, rules=rules)
    judge, before = Judge(result, counts), counts["runs"]
    for i in range(TRIES):
        least, most = (2, 3) if i % 2 else (0, 5)
        sizes = {name: random.randint(least, most) for name in NAMES}
        try:
            body(*fed(inputs, sizes))
        except FAILURES:
            continue
        fault = next(judge.faults(sizes, body.found), None)
        assert not fault, f"{fault}\nin graph {number}, at {sizes}"
        counts["empty runs"] += 0 in sizes.values()
    if counts["runs"] > before:
        counts.update({"graphs that ran", *[step[0].__name__ for step in body.steps]})


def test_what_is_inferred_is_true_of_every_run():
    counts = Counter()
    for number in range(GRAPHS):
        check(number, counts)
    least = {"graphs that ran": 0.6, "runs": 3, "empty runs": 0.2, "formulas": 15}
    least |= {"requirements": 0.1, "cond": 0.04, "while_loop": 0.04, "scan": 0.04}
    assert {name: counts[name] for name in least if counts[name] < least[name] * GRAPHS} == {}


def test_a_wrong_rule_is_caught(tmp_path):
    wrong = "override op sym_size.int(self: [*s]; dim: int) -> (out: int64[] = [max(s[dim], 1)])"
    (tmp_path / "wrong.shp").write_text(f'dialect torch\ndomain "aten"\n{wrong}')
    with pytest.raises(AssertionError, match=r"^(<Tensor|it requires|a run succeeded)"):
        for number in range(200):
            check(number, Counter(), [tmp_path])
