"""Exports PyTorch models to ONNX, each into a folder with inputs and with ONNX Runtime's outputs.

`full` writes ResNet-18, MobileNetV3 and a transformer encoder, with both of PyTorch's exporters.
`small` writes the files in tests/fixtures/onnx_files.
"""

import argparse
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from architectures import ENCODER, MOBILENET_V3_SMALL, RESNET_18, squeezed
from torch import Tensor, nn


def conv_norm(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1, bias: bool = False) -> nn.Module:
    norm = nn.BatchNorm2d(outputs)
    norm.running_mean.normal_(0, 0.1)
    norm.running_var.uniform_(0.5, 1.5)
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=bias)
    nn.init.kaiming_normal_(conv.weight)
    return nn.Sequential(conv, norm)


class Composed(nn.Module):
    """A function of the inputs and of named modules."""

    def __init__(self, function: Callable[..., Any], **parts: nn.Module) -> None:
        super().__init__()
        self.function = function
        for name, part in parts.items():
            self.add_module(name, part)

    def forward(self, x: Tensor) -> Any:
        return self.function(self, x)


def basic_block(inputs: int, outputs: int, stride: int) -> nn.Module:
    main = nn.Sequential(conv_norm(inputs, outputs, 3, stride), nn.ReLU(), conv_norm(outputs, outputs, 3))
    # Folding batch norms, onnxscript 0.5.6 gives one bias to two convolutions that have none and read the same input.
    skip = nn.Identity() if stride == 1 else conv_norm(inputs, outputs, 1, stride, bias=True)
    return Composed(lambda m, x: torch.relu(m.main(x) + m.skip(x)), main=main, skip=skip)


def resnet_18() -> nn.Module:
    stem = [conv_norm(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    blocks = [basic_block(*block) for block in RESNET_18]
    return nn.Sequential(*stem, *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000))


def inverted_block(
    inputs: int, size: int, wide: int, outputs: int, excites: bool, hard: bool, stride: int
) -> nn.Module:
    activation = nn.Hardswish if hard else nn.ReLU
    parts = [] if wide == inputs else [conv_norm(inputs, wide, 1), activation()]
    parts += [conv_norm(wide, wide, size, stride, wide), activation()]
    if excites:
        narrow = squeezed(wide)
        gate = [nn.AdaptiveAvgPool2d(1), nn.Conv2d(wide, narrow, 1), nn.ReLU(), nn.Conv2d(narrow, wide, 1)]
        parts.append(Composed(lambda m, x: m.gate(x) * x, gate=nn.Sequential(*gate, nn.Hardsigmoid())))
    main = nn.Sequential(*parts, conv_norm(wide, outputs, 1))
    return Composed(lambda m, x: m.main(x) + x, main=main) if stride == 1 and inputs == outputs else main


def mobilenet_v3() -> nn.Module:
    blocks = [inverted_block(*block) for block in MOBILENET_V3_SMALL]
    top = [conv_norm(96, 576, 1), nn.Hardswish(), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    head = [nn.Linear(576, 1024), nn.Hardswish(), nn.Linear(1024, 1000)]
    return nn.Sequential(conv_norm(3, 16, 3, 2), nn.Hardswish(), *blocks, *top, *head)


def encoder(layers: int, width: int, heads: int, hidden: int) -> nn.Module:
    return nn.Sequential(
        *(nn.TransformerEncoderLayer(width, heads, hidden, activation="gelu", batch_first=True) for _ in range(layers))
    )


def export(folder: Path, model: Any, example: Tensor, x: Tensor, **options: Any) -> None:
    """Traces with `example`, and stores the outputs for `x`."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "model.onnx"
    for weight in model.parameters():  # No two are equal, as after training; exporters merge those that are.
        weight.data += 0.01 * torch.randn_like(weight)
    torch.onnx.export(model.eval(), (example,), path, input_names=["x"], verbose=False, **options)
    saved = onnx.load(path, load_external_data=False)
    graph = saved.graph
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]  # Stack traces, with local paths.
    path.write_bytes(saved.SerializeToString())
    outputs = onnxruntime.InferenceSession(path).run(None, {"x": x.numpy()})
    np.savez(folder / "values.npz", input_0=x.numpy(), **{f"output_{i}": y for i, y in enumerate(outputs)})
    for y in outputs:
        np.testing.assert_allclose(y, model(x).detach().numpy(), atol=1e-3 * np.abs(y).max())


def write_full(root: Path) -> None:
    layers, width, heads, hidden, length = ENCODER
    for name, model, shape in (
        ("resnet_18", resnet_18(), (3, 224, 224)),
        ("mobilenet_v3", mobilenet_v3(), (3, 224, 224)),
        ("encoder", encoder(layers, width, heads, hidden), (length, width)),
    ):
        x = torch.randn(2, *shape)
        export(root / f"{name}_dynamo", model, x, x, dynamo=True, dynamic_shapes=({0: "batch"},))
        export(root / f"{name}_script", model, x, x, dynamo=False, opset_version=17, dynamic_axes={"x": {0: "batch"}})


class Halving(nn.Module):
    """A loop and a branch that depend on the values."""

    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Linear(4, 4)

    def forward(self, x: Tensor) -> Tensor:
        while bool(x.abs().max() > 1):
            x = self.mix(x) * 0.5
        return x + 1 if bool(x.sum() > 0) else x - 1


class Collecting(nn.Module):
    """A loop over an open axis that fills a list."""

    def forward(self, x: Tensor) -> Tensor:
        total = torch.zeros_like(x[:, 0])
        totals = []
        for step in range(x.size(1)):
            total = torch.tanh(total + x[:, step])
            totals.append(total)
        return torch.stack(totals, 1)


def write_small(root: Path) -> None:
    def open_axes(*names: str) -> dict[str, Any]:
        return {"dynamo": False, "dynamic_axes": {"x": {axis: name for axis, name in enumerate(names) if name}}}

    stem = [conv_norm(3, 8, 3, 2), nn.SiLU(), nn.MaxPool2d(3, 2, 1), basic_block(8, 8, 1)]
    top = [inverted_block(8, 3, 16, 8, True, True, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 4)]
    images = torch.randn(3, 3, 12, 12)
    export(root / "classifier", nn.Sequential(*stem, *top), images[:2], images, dynamic_shapes=({0: "batch"},))

    down = [nn.Conv2d(3, 4, 3, padding=1, padding_mode="reflect"), nn.GroupNorm(2, 4), nn.PReLU(4)]
    shuffle = Composed(lambda _, x: x.view(x.size(0), 2, 2, x.size(2), -1).transpose(1, 2).flatten(1, 2))
    pool = [
        nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False),
        shuffle,
        nn.ConvTranspose2d(4, 4, 3, 2, 1, 1, groups=2),
    ]
    up = [
        nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True),
        nn.PixelShuffle(2),
        nn.Upsample(scale_factor=2),
    ]
    sizes = open_axes("batch", "", "height", "width")
    export(
        root / "resampler", nn.Sequential(*down, *pool, *up), images, torch.randn(1, 3, 4, 5), opset_version=13, **sizes
    )

    tokens = torch.randn(3, 5, 8)
    export(root / "encoder", encoder(1, 8, 2, 16), tokens[:2], tokens, dynamic_shapes=({0: "batch"},))
    export(root / "encoder_opset_14", encoder(1, 8, 2, 16), tokens[:2], tokens, opset_version=14, **open_axes("batch"))

    def recur(m: Any, ids: Tensor) -> Tensor:
        return m.rnn(m.gru(m.lstm(m.embed(ids))[0])[0])[0][:, -1].log_softmax(-1)

    recurrent = Composed(
        recur,
        embed=nn.Embedding(9, 3),
        lstm=nn.LSTM(3, 4, batch_first=True, bidirectional=True),
        gru=nn.GRU(8, 4, batch_first=True),
        rnn=nn.RNN(4, 3, batch_first=True, nonlinearity="relu"),
    )
    ids = torch.randint(9, (3, 6))
    export(root / "recurrent", recurrent, ids[:1, :4], ids, opset_version=11, **open_axes("batch", "steps"))
    time_major = Composed(lambda m, x: m.lstm(x)[0], lstm=nn.LSTM(3, 2))
    export(root / "time_major", time_major, torch.randn(4, 1, 3), torch.randn(40, 1, 3), **open_axes("steps"))
    export(root / "halving", torch.jit.script(Halving()), torch.ones(2, 4), 90 * torch.randn(2, 4), dynamo=False)
    export(root / "collecting", torch.jit.script(Collecting()), tokens[:, :2], tokens, **open_axes("batch", "steps"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("size", choices=["full", "small"])
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    torch.backends.mha.set_fastpath_enabled(False)  # Its fused op has no ONNX form.
    (write_full if args.size == "full" else write_small)(args.folder)


if __name__ == "__main__":
    main()
