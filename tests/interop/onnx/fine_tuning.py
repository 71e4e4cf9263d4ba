"""Exports small PyTorch models with both exporters, and checks that `tinyml fit` ends where PyTorch's own SGD does.

Each model has something that an exporter merges, folds, renames or stores beside the parameters. The folders in
tests/fixtures/onnx_tuning are some of those that this writes.
"""

import argparse
import copy
import itertools
import math
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

LEARNING_RATE = 0.01  # That of `--optimizer sgd`.
STEPS = 20
LEFT_OUT = {
    *("lstm_dynamo", "gru_dynamo", "learned_state_dynamo"),  # The exporter fails on them.
    *("weight_norm_dynamo", "spectral_norm_dynamo"),  # The file has only the normalized kernel.
}


class Parts(nn.Module):
    """A function of the input and of named modules, parameters and buffers."""

    def __init__(self, function: Callable[..., Tensor], **parts: Any) -> None:
        super().__init__()
        self.function = function
        for name, part in parts.items():
            if isinstance(part, nn.Module | nn.Parameter):
                setattr(self, name, part)
            else:
                self.register_buffer(name, part)

    def forward(self, x: Tensor) -> Tensor:
        return self.function(self, x)


def parameter(*shape: int) -> nn.Parameter:
    return nn.Parameter(0.5 * torch.randn(shape))


def used_norm(norm: Any) -> Any:
    norm.running_mean.normal_(0, 0.3)
    norm.running_var.uniform_(0.5, 1.5)
    return norm


def sinusoids(length: int, width: int) -> Tensor:
    angles = torch.arange(length)[:, None] * torch.exp(torch.arange(0, width, 2) * -math.log(1e4) / width)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


def masked_attention(m: Any, x: Tensor) -> Tensor:
    scores = m.query(x) @ x.transpose(1, 2)
    return (scores.masked_fill(m.bias[:, : x.size(1), : x.size(1)] == 0, -1e9) + m.attn_bias).softmax(-1) @ x


def tied_linears() -> nn.Module:
    first, second = nn.Linear(4, 4), nn.Linear(4, 4)
    second.weight = first.weight
    return nn.Sequential(first, nn.Tanh(), second)


def tied_head(words: int = 6, width: int = 4) -> nn.Module:
    embed, head = nn.Embedding(words, width), nn.Linear(width, words, bias=False)
    embed.weight.data *= 2 / math.sqrt(width)
    head.weight = embed.weight
    return Parts(lambda m, x: m.head(m.embed((x.abs() * 2).clamp(0, 5).long()).tanh()), embed=embed, head=head)


def models() -> dict[str, tuple[nn.Module, tuple[int, ...]]]:
    def top() -> nn.Module:
        return nn.Linear(4, 2)

    def scaler() -> nn.Module:
        return Parts(lambda m, x: (x - m.mean) / m.std, mean=torch.rand(4), std=torch.rand(4) + 0.5)

    def frozen_norm(m: Any, x: Tensor) -> Tensor:
        scale = m.weight * (m.running_var + 1e-5).rsqrt()
        return x * scale + (m.bias - m.running_mean * scale)

    def copies() -> nn.Module:
        block = nn.Sequential(nn.Linear(4, 4), nn.Tanh())
        return nn.Sequential(block, copy.deepcopy(block))

    def rms_norm() -> nn.Module:
        return Parts(
            lambda m, x: m.scale * x * (x.square().mean(-1, True) + 1e-6).rsqrt(), scale=nn.Parameter(torch.ones(4))
        )

    def channel_scale() -> nn.Module:
        return Parts(lambda m, x: x + m.gamma[:, None, None] * x.tanh(), gamma=nn.Parameter(torch.full((2,), 0.5)))

    row, rows, image = (4,), (3, 4), (2, 4, 4)
    constant = torch.tensor([0.5, -1.0, 2.0, 0.3])
    encoder = nn.TransformerEncoderLayer(4, 2, 8, dropout=0, batch_first=True)
    statistics = {name: torch.rand(4) + 0.5 for name in ("weight", "bias", "running_mean", "running_var")}
    return {
        "buffers": (nn.Sequential(scaler(), top()), row),
        "unnamed_buffers": (
            Parts(lambda m, x: m.top((x - m.a) / m.b), a=torch.rand(4), b=torch.rand(4) + 0.5, top=top()),
            row,
        ),
        "image_buffers": (
            Parts(
                lambda m, x: m.conv((x - m.mean.view(1, -1, 1, 1)) / m.std[:, None, None]),
                mean=torch.rand(2),
                std=torch.rand(2) + 0.5,
                conv=nn.Conv2d(2, 2, 3),
            ),
            image,
        ),
        "literal": (Parts(lambda m, x: m.top(x * constant + torch.arange(4.0)), top=top()), row),
        "position_table": (
            Parts(lambda m, x: m.top(x + m.pe[:, : x.size(1)]), pe=sinusoids(8, 4)[None], top=top()),
            rows,
        ),
        "learned_positions": (
            Parts(lambda m, x: m.top((x + m.pos_embed).tanh()), pos_embed=parameter(1, 3, 4), top=top()),
            rows,
        ),
        "class_token": (
            Parts(
                lambda m, x: m.top(torch.cat([m.cls_token.expand(x.size(0), -1, -1), x], 1).cumsum(1)),
                cls_token=parameter(1, 1, 4),
                top=top(),
            ),
            rows,
        ),
        "masks": (
            Parts(
                masked_attention,
                bias=torch.ones(1, 5, 5).tril(),
                attn_bias=torch.full((3, 3), -2.0).triu(1),
                query=nn.Linear(4, 4),
            ),
            rows,
        ),
        "filter_buffer": (
            Parts(
                lambda m, x: nn.functional.conv2d(m.conv(x), m.blur, groups=2),
                blur=torch.full((2, 1, 2, 2), 0.25),
                conv=nn.Conv2d(2, 2, 1),
            ),
            image,
        ),
        "own_parameters": (
            Parts(lambda m, x: (x @ m.w + m.b).tanh() * m.gamma, w=parameter(4, 3), b=parameter(3), gamma=parameter(3)),
            row,
        ),
        "scalar_parameter": (
            Parts(lambda m, x: m.top(x) * m.temperature * 0.5, temperature=nn.Parameter(torch.tensor(1.5)), top=top()),
            row,
        ),
        "equal_norms": (nn.Sequential(nn.Linear(4, 4), nn.LayerNorm(4), nn.Linear(4, 4), nn.LayerNorm(4), top()), row),
        "equal_scales": (nn.Sequential(nn.Linear(4, 4), rms_norm(), nn.Linear(4, 4), rms_norm(), top()), row),
        "copied_layers": (copies(), row),
        "copied_layers_on_steps": (copies(), rows),
        "layer_used_twice": (Parts(lambda m, x: m.mix(m.mix(x).tanh()), mix=nn.Linear(4, 4)), row),
        "layer_used_twice_on_steps": (Parts(lambda m, x: m.mix(m.mix(x).tanh()), mix=nn.Linear(4, 4)), rows),
        "tied_linears": (tied_linears(), row),
        "tied_linears_on_steps": (tied_linears(), rows),
        "tied_head": (tied_head(), row),
        "fresh_batch_norm": (
            nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.BatchNorm1d(4), nn.Tanh(), nn.BatchNorm1d(4)),
            row,
        ),
        "used_batch_norm": (nn.Sequential(nn.Linear(4, 4), nn.Tanh(), used_norm(nn.BatchNorm1d(4)), top()), row),
        "norms_without_parameters": (
            nn.Sequential(
                nn.Conv2d(2, 2, 1),
                nn.InstanceNorm2d(2),
                nn.Tanh(),
                used_norm(nn.BatchNorm2d(2, affine=False)),
                nn.LayerNorm(4, elementwise_affine=False),
                top(),
            ),
            image,
        ),
        "group_norm": (nn.Sequential(nn.Conv2d(2, 4, 1), nn.GroupNorm(2, 4), nn.Tanh(), nn.GroupNorm(2, 4)), image),
        "frozen_norm": (nn.Sequential(nn.Linear(4, 4), Parts(frozen_norm, **statistics), top()), row),
        "no_biases": (nn.Sequential(nn.Conv2d(2, 2, 1, bias=False), nn.Tanh(), nn.Linear(4, 2, bias=False)), image),
        "prelu": (nn.Sequential(nn.Conv2d(2, 2, 1), nn.PReLU(2), nn.Conv2d(2, 2, 1), nn.PReLU(2), nn.PReLU()), image),
        "lstm": (Parts(lambda m, x: m.rnn(x)[0], rnn=nn.LSTM(4, 3, batch_first=True)), rows),
        "gru": (Parts(lambda m, x: m.rnn(x)[0], rnn=nn.GRU(4, 3, batch_first=True, bidirectional=True)), rows),
        "learned_state": (
            Parts(
                lambda m, x: m.rnn(x, m.h0.expand(-1, x.size(0), -1))[0],
                h0=parameter(1, 1, 3),
                rnn=nn.GRU(4, 3, batch_first=True),
            ),
            rows,
        ),
        "encoder": (nn.TransformerEncoder(encoder, 2, enable_nested_tensor=False), rows),
        "weight_norm": (nn.Sequential(nn.utils.parametrizations.weight_norm(nn.Linear(4, 4)), nn.Tanh(), top()), row),
        "spectral_norm": (nn.Sequential(nn.utils.spectral_norm(nn.Linear(4, 4)), nn.Tanh(), top()), row),
        "padded_embedding": (
            Parts(lambda m, x: m.top(m.embed(x.abs().long())), embed=nn.Embedding(6, 4, padding_idx=0), top=top()),
            row,
        ),
        "channel_scales": (
            nn.Sequential(nn.Conv2d(2, 2, 1), channel_scale(), nn.Conv2d(2, 2, 1), channel_scale()),
            image,
        ),
        "output_scaler": (
            Parts(lambda m, x: m.top(x) * m.y_std + m.y_mean, y_mean=torch.rand(2), y_std=torch.rand(2) + 1, top=top()),
            row,
        ),
        "input_scaler": (
            Parts(lambda m, x: m.top(x * m.scale + m.shift), scale=torch.rand(4), shift=torch.rand(4), top=top()),
            row,
        ),
        "large_tied_head": (tied_head(100, 90), row),
    }


def write_case(folder: Path, model: nn.Module, shape: tuple[int, ...], **options: Any) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    model = copy.deepcopy(model).eval()
    x = torch.randn(5, *shape)
    torch.onnx.export(model, (x,), folder / "model.onnx", input_names=["x"], verbose=False, **options)
    saved = onnx.load(folder / "model.onnx")
    for node in saved.graph.node:  # Stack traces have local paths.
        kept = [entry for entry in node.metadata_props if not entry.key.endswith("stack_trace")]
        del node.metadata_props[:]
        node.metadata_props.extend(kept)
    onnx.save(saved, folder / "model.onnx")

    before = model(x).detach()
    target = torch.randn_like(before)
    optimizer = torch.optim.SGD(model.parameters(), LEARNING_RATE)
    for _ in range(STEPS):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x), target).backward()
        optimizer.step()
    arrays = {"input": x, "output": before, "target": target, "trained_output": model(x).detach()}
    np.savez(folder / "values.npz", **{name: array.contiguous().numpy() for name, array in arrays.items()})


def error_of(tinyml: str, folder: Path) -> float:
    """Half of the steps are taken on a copy that tinyml has saved, and ONNX Runtime runs the result."""
    values = np.load(folder / "values.npz")
    with tempfile.TemporaryDirectory() as scratch:
        options = ["--optimizer=sgd", "--loss=mse", "--no-shuffle", f"--epochs={STEPS // 2}", "--batch-size=5"]
        for name in ("input", "target"):
            np.save(f"{scratch}/{name}.npy", values[name])
            options.append(f"--{name}={scratch}/{name}.npy")
        files = [folder / "model.onnx", f"{scratch}/half.onnx", f"{scratch}/whole.onnx"]
        for source, result in itertools.pairwise(files):
            subprocess.run([tinyml, "fit", source, *options, f"--save={result}"], check=True, stdout=subprocess.DEVNULL)
        onnx.checker.check_model(files[-1])
        outputs = onnxruntime.InferenceSession(files[-1]).run(None, {"x": values["input"]})
    return float(np.abs(outputs[0] - values["trained_output"]).max())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tinyml", help="the tinyml program")
    parser.add_argument("folder", type=Path, help="where the cases are written, unless they are there already")
    parser.add_argument("--only", default=".", help="a regular expression on the names of the cases")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.backends.mha.set_fastpath_enabled(False)  # Its fused op has no ONNX form.
    exporters: dict[str, dict[str, Any]] = {
        "script": {"dynamo": False, "opset_version": 18, "dynamic_axes": {"x": {0: "batch"}}},
        "dynamo": {"dynamo": True, "external_data": False},
    }
    errors = {}
    for (name, (model, shape)), (exporter, options) in itertools.product(models().items(), exporters.items()):
        folder = args.folder / f"{name}_{exporter}"
        if not re.search(args.only, folder.name) or folder.name in LEFT_OUT:
            continue
        if not (folder / "values.npz").exists():
            write_case(folder, model, shape, **options)
        errors[folder.name] = error_of(args.tinyml, folder)
    failed = [f"{name}: off by {error:.2g}" for name, error in errors.items() if not error < 2e-5]
    print(*failed, f"{len(errors) - len(failed)} passed, {len(failed)} failed", sep="\n")
    return int(bool(failed) or not errors)


if __name__ == "__main__":
    sys.exit(main())
