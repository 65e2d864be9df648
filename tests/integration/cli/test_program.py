"""The binary and its flags."""

import re
import subprocess
from pathlib import Path

import pytest


def test_it_needs_no_cuda_library_and_no_libtorch(reins):
    dynamic = subprocess.check_output(["readelf", "--dynamic", reins.path], text=True)
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    assert any(name.startswith("libc.") for name in needed)
    assert [name for name in needed if re.match("lib(cu|nv|torch|c10)", name)] == []


def test_the_version_is_the_headers(reins):
    config = Path(__file__).resolve().parents[3] / "include/reins/core/config.hpp"
    fields = re.findall(r"#define REINS_VERSION_[A-Z]+ (\d+)", config.read_text())
    assert reins.run("--version") == f"reins {'.'.join(fields)}\n"


def test_help_lists_the_command_and_its_flags(reins):
    assert "gpus" in reins.run("--help")
    assert "gpus" in reins.run(status=2)
    flags = set(re.findall(r"--[a-z-]+", reins.run("gpus", "--help")))
    assert flags == {"--help", "--json", "--from", "--no-probe", "--timeout"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["cpus"], '"cpus" is not a command. The nearest is gpus,'),
        (["help"], "The nearest is --help,"),
        (["docter"], "The nearest is doctor,"),
        (["--verison"], "The nearest is --version,"),
        (["--json", "gpus"], "--json: a flag comes after the command gpus"),
        (["gpus", "--jason"], '"--jason" is not a flag of reins gpus. The nearest is --json,'),
        (["doctor", "--PYTHON=x"], "The nearest is --python,"),
        (["advise", "--drivr", "550"], "The nearest is --driver,"),
        (["gpus", "--\x1b[2J"], r"--\x1b[2J"),
        (["gpus", "--timeout"], "--timeout: 1 required SECONDS missing"),
        (["gpus", "extra"], "not expected: extra"),
        (["gpus", "--", "extra"], '"extra" belongs to no flag'),
        (["--hard", "run", "true"], "--hard: a flag comes after the command run"),
        (["gpus", "--timeout", "0"], "'0' is not a number of seconds"),
        (["gpus", "--timeout", "nan"], "'nan' is not a number of seconds"),
        (["gpus", "--timeout", "1e300"], "'1e300' is not a number of seconds"),
        (["gpus", "--timeout", "5min"], "'5min' is not a number of seconds"),
        (["gpus", "--from", ""], "--from: the name is empty"),
        (["gpus", "--from", "-", "--no-probe"], "excludes"),
    ],
)
def test_a_mistake_is_named(reins, words, message):
    assert message in reins.run(*words, status=2)


def test_output_that_is_lost_is_a_failure(reins):
    with open("/dev/full", "wb") as full:
        error = reins.run("gpus", "--from", "-", given=b'{"format": 1}', stdout=full, status=1)
    assert "cannot write" in error
