"""Tiny models of many kinds. Each function gives a module and the specs of its inputs."""

import torch
from torch import nn
from torch._higher_order_ops import scan, while_loop
from torch._higher_order_ops.map import map as mapped
from torch.nn import functional as F
from torch.nn.attention.flex_attention import flex_attention

from dialects.torch.programs import Calls

ARCHITECTURES = {}


def architecture(function):
    ARCHITECTURES[function.__name__] = function
    return function


def chained(*layers):
    return Calls(lambda self, x: self.layers(x), layers=nn.Sequential(*layers))


@architecture
def transformer():
    def forward(self, source, target):
        mask = nn.Transformer.generate_square_subsequent_mask(target.shape[1])
        padding = {"src_key_padding_mask": source == 0, "memory_key_padding_mask": source == 0}
        words = self.embed(source), self.embed(target)
        return self.body(*words, tgt_mask=mask, tgt_is_causal=True, **padding).log_softmax(-1)

    body = nn.Transformer(8, 2, 1, 1, 16, batch_first=True, norm_first=True)
    return Calls(forward, embed=nn.Embedding(9, 8), body=body), "int n, m", "int n, k"


@architecture
def attention_with_weights():
    layer = nn.MultiheadAttention(8, 2, add_bias_kv=True, add_zero_attn=True, kdim=4, vdim=4)
    return Calls(lambda self, q, kv: self.layer(q, kv, kv), layer=layer), "m, n, 8", "k, n, 4"


@architecture
def rotary_attention():
    def rotated(x, start):
        places = torch.arange(start, start + x.shape[2])
        angles = torch.outer(places, 1 / 100 ** (torch.arange(0, 4, 2) / 4))
        pairs = torch.view_as_complex(x.unflatten(-1, (-1, 2)))
        return torch.view_as_real(pairs * torch.polar(torch.ones_like(angles), angles)).flatten(3)

    def forward(self, x, cache):
        parts = self.project(self.norm(x)).split([8, 4], -1)
        query, key = (part.unflatten(-1, (-1, 4)).transpose(1, 2) for part in parts)
        past = cache.shape[2]
        keys = torch.cat([cache, rotated(key, past)], 2)
        mask = torch.ones(x.shape[1], keys.shape[2], dtype=torch.bool).tril(past)
        y = F.scaled_dot_product_attention(rotated(query, past), keys, keys, mask, enable_gqa=True)
        return y.transpose(1, 2).flatten(2)[:, -1:], keys

    return Calls(forward, norm=nn.RMSNorm(8), project=nn.Linear(8, 12)), "n, m, 8", "n, 1, k, 4"


@architecture
def windowed_attention():
    def forward(self, x):
        batch, h, w, c = x.shape
        x = F.pad(x, (0, 0, 0, -w % 2, 0, -h % 2)).roll((-1, -1), (1, 2))
        rows, columns = x.shape[1] // 2, x.shape[2] // 2
        windows = x.view(batch, rows, 2, columns, 2, c).transpose(2, 3).reshape(-1, 4, c)
        q, k, v = self.project(windows).chunk(3, -1)
        y = torch.einsum("bid,bjd->bij", q, k).softmax(-1) @ v
        y = y.view(batch, rows, columns, 2, 2, c).transpose(2, 3).reshape(x.shape)
        return y[:, :h, :w]

    return Calls(forward, project=nn.Linear(4, 12)), "n, m, k, 4"


@architecture
def flexible_attention():
    def forward(self, q, kv):
        return flex_attention(q, kv, kv, lambda score, b, h, i, j: score + i - j).sum(1)

    return Calls(forward), "n, 2, m, 16", "n, 2, k, 16"


@architecture
def experts():
    def forward(self, x):
        flat = x.flatten(0, 1)
        weights, picks = self.gate(flat).softmax(-1).topk(2)
        out = torch.zeros_like(flat)
        for expert, mask in zip(self.experts, F.one_hot(picks, 3).permute(2, 1, 0), strict=True):
            slots, rows = torch.where(mask)
            out.index_add_(0, rows, expert(flat[rows]) * weights[rows, slots, None])
        order = picks.flatten().argsort()
        load = picks.flatten().bincount(minlength=3)
        return out.view_as(x), flat.repeat_interleave(2, 0)[order], load

    layers = nn.ModuleList([nn.Linear(4, 4) for _ in range(3)])
    return Calls(forward, gate=nn.Linear(4, 3), experts=layers), "n, m, 4"


@architecture
def recurrent():
    def forward(self, x):
        y, (h, _) = self.lstm(x)
        y, _ = self.rnn(self.gru(y)[0])
        state, _ = self.lstm_cell(y[:, -1])
        return self.gru_cell(state), h

    parts = {
        "lstm": nn.LSTM(3, 4, 2, batch_first=True, bidirectional=True, proj_size=2),
        "gru": nn.GRU(4, 3, batch_first=True),
        "rnn": nn.RNN(3, 2, batch_first=True),
        "lstm_cell": nn.LSTMCell(2, 3),
        "gru_cell": nn.GRUCell(3, 2),
    }
    return Calls(forward, **parts), "n, 2, 3"


@architecture
def convolutional_1d():
    return chained(
        nn.utils.parametrizations.weight_norm(nn.Conv1d(2, 4, 5, 2, 2, padding_mode="reflect")),
        nn.GLU(1),
        nn.Conv1d(2, 4, 4, padding="same", dilation=2, groups=2),
        nn.BatchNorm1d(4),
        nn.AvgPool1d(3, 2, 1),
        nn.ConvTranspose1d(4, 2, 4, 3, 1, 1),
        nn.InstanceNorm1d(2),
        nn.LPPool1d(2, 2),
        nn.Upsample(scale_factor=2, mode="linear"),
        nn.AdaptiveAvgPool1d(1),
    ), "n, 2, 3 * m + k"


@architecture
def convolutional_2d():
    return chained(
        nn.Conv2d(3, 8, 3, 2, 1, padding_mode="circular"),
        nn.GroupNorm(2, 8),
        nn.PReLU(8),
        nn.PixelShuffle(2),
        nn.AvgPool2d(3, 2, 1, ceil_mode=True),
        nn.ConvTranspose2d(2, 4, 3, 2),
        nn.LocalResponseNorm(2),
        nn.Hardswish(inplace=True),
        nn.ChannelShuffle(2),
        nn.Upsample(scale_factor=1.5, mode="bicubic"),
        nn.ReplicationPad2d(1),
        nn.Unfold(3, stride=2),
    ), "n, 3, m + 8, k + 8"


@architecture
def convolutional_3d():
    return chained(
        nn.Conv3d(1, 2, 3, (1, 2, 2), 1),
        nn.BatchNorm3d(2),
        nn.MaxPool3d((1, 2, 2)),
        nn.ConvTranspose3d(2, 2, 2, 2),
        nn.Upsample(scale_factor=2, mode="trilinear"),
        nn.AvgPool3d(2),
        nn.Dropout3d(),
        nn.AdaptiveAvgPool3d((None, 1, 1)),
        nn.Flatten(),
    ), "n, 1, m, k + 8, 8"


@architecture
def audio():
    def forward(self, wave):
        window = torch.hann_window(16)
        spectrum = torch.stft(wave, 16, 4, window=window, return_complex=True)
        mel = (spectrum.abs().pow(2).mT @ self.filters).clamp(min=1e-5).log10()
        frames = torch.fft.rfft(wave.unfold(1, 16, 8) * window)
        echo = torch.fft.irfft(torch.fft.rfft(wave, 2 * wave.shape[1]))[:, : wave.shape[1]]
        masked = torch.polar(spectrum.abs().sigmoid(), spectrum.angle())
        return torch.maximum(mel, mel.max() - 8).diff(dim=1), frames, echo, masked

    return Calls(forward, filters=nn.Parameter(torch.rand(9, 5))), "n, 8 * m + k + 16"


@architecture
def detection():
    def forward(self, image):
        maps = self.head(image)
        ys, xs = torch.meshgrid(*map(torch.arange, maps.shape[2:]), indexing="ij")
        rows = maps.flatten(2).transpose(1, 2).clone()
        rows[..., :2] += torch.stack([xs, ys], -1).view(1, -1, 2)
        scores, best = rows[..., 4].topk(4)
        boxes = rows.gather(1, best[..., None].expand(-1, -1, 4))
        kept = boxes[scores > scores.mean()]
        overlap = torch.min(kept[:, None, 2:], kept[:, 2:]).clamp(min=0).prod(-1)
        grid = F.affine_grid(boxes[:, :2, :3], [image.shape[0], 3, 2, 2], align_corners=False)
        crops = F.grid_sample(image, grid, align_corners=False)
        own = rows[torch.arange(rows.shape[0]), best[:, 0]]
        return overlap.triu(1), crops, own, best.unique(), torch.cdist(boxes, rows[..., :4])

    return Calls(forward, head=nn.Conv2d(3, 5, 3, 2, 1)), "n, 3, m + 4, k + 4"


@architecture
def recommender():
    def forward(self, ids, dense):
        bags = self.bag(ids)
        stacked = torch.stack([bags, dense, self.cross(bags, dense)], 1)
        rows, columns = torch.tril_indices(3, 3, -1)
        pairs = torch.bmm(stacked, stacked.mT)[:, rows, columns]
        buckets = torch.bucketize(dense, torch.linspace(-1, 1, 4))
        loss = F.cross_entropy(pairs, ids[:, 0] - 1, label_smoothing=0.1)
        return F.normalize(pairs), F.cosine_similarity(bags, dense), buckets, loss

    parts = {"bag": nn.EmbeddingBag(9, 4), "cross": nn.Bilinear(4, 4, 4)}
    return Calls(forward, **parts), "int n, m", "n, 4"


@architecture
def message_passing():
    def forward(self, nodes, edges):
        loops = torch.arange(nodes.shape[0]).repeat(2, 1)
        source, target = torch.cat([edges - 1, loops], 1)
        messages = self.layer(nodes).index_select(0, source)
        index = target[:, None].expand_as(messages)
        top = torch.zeros_like(nodes).scatter_reduce(0, index, messages, "amax")
        degree = nodes.new_zeros(nodes.shape[0]).scatter_add_(0, target, messages[:, 0])
        return top / degree[:, None], torch.linalg.svdvals(top), torch.linalg.eigh(top.T @ top)[1]

    return Calls(forward, layer=nn.Linear(4, 4)), "m + 3, 4", "int 2, k"


@architecture
def durations():
    def forward(self, x, lengths):
        longest = lengths.max().item()
        torch._check(longest >= 1)
        mask = torch.arange(longest) < lengths[:, None]
        frames = x.repeat_interleave(lengths, 0)
        return mask, frames.cumsum(0), F.pad(x, (0, 0, 0, longest)), x.masked_select(x > 0)

    return Calls(forward), "m, 4", "int m"


@architecture
def control_flow():
    def forward(self, x):
        x = torch.cond(x.shape[0] > 2, lambda x: self.layer(x), lambda x: x.cos(), [x])
        short = torch.cond(x.sum() > 0, lambda x: x[:1].clone(), lambda x: x.repeat(2, 1, 1), [x])
        _, y = while_loop(
            lambda i, y: i < 3, lambda i, y: (i + 1, self.layer(y)), (torch.tensor(0), x)
        )
        return short, y

    return Calls(forward, layer=nn.Linear(4, 4).requires_grad_(False)), "n, m, 4"


@architecture
def scans():
    def forward(self, x):
        def step(state, row):
            state = self.layer(state) + row
            return state, state.sum(-1)

        last, sums = scan(step, torch.zeros_like(x[0]), x)
        return last, sums, mapped(lambda row, last: row @ last.T, x, last)

    return Calls(forward, layer=nn.Linear(4, 4).requires_grad_(False)), "m, n, 4"


@architecture
def vectorised():
    def forward(self, x):
        places = torch.arange(x.shape[1])
        causal = torch.vmap(torch.vmap(lambda i, j: i >= j, (None, 0)), (0, None))(places, places)
        return (x @ x.mT).where(causal, 0)

    return Calls(forward), "n, m, 4"


@architecture
def wrappers():
    def forward(self, x):
        with torch.no_grad():
            scale = x.abs().amax(-1, keepdim=True)
        with torch.autocast("cpu", torch.bfloat16):
            y = self.layer(x / scale)
            with torch.autocast("cpu", enabled=False):
                exact = x @ x.mT
            y = F.scaled_dot_product_attention(y, y, x).softmax(-1)
            loss = F.mse_loss(y, x)
        return y * 2, exact, loss, torch.cat([y, x])

    return Calls(forward, layer=nn.Linear(4, 4)), "n, m, 4"
