"""Conformance cases for the layers and options that `cases.py` leaves out. Takes the flags of `generate.py`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path

sys.dont_write_bytecode = True

from cases import FIRST, IMAGE, ODD, SAME, SEQUENCE, Case, Kit, Layer, Model, fan, join, probe
from generate import main
from keras import layers as L
from tf_keras import layers as L2

BLOCK = (4, 3, 5, 2)
PICTURE = (7, 6, 2)
FILL_MODES = ("constant", "reflect", "wrap", "nearest")


def augment(name: str, make: Callable[[], list[Layer]], shape: tuple[int, ...] = PICTURE) -> Case:
    """Augmentations whose ranges hold one value, so that training is repeatable. They come before any weight, since
    TensorFlow only approximates the gradient of a warp."""

    def build(k: Kit) -> Model:
        x = k.input(*shape)
        return k.model([k.api.layers.Dense(1)(layer(x)) for layer in make()])

    return Case(name, build, batch=2)


CONVOLUTION = [
    fan(
        "depthwise_conv1d",
        SEQUENCE,
        lambda: [
            L.DepthwiseConv1D(3, 2, depth_multiplier=2, **SAME),
            L.DepthwiseConv1D(2, dilation_rate=2, activation="tanh"),
        ],
    ),
    fan(
        "conv3d_transpose",
        [2, 3, 2, 2],
        lambda: [L.Conv3DTranspose(2, (2, 3, 2), (1, 2, 2)), L.Conv3DTranspose(1, 3, 2, **SAME)],
        rate=0.2,
    ),
    fan(
        "conv_transpose_output_padding",
        [3, 4, 2],
        lambda: [
            L.Conv2DTranspose(2, 3, (2, 3), output_padding=(1, 0)),
            L.Conv2DTranspose(1, 3, 2, output_padding=1, **SAME),
            L.Conv2DTranspose(1, 3, 2, output_padding=0, **SAME),
            L.Conv2DTranspose(1, 4, 3, output_padding=2, **SAME),
        ],
        rate=0.2,
    ),
    fan(
        "conv_transpose_dilated",
        [3, 4, 2],
        lambda: [L.Conv2DTranspose(2, 3, dilation_rate=2), L.Conv2DTranspose(1, (2, 3), dilation_rate=2, **SAME)],
        rate=0.2,
    ),
    fan(
        "channels_first_conv1d",
        [3, ODD],
        train=False,
        make=lambda: [
            L.Conv1D(2, 3, padding="causal", activation="softmax", **FIRST),
            L.Conv1DTranspose(2, 3, 2, **FIRST),
            L.DepthwiseConv1D(3, depth_multiplier=2, **FIRST),
            L.SeparableConv1D(2, 3, **FIRST),
        ],
    ),
    # Keras adds the bias along the last axis if that is as long as the channels, so here it never is.
    fan(
        "channels_first_conv2d",
        [2, 5, 6],
        train=False,
        make=lambda: [
            L.Conv2DTranspose(1, 3, 2, **FIRST),
            L.DepthwiseConv2D(3, **FIRST),
            L.SeparableConv2D(3, 2, **SAME, **FIRST),
        ],
    ),
]

POOLING_AND_SHAPE = [
    fan(
        "pooling3d",
        BLOCK,
        lambda: [
            L.MaxPooling3D(),
            L.MaxPooling3D(3, 2, **SAME),
            L.AveragePooling3D((2, 1, 3)),
            L.AveragePooling3D(3, 2, **SAME),
            L.GlobalMaxPooling3D(),
            L.GlobalAveragePooling3D(keepdims=True),
        ],
        rate=0.02,
    ),
    fan(
        "pad_crop_upsample3d",
        [3, 2, 3, 1],
        lambda: [L.ZeroPadding3D(((1, 0), (0, 2), (1, 1))), L.Cropping3D((1, 0, 1)), L.UpSampling3D((2, 1, 3))],
    ),
    fan(
        "channels_first_shapes",
        [2, 5, 4],
        lambda: [
            L.AveragePooling2D(3, 2, **SAME, **FIRST),
            L.GlobalMaxPooling2D(**FIRST),
            L.GlobalAveragePooling2D(keepdims=True, **FIRST),
            L.ZeroPadding2D((1, 0), **FIRST),
            L.Cropping2D(((1, 2), (0, 1)), **FIRST),
            L.UpSampling2D((1, 2), **FIRST),
            L.UpSampling2D((2, 1), interpolation="bilinear", **FIRST),
            L.Resizing(3, 6, **FIRST),
            L.CenterCrop(2, 3, **FIRST),
            L.SpatialDropout2D(0.0, **FIRST),
        ],
        rate=0.01,
    ),
    fan(
        "channels_first_shapes1d",
        [3, ODD],
        lambda: [L.MaxPooling1D(**FIRST), L.GlobalAveragePooling1D(**FIRST), L.ZeroPadding1D((2, 1), **FIRST)],
    ),
    fan("adaptive_pooling", PICTURE, lambda: [L.AdaptiveAveragePooling2D((3, 2)), L.AdaptiveMaxPooling2D((2, 4))]),
]

IMAGES = [
    fan(
        "resizing",
        PICTURE,
        lambda: [
            L.Resizing(4, 11, interpolation)
            for interpolation in ("nearest", "bilinear", "bicubic", "lanczos3", "lanczos5")
        ],
        batch=2,
        rate=0.02,
    ),
    fan(
        "resizing_antialias",
        [11, 9, 1],
        lambda: [
            L.Resizing(3, 4, interpolation, antialias=True) for interpolation in ("bilinear", "bicubic", "lanczos3")
        ],
        batch=2,
    ),
    fan(
        "resizing_aspect_ratio",
        [9, 4, 1],
        lambda: [
            L.Resizing(3, 3, crop_to_aspect_ratio=True),
            L.Resizing(7, 2, crop_to_aspect_ratio=True),
            L.Resizing(5, 4, pad_to_aspect_ratio=True, fill_value=0.5),
            L.Resizing(8, 2, pad_to_aspect_ratio=True),
        ],
        batch=2,
    ),
    fan(
        "k2_resizing",
        PICTURE,
        train=False,
        batch=2,
        make=lambda: [
            *(L2.Resizing(3, 8, interpolation) for interpolation in ("area", "gaussian", "mitchellcubic")),
            L2.CenterCrop(4, 3),
            L2.RandomCrop(4, 3),
            L2.RandomFlip(),
            L2.RandomRotation(0.2),
            L2.RandomZoom(0.2),
            L2.RandomTranslation(0.1, 0.2),
            L2.RandomContrast(0.2),
            L2.RandomBrightness(0.2),
        ],
    ),
    fan("center_crop", PICTURE, lambda: [L.CenterCrop(4, 3), L.CenterCrop(9, 4), L.Identity()], batch=2),
    probe("upsampling2d_bicubic", [3, 4, 2], lambda: L.UpSampling2D((2, 3), interpolation="bicubic"), batch=2),
    probe("rescaling_channels", IMAGE, lambda: L.Rescaling([0.5, 1.0, 2.0], offset=[0.1, 0.0, -0.3]), batch=1),
    probe(
        "augmentation_at_inference",
        PICTURE,
        train=False,
        batch=2,
        make=lambda: [
            L.RandomFlip(),
            L.RandomTranslation(0.1, (-0.1, 0.3)),
            L.RandomRotation(0.2),
            L.RandomZoom(0.2),
            L.RandomContrast(0.3),
            L.RandomBrightness(0.2, value_range=(0, 1)),
        ],
    ),
    augment(
        "random_translation",
        lambda: [L.RandomTranslation((0.33, 0.33), (-0.45, -0.45), mode, fill_value=0.7) for mode in FILL_MODES],
    ),
    augment(
        "random_rotation",
        lambda: [L.RandomRotation((0.09, 0.09)), L.RandomRotation((-0.3, -0.3), "constant", "nearest")],
    ),
    augment(
        "random_zoom", lambda: [L.RandomZoom((0.8, 0.8), fill_mode="wrap"), L.RandomZoom((-0.3, -0.3), (0.4, 0.4))]
    ),
    augment(
        "random_contrast_brightness",
        lambda: [
            L.RandomContrast((-0.4, 0.4), value_range=(-1, 2)),
            L.RandomBrightness((0.2, 0.2), value_range=(-1, 1)),
        ],
    ),
]

NORMALIZATION = [
    fan(
        "rms_unit_norm",
        [3, 2, 5],
        lambda: [
            L.RMSNormalization(),
            L.RMSNormalization([2, 3], epsilon=0.1),
            L.UnitNormalization(),
            L.UnitNormalization([1, 3]),
            L.LayerNormalization(rms_scaling=True),
        ],
    ),
    fan(
        "group_norm_axis",
        [6, 3, 2],
        lambda: [L.GroupNormalization(3, axis=1), L.GroupNormalization(1, center=False, scale=False)],
    ),
    probe(
        "batch_renorm",
        [3, 5],
        lambda: L.BatchNormalization(
            momentum=0.6, renorm=True, renorm_clipping={"rmax": 1.2, "rmin": 0.9, "dmax": 0.2}, renorm_momentum=0.7
        ),
    ),
    fan(
        "normalization_axes",
        [2, 3, 2],
        lambda: [
            L.Normalization((1, 3)),
            L.Normalization(2, mean=[0.1, 0.2, -0.3], variance=[0.5, 1.0, 2.0]),
            L.Normalization((1, 3), mean=[[0.1, 0.2], [0.3, 0.4]], variance=[[1.0, 2.0], [3.0, 4.0]], invert=True),
        ],
    ),
]

OTHERS = [
    probe("einsum_dense_trailing", [3, 2, 5], lambda: L.EinsumDense("ab...,bc->ac...", 4, bias_axes="c")),
    probe("einsum_dense_bias_gap", [3, 5], lambda: L.EinsumDense("abc,cde->abde", (None, 2, 3), bias_axes="d")),
    join("dot_high_rank", [(2, 3, 4), (2, 3, 5)], lambda: L.Dot(2)),
    join("dot_mixed_rank", [(4,), (3, 4)], lambda: L.Dot(-1, normalize=True)),
    probe("activity_regularization", [ODD], lambda: L.ActivityRegularization(0.02, 0.05)),
]

if __name__ == "__main__":
    cases = [*CONVOLUTION, *POOLING_AND_SHAPE, *IMAGES, *NORMALIZATION, *OTHERS]
    sys.exit(main(cases, Path(__file__).parents[2] / "io" / "cases"))
