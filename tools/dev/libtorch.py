"""Finds the user's LibTorch, or installs one."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import managers
from workspace import PYTHON, VENV, DevError, output, say


def _torch_of(python: str | Path) -> Path | None:
    """Where `python` would import torch from, without importing it."""
    script = "import importlib.util as u; s = u.find_spec('torch'); print(s and s.origin or '')"
    origin = output(python, "-c", script).strip()
    return Path(origin).parent if origin else None


def _is_libtorch(root: Path) -> bool:
    return (root / "lib" / "libtorch_cpu.so").exists() and (root / "include" / "ATen").is_dir()


def _users_folders() -> Iterator[Path]:
    if config := os.environ.get("Torch_DIR"):  # noqa: SIM112 (CMake's spelling)
        yield Path(config) / ".." / ".." / ".."
    for name in ("CMAKE_PREFIX_PATH", "CONDA_PREFIX"):
        for folder in filter(None, os.environ.get(name, "").split(os.pathsep)):
            yield Path(folder)
            yield Path(folder) / ".." / ".."  # torch.utils.cmake_prefix_path is share/cmake
    if package := _torch_of(sys.executable):
        yield package


def wheel() -> Path:
    """PyTorch's own wheel, installed privately."""
    managers.pip("torch")
    folder = _torch_of(PYTHON)
    if not folder:
        raise DevError(f"{VENV} has lost its torch package. Delete that folder and retry.")
    return folder


def find() -> Path:
    """The LibTorch that the examples are built on."""
    if named := os.environ.get("LIBTORCH"):
        root = Path(named).expanduser().resolve()
        if not _is_libtorch(root):
            raise DevError(f"LIBTORCH={named} holds no lib/libtorch_cpu.so and include/ATen")
        return root
    for folder in _users_folders():
        if _is_libtorch(folder):
            say(f"using your LibTorch in {folder.resolve()}")
            return folder.resolve()
    return wheel()


def cmake_option() -> str:
    return f"-DREINS_LIBTORCH={find()}"
