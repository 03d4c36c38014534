"""The rules on the calls that torch's own tests make, and on those that these decompose into.

OP_SAMPLES sets how many are taken of each op and dtype. Without it, nothing runs.
"""

import contextlib
import dataclasses
import itertools
import os

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

import shapewright
from dialects.torch.random_programs import CODES, Body, Value, archive
from shapewright.dialects.torch.arguments import op_name

SAMPLES = int(os.environ.get("OP_SAMPLES", "0"))
PLAIN = (type(None), bool, int, float, str)
RULES = shapewright.load_rules("torch")


@dataclasses.dataclass
class Outline:
    dtype: torch.dtype
    shape: torch.Size

    def empty(self):
        return torch.empty(self.shape, dtype=self.dtype, device="meta")


class Recorder(TorchDispatchMode):
    """In inference mode it sees each op before that is decomposed, as `torch.export` does."""

    def __init__(self):
        super().__init__()
        self.table, self.calls = torch.export.default_decompositions().materialize(), {}

    def __torch_dispatch__(self, op, types, given=(), named=None):
        named = named or {}
        call = tree_map(without_data, (given, named))
        is_new = (key := f"{op}{call}") not in self.calls
        if is_new and op in self.table and not op._schema.is_mutable:
            with contextlib.suppress(Exception), self:
                self.table[op](*given, **named)
        results = op(*given, **named)
        self.calls[key] = op, *call, tree_leaves(tree_map(without_data, results))
        return results


def without_data(x):
    """What a case cannot hold becomes `...`."""
    if torch.is_tensor(x) and x.layout == torch.strided and x.dtype in CODES:
        return Outline(x.dtype, x.shape)
    if isinstance(x, torch.device | torch.layout | torch.memory_format):
        return None
    return x if type(x) in PLAIN or (type(x) is torch.dtype and x in CODES) else ...


def recorded():
    from torch.testing._internal.common_methods_invocations import op_db

    recorder = Recorder()
    for info, dtype in itertools.product(op_db, (torch.float32, torch.bfloat16, torch.int32)):
        with contextlib.suppress(Exception):
            samples = info.sample_inputs("cpu", dtype) if dtype in info.dtypes else ()
            for sample in list(itertools.islice(samples, SAMPLES)):
                with contextlib.suppress(Exception), torch.inference_mode(), recorder:
                    info(sample.input, *sample.args, **sample.kwargs)
    return recorder.calls


def fault(op, given, named, results):
    """What the rule says of one call that is false."""
    body = Body([])

    def parameter(x):
        if type(x) is not Outline:
            return x
        body.parameters.append(Value(f"x{len(body.parameters)}", x.empty()))
        return body.parameters[-1]

    outputs = [
        Value(f"y{i}", x.empty()) if type(x) is Outline else None for i, x in enumerate(results)
    ]
    body.steps.append((op, *tree_map(parameter, (given, named)), outputs))
    shapes = {name: list(x.shape) for name, x in body.parameters}
    result = shapewright.infer(archive(body), shapes, rules=RULES)
    for name, real in filter(None, outputs):
        ours = result[name]
        axes = zip(ours.shape or (), real.shape, strict=False)
        if (
            ours.dtype not in (None, str(real.dtype).removeprefix("torch."))
            or (ours.shape is not None and len(ours.shape) != real.ndim)
            or any(type(said) is int and said != size for said, size in axes)
        ):
            return f"{ours!r} is {real.dtype}{list(real.shape)}"
    return result.errors[0].message if result.errors else None


def is_checked(op, given, named, results):
    """A batch norm of nothing has a quirk."""
    is_plain = ... not in tree_leaves((given, named))
    is_quirk = op is torch.ops.aten.batch_norm.default and given[0].shape == (0,)
    return op_name(str(op)) in RULES and is_plain and not is_quirk


@pytest.mark.skipif(not SAMPLES, reason="OP_SAMPLES is not set")
@pytest.mark.filterwarnings("ignore")
def test_no_rule_contradicts_a_call():
    calls = {key: call for key, call in recorded().items() if is_checked(*call)}
    faults = {call[0]: f"{key}: {found}" for key, call in calls.items() if (found := fault(*call))}
    ops = {call[0] for call in calls.values()}
    print(f"{len(calls):,} calls of {len(ops)} ops")
    assert len(ops) > 500
    assert not faults, "\n".join(faults.values())
