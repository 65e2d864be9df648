"""Where things are kept, and how commands are run and announced."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
DEPS = Path(os.environ.get("REINS_DEPS_DIR") or ROOT / ".deps").resolve()
VENV = DEPS / "python"
PYTHON = VENV / "bin" / "python"


class DevError(Exception):
    """A failure whose message tells the user what to do."""


def say(message: str) -> None:
    print(f"dev: {message}", file=sys.stderr, flush=True)


def run(*command: str | Path, env: Mapping[str, str] | None = None, cwd: Path = ROOT) -> None:
    """Runs a command with its output shown, and `env` added to the environment."""
    status = subprocess.call(command, cwd=cwd, env={**os.environ, **(env or {})})
    if status != 0:
        shown = " ".join(str(word) for word in command[:6])
        raise DevError(f"failed with status {status}: {shown}")


def output(*command: str | Path, cwd: Path = ROOT) -> str:
    """What a command prints. Its errors are shown only if it fails."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise DevError(f"{command[0]} failed:\n{done.stderr.strip()}")
    return done.stdout


def jobs() -> int:
    """Compilers to run at once: one a CPU, while each has the 3 GB that LibTorch's headers take."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(1, min(len(os.sched_getaffinity(0)), memory // 3_000_000_000))
