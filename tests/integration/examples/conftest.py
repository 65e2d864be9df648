"""Runs the example programs as a user would, on small data made here."""

import os
import struct
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("REINS_BUILD_DIR", ROOT / "build")).resolve()
SHARED = Path(os.environ.get("REINS_DATA_DIR") or ROOT.parent / "shared").resolve()

TOPICS = {
    "food": ["bread", "soup", "cheese", "salad"],
    "sport": ["goal", "match", "racket", "sprint"],
    "weather": ["rain", "frost", "cloud", "storm"],
}
FILLERS = ["we talked about the", "there was more", "nobody expected that", "look at this", "some"]
SMALL = {
    "text_cnn": ["--embedding", "8", "--maps", "4", "--batch", "8", "--learning-rate", "0.02"],
    "wgan_gp": ["--width", "1", "--batch", "8", "--critic-steps", "5"],
}


def write_topics(file):
    """120 sentences whose last word gives the class: 12 steps an epoch."""
    rows = [
        f"{filler} {word}{mark},{topic}\n"
        for filler in FILLERS
        for mark in ".!"
        for topic, words in TOPICS.items()
        for word in words
    ]
    file.write_text("text,label\n" + "".join(rows))


def write_stripes(file):
    """96 images of 4x6: 12 steps an epoch."""
    pixels = bytes((image + 40 * pixel) % 256 for image in range(96) for pixel in range(24))
    file.write_bytes(struct.pack(">4I", 0x803, 96, 4, 6) + pixels)


@dataclass
class Program:
    name: str
    folder: Path
    data: Path | None
    env: dict[str, str] = field(default_factory=dict)

    @property
    def checkpoint(self):
        return self.folder / "runs" / self.name / "checkpoint"

    def command(self, *flags):
        """Small settings on one CPU thread, except where `flags` says otherwise."""
        defaults = [*SMALL[self.name], "--epochs", "3", "--device", "cpu"]
        defaults += [] if "--stock" in flags else ["--threads", "1"]
        defaults += ["--data", self.data] if self.data else []
        pairs = zip(defaults[::2], defaults[1::2], strict=True)
        kept = [word for pair in pairs if pair[0] not in flags for word in pair]
        return [str(word) for word in (BUILD / "bin" / self.name, *kept, *flags)]

    def start(self, *flags, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, **options}
        # Where a test is not about threads, the program need not relaunch and load LibTorch twice.
        chosen = "--threads" in flags or "--stock" in flags
        ready = {} if chosen else {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
        env = {**os.environ, **ready, **self.env}
        return subprocess.Popen(
            self.command(*flags), cwd=self.folder, env=env, text=True, **options
        )

    def run(self, *flags, status=0, **options):
        with self.start(*flags, **options) as process:
            output = process.communicate()[0]
        assert process.returncode == status, output
        return output


@pytest.fixture(autouse=True)
def no_publisher(monkeypatch, tmp_path):
    """No test may reach a publisher, or depend on the caller's limits."""
    monkeypatch.setenv("REINS_DATA_DIR", str(tmp_path / "datasets"))
    monkeypatch.setenv("REINS_DATA_MIRROR", (tmp_path / "no-mirror").as_uri())
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("REINS_THREADS", raising=False)
    monkeypatch.delenv("REINS_DISABLE", raising=False)


@pytest.fixture
def text_cnn(tmp_path):
    write_topics(tmp_path / "topics.csv")
    return Program("text_cnn", tmp_path, tmp_path / "topics.csv")


@pytest.fixture
def wgan_gp(tmp_path):
    write_stripes(tmp_path / "stripes.idx")
    return Program("wgan_gp", tmp_path, tmp_path / "stripes.idx")


@pytest.fixture(params=["text_cnn", "wgan_gp"])
def program(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def endless():
    """Starts a program that trains until it is stopped, and ends it with the test."""
    started = []

    def start(program, *flags):
        started.append(program.start("--epochs", "1000000", *flags))
        for line in started[-1].stdout:
            if "epoch" in line:
                return started[-1]
        pytest.fail(f"{program.name} ended before its first epoch")

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stdout.close()


@pytest.fixture
def movie_review():
    folder = SHARED / "movie-review"
    if not (folder / "rt-polarity.pos").exists():
        needed = os.environ.get("CI") == "true" and os.environ.get("REINS_DATA_OPTIONAL") != "1"
        stop = pytest.fail if needed else pytest.skip
        stop(f"Movie Review is not in {folder}; set REINS_DATA_DIR")
    return folder
