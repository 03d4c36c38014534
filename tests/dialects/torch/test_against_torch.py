"""Exported models are inferred without their records, and then run node by node.

ARCHITECTURES=all takes every model, before and after decomposition.
"""

import os
from collections import Counter

import pytest
import torch
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

import shapewright
from dialects.torch.architectures import ARCHITECTURES
from dialects.torch.programs import (
    TRACED,
    edited,
    exported,
    forget_records,
    input_shapes,
    observed,
    saved,
    tensors,
)
from graphs.judging import Judge

CASES = [("experts", False), ("wrappers", False)]
if os.environ.get("ARCHITECTURES") == "all":
    CASES = [(name, is_core) for name in ARCHITECTURES for is_core in (False, True)]
SIZES = [TRACED, {"n": 2, "m": 9, "k": 11}, {"n": 4, "m": 6, "k": 8}, {"n": 1, "m": 7, "k": 3}]
UNSAVED = {"flexible_attention"}
"""torch cannot serialize them."""

pytestmark = pytest.mark.filterwarnings("ignore")


def follows_from_the_inputs(node):
    """An embedding bag's other results depend on strides."""
    value = node.meta.get("val")
    is_spare = any("embedding_bag" in x.name for x in node.all_input_nodes) and not node.users
    return torch.is_tensor(value) and not free_unbacked_symbols(value.shape) and not is_spare


@pytest.mark.parametrize(("name", "is_core"), CASES)
def test_every_shape_is_right_and_resolved(name, is_core):
    torch.manual_seed(0)
    module, *specs = ARCHITECTURES[name]()
    program = exported(module, *specs)
    program = program.run_decompositions() if is_core else program
    in_memory = shapewright.infer(program, input_shapes(specs))
    blank = program if name in UNSAVED else edited(saved(program), forget_records)
    result = shapewright.infer(blank, input_shapes(specs))
    assert not result.warnings
    assert not in_memory.warnings
    assert {key: str(in_memory[key]) for key in result.outputs} == {
        key: str(result[key]) for key in result.outputs
    }

    counts, checked = Counter(), program.module()
    for sizes in SIZES:
        inputs = tensors(specs, sizes)
        try:
            checked(*inputs)
        except AssertionError:
            continue  # A guard fails.
        found = observed(program, inputs)
        assert not list(Judge(result, counts).faults(sizes, found))
        real = {each.name: each for each in found}
        for node in filter(follows_from_the_inputs, program.graph.nodes):
            ours = result[node.name]
            assert (node.name, ours.dtype, ours.shape.evaluate(sizes)) == real[node.name][:3]
    assert counts["runs"] >= 2


def test_every_op_of_core_aten_has_a_rule():
    core = set()
    for name in torch._C._dispatch_get_all_op_names():
        packet, _, overload = name.removeprefix("aten::").partition(".")
        if name.startswith("aten::"):
            op = getattr(getattr(torch.ops.aten, packet), overload or "default")
            core |= {name.replace("::", ".")} if torch.Tag.core in op.tags else set()
    assert len(core) > 150
    assert core - set(shapewright.load_rules("torch")) == set()


def test_every_rule_of_an_op_that_autocast_changes_takes_its_dtype():
    """Joining promotes with or without autocast."""
    rules = shapewright.load_rules("torch")
    names = torch._C._dispatch_get_registrations_for_dispatch_key("AutocastCPU")
    ops = {name.replace("::", ".") for name in names} & set(rules)
    unaware = {
        op for op in ops if "autocast" not in [a.name for a in rules.find(op, None).rule.attributes]
    }
    ranks = {"aten.linalg_matrix_rank", "aten.linalg_matrix_rank.atol_rtol_float"}
    assert unaware == {"aten.cat", "aten.stack", *ranks}
