"""Saving, stopping and resuming."""

import os
import re
import resource
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "format-1"


def resumed_step(output):
    return int(re.search(r"resuming \S+ at step (\d+)", output)[1])


def test_a_stopped_and_resumed_run_equals_an_unbroken_one(program):
    program.run("--out", "unbroken")
    program.run("--stop-after", "3")  # before the generator's first step
    assert resumed_step(program.run("--resume", "--stop-after", "9")) == 3
    assert resumed_step(program.run("--resume", "--stop-after", "7")) == 12  # an epoch's end
    assert resumed_step(program.run("--resume")) == 19
    assert program.checkpoint.read_bytes() == (program.folder / "unbroken/checkpoint").read_bytes()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_prints_a_command_that_resumes(program, endless, stop):
    process = endless(program, "--overwrite", "--out", "my run's")
    process.send_signal(stop)
    output = process.stdout.read()
    assert process.wait() == 128 + stop
    step, command = re.search(r"stopped at step (\d+).*To continue:\n(.*)", output).groups()

    again = [*shlex.split(command), "--stop-after", "1"]
    resumed = subprocess.check_output(again, cwd=program.folder, text=True)
    assert f"resuming my run's/checkpoint at step {step};" in resumed


def test_a_kill_during_a_save_leaves_the_last_checkpoint_whole(text_cnn, endless):
    large = ("--embedding", "256", "--maps", "64", "--save-every", "1")
    process = endless(text_cnn, *large)
    partial = text_cnn.checkpoint.with_suffix(".partial")
    while True:
        assert process.poll() is None
        if not partial.exists():
            continue
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        if partial.exists():
            break
        process.send_signal(signal.SIGCONT)
    last = text_cnn.checkpoint.read_bytes()
    process.kill()
    process.wait()

    assert text_cnn.checkpoint.read_bytes() == last
    output = text_cnn.run(*large, "--resume", "--epochs", "1000000", "--stop-after", "1")
    assert resumed_step(output) >= 11
    assert not partial.exists()


@pytest.mark.parametrize("dies", [True, False], ids=["killed", "disk full"])
def test_a_save_that_ends_halfway_leaves_the_last_checkpoint_whole(text_cnn, dies):
    text_cnn.run("--stop-after", "2")
    last = text_cnn.checkpoint.read_bytes()

    def limit_files():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(last) // 2,) * 2)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if dies else signal.SIG_IGN)

    status = -signal.SIGXFSZ if dies else 1
    output = text_cnn.run("--resume", status=status, preexec_fn=limit_files)
    assert dies or "cannot write runs/text_cnn/checkpoint: File too large" in output
    assert text_cnn.checkpoint.read_bytes() == last


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda whole: whole[: len(whole) // 2], "is cut off: it holds"),
        (lambda whole: b"", "is cut off"),
        (lambda whole: whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:], "is corrupt"),
        (lambda whole: b"PK\3\4" + whole, "is not a checkpoint"),
        (lambda whole: whole.replace(b"checkpoint 1", b"checkpoint 99", 1), "has format 99"),
    ],
    ids=["cut off", "empty", "one bit", "foreign", "newer"],
)
def test_a_damaged_checkpoint_is_named_and_left_alone(text_cnn, damage, message):
    damaged = damage((FIXTURES / "text_cnn").read_bytes())
    text_cnn.checkpoint.parent.mkdir(parents=True)
    text_cnn.checkpoint.write_bytes(damaged)
    assert f"runs/text_cnn/checkpoint {message}" in text_cnn.run("--resume", status=1)
    assert text_cnn.checkpoint.read_bytes() == damaged


def test_a_checkpoint_of_format_1_still_resumes(program):
    """The fixtures are never made again: a later format gets a folder of its own."""
    program.checkpoint.parent.mkdir(parents=True)
    program.checkpoint.write_bytes((FIXTURES / program.name).read_bytes())
    output = program.run("--resume")
    assert resumed_step(output) == 17
    assert "19 steps in" in output


def test_a_checkpoint_is_replaced_only_on_request(text_cnn):
    text_cnn.run()
    first = text_cnn.checkpoint.read_bytes()
    assert "Continue it with --resume" in text_cnn.run("--seed", "2", status=1)
    assert text_cnn.checkpoint.read_bytes() == first
    text_cnn.run("--seed", "2", "--overwrite")
    assert text_cnn.checkpoint.read_bytes() != first


def test_a_checkpoint_from_another_run_is_refused(text_cnn, wgan_gp):
    text_cnn.run("--stop-after", "1")
    saved = text_cnn.checkpoint.read_bytes()
    assert "with --seed 1, not 2" in text_cnn.run("--resume", "--seed", "2", status=1)
    assert "with --maps 4, not 5" in text_cnn.run("--resume", "--maps", "5", status=1)
    assert "saved by text_cnn" in wgan_gp.run("--resume", "--out", "runs/text_cnn", status=1)
    text_cnn.data.write_text(text_cnn.data.read_text().replace("soup", "stew", 1))
    assert "saved for other data" in text_cnn.run("--resume", status=1)
    assert text_cnn.checkpoint.read_bytes() == saved


def test_resuming_nothing_is_an_error(wgan_gp):
    assert "there is no runs/wgan_gp/checkpoint" in wgan_gp.run("--resume", status=1)


def test_two_runs_cannot_share_a_folder(text_cnn, endless):
    endless(text_cnn)
    assert "another run is using runs/text_cnn" in text_cnn.run("--resume", status=1)


def test_a_run_that_diverges_saves_nothing(text_cnn):
    assert "training diverged" in text_cnn.run("--learning-rate", "1e30", status=1)
    assert not text_cnn.checkpoint.exists()
