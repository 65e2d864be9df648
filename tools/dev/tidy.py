"""run-clang-tidy, on the presets' compile commands. Their unity sources keep it fast."""

from __future__ import annotations

import json
import re
from pathlib import Path

import dependencies
import libtorch
import presets
from workspace import BUILD, PYTHON, ROOT, VENV, jobs, run, say

_TRIPLES = {"windows": "x86_64-w64-mingw32", "aarch64": "aarch64-linux-gnu"}


def _sources(file: Path) -> set[Path]:
    """The sources that a unity source includes, or else the file itself."""
    if file.parent.name != "Unity":
        return {file}
    return {Path(name).resolve() for name in re.findall(r'#include "(.+)"', file.read_text())}


def _commands(preset: str, unread: set[Path]) -> list[dict[str, str]]:
    """The preset's commands that read any of `unread`. Removes from it what they read."""
    chosen = []
    for entry in json.loads((presets.folder(preset) / "compile_commands.json").read_text()):
        sources = _sources(Path(entry["file"]))
        if sources.isdisjoint(unread):
            continue
        unread -= sources
        if preset in _TRIPLES:
            # Clang does not know this flag of MinGW's.
            entry["command"] = entry["command"].replace("-fno-keep-inline-dllexport", "")
            entry["command"] += f" --target={_TRIPLES[preset]}"
        # The library is checked where its tests instantiate it. Elsewhere it counts as a system
        # header, which clang-tidy skips.
        if not any(source.stem.endswith(("_test", "_cases")) for source in sources):
            entry["command"] += f' -isystem "{ROOT / "include"}"'
        chosen.append(entry)
    return chosen


def check(unread: set[Path]) -> None:
    """Checks these sources, and the headers that they include."""
    if not unread:
        return
    dependencies.for_everything()
    presets.configure("all", libtorch.cmake_option())
    commands = _commands("all", unread)
    for target in _TRIPLES:
        if any("windows" in source.parts or "cross" in source.parts for source in unread):
            dependencies.for_target(target)
            presets.configure(target)
            commands += _commands(target, unread)
    for source in sorted(unread):
        say(f"clang-tidy leaves out {source.relative_to(ROOT)}, which is not built here")

    database = BUILD / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(commands))
    run(
        PYTHON, VENV / "bin/run-clang-tidy.py", "-quiet", "-p", database, f"-j{jobs()}",
        "-clang-tidy-binary", VENV / "bin/clang-tidy", "-config-file", ROOT / ".clang-tidy",
        # Huge pages save a fifth of its time, where the kernel gives them only on request.
        env={"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"},
    )  # fmt: skip
