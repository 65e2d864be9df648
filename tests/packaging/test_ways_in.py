"""Builds a program on the compiler's OpenMP, outside the checkout, with no other package."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CONSUMER = Path(__file__).parent / "consumer"
CXX = os.environ.get("CXX", "c++")
CMAKE = os.environ.get("CMAKE", "cmake")
GENERATOR = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={os.environ.get('NINJA', 'ninja')}"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=200, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_with_cmake(folder, option):
    run(CMAKE, "-S", CONSUMER, "-B", folder, *GENERATOR, option)
    run(CMAKE, "--build", folder)
    return folder / "consumer"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """From a copy of include/ alone, as C++20, and not position-independent."""
    folder = tmp_path_factory.mktemp("copied")
    shutil.copytree(ROOT / "include", folder / "vendor")
    flags = [
        "-std=c++20",
        "-fopenmp",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-Ivendor",
        "-fno-pie",
        "-no-pie",
    ]
    run(CXX, *flags, CONSUMER / "main.cpp", "-o", "consumer", cwd=folder)
    return folder / "consumer"


def test_a_relaunch_keeps_the_arguments(program):
    assert run(program, "a b", "", "c") == "[a b] [] [c] team of 1\n"


def test_a_relaunch_works_through_path_and_with_a_false_name(program):
    path = {"PATH": str(program.parent)}
    assert run("consumer", env=path, cwd="/") == "team of 1\n"
    assert run("no-such-file", executable=program) == "team of 1\n"


def test_a_relaunch_works_through_the_loader(program):
    loader = re.search(rb"/lib[\w/-]*/ld-linux[\w.-]+", program.read_bytes()).group()
    assert run(loader, program, "x") == "[x] team of 1\n"


def test_a_relaunch_works_once_the_file_is_deleted(program, tmp_path):
    copy = shutil.copy(program, tmp_path)
    with open(copy, "rb") as file:
        os.remove(copy)
        assert run(f"/proc/self/fd/{file.fileno()}", pass_fds=[file.fileno()]) == "team of 1\n"


def test_add_subdirectory(tmp_path):
    assert run(build_with_cmake(tmp_path, f"-DREINS_SOURCE={ROOT}")) == "team of 1\n"


def test_find_package(tmp_path):
    run(CMAKE, "-S", ROOT, "-B", tmp_path / "reins", *GENERATOR)
    run(CMAKE, "--install", tmp_path / "reins", "--prefix", tmp_path / "prefix")
    built = build_with_cmake(tmp_path / "build", f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}")
    assert run(built) == "team of 1\n"


def test_an_argument_that_is_no_policy_gets_a_readable_error():
    source = "#include <reins/reins.hpp>\nreins::limits limits{4};"
    command = [CXX, "-std=c++17", "-fsyntax-only", f"-I{ROOT / 'include'}", "-xc++", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert "each argument of limits must be a policy" in done.stderr
    assert done.stderr.count("error") == 1
