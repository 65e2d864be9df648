"""The quickstart, on each kind of machine, and the README's excerpts of it."""

import os
import re
import subprocess
import textwrap

import pytest
from conftest import BUILD, ROOT

SOURCE = (ROOT / "examples/quickstart/main.cpp").read_text()


@pytest.fixture
def quickstart(tmp_path):
    def run(status=0, machine=None, **variables):
        if machine:
            folder = os.environ.get("REINS_PATH_STAND_IN")
            if not folder:
                stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
                stop("REINS_PATH_STAND_IN is empty")
            variables.update(LD_LIBRARY_PATH=folder, STAND_IN_MACHINE=machine)
        done = subprocess.run(
            BUILD / "bin/quickstart", env={"REINS_SHARE_DIR": str(tmp_path), **variables},
            capture_output=True, text=True, timeout=120, check=False,
        )  # fmt: skip
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_it_is_short_and_needs_only_reins():
    assert len(SOURCE.splitlines()) < 60
    assert re.findall(r"#include <(.*)>", SOURCE) == ["cstdio", "reins/reins.hpp"]


def test_the_readme_takes_its_code_from_it():
    blocks = re.findall(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    assert blocks
    for block in blocks:
        assert textwrap.indent(block, "  ") in SOURCE


def test_its_own_policy_is_reported_and_its_pool_keeps_the_budget(quickstart):
    output = quickstart(REINS_THREADS="1", CUDA_VISIBLE_DEVICES="-1")
    assert re.search(r"tokenizers parallelism: asked off, got off", output)
    assert output.endswith("pi is 3.14159, on 1 threads\nthere is no GPU to use\n")


@pytest.mark.parametrize(("machine", "mask"), [("count=0", None), ("count=2", "-1")])
def test_it_runs_with_a_driver_and_no_gpu(quickstart, machine, mask):
    variables = {"CUDA_VISIBLE_DEVICES": mask} if mask else {}
    assert quickstart(machine=machine, **variables).endswith("there is no GPU to use\n")


def test_it_uses_a_gpu_of_the_stand_in(quickstart):
    output = quickstart(machine="count=2")
    assert output.endswith("the weights are in the memory of GPU 0, and a kernel ran there\n")


def test_a_broken_gpu_is_an_error_that_names_the_cause(quickstart):
    assert "driver_library_mismatch" in quickstart(1, "count=1;fail.cuInit=803")
    assert "a kernel failed" in quickstart(1, "count=1;wrong_results=1")
