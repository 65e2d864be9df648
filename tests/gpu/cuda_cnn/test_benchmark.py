"""The measures that `./dev gpu` takes of cuda_cnn, rehearsed on the host GPU."""

import json
import subprocess
import sys

from conftest import BUILD, ROOT


def measure(trainer):
    done = subprocess.run(
        [
            sys.executable, "-B", ROOT / "benchmarks/trainers.py", "cuda_cnn", "--quick",
            "--on-host", "--programs", BUILD / "bin", "--data", trainer.data,
        ],
        capture_output=True, text=True, check=False,
    )  # fmt: skip
    lines = [line for line in done.stdout.splitlines() if line.startswith("{")]
    return done.returncode, {each["name"]: each for each in map(json.loads, lines)}


def test_each_target_gets_a_figure_and_no_verdict(trainer):
    status, results = measure(trainer)
    assert status == 0
    assert {each["status"] for each in results.values()} == {"measured"}
    for subject in ("accuracy", "gather at 80%", "adam at 80%", "0.7, NVML", "adaptive_wait"):
        assert any(subject in name for name in results)
    memory = next(each for name, each in results.items() if "2GiB" in name)
    assert memory["text"] == "1792 MiB, with a limit of 2048 MiB and 256 MiB of headroom"


def test_a_measure_that_fails_does_not_lose_the_others(trainer, monkeypatch):
    monkeypatch.setenv("HOST_GPU_FAIL", "cudaGraphLaunch")
    status, results = measure(trainer)
    assert status == 1
    assert "gather from pinned memory" in results
