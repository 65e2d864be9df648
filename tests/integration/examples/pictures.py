"""Images for the tests of the pipeline, and what Pillow makes of them."""

import functools
import io
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import lmdb
import numpy as np
import pytest
from conftest import BUILD
from PIL import Image, ImageOps

PHOTOGRAPHS = Path(os.environ.get("REINS_BACKGROUNDS", "/usr/share/backgrounds")) / "mate/nature"


@functools.cache
def photograph(name="Dune", size=(400, 300)):
    file = PHOTOGRAPHS / f"{name}.jpg"
    if not file.exists():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"there is no {file}; it is in Debian's mate-backgrounds")
    with Image.open(file) as whole:
        whole.draft("RGB", (2 * size[0], 2 * size[1]))
        return ImageOps.fit(whole, size, Image.Resampling.LANCZOS)


def encode(image, kind="JPEG", **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def numbered(number, kind="PNG"):
    """One flat shade, by which a batch shows which image it holds."""
    return encode(Image.new("L", (12, 9), number), kind)


def write(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)
    return folder


def write_lmdb(path, records, **options):
    database = lmdb.open(str(path), map_size=1 << 34, sync=False, **options)
    with database, database.begin(write=True) as transaction:
        for key, value in records.items():
            transaction.put(key, value)
    return path


def by_pillow(image, height=64, width=64, channels=3):
    """Upright, then torchvision's Resize and CenterCrop. In shades, channel by channel."""
    if isinstance(image, bytes):
        image = Image.open(io.BytesIO(image))
    image = ImageOps.exif_transpose(image).convert("RGB")
    across, down = image.size
    wider = across * height >= down * width
    size = (height * across // down, height) if wider else (width, width * down // across)
    left, top = round((size[0] - width) / 2), round((size[1] - height) / 2)
    image = image.resize(size, Image.Resampling.BILINEAR).crop(
        (left, top, left + width, top + height)
    )
    shades = np.asarray(image if channels == 3 else image.convert("L"))
    return shades.reshape(height, width, channels).transpose(2, 0, 1)


def decibels(shades, expected):
    return 10 * np.log10(255**2 / max(np.square(shades - expected).mean(), 1e-6))


@dataclass
class Loaded:
    floats: np.ndarray
    faults: list[str]
    peak_kib: int

    @property
    def shades(self):
        return np.rint((self.floats + 1) * 127.5)

    @property
    def numbers(self):
        return self.shades[:, 0, 0, 0].astype(int).tolist()


def load(data, height=64, width=64, channels=3, **flags):
    """Each good image in the list's order, or with `end` the batches up to that step."""
    flags = {"height": height, "width": width, "channels": channels, **flags}
    command = [BUILD / "bin/dump_batches", data, *(f"--{k}={v}" for k, v in flags.items())]
    done = subprocess.run(command, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    *faults, peak = done.stderr.decode(errors="replace").splitlines()
    floats = np.frombuffer(done.stdout, np.float32).reshape(-1, channels, height, width)
    return Loaded(floats, faults, int(peak))
