"""Configures, builds and tests the presets of CMakePresets.json."""

from __future__ import annotations

import functools
import json
import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

import managers
from workspace import BUILD, DEPS, VENV, jobs, output, run, say

_RESULTS = "results.xml"


def folder(preset: str) -> Path:
    return BUILD if preset in ("default", "examples", "all") else BUILD / preset


@functools.cache
def _put_tools_on_path() -> None:
    """The system's CMake and Ninja if they can read the presets, and otherwise pip's."""
    if shutil.which("cmake") and shutil.which("ninja"):
        version = [int(part) for part in re.findall(r"\d+", output("cmake", "--version"))]
        if version >= [3, 25]:
            return
    managers.pip("build")
    os.environ["PATH"] = f"{VENV / 'bin'}{os.pathsep}{os.environ['PATH']}"


def configure(preset: str, *options: str, env: Mapping[str, str] | None = None) -> None:
    _put_tools_on_path()
    strict = "ON" if os.environ.get("CI") == "true" else "OFF"
    run(
        "cmake", "--preset", preset, "--log-level=NOTICE", f"-DREINS_DEPS_DIR={DEPS}",
        f"-DREINS_WHEEL_PREFIX={VENV}", f"-DREINS_WARNINGS_AS_ERRORS={strict}", *options,
        # CMake reads this variable only for a new build folder.
        env={"CMAKE_GENERATOR": "Ninja", **(env or {})},
    )  # fmt: skip


def build(preset: str, *targets: str) -> None:
    run(
        "cmake",
        "--build",
        "--preset",
        preset,
        f"--parallel={jobs()}",
        "--target",
        *(targets or ["all"]),
    )


def _outputs(preset: str) -> list[tuple[str, bool, str]]:
    """Each test of the last run: its name, whether it passed, and what it printed."""
    results = folder(preset) / _RESULTS
    cases = ElementTree.parse(results).iter("testcase") if results.exists() else []
    return [
        (c.attrib["name"], c.get("status") == "run", c.findtext("system-out", "")) for c in cases
    ]


def passed_in_full(preset: str) -> set[str]:
    """The tests that passed in the last run, with no part of them skipped."""
    tests = _outputs(preset)
    partial = {name for name, passed, printed in tests if not passed or "SKIPPED" in printed}
    return {name for name, _, _ in tests} - partial


def test(preset: str, options: Sequence[str], leave_out: Collection[str] = ()) -> None:
    """`options` go to CTest."""
    if leave_out:
        listing = output("ctest", "--test-dir", folder(preset), "--show-only=json-v1")
        tests = enumerate(json.loads(listing)["tests"], 1)
        numbers = [str(number) for number, each in tests if each["name"] not in leave_out]
        options = ["--tests-information", ",".join(["0", "0", "0", *numbers]), *options]
    # Many tests sleep or wait for a child, so more of them run than there are CPUs.
    run(
        "ctest", "--preset", preset, "--parallel", str(jobs() + 2), "--output-junit",
        folder(preset) / _RESULTS, "--test-output-size-passed", "1000000", *options,
    )  # fmt: skip
    # CTest lists the tests that were skipped, but not their reasons.
    printed = "\n".join(printed for _, _, printed in _outputs(preset))
    for reason in sorted(set(re.findall(r"^SKIPPED\b.*", printed, re.MULTILINE))):
        say(reason)
