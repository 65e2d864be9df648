"""Finds the GPU for `./dev gpu`, and names the hardware."""

from __future__ import annotations

import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gpu_commands import Runner
from workspace import DevError

_PROBE = (sys.executable, "-B", Path(__file__).with_name("gpu_probe.py"))
# Where containers and WSL put the driver, sometimes without telling the loader.
_DRIVER_FOLDERS = ("/usr/local/nvidia/lib64", "/usr/local/nvidia/lib", "/usr/lib/wsl/lib")


def search_first(runner: Runner, folder: str | Path) -> None:
    inherited = runner.environment.get("LD_LIBRARY_PATH")
    runner.environment["LD_LIBRARY_PATH"] = f"{folder}:{inherited}" if inherited else str(folder)


def _probe(runner: Runner) -> dict[str, Any]:
    done = runner.run(*_PROBE)
    answers = [line for line in done.text.splitlines() if line.startswith("{")]
    if not answers:
        raise DevError(f"no GPU: starting CUDA {done.problem()}")
    return dict(json.loads(answers[-1]))


def _processor() -> str:
    found = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def find(runner: Runner, rehearsal: bool) -> dict[str, Any]:
    """Raises DevError unless there is a GPU or, in a rehearsal, the stand-in."""
    found = _probe(runner)
    for folder in _DRIVER_FOLDERS:
        if found.get("missing") and Path(folder, "libcuda.so.1").exists():
            search_first(runner, folder)
            found = _probe(runner)
    stand_in = found.pop("stand_in", False)
    if stand_in and not rehearsal:
        raise DevError(
            "no GPU: libcuda.so.1 is the tests' stand-in. "
            "Take its folder out of LD_LIBRARY_PATH, or pass --rehearse"
        )
    if "problem" in found:
        raise DevError(f"no GPU: {found['problem']}")
    if rehearsal and not stand_in:
        raise DevError("a rehearsal runs on the stand-in, but the loader chose another driver")
    return found | {
        "cpu": _processor(),
        "cpus": len(os.sched_getaffinity(0)),
        "kernel": f"{platform.system()} {platform.release()}",
    }


@contextmanager
def kept_awake(runner: Runner) -> Iterator[None]:
    """Without persistence mode, the driver brings the GPU up again for each process that finds it
    unused, which takes seconds. An idle process prevents that, and changes no setting."""
    with runner.started([*_PROBE, "--hold"], subprocess.DEVNULL, {}):
        yield
