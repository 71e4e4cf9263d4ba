#!/usr/bin/env python3
"""Holds the readers of images and sounds to Pillow and soundfile, on generated files of every kind.

media.py build/release/tests/tinyml_tests [--seed N]   checks some hundreds of files
media.py --fixtures tests/fixtures/media               writes the few that the ordinary tests keep
"""

import argparse
import io
import itertools
import os
import struct
import subprocess
import tempfile
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image, ImageOps

Files = Iterator[tuple[str, bytes]]

# For each of PNG's colour types: its name, its channels and its bit depths.
PNG_TYPES = {
    0: ("gray", 1, (1, 2, 4, 8, 16)),
    2: ("rgb", 3, (8, 16)),
    3: ("palette", 1, (1, 2, 4, 8)),
    4: ("grayalpha", 2, (8, 16)),
    6: ("rgba", 4, (8, 16)),
}
# The first row and column of each pass of an interlaced file, and its steps.
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
FIXTURES = """gray1 gray2_interlaced gray8_trns gray16 rgb8 rgb8_trns rgb16_interlaced palette4_trns palette8 grayalpha8
    grayalpha16 rgba8 exif2_big exif5_late exif7_raw exif8_xmp gray_baseline_444 rgb_baseline_420 rgb_progressive_422
    cmyk_baseline_444 ycck turned3_little turned4_big turned6_big turned8_xmp wav_pcm_u8_1 wav_pcm_16_2 wavex_pcm_24_6
    rifx_pcm_32_1 wav_float_2 rf64_pcm_16_1 wav_ulaw_1"""


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(samples: np.ndarray, kind: int, depth: int, interlaced: bool, before: bytes, after: bytes = b"") -> bytes:
    """Pillow cannot write most of these forms."""
    rows = b""
    for top, left, down, across in ADAM7 if interlaced else [(0, 0, 1, 1)]:
        for row in samples[top::down, left::across]:
            bits = (row.reshape(-1, 1) >> np.arange(depth)[::-1]) & 1
            rows += b"\0" + np.packbits(bits).tobytes() if row.size else b""
    header = struct.pack(">IIBBBBB", samples.shape[1], samples.shape[0], depth, kind, 0, 0, interlaced)
    data = chunk(b"IDAT", zlib.compress(rows))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + before + data + after + chunk(b"IEND", b"")


def exif(orientation: int, order: str) -> bytes:
    start = b"II*\0" if order == "<" else b"MM\0*"
    return start + struct.pack(order + "IHHHIHHI", 8, 1, 0x112, 3, 1, orientation, 0, 0)


def xmp(orientation: int) -> bytes:
    return f'<x:xmpmeta><rdf:Description tiff:Orientation="{orientation}"/></x:xmpmeta>'.encode()


def png_files(rng: np.random.Generator, most: int) -> Files:
    for kind, (name, channels, depths) in PNG_TYPES.items():
        for depth, interlaced, transparent in itertools.product(depths, (False, True), (False, True)[: 1 + (kind < 4)]):
            samples = rng.integers(2**depth, size=(*rng.integers(most // 3, most, 2), channels))
            samples[0] >>= depth // 2  # 16-bit values on both sides of 255.
            before = chunk(b"gAMA", struct.pack(">I", 100000))
            if kind == 3:
                before += chunk(b"PLTE", rng.bytes(3 * 2**depth))
            if transparent:
                key = samples[rng.integers(2), 0].astype(">u2").tobytes()
                before += chunk(b"tRNS", rng.bytes(2**depth - 1) if kind == 3 else key)
            label = f"{name}{depth}" + "_interlaced" * interlaced + "_trns" * transparent
            yield label + ".png", png(samples, kind, depth, interlaced, before)
    bulk = chunk(b"mkTS", bytes(9 << 20)) + chunk(b"tEXt", b"Comment\0" + b"x" * (2 << 20))
    samples = np.random.default_rng(most).integers(256, size=(700, 600, 3))
    yield "bulky.png", png(samples, 2, 8, False, bulk + chunk(b"eXIf", exif(6, ">")))
    for turn in range(10):
        profile = b"\nexif\n  32\n" + (b"Exif\0\0" + exif(turn, "<")).hex("\n", 20).encode() + b"\n"
        places = {
            "big": (chunk(b"eXIf", exif(turn, ">")), b""),
            "late": (b"", chunk(b"eXIf", exif(turn, "<"))),
            "raw": (chunk(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(profile)), b""),
            "xmp": (chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + xmp(turn)), b""),
        }
        for place, (before, after) in places.items():
            kind, depth = [(2, 8), (0, 16), (0, 1), (6, 8)][rng.integers(4)]
            samples = rng.integers(2**depth, size=(most // 2, most, PNG_TYPES[kind][1]))
            yield f"exif{turn}_{place}.png", png(samples, kind, depth, False, before, after)


def jpeg_files(rng: np.random.Generator, most: int) -> Files:
    def jpeg(mode: str, **options: object) -> bytes:
        coarse = Image.frombytes(mode, (4, 4), rng.bytes(16 * len(mode)))
        file = io.BytesIO()
        size = (int(rng.integers(most // 2, most)) + 8, int(rng.integers(1, most // 2)) + 4)
        coarse.resize(size).save(file, "JPEG", quality=int(rng.integers(30, 100)), optimize=True, **options)
        return file.getvalue()

    modes = {"gray": "L", "rgb": "RGB", "cmyk": "CMYK"}
    for name, scans, chroma in itertools.product(modes, ("baseline", "progressive"), ("444", "422", "420")):
        options = {"progressive": scans == "progressive", "subsampling": ":".join(chroma)}
        yield f"{name}_{scans}_{chroma}.jpg", jpeg(modes[name], **options)
        yield f"{name}_{scans}_{chroma}_restarts.jpg", jpeg(modes[name], restart_marker_blocks=1, **options)
    yield "plain_rgb.jpg", jpeg("RGB", keep_rgb=True)
    adobe = b"Adobe\0d\0\0\0\0"
    yield "ycck.jpg", jpeg("CMYK").replace(adobe + b"\0", adobe + b"\2")
    yield "trailer.jpg", jpeg("RGB") + jpeg("L")
    yield "padded.jpg", jpeg("RGB")[:-2] + bytes(40) + b"\xff\xd9"
    for turn in range(10):
        yield f"turned{turn}_big.jpg", jpeg("RGB", exif=b"Exif\0\0" + exif(turn, ">"))
        yield f"turned{turn}_little.jpg", jpeg("L", exif=b"Exif\0\0" + exif(turn, "<"), xmp=xmp(6))
        yield f"turned{turn}_xmp.jpg", jpeg("RGB", xmp=xmp(turn))


def wav_files(rng: np.random.Generator, most: int) -> Files:
    subtypes = ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW")
    for form, subtype, channels in itertools.product(("WAV", "WAVEX", "RF64", "RIFX"), subtypes, (1, 2, 6)):
        file = io.BytesIO()
        samples = rng.uniform(-1, 1, (rng.integers(1, most), channels))
        container, order = ("WAV", "BIG") if form == "RIFX" else (form, "FILE")
        soundfile.write(file, samples, int(rng.integers(8000, 96000)), subtype, order, container)
        yield f"{form}_{subtype}_{channels}.wav".lower(), file.getvalue()


def write_cases(folder: Path, files: Files) -> None:
    """Beside the files, expected.npz has NAME/MODE for each image, and NAME/samples and NAME/rate for each sound."""
    folder.mkdir(parents=True, exist_ok=True)
    expected = {}
    for name, data in files:
        (folder / name).write_bytes(data)
        if name.endswith(".wav"):
            samples, rate = soundfile.read(folder / name, dtype="float32", always_2d=True)
            expected |= {f"{name}/samples": samples, f"{name}/rate": np.array(rate)}
            continue
        for mode in ("unchanged", "L", "RGB", "RGBA"):
            image = ImageOps.exif_transpose(Image.open(folder / name))
            pixels = np.atleast_3d(np.asarray(image if mode == "unchanged" else image.convert(mode)))
            expected[f"{name}/{mode}"] = pixels.view(np.uint8) != 0 if pixels.dtype == bool else pixels
    np.savez_compressed(folder / "expected.npz", **expected)


def generated(seed: int, most: int) -> Files:
    rng = np.random.default_rng(seed)
    return itertools.chain(png_files(rng, most), jpeg_files(rng, most), wav_files(rng, most))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("tests", nargs="?")
    choice.add_argument("--fixtures", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Palette images with Transparency")
    if arguments.fixtures:
        kept = FIXTURES.split()
        write_cases(arguments.fixtures, (file for file in generated(arguments.seed, 6) if Path(file[0]).stem in kept))
        return
    for most in (6, 150):
        with tempfile.TemporaryDirectory() as scratch:
            write_cases(Path(scratch), generated(arguments.seed, most))
            print(len(os.listdir(scratch)) - 1, "files", flush=True)
            command = [arguments.tests, "--warn", "NoTests", "[media-cases]"]
            subprocess.run(command, env=os.environ | {"TINYML_MEDIA_CASES": scratch}, check=True)


if __name__ == "__main__":
    main()
