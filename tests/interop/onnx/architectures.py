"""The sizes of the models that are written both in PyTorch and in layers."""

# Input channels, output channels, stride.
RESNET_18 = [
    (64, 64, 1),
    (64, 64, 1),
    (64, 128, 2),
    (128, 128, 1),
    (128, 256, 2),
    (256, 256, 1),
    (256, 512, 2),
    (512, 512, 1),
]

# Input channels, window, expanded channels, output channels, squeeze-and-excite, hard swish, stride.
MOBILENET_V3_SMALL = [
    (16, 3, 16, 16, True, False, 2),
    (16, 3, 72, 24, False, False, 2),
    (24, 3, 88, 24, False, False, 1),
    (24, 5, 96, 40, True, True, 2),
    (40, 5, 240, 40, True, True, 1),
    (40, 5, 240, 40, True, True, 1),
    (40, 5, 120, 48, True, True, 1),
    (48, 5, 144, 48, True, True, 1),
    (48, 5, 288, 96, True, True, 2),
    (96, 5, 576, 96, True, True, 1),
    (96, 5, 576, 96, True, True, 1),
]

# Layers, width, heads, hidden width, sequence length.
ENCODER = (4, 256, 4, 1024, 128)


def squeezed(channels: int) -> int:
    """The width of a squeeze-and-excite gate: a quarter, rounded up to a multiple of 8."""
    return -(-channels // 32) * 8
