"""The real cuda_cnn, as far as it goes with no GPU."""

import ctypes
import json
import os
import re
import resource
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, ROOT

NVCC = Path(os.environ.get("REINS_NVCC", "/usr/local/cuda/bin/nvcc"))


def output(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def architectures():
    known = {int(number) for number in re.findall(r"\d+", output(NVCC, "--list-gpu-code"))}
    return sorted(number for number in known if number >= 75)


def cpu_seconds_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def test_with_no_driver_it_gives_the_diagnosis_at_once(trainer):
    try:
        ctypes.CDLL("libcuda.so.1")
        pytest.skip("needs a machine with no driver")
    except OSError:
        pass
    before = cpu_seconds_of_children()
    said = trainer.refusal(program="cuda_cnn", LD_LIBRARY_PATH="")
    assert cpu_seconds_of_children() - before < 1  # Unlike wall time, it holds under load.
    assert "driver_missing" in said


def test_a_gpu_that_is_too_old_is_diagnosed_before_any_call(trainer):
    said = trainer.refusal(program="cuda_cnn", STAND_IN_MACHINE="count=1;gpu0.capability=5.0")
    assert "no_kernel_image" in said


def test_it_holds_code_for_every_architecture_and_ptx(architectures):
    snapshot = output(
        BUILD / "bin/reins", "doctor", "--snapshot", "--binary", BUILD / "bin/cuda_cnn"
    )
    held = json.loads(snapshot)["build"]["architectures"]
    assert 90 in architectures
    assert set(held) == {*(f"sm_{each}" for each in architectures), f"compute_{architectures[-1]}"}


def test_ptxas_reports_no_spill_on_any_architecture(architectures, tmp_path):
    ptx = tmp_path / "kernels.ptx"
    source = ROOT / "examples/cuda_cnn/kernels.cu"
    output(NVCC, "-std=c++17", f"-I{ROOT}/examples", "-arch=compute_75", "-ptx", source, "-o", ptx)
    for each in architectures:
        said = output(NVCC, f"-arch=sm_{each}", "-Xptxas=-v", "-cubin", ptx, "-o", tmp_path / "out")
        frames = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes", said)
        assert frames == [("0", "0", "0")] * ptx.read_text().count(".entry"), said
