"""Writes the models of workloads as FOLDER/MODEL.keras, with loss and optimizer, and a batch as FOLDER/MODEL.npy."""

import argparse
from pathlib import Path

import keras
import numpy as np
from keras_peers import build
from workloads import BY_NAME


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("workloads", nargs="+", choices=BY_NAME)
    args = parser.parse_args()
    keras.utils.set_random_seed(0)
    for name, workload in {BY_NAME[name].model: BY_NAME[name] for name in args.workloads}.items():
        model, x, _ = build(workload)
        model.save(args.folder / f"{name}.keras")
        np.save(args.folder / f"{name}.npy", x)


if __name__ == "__main__":
    main()
