"""The data that `./dev gpu` trains on. It downloads nothing."""

from __future__ import annotations

import gzip
import os
import random
import struct
import zlib
from pathlib import Path

from workspace import ROOT, DevError

_IDX_FILES = [
    f"{part}-{kind}-ubyte" for part in ("train", "t10k") for kind in ("images-idx3", "labels-idx1")
]
_REVIEW_FILES = ["rt-polarity.pos", "rt-polarity.neg"]


def _file_in(folder: Path, name: str) -> Path | None:
    """Some archives unpack with a dot before "idx"."""
    names = [base + end for base in (name, name.replace("-idx", ".idx")) for end in ("", ".gz")]
    return next((folder / each for each in names if (folder / each).is_file()), None)


def _find(given: Path | None, name: str, files: list[str]) -> Path | None:
    chosen = os.environ.get("REINS_DATA_DIR")
    roots = [Path(chosen)] if chosen else [ROOT.parent / "shared", ROOT / "data"]
    roots.append(Path("/usr/share/datasets"))
    folders = ([given, given / name] if given else []) + [root / name for root in roots]
    return next((f for f in folders if all(_file_in(f, each) for each in files)), None)


def movie_review(given: Path | None) -> Path | None:
    return _find(given, "movie-review", _REVIEW_FILES)


def fashion_mnist(given: Path | None) -> Path | None:
    return _find(given, "fashion-mnist", _IDX_FILES)


def require_some(given: Path) -> None:
    """A folder that was named in vain is a mistake, and better found before anything runs."""
    found = (fashion_mnist(given), movie_review(given))
    if not any(folder and given in (folder, folder.parent) for folder in found):
        raise DevError(
            f"--data {given} holds neither Fashion-MNIST's four files ({', '.join(_IDX_FILES)}; "
            "gzipped or not), nor a folder fashion-mnist/ or movie-review/ with that dataset"
        )


def unpacked(source: Path, folder: Path) -> Path:
    """Plain copies, which a cuda_cnn that was built without zlib reads too."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in _IDX_FILES:
        file = _file_in(source, name) or source / name
        content = file.read_bytes()
        try:
            plain = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
        except (OSError, EOFError, zlib.error) as error:
            raise DevError(f"{file} is damaged: {error}") from error
        (folder / name).write_bytes(plain)
    return folder


def noise(folder: Path, training: int, test: int) -> Path:
    """Random images and labels in Fashion-MNIST's shape, which do as well for timing."""
    folder.mkdir(parents=True, exist_ok=True)
    source = random.Random(1)
    for count, (images, labels) in ((training, _IDX_FILES[:2]), (test, _IDX_FILES[2:])):
        pixels = source.randbytes(count * 28 * 28)
        classes = bytes(source.choices(range(10), k=count))
        (folder / images).write_bytes(struct.pack(">4I", 0x803, count, 28, 28) + pixels)
        (folder / labels).write_bytes(struct.pack(">2I", 0x801, count) + classes)
    return folder
