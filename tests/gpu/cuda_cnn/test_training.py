"""The real training loop, with its policies, streams and graphs."""

import re

import pytest

MEBIBYTE = 1 << 20


def test_it_reaches_85_percent_on_fashion_mnist(trainer):
    flags = ("--width", "8", "--batch", "64", "--epochs", "1")
    assert trainer.results(*flags, small=False)["accuracy"] >= 0.85


def test_it_prints_the_device_the_proof_the_speed_and_the_peak(trainer):
    printed = trainer.run("--gpus", "1", STAND_IN_MACHINE="count=2").stdout
    for line in (
        r"203 training and 37 test images of 13x10, in 3 classes",
        r"CUDA_VISIBLE_DEVICES.*1",
        r"device: NOT A GPU",
        r"cuDNN: compiled against \d.*loaded \d",
        r"parameters: in the memory of GPU 0",
        r"test kernel on GPU 0: passed",
        r"test accuracy: 100.00%",  # The last batch is short, and its filling does not count.
        r"\d+ images/s on [\d.]+ CPU cores",
        r"arena: peak of [\d.]+ MiB in use",
        r"holds memory on GPU 0: yes",
    ):
        assert re.search(line, printed), printed


def test_when_the_work_runs_and_how_it_is_launched_change_nothing(trainer):
    late = trainer.results()["loss"]
    assert trainer.results(HOST_GPU_EAGER="1")["loss"] == late
    assert trainer.results("--no-graph")["loss"] == late
    assert trainer.results("--wait", "spin")["loss"] == late
    assert trainer.results("--wait", "sleep", "--memory", "70%")["loss"] == late
    for flags in (["--seed", "2"], ["--shift", "0"], ["--no-mirror"]):
        assert trainer.results(*flags)["loss"] != late


@pytest.mark.parametrize(("stream", "race"), [("0", "orders this after"), ("1", "this write")])
def test_leaving_out_either_streams_wait_for_the_other_is_caught(trainer, stream, race):
    said = trainer.refusal(HOST_GPU_IGNORE_WAITS=stream)
    assert "a race" in said
    assert race in said


@pytest.mark.parametrize("growth", [[], ["--grow"]])
def test_a_warm_step_allocates_nothing_and_the_limit_holds(trainer, tmp_path, growth):
    log = tmp_path / "log"
    results = trainer.results("--memory", "600MiB", *growth, HOST_GPU_LOG=str(log))
    waits = [tuple(map(int, line.split())) for line in log.read_text().splitlines()]
    steps = 3 * (203 // 8)
    assert len(waits) <= steps + 20  # One a step, for a step that is several behind.
    launches, allocations, held = zip(*waits[-steps:], strict=True)
    assert launches[-1] - launches[0] > 15 * (steps - 20)
    assert allocations[0] == allocations[-1] > 0
    assert results["peak_reserved"] < held[-1] <= results["limit"] == 600 * MEBIBYTE
    assert (results["peak_reserved"] < 50 * MEBIBYTE) == bool(growth)


@pytest.mark.parametrize("growth", [[], ["--grow"]])
def test_too_small_a_limit_says_what_is_needed_and_that_is_enough(trainer, growth):
    flags = ("--batch", "200", "--width", "64", "--epochs", "1", *growth)
    said = trainer.refusal(*flags, "--memory", "300MiB")
    needed = re.search(r"needs (\d+MiB) of GPU memory, and may take 300 MiB", said)[1]

    roomy = trainer.run(*flags).stdout
    tight = trainer.run(*flags, "--memory", needed).stdout
    assert "algorithm 0" not in roomy
    assert re.search("algorithm 0.*no room to try one with", tight)
    assert re.findall("epoch 1/1.*", tight) == re.findall("epoch 1/1.*", roomy)


def test_cublas_gets_the_larger_workspace_from_hopper_on(trainer):
    ampere, hopper = (
        trainer.results(STAND_IN_MACHINE=f"count=1;gpu0.capability={capability}")["peak_live"]
        for capability in ("8.0", "9.0")
    )
    assert hopper - ampere == (32 - 4) * MEBIBYTE


def test_a_run_that_diverges_stops(trainer):
    assert "Lower --learning-rate" in trainer.run("--learning-rate", "1e9", status=1).stderr
