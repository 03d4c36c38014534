"""Random whole graphs are inferred once, and then run in LiteRT at several sizes.

GRAPHS sets how many there are, and GRAPHS_SEED picks other ones.
"""

import contextlib
import faulthandler
import multiprocessing
import os
import signal
from collections import Counter
from random import Random

import pytest

import shapewright
from dialects.tflite.graph_writer import TfliteWriter
from dialects.tflite.models import running
from graphs.growing import grow
from graphs.judging import Judge, Seen, feeds

GRAPHS = int(os.environ.get("GRAPHS", "25"))
SEED = int(os.environ.get("GRAPHS_SEED", "0"))
TRIES, RUNS = 16, 6


def observe(model, names, trials, line):
    """Sends the tensors of each run that succeeds."""
    faulthandler.disable()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    signal.setitimer(signal.ITIMER_PROF, 0.5)
    for named, arrays in trials:
        try:
            runtime = running(model, arrays)
        except (RuntimeError, ValueError):
            continue
        seen = []
        for each in runtime.get_tensor_details():
            shape = tuple(each["shape"].tolist())
            if each["name"] in names and 0 in shape:
                seen.append(Seen(each["name"], each["dtype"]().dtype.name, shape))
            elif each["name"] in names:
                seen.append(Seen.of(each["name"], runtime.get_tensor(each["index"])))
        line.send((named, seen))


def runs(model, names, trials):
    """A kernel may end its process where it should fail, so they have one of their own."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    arguments = (model, names, trials, theirs)
    process = multiprocessing.get_context("fork").Process(target=observe, args=arguments)
    process.start()
    theirs.close()
    found = []
    with ours, contextlib.suppress(EOFError):
        while len(found) < RUNS:
            found.append(ours.recv())
    process.kill()
    process.join()
    return found


def check(number, counts, rules=()):
    random = Random(f"{SEED} {number}")
    writer = TfliteWriter(random)
    inputs = grow(writer, random)
    writer.main.table.outputs = [i for op in writer.main.table.operators for i in op.outputs]
    model = writer.builder.serialized()
    shapes = {each.name: None if each.hidden else each.axes for each in inputs}
    result = shapewright.infer(model, shapes, rules=rules)
    judge = Judge(result, counts)
    found = runs(model, set(result), list(feeds(inputs, random, "int32", TRIES)))
    for named, seen in found:
        fault = next(judge.faults(named, seen), None)
        assert not fault, f"{fault}\nin graph {number}, at {named}"
    counts.update([*writer.ops, "graphs that ran"] if found else ())


def test_what_is_inferred_is_true_of_every_run():
    counts = Counter()
    for number in range(GRAPHS):
        check(number, counts)
    least = {"graphs that ran": 0.4, "runs": 2, "formulas": 15, "requirements": 0.1}
    least |= {"WHILE": 0.04, "IF": 0.04}
    assert {name: counts[name] for name in least if counts[name] < least[name] * GRAPHS} == {}


def test_a_wrong_rule_is_caught(tmp_path):
    wrong = "override op SHAPE(input: [*s]) -> (output: int32[len(s)] = [max(n, 1) for n in s])"
    (tmp_path / "wrong.shp").write_text(f"dialect tflite\n{wrong}")
    with pytest.raises(AssertionError, match=r"^(<Tensor|it requires|a run succeeded)"):
        for number in range(200):
            check(number, Counter(), [tmp_path])
