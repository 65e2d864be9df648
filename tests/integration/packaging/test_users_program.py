"""A user's program on the compiler's OpenMP, with no other package."""

import os
import re
import shutil

import pytest
from conftest import CXX, HERE, ROOT, refusal, run


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """As C++20, and not position-independent."""
    built = tmp_path_factory.mktemp("user") / "consumer"
    flags = ["-std=c++20", "-fopenmp", "-Wall", "-Wextra", "-Werror", "-fno-pie", "-no-pie"]
    run(CXX, *flags, "-I", ROOT / "include", HERE / "openmp_user.cpp", "-o", built)
    return built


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


def test_an_argument_that_is_no_policy_gets_a_readable_error():
    source = "#include <reins/reins.hpp>\nreins::limits limits{4};"
    command = [CXX, "-std=c++17", "-fsyntax-only", f"-I{ROOT / 'include'}", "-xc++", "-"]
    said = refusal(*command, input=source)
    assert "each argument of limits must be a policy" in said
    assert said.count("error") == 1
