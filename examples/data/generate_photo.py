"""Writes stripes.jpg beside this file: vertical stripes, stored sideways as a camera would. It needs Pillow."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image


def write_photo() -> None:
    wave = np.sin(1.5 / 4 * np.arange(64)).reshape(1, 64, 1)
    upright = Image.fromarray(np.broadcast_to(128 + wave * [120, 110, 60], (48, 64, 3)).astype(np.uint8))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    upright.transpose(Image.Transpose.ROTATE_90).save(Path(__file__).parent / "stripes.jpg", exif=exif, optimize=True)


if __name__ == "__main__":
    write_photo()
