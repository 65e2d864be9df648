"""Hands the lists in requirements/ to apt, pip and micromamba."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

from workspace import DEPS, PYTHON, ROOT, VENV, DevError, run, say

REQUIREMENTS = ROOT / "requirements"


def _listed(manager: str, name: str) -> list[str]:
    lines = (REQUIREMENTS / manager / f"{name}.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def _has_package(package: str) -> bool:
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]
    return subprocess.run(query, capture_output=True, text=True, check=False).stdout == "installed"


def apt(*names: str) -> None:
    """Installs what the system lacks, or without root gives the command that does."""
    packages = sorted({each for name in ("build", *names) for each in _listed("apt", name)})
    if not shutil.which("apt-get"):
        say(f"no apt here. Install your system's builds of: {' '.join(packages)}")
        return
    missing = [each for each in packages if not _has_package(each)]
    if not missing:
        return
    install = ["apt-get", "install", "--no-install-recommends", *missing]
    if os.geteuid() != 0:
        raise DevError(f"some packages are missing. Run: sudo {' '.join(install)}")
    say(f"installing with apt: {' '.join(missing)}")
    # One unreachable source fails the update, and leaves the other lists usable.
    subprocess.run(["apt-get", "-qq", "update"], capture_output=True, check=False)
    run(*install, "-qq", "-o", "Acquire::Retries=3", env={"DEBIAN_FRONTEND": "noninteractive"})


def _install_once(manager: str, name: str, folder: Path, *command: str | Path) -> None:
    """Runs `command`, unless `folder` was filled from the same list before."""
    wanted = " ".join(_listed(manager, name))
    stamp = folder / f"installed-{name}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    say(f"installing into {folder}: {wanted}")
    if folder != VENV:  # Outside an environment, pip leaves the files of an earlier version.
        shutil.rmtree(folder, ignore_errors=True)
    run(*command)
    stamp.write_text(wanted)


def create_environment() -> None:
    if not (VENV / "bin" / "pip").exists():
        run(sys.executable, "-m", "venv", VENV)


def _pip(name: str, folder: Path, *options: str | Path) -> None:
    create_environment()
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", *options]
    _install_once("pip", name, folder, *install, "-r", REQUIREMENTS / "pip" / f"{name}.txt")


def pip(*names: str) -> None:
    """Into the private environment."""
    for name in names:
        _pip(name, VENV)


def pip_apart(name: str, folder: str, *options: str) -> None:
    """Into a folder under DEPS, where the environment does not see the packages."""
    _pip(name, DEPS / folder, "--target", DEPS / folder, *options)


def conda(name: str, folder: str, *options: str) -> None:
    """Into a prefix under DEPS. All of these are optional."""
    if not shutil.which("micromamba"):
        say(f"no micromamba here, so these are left out: {' '.join(_listed('conda', name))}")
        return
    _install_once(
        "conda", name, DEPS / folder,
        "micromamba", "create", "--yes", "--quiet", "--root-prefix", DEPS / "mamba",
        "--prefix", DEPS / folder, "--override-channels", "--channel", "conda-forge", *options,
        "--file", REQUIREMENTS / "conda" / f"{name}.txt",
    )  # fmt: skip
