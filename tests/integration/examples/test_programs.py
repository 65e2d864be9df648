"""What the programs learn, show and accept."""

import contextlib
import json
import os
import pty
import re
import struct

import pytest


def test_help_lists_the_common_flags(program):
    output = program.run("--help")
    for flag in ("--seed", "--device", "--threads", "--hard", "--wait", "--stock", "--resume"):
        assert flag in output


def test_the_classifier_learns_three_classes(text_cnn):
    output = text_cnn.run("--epochs", "30", "--classify", "Some FROST!", "look at this soup")
    assert float(re.search(r"test accuracy: ([\d.]+)% of 12", output)[1]) > 90
    assert re.findall(r"^(\w+)\t", output, re.MULTILINE) == ["weather", "food"]


def test_the_model_tested_is_that_of_the_best_validation_epoch(text_cnn):
    probe = ("--classify", "some rain")
    longer = text_cnn.run("--epochs", "30", *probe)
    scores = [float(score) for score in re.findall(r"validation ([\d.]+)%", longer)]
    best = scores.index(max(scores)) + 1
    assert best < 30
    shorter = text_cnn.run("--epochs", str(best), "--overwrite", *probe)
    ending = f"epoch {best} is chosen"
    assert longer[longer.index(ending) :] == shorter[shorter.index(ending) :]


def test_the_gan_writes_a_grid_for_every_epoch(wgan_gp):
    wgan_gp.run()
    grids = [(wgan_gp.checkpoint.parent / f"epoch-{n}.png").read_bytes() for n in (1, 2, 3)]
    assert len(set(grids)) == 3
    assert (wgan_gp.checkpoint.parent / "samples.png").read_bytes() == grids[-1]
    assert struct.unpack(">2I", grids[0][16:24]) == (2 + 16 * (6 + 2), 2 + 8 * (4 + 2))


def test_a_budget_of_one_reaches_libtorch(program):
    program.run("--threads", "1", "--trace", "trace")
    readings = [json.loads(line) for line in (program.folder / "trace").read_text().splitlines()]
    assert {reading["threads"] for reading in readings} == {1}
    assert sum(reading["steps"] for reading in readings) == 36


def test_a_hard_cap_confines_the_process(text_cnn, endless):
    assert len(os.sched_getaffinity(endless(text_cnn, "--threads", "1", "--hard").pid)) == 1


def test_waiting_changes_nothing_that_is_learnt(wgan_gp):
    wgan_gp.run()
    expected = wgan_gp.checkpoint.read_bytes()
    for flags in (["--wait", "spin"], ["--wait", "sleep", "--pause-ms", "1", "--idle"]):
        wgan_gp.run("--overwrite", *flags)
        assert wgan_gp.checkpoint.read_bytes() == expected


def test_only_a_terminal_gets_the_redrawn_bar(wgan_gp):
    slow = ("--pause-ms", "100", "--stop-after", "4", "--overwrite")
    plain = wgan_gp.run(*slow)
    assert "\033" not in plain
    assert re.search(r"4 steps in .* on [\d.]+ cores", plain)

    screen, terminal = pty.openpty()
    shown = b""
    with wgan_gp.start(*slow, stdout=terminal), open(screen, "rb", buffering=0) as reader:
        os.close(terminal)
        with contextlib.suppress(OSError):  # how a terminal reports its end
            while block := reader.read(4096):
                shown += block
    assert re.search(rb"\repoch 1/3 \[#+\.+\] \d/12  [\d.]+ cores", shown)


def test_cuda_without_a_gpu_is_an_error(program):
    program.env["CUDA_VISIBLE_DEVICES"] = ""
    output = program.run("--device", "cuda", status=1)
    # A CUDA build with no driver is diagnosed before LibTorch is asked.
    assert "driver_missing" in output or "--device cuda: LibTorch finds no GPU" in output
    assert "device: cpu" in program.run("--device", "auto")


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--threads", "0"], 2, "--threads: '0' is not a number above zero"),
        (["--threads", "-3"], 2, "--threads: '-3' is not a number above zero"),
        (["--learning-rate", "nan"], 2, "'nan' is not a number above zero"),
        (["--wait", "nap"], 2, "nap not in"),
        (["--stock", "--hard"], 2, "excludes"),
        (["--batch", "97"], 1, "--batch 97 must be from 2"),
    ],
)
def test_a_bad_flag_is_named_and_nothing_is_written(wgan_gp, flags, status, message):
    assert message in wgan_gp.run(*flags, status=status)
    assert not wgan_gp.checkpoint.parent.exists()


def test_a_setting_that_could_not_be_resumed_is_refused(text_cnn):
    assert "'nan' is not a number from zero up" in text_cnn.run("--adversarial", "nan", status=2)


def test_a_bad_budget_in_the_environment_is_named(text_cnn):
    text_cnn.env["REINS_THREADS"] = "abc"
    assert re.search("REINS_THREADS.*abc", text_cnn.run(status=1))
