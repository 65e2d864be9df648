"""Configures the builds of `./dev gpu` from what is on the machine. It installs nothing."""

from __future__ import annotations

import os
import re
import shutil
import sys
from pathlib import Path

from gpu_commands import Runner
from gpu_hardware import search_first
from workspace import ROOT, VENV, DevError, say

NEEDS_LIBTORCH = "a CUDA build of PyTorch in python3, or of LibTorch in LIBTORCH"


def require_tools(runner: Runner) -> None:
    # pip puts cmake and ninja beside the interpreter, whose folder need not be on PATH.
    folders = [runner.environment.get("PATH", os.defpath), Path(sys.executable).parent]
    path = runner.environment["PATH"] = os.pathsep.join(map(str, [*folders, VENV / "bin"]))
    if missing := [name for name in ("cmake", "ctest") if not shutil.which(name, path=path)]:
        raise DevError(f"./dev gpu installs nothing, and needs {' and '.join(missing)} on PATH")
    version = re.search(r"(\d+)\.(\d+)", runner.output("cmake", "--version"))
    if not version or (int(version[1]), int(version[2])) < (3, 21):
        raise DevError("./dev gpu needs CMake 3.21 or later")


def _configure(runner: Runner, source: Path, folder: Path, *options: str) -> None:
    # A cache keeps the paths of the machine, and the toolkit, that it was made for.
    (folder / "CMakeCache.txt").unlink(missing_ok=True)
    ninja = shutil.which("ninja", path=runner.environment["PATH"])
    # PyTorch's wheels bring a cuda.h, so a toolkit is not needed.
    prefix = VENV if VENV.exists() else sys.prefix
    runner.output(
        "cmake", "-S", source, "-B", folder, "-G", "Ninja" if ninja else "Unix Makefiles",
        f"-DREINS_WHEEL_PREFIX={prefix}", "-DFETCHCONTENT_FULLY_DISCONNECTED=ON",
        "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0", "--no-warn-unused-cli",
        *options,
    )  # fmt: skip


def use_stand_in(runner: Runner, built: Path | None) -> None:
    """Puts the stand-in where the loader looks first. All that follows is as on a GPU."""
    if built is None:
        say("building the stand-in driver")
        folder = runner.folder / "stand_in"
        _configure(runner, ROOT / "tests/support/stand_in", folder)
        if "_INCLUDE-NOTFOUND" in (folder / "CMakeCache.txt").read_text():
            raise DevError(
                "the stand-in needs cuda.h and nvml.h. Set CUDA_HOME to a toolkit that has both, "
                "or run ./dev test once, which installs them"
            )
        runner.build("stand_in_driver", "stand_in_nvml", folder=folder)
        built = folder / "stand_in/stand_in"
    search_first(runner, built.resolve())
    runner.environment.setdefault("STAND_IN_MACHINE", "count=1")


def find_libtorch() -> Path | None:
    """The first CUDA build among LIBTORCH, this Python's torch and the private one."""
    folders = [Path(named).expanduser()] if (named := os.environ.get("LIBTORCH")) else []
    searched = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), *sys.path]
    folders += [Path(folder, "torch") for folder in searched if folder]
    folders += VENV.glob("lib/python3*/site-packages/torch")
    parts = ("lib/libtorch_cpu.so", "lib/libtorch_cuda.so", "include/ATen")
    return next((f.resolve() for f in folders if all((f / p).exists() for p in parts)), None)


def configure(runner: Runner, libtorch: Path | None) -> None:
    options = ["-DREINS_BUILD_GPU_RUN=ON", f"-DREINS_LIBTORCH={libtorch or ''}"]
    if runner.rehearsal:
        options.append("-DREINS_REHEARSAL=ON")
    _configure(runner, ROOT, runner.folder, *options)


def configure_examples(runner: Runner, folder: Path) -> str | None:
    """For text_cnn and wgan_gp. Returns what they lack, in words that complete "needs"."""
    libtorch = find_libtorch()
    if not libtorch:
        return NEEDS_LIBTORCH
    try:
        _configure(
            runner, ROOT, folder, "-DREINS_BUILD_EXAMPLES=ON", f"-DREINS_LIBTORCH={libtorch}"
        )
    except DevError as error:
        words = " ".join(str(error).split())
        absent = re.search(r'Could not find (?:a package .*? by "|REINS_)?(\w+)', words, re.I)
        if not absent:
            raise
        return (
            f"the libraries that ./dev build installs, of which CMake first misses {absent[1]}. "
            "Or build the two elsewhere, and give their folder with --examples"
        )
    return None


def describe_software(runner: Runner, libtorch: Path | None) -> dict[str, str | None]:
    def first_line(*command: str | Path) -> str | None:
        if not shutil.which(command[0]):
            return None
        done = runner.run(*command, limit=5)
        return done.text.partition("\n")[0] if done.status == 0 else None

    def found_in(file: Path, pattern: str) -> str | None:
        found = re.search(pattern, file.read_text()) if file.exists() else None
        return found[1] if found else None

    return {
        "reins": first_line("git", "describe", "--always", "--dirty"),
        "compiler": first_line(*os.environ.get("CXX", "c++").split(), "--version"),
        "torch": found_in(libtorch / "version.py", r"__version__ = .([\w.+]+)")
        if libtorch
        else None,
    }
