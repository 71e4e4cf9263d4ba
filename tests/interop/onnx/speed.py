"""Times the models that torch_models.py exported against the same models built from layers.

The layers are put together with Keras and saved, so that `tinyml bench --model` times both in the same way.
It fails if an imported model takes more than 1.1 times as long.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from architectures import ENCODER, MOBILENET_V3_SMALL, RESNET_18, squeezed


def write_layer_models(folder: Path) -> None:
    import keras
    from keras import layers

    def conv_norm(x: Any, filters: int | None, size: int, stride: int = 1, activation: str | None = None) -> Any:
        """Depthwise without `filters`. With a stride, PyTorch's padding is not Keras's "same"."""
        if stride > 1 and size > 1:
            x = layers.ZeroPadding2D(size // 2)(x)
        options = {"strides": stride, "padding": "valid" if stride > 1 else "same", "use_bias": False}
        x = (layers.Conv2D(filters, size, **options) if filters else layers.DepthwiseConv2D(size, **options))(x)
        x = layers.BatchNormalization()(x)
        return layers.Activation(activation)(x) if activation else x

    image = keras.Input((224, 224, 3))
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(conv_norm(image, 64, 7, 2, "relu")))
    for _, filters, stride in RESNET_18:
        main = conv_norm(conv_norm(x, filters, 3, stride, "relu"), filters, 3)
        x = layers.ReLU()(layers.Add()([main, x if stride == 1 else conv_norm(x, filters, 1, stride)]))
    keras.Model(image, layers.Dense(1000)(layers.GlobalAveragePooling2D()(x))).save(folder / "resnet_18.keras")

    x = conv_norm(image, 16, 3, 2, "hard_silu")
    for inputs, size, wide, outputs, excites, hard, stride in MOBILENET_V3_SMALL:
        activation = "hard_silu" if hard else "relu"
        y = conv_norm(x if wide == inputs else conv_norm(x, wide, 1, 1, activation), None, size, stride, activation)
        if excites:
            gate = layers.Conv2D(squeezed(wide), 1, activation="relu")(layers.GlobalAveragePooling2D(keepdims=True)(y))
            y = layers.Multiply()([layers.Conv2D(wide, 1, activation="hard_sigmoid")(gate), y])
        y = conv_norm(y, outputs, 1)
        x = layers.Add()([y, x]) if stride == 1 and inputs == outputs else y
    x = layers.Dense(1024, "hard_silu")(layers.GlobalAveragePooling2D()(conv_norm(x, 576, 1, 1, "hard_silu")))
    keras.Model(image, layers.Dense(1000)(x)).save(folder / "mobilenet_v3.keras")

    count, width, heads, hidden, length = ENCODER
    x = tokens = keras.Input((length, width))
    for _ in range(count):
        x = layers.LayerNormalization()(layers.Add()([x, layers.MultiHeadAttention(heads, width // heads)(x, x)]))
        x = layers.LayerNormalization()(layers.Add()([x, layers.Dense(width)(layers.Dense(hidden, "gelu")(x))]))
    keras.Model(tokens, x).save(folder / "encoder.keras")


def milliseconds(args: argparse.Namespace, model: Path, batch: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.json"
        flags = [f"--model={model}", f"--batch-size={batch}", f"--min-time={args.seconds}", f"--json={report}"]
        subprocess.run([args.tinyml, "bench", *flags], check=True, stdout=subprocess.DEVNULL)
        result = json.loads(report.read_text())["benchmarks"][0]
    return float(result["real_time"] * {"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1e3}[result["time_unit"]])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tinyml", help="the tinyml program")
    parser.add_argument("folder", type=Path, help="what `torch_models.py full` wrote")
    parser.add_argument("--seconds", type=float, default=0.15, help="the length of one timing")
    parser.add_argument("--rounds", type=int, default=9, help="the models take turns, and the median ratio counts")
    parser.add_argument("--only", default=".", help="a regular expression on the models' names")
    args = parser.parse_args()
    if not (args.folder / "encoder.keras").exists():
        write_layer_models(args.folder)
    print("| model | batch | layers, ms | dynamo export | TorchScript export |\n|---|---|---|---|---|")
    worst = 0.0
    for name in ("resnet_18", "mobilenet_v3", "encoder"):
        if not re.search(args.only, name):
            continue
        models = [
            args.folder / each for each in (f"{name}.keras", f"{name}_dynamo/model.onnx", f"{name}_script/model.onnx")
        ]
        for batch in (1, 8):
            rounds = [[milliseconds(args, model, batch) for model in models] for _ in range(args.rounds)]
            own = statistics.median(times[0] for times in rounds)
            ratios = [statistics.median(times[i] / times[0] for times in rounds) for i in (1, 2)]
            worst = max(worst, *ratios)
            print(
                f"| {name} | {batch} | {own:.2f} |",
                *(f"{each:.2f}× |" for each in ratios),
                flush=True,
            )
    return int(worst > 1.1)


if __name__ == "__main__":
    sys.exit(main())
