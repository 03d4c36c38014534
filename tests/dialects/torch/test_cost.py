"""Multiply-adds against torch's own counter, and weights against the module's."""

import pytest
import torch
from torch import nn
from torch._higher_order_ops import scan, while_loop
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

import shapewright
from dialects.torch.programs import Calls, exported, input_shapes, saved, tensors

pytestmark = pytest.mark.filterwarnings("ignore")


def counted(module, inputs):
    """By module. torch counts neither its fused attention on the CPU nor oneDNN's LSTM."""
    unfused = sdpa_kernel(SDPBackend.MATH), torch.backends.mkldnn.flags(enabled=False)
    with unfused[0], unfused[1], FlopCounterMode(display=False) as counter:
        module(*inputs)
    return {name: sum(ops.values()) // 2 for name, ops in counter.get_flop_counts().items()}


def layers():
    def forward(self, image, words):
        x = self.vision(image).flatten(2).mT
        y = self.gru(self.lstm(words)[0])[0]
        y = F.scaled_dot_product_attention(y[:, None], x[:, None], x[:, None])[:, 0]
        y = torch.baddbmm(y, torch.einsum("bid,bjd->bij", y, x), x)
        return self.head(y @ self.tied.weight)

    convolutions = nn.Conv2d(2, 6, 3, 2, 1, groups=2), nn.ConvTranspose2d(6, 4, 2, 2)
    parts = {"vision": nn.Sequential(*convolutions, nn.BatchNorm2d(4))}
    parts |= {"lstm": nn.LSTM(3, 2, batch_first=True, bidirectional=True)}
    parts |= {"gru": nn.GRU(4, 4, batch_first=True), "head": nn.Linear(4, 4)}
    module = Calls(forward, **parts, tied=nn.Linear(4, 4, bias=False))
    module.tied.weight = module.head.weight
    return module, "n, 2, m, 6", "n, 2, 3"


def test_layers_of_each_kind():
    module, *specs = layers()
    program = exported(module, *specs)
    stored = [*module.parameters(), *module.buffers()]
    for model in (program, saved(program)):
        cost = shapewright.infer(model, input_shapes(specs)).cost()
        assert not cost.not_counted
        assert cost.total.parameters == sum(x.numel() for x in module.parameters())
        assert cost.total.weight_bytes == sum(x.nbytes for x in stored)
        for sizes in ({"n": 2, "m": 9}, {"n": 5, "m": 4}):
            theirs, ours = counted(module, tensors(specs, sizes)), cost.at(sizes)
            assert ours.total.macs == theirs["Global"]
            for scope in ("vision/0", "vision/1", "lstm", "gru", "head"):
                assert ours.by_scope()[scope].macs == theirs[f"Calls.{scope.replace('/', '.')}"]


def test_a_body_counts_as_often_as_it_runs_and_in_the_scope_of_its_caller():
    def forward(self, x):
        w = self.weight
        x = torch.cond(x.shape[0] > 4, lambda x: x @ w, lambda x: x.cos(), [x])
        _, x = while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, x @ w), (torch.tensor(0), x))
        with torch.no_grad():
            start = x[:1] @ w
        return scan(lambda state, row: (state @ w + row, row.sin()), start, x)[0]

    inner = Calls(forward, weight=nn.Parameter(torch.ones(4, 4), requires_grad=False))
    program = exported(Calls(lambda self, x: self.inner(x) @ x.T, inner=inner), "m, 4")
    cost = shapewright.infer(saved(program), {"x_0": "[m, 4]"}).cost()
    assert not cost.not_counted
    assert cost.by_scope().keys() == {"", "inner"}
    for m, branch in ((4, 0), (5, 1)):
        assert cost.at(m=m).by_scope()["inner"].macs == 16 * (m * (branch + 3 + 1) + 1)
