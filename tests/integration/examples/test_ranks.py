"""The data-parallel example, started by a real mpirun."""

import os
import re
import subprocess

import pytest
from conftest import BUILD, SMALL, write_topics


@pytest.fixture
def mpirun(tmp_path):
    launcher = os.environ.get("REINS_MPIRUN")
    if not launcher:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs Open MPI")
    write_topics(tmp_path / "topics.csv")

    def run(ranks, *flags, status=0):
        command = [launcher, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
        command += ["-n", ranks, BUILD / "bin" / "text_cnn_mpi", "--gpus", "none", *flags]
        done = subprocess.run(
            [str(word) for word in command], cwd=tmp_path, stdin=subprocess.DEVNULL, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=500, check=False,
        )  # fmt: skip
        assert done.returncode == status, done.stdout
        return done.stdout

    return run


def losses(output):
    return [float(loss) for loss in re.findall(r"step \d+: loss (\S+)", output)]


def test_two_ranks_follow_the_loss_of_one(mpirun):
    # Batches of 5 split unevenly, and an epoch's last has one text, which leaves a rank with none.
    small = [*SMALL["text_cnn"][:4], "--batch", 5, "--learning-rate", 0.02]
    flags = ["--data", "topics.csv", *small, "--epochs", 6, "--print-every", 1]
    one, two = mpirun(1, *flags), mpirun(2, *flags)
    assert len(losses(one)) == 120
    assert sum(losses(one)[-20:]) < 0.7 * sum(losses(one)[:20])
    assert losses(two) == pytest.approx(losses(one), abs=1e-3)
    assert re.findall("test accuracy.*", two) == re.findall("test accuracy.*", one) != []
    if len(os.sched_getaffinity(0)) > 1:
        assert len(set(re.findall(r"rank \d of 2: .* CPUs (\S+), of", two))) == 2


def test_a_file_in_another_encoding_needs_the_flag(mpirun, tmp_path):
    (tmp_path / "wide.csv").write_bytes((tmp_path / "topics.csv").read_text().encode("utf-16"))
    assert "wide.csv: line 1 is not UTF-8" in mpirun(2, "--data", "wide.csv", status=1)
    assert "3 classes" in mpirun(2, "--data", "wide.csv", "--encoding", "utf-16", "--stop-after", 1)


def test_a_mistake_is_named_once_and_ends_every_rank(mpirun):
    assert mpirun(2, "--data", "absent.csv", status=1).count("text_cnn_mpi: ") == 1
    assert mpirun(2, "--batch", 0, status=2).count("not a number above zero") == 1
