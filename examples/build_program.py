"""Writes the example PyTorch program, with seeded random weights. Needs the `torch` extra."""

from pathlib import Path

import torch
from torch import nn


class Tagger(nn.Module):
    """Scores a word for each pair of tokens, with the weights of its embedding."""

    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(50, 8)
        self.pairs = nn.Conv1d(8, 8, kernel_size=2, stride=2)
        self.encoder = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.head = nn.Linear(8, 50, bias=False)
        self.head.weight = self.words.weight

    def forward(self, tokens, weights):
        x = self.words(tokens) * weights[..., None]
        return self.head(self.encoder(self.pairs(x.mT).mT))


if __name__ == "__main__":
    torch.manual_seed(0)
    axes = {0: torch.export.Dim("batch"), 1: 2 * torch.export.Dim("pairs", max=32)}
    inputs = torch.zeros(3, 10, dtype=torch.int64), torch.ones(3, 10)
    program = torch.export.export(Tagger().eval(), inputs, dynamic_shapes=(axes, axes))
    for node in program.graph.nodes:
        # These hold the paths of source files.
        node.meta.pop("stack_trace", None)
        node.meta.pop("from_node", None)
    torch.export.save(program, Path(__file__).with_name("tagger.pt2"))
