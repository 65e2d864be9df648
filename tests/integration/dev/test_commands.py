"""What ./dev does before it installs anything, and which tests --skip-passed leaves out."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import presets

ROOT = Path(__file__).resolve().parents[3]


@pytest.fixture
def dev(tmp_path):
    """Runs ./dev as a user without root, on a Debian with no package. Nothing may be installed."""
    for name in ("apt-get", "dpkg-query"):
        (tmp_path / name).write_text("#!/bin/sh\nexit 1\n")
        (tmp_path / name).chmod(0o755)
    env = {**os.environ, "PATH": str(tmp_path), "REINS_DEPS_DIR": str(tmp_path / "deps")}
    script = (
        "import os, runpy; os.geteuid = lambda: 1000; runpy.run_path('tools/dev', None, '__main__')"
    )

    def run(*words):
        command = [os.path.realpath(sys.executable), "-B", "-c", script, *words]
        done = subprocess.run(
            command, cwd=ROOT, env=env, capture_output=True, text=True, check=False
        )
        assert not (tmp_path / "deps").exists()
        return done

    return run


@pytest.mark.parametrize(
    ("words", "package"),
    [("demo", "libpng-dev"), ("test", "libomp5"), ("test --all", "clang"), ("bench", "libpng-dev")],
)
def test_what_needs_root_is_named_in_one_command_before_anything_is_written(dev, words, package):
    done = dev(*words.split())
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert {"g++", "python3-venv", package} < set(line.split("sudo apt-get install ")[1].split())


def test_the_benchmarks_help_installs_nothing(dev):
    done = dev("bench", "--help")
    assert done.returncode == 0
    assert "arena_scaling" in done.stdout


def test_an_unknown_benchmark_is_refused_before_anything_is_installed(dev):
    done = dev("bench", "pool")
    assert done.returncode == 1
    assert "no benchmark pool; there are" in done.stderr


def test_a_test_that_failed_or_skipped_a_part_has_not_passed_in_full(tmp_path, monkeypatch):
    (tmp_path / "CTestTestfile.cmake").write_text("""
        add_test(passes true)
        add_test(fails false)
        add_test("skips a part" echo "SKIPPED [1] test_top.py:5: needs PyTorch")
        add_test(skips sh -c "exit 77")
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)""")
    ctest = [os.environ["CTEST"], "--output-junit", "results.xml"]
    subprocess.run(ctest, cwd=tmp_path, capture_output=True, check=False)
    monkeypatch.setattr(presets, "BUILD", tmp_path)
    assert presets.passed_in_full("all") == {"passes"}
