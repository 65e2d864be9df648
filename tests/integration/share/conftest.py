"""Starts copies of job.cpp on two CPUs, with a lease folder of their own."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("REINS_BUILD_DIR", Path(__file__).parents[3] / "build")).resolve()
JOB = BUILD / "bin" / "share_job"
STEERING = ("OMP_", "GOMP_", "KMP_", "SLURM_", "OMPI_", "MPI_", "LOCAL_", "CUDA_", "PBS_", "LSB_")
OWN = ("THREADS", "DISABLE", "LEASE", "RANK", "GPU")


def need(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")
    return present


class State(dict):
    """What a job printed."""

    def line(self, subject, setting):
        lines = self["report"]["lines"]
        [found] = [
            each for each in lines if (each["subject"], each["setting"]) == (subject, setting)
        ]
        return found

    @property
    def holders(self):
        return [lease["pid"] for lease in self["leases"]]


class Job:
    def __init__(self, command, variables):
        self.process = subprocess.Popen(
            [str(word) for word in command], env=os.environ | variables, text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True,
        )  # fmt: skip
        self.pid = self.process.pid
        self.first = None

    def read(self):
        return State(json.loads(self.process.stdout.readline()))

    def started(self):
        self.first = self.read()
        return self

    def ask(self, line):
        print(line, file=self.process.stdin, flush=True)
        return self.read()

    def look(self):
        return self.ask("look")

    def kill(self):
        self.process.kill()
        self.process.wait()


class Jobs:
    program = JOB

    def __init__(self):
        self.all = []

    def launch(self, *policies, before=(), **variables):
        self.all.append(Job([*before, JOB, *policies], variables))
        return self.all[-1]

    def start(self, *policies, **options):
        return self.launch(*policies, **options).started()

    def once(self, *policies, **options):
        """The first state of a job that then ends."""
        job = self.start(*policies, **options)
        job.process.stdin.close()
        job.process.wait()
        return job.first


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(STEERING) or name.removeprefix("REINS_") in OWN:
            monkeypatch.delenv(name)
    leases = tmp_path / "leases"
    leases.mkdir()
    monkeypatch.setenv("REINS_SHARE_DIR", str(leases))
    return leases


@pytest.fixture(autouse=True)
def cpus():
    inherited = os.sched_getaffinity(0)
    two = sorted(inherited)[:2]
    os.sched_setaffinity(0, two)
    yield two
    os.sched_setaffinity(0, inherited)


@pytest.fixture
def jobs(cpus):
    made = Jobs()
    need(made.once()["threads"] == 2, "two CPUs")
    yield made
    for job in made.all:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)  # With the workers that it left.
        job.process.wait()
        job.process.stdin.close()
        job.process.stdout.close()


@pytest.fixture
def stand_in(monkeypatch):
    """Puts the jobs on a stand-in machine."""
    driver = need(os.environ.get("REINS_PATH_STAND_IN"), "the stand-in driver")

    def describe(settings):
        monkeypatch.setenv("LD_LIBRARY_PATH", driver)
        monkeypatch.setenv("STAND_IN_MACHINE", settings)

    return describe


@pytest.fixture
def gnu_openmp(monkeypatch):
    monkeypatch.setenv("JOB_OPENMP", need(os.environ.get("REINS_PATH_GNU_OPENMP"), "GNU OpenMP"))


@pytest.fixture(params=["GNU", "LLVM"])
def openmp(request, monkeypatch):
    path = os.environ.get(f"REINS_PATH_{request.param}_OPENMP")
    monkeypatch.setenv("JOB_OPENMP", need(path, f"{request.param} OpenMP"))


@pytest.fixture
def mpirun():
    program = need(os.environ.get("REINS_MPIRUN"), "Open MPI")
    return [program, "--allow-run-as-root", "--oversubscribe"]


@pytest.fixture
def unshare():
    """The words that start a command in new namespaces."""

    def words(*flags):
        command = ["unshare", *flags]
        if subprocess.run([*command, "true"], capture_output=True, check=False).returncode != 0:
            pytest.skip("needs the right to make namespaces")
        return command

    return words
