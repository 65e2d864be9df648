"""Runs cuda_cnn as a user would, but linked with the host GPU. No run here is a GPU result."""

import json
import os
import random
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("REINS_BUILD_DIR", ROOT / "build")).resolve()
STAND_IN = os.environ.get("REINS_PATH_STAND_IN", str(BUILD / "stand_in/stand_in"))


def write_images(file, count, height, width, pixels):
    file.write_bytes(struct.pack(">4I", 0x803, count, height, width) + bytes(pixels))


def write_labels(file, labels):
    file.write_bytes(struct.pack(">2I", 0x801, len(labels)) + bytes(labels))


def write_bands(folder):
    """Noisy images of 13x10, whose class says which third of the rows is bright."""
    source = random.Random(1)
    for part, count in (("train", 203), ("t10k", 37)):
        labels = [source.randrange(3) for _ in range(count)]
        pixels = [
            source.randrange(50) + (200 if row // 4 == label else 0)
            for label in labels
            for row in range(13)
            for _ in range(10)
        ]
        write_images(folder / f"{part}-images-idx3-ubyte", count, 13, 10, pixels)
        write_labels(folder / f"{part}-labels-idx1-ubyte", labels)


@dataclass
class Trainer:
    data: Path

    def run(self, *flags, status=0, program="cuda_cnn_on_host", small=True, **variables):
        sizes = ("--data", self.data, "--batch", "8", "--width", "4", "--epochs", "3")
        done = subprocess.run(
            [BUILD / "bin" / program, "--threads", "1", *(sizes if small else ()), *flags],
            env=os.environ | variables, capture_output=True, text=True, check=False,
        )  # fmt: skip
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def results(self, *flags, **options):
        return json.loads(self.run("--json", *flags, **options).stdout)

    def refusal(self, *flags, status=1, **options):
        """What it says when it stops before the first epoch ends."""
        done = self.run(*flags, status=status, **options)
        assert "epoch 1/" not in done.stdout
        return done.stderr


@pytest.fixture(autouse=True)
def on_the_stand_in(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", STAND_IN)
    monkeypatch.setenv("STAND_IN_MACHINE", "count=1")
    for name in ("CUDA_VISIBLE_DEVICES", "REINS_DISABLE", "REINS_THREADS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def trainer(tmp_path):
    write_bands(tmp_path)
    return Trainer(tmp_path)
