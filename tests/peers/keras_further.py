"""The further models in Keras. They use built-in layers only, so that any reader of .keras files can run them."""

from typing import Any

from keras import layers
from workloads import DILATIONS, RESNET_BLOCKS, UNET_WIDTHS


def ten_classes(x: Any) -> Any:
    return layers.Dense(10, activation="softmax")(x)


def resnet18(x: Any) -> Any:
    def conv(x: Any, filters: int, size: int, stride: int = 1) -> Any:
        return layers.BatchNormalization()(layers.Conv2D(filters, size, stride, "same", use_bias=False)(x))

    x = layers.MaxPooling2D(3, 2, "same")(layers.ReLU()(conv(x, 64, 7, 2)))
    for filters, stride in RESNET_BLOCKS:
        main = conv(layers.ReLU()(conv(x, filters, 3, stride)), filters, 3)
        x = layers.ReLU()(layers.Add()([main, x if stride == 1 else conv(x, filters, 1, stride)]))
    return ten_classes(layers.GlobalAveragePooling2D()(x))


def unet(x: Any) -> Any:
    def two_convs(x: Any, filters: int) -> Any:
        for _ in range(2):
            x = layers.Conv2D(filters, 3, padding="same", activation="relu")(x)
        return x

    skips = []
    for width in UNET_WIDTHS:
        skips.append(two_convs(x, width))
        x = layers.MaxPooling2D(2)(skips[-1])
    x = two_convs(x, 2 * UNET_WIDTHS[-1])
    for width in reversed(UNET_WIDTHS):
        x = two_convs(layers.Concatenate()([layers.Conv2DTranspose(width, 2, 2)(x), skips.pop()]), width)
    return layers.Conv2D(1, 1, activation="sigmoid")(x)


def dilated_conv1d(x: Any) -> Any:
    for dilation in DILATIONS:
        x = layers.Conv1D(48, 5, padding="same", dilation_rate=dilation, activation="relu")(x)
    return ten_classes(layers.GlobalAveragePooling1D()(x))


def stacked_gru(x: Any) -> Any:
    for sequences in (True, True, False):
        x = layers.GRU(72, return_sequences=sequences)(x)
    return ten_classes(x)


def vision_transformer(x: Any) -> Any:
    patches = layers.Reshape((64, 192))(layers.Permute((1, 3, 2, 4))(layers.Reshape((8, 8, 8, 24))(x)))
    # A bias for each patch and channel is the learned position embedding.
    x = layers.EinsumDense("btp,pd->btd", (64, 96), bias_axes="td")(patches)
    for _ in range(4):
        normal = layers.LayerNormalization(epsilon=1e-6)(x)
        x = layers.Add()([x, layers.MultiHeadAttention(3, 32)(normal, normal)])
        normal = layers.LayerNormalization(epsilon=1e-6)(x)
        x = layers.Add()([x, layers.Dense(96)(layers.Dense(384, activation="gelu")(normal))])
    return ten_classes(layers.GlobalAveragePooling1D()(layers.LayerNormalization(epsilon=1e-6)(x)))


FURTHER_MODELS = {model.__name__: model for model in (resnet18, unet, dilated_conv1d, stacked_gru, vision_transformer)}
