"""A table that counted positions look into must be long enough, as real runs show."""

import itertools

import numpy as np
import onnx.parser
import pytest

import shapewright

HEAD = """<ir_version: 9, opset_import: ["": 18]>
g (float[past] cache, float[batch, seq] x, float[6, 2] table) => (float[] y)
  <int64 zero = {0}, int64 one = {1}, int64 back = {-1}, int64[1] front = {0}> {
  shape = Shape (x)  n = Gather (shape, one)  start = Size (cache)  end = Add (start, n) """
POSITIONS = {
    "from the cache on": "r = Range (start, end, one)  p = Unsqueeze (r, front)",
    "moved": "r = Range (zero, n, one)  s = Add (start, r)  p = Expand (s, shape)",
    "backwards": "r = Range (end, start, back)  p = Cast <to = 6> (r)",
}


@pytest.mark.parametrize("positions", POSITIONS.values(), ids=POSITIONS)
def test_requires_is_met_exactly_where_onnxruntime_runs(positions):
    runtime = pytest.importorskip("onnxruntime")
    model = onnx.parser.parse_model(f"{HEAD} {positions}  y = Gather (table, p) }}")
    session = runtime.InferenceSession(model.SerializeToString())
    quiet = runtime.RunOptions()
    quiet.log_severity_level = 4
    requires = shapewright.infer(model).requires
    outcomes = set()
    for past, batch, seq in itertools.product(range(8), range(3), range(8)):
        shapes = {"cache": past, "x": (batch, seq), "table": (6, 2)}
        try:
            session.run(None, {k: np.zeros(s, np.float32) for k, s in shapes.items()}, quiet)
            runs = True
        except runtime.capi.onnxruntime_pybind11_state.InvalidArgument:
            runs = False
        outcomes.add(runs)
        assert runs == all(eval(c, {"past": past, "batch": batch, "seq": seq}) for c in requires)
    assert outcomes == {True, False}


@pytest.mark.parametrize(("overwrite", "longest"), [(False, 6), (True, 64)])
def test_positions_in_pytorch_count_until_they_are_overwritten(overwrite, longest):
    torch = pytest.importorskip("torch")

    class Positions(torch.nn.Module):
        def forward(self, x, table):
            positions = (torch.arange(x.shape[0]) + 2).unsqueeze(0)
            if overwrite:
                positions[0].clamp_(max=7)
            return torch.nn.functional.embedding(positions, table)

    free = ({0: torch.export.Dim("n", max=64)}, None)
    program = torch.export.export(
        Positions(), (torch.ones(3), torch.ones(8, 2)), None, dynamic_shapes=free
    )
    check = shapewright.infer(program, {"x": "[n]"}).check_range({"n": (2, 64)})
    assert check.valid["n"].max == longest
    assert program.module()(torch.ones(longest), torch.ones(8, 2)).shape == (1, longest, 2)
