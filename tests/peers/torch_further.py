"""The further models written natively for PyTorch, layer for layer as in keras_further.py."""

import torch
from torch import Tensor, nn
from workloads import DILATIONS, RESNET_BLOCKS, UNET_WIDTHS


def pooled_classes(channels: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 10)]


class BasicBlock(nn.Module):
    def __init__(self, main: list[nn.Module], shortcut: list[nn.Module]) -> None:
        super().__init__()
        self.main, self.shortcut = nn.Sequential(*main), nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu_(self.main(x).add_(self.shortcut(x)))


def resnet18(folded: bool) -> list[nn.Module]:
    """`folded`: with batch normalization folded into the convolutions, as for deployment."""

    def conv(a: int, b: int, size: int, stride: int = 1) -> list[nn.Module]:
        convolution = nn.Conv2d(a, b, size, stride, size // 2, bias=folded)
        return [convolution] if folded else [convolution, nn.BatchNorm2d(b)]

    a = 64
    model = [*conv(3, a, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
    for b, stride in RESNET_BLOCKS:
        main = [*conv(a, b, 3, stride), nn.ReLU(True), *conv(b, b, 3)]
        model.append(BasicBlock(main, [] if stride == 1 else conv(a, b, 1, stride)))
        a = b
    return model + pooled_classes(a)


class Skip(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return torch.cat([super().forward(input), input], 1)


def unet() -> list[nn.Module]:
    def two_convs(a: int, b: int) -> list[nn.Module]:
        return [nn.Conv2d(a, b, 3, padding=1), nn.ReLU(True), nn.Conv2d(b, b, 3, padding=1), nn.ReLU(True)]

    def level(a: int, widths: tuple[int, ...]) -> list[nn.Module]:
        if not widths:
            return two_convs(a, 2 * a)
        b = widths[0]
        below = Skip(nn.MaxPool2d(2), *level(b, widths[1:]), nn.ConvTranspose2d(2 * b, b, 2, 2))
        return [*two_convs(a, b), below, *two_convs(2 * b, b)]

    return [*level(1, UNET_WIDTHS), nn.Conv2d(UNET_WIDTHS[0], 1, 1)]


def dilated_conv1d() -> list[nn.Module]:
    """On images of one row: PyTorch's channels-last kernels and ONNX Runtime's blocked ones take only those."""
    model: list[nn.Module] = []
    for dilation in DILATIONS:
        convolution = nn.Conv2d(48 if model else 9, 48, (1, 5), padding=(0, 2 * dilation), dilation=(1, dilation))
        model += [convolution, nn.ReLU(True)]
    return model + pooled_classes(48)


class Patches(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project, self.positions = nn.Conv2d(3, 96, 8, 8, bias=False), nn.Parameter(torch.zeros(64, 96))

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(self.project(x).flatten(2).transpose(1, 2), self.positions)


class EncoderBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project, self.join = nn.Sequential(nn.LayerNorm(96, 1e-6), nn.Linear(96, 3 * 96)), nn.Linear(96, 96)
        self.feed = nn.Sequential(nn.LayerNorm(96, 1e-6), nn.Linear(96, 384), nn.GELU(), nn.Linear(384, 96))

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.project(x).view(-1, 64, 3, 3, 32).permute(2, 0, 3, 1, 4).unbind()
        heads = nn.functional.scaled_dot_product_attention(query, key, value)
        x = x + self.join(heads.transpose(1, 2).flatten(2))
        return torch.add(x, self.feed(x))


class MeanOfTokens(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.mean(1)


def vision_transformer() -> list[nn.Module]:
    return [Patches(), *(EncoderBlock() for _ in range(4)), nn.LayerNorm(96, 1e-6), MeanOfTokens(), nn.Linear(96, 10)]
