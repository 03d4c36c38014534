"""An op from `torch.library` gets a rule, which is checked against its kernel."""

import runpy

import shapewright
from dialects.torch.programs import Calls, edited, exported, forget_records, saved

LIBRARY = """
import torch

@torch.library.custom_op("signal::decimate", mutates_args=())
def decimate(x: torch.Tensor, factor: int) -> torch.Tensor:
    return x[..., ::factor].clone()
"""
RULE = """dialect torch
domain "signal"

op decimate(x: T[*batch, n]; factor: int >= 1) -> (y: T[*batch, ceildiv(n, factor)]) {
  declare macs = prod(y.shape)
}
"""


def test_its_rule_gives_its_shapes_and_its_cost(tmp_path):
    (tmp_path / "ops.py").write_text(LIBRARY)
    (tmp_path / "ops.shp").write_text(RULE)
    op = runpy.run_path(str(tmp_path / "ops.py"))["decimate"]
    op.register_fake(lambda x, factor: x[..., ::factor].clone())
    program = exported(Calls(lambda self, x: op(x, 2)), "n, k")
    data = edited(saved(program), forget_records)

    assert shapewright.infer(data)["decimate"].shape is None
    result = shapewright.infer(data, {"x_0": "[n, k]"}, rules=[tmp_path / "ops.shp"])
    assert str(result["decimate"]) == "float32[n, (k + 1) // 2]"
    assert result.cost({"n": 2, "k": 5}).total.macs == 6


def test_verify_runs_its_kernel(run, tmp_path):
    twin = LIBRARY.replace("decimate", "thin")
    wrong = "op thin(x: T[*batch, n]; factor: int >= 1) -> (y: T[*batch, n // factor])"
    (tmp_path / "ops.py").write_text(LIBRARY + twin)
    (tmp_path / "ops.shp").write_text(RULE + wrong)
    options = "--load-library", tmp_path / "ops.py", "--examples", 10
    result = run("verify", tmp_path / "ops.shp", *options)
    statuses = [line.split()[:2] for line in result.output.splitlines() if line.startswith("sig")]
    assert statuses == [["signal.decimate", "passed"], ["signal.thin", "failed"]]
    assert "the shape of output 0 is wrong" in result.output
