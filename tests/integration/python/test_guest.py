"""reins as a guest beside the NumPy, SciPy and PyTorch wheels, as threadpoolctl sees it."""

import ctypes
import json
import os

import numpy  # noqa: F401
import pytest
import scipy.linalg  # noqa: F401
import threadpoolctl
import torch

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")


@pytest.fixture
def plugin():
    library = ctypes.CDLL(os.environ["REINS_GUEST_PLUGIN"])
    library.guest_start.restype = library.guest_try_relaunch.restype = ctypes.c_char_p
    torch.set_num_threads(2)
    with threadpoolctl.threadpool_limits(2):
        yield library
        library.guest_stop()


def pools():
    found = threadpoolctl.threadpool_info()
    return {os.path.realpath(pool["filepath"]): pool["num_threads"] for pool in found}


def c_environment():
    entries = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
    found = []
    while entries[len(found)] is not None:
        found.append(entries[len(found)])
    return found


def test_finds_every_pool_that_threadpoolctl_finds(plugin):
    lines = json.loads(plugin.guest_start(1))["lines"]
    ours = {os.path.realpath(line["library"]) for line in lines if line["library"]}
    assert len(pools()) >= 3  # Two copies of OpenBLAS, and OpenMP.
    assert set(pools()) <= ours
    assert {"LibTorch", "MKL"} <= {line["subject"] for line in lines}


def test_threadpoolctl_reads_back_the_budget_and_then_the_old_counts(plugin):
    assert set(pools().values()) == {2}
    plugin.guest_start(1)
    assert set(pools().values()) == {1}
    assert torch.get_num_threads() == 1
    plugin.guest_stop()
    assert set(pools().values()) == {2}
    assert torch.get_num_threads() == 2


def test_a_guest_leaves_the_environment_and_the_set_once_pool_alone(plugin):
    before = c_environment(), torch.get_num_interop_threads()
    plugin.guest_start(1)
    assert (c_environment(), torch.get_num_interop_threads()) == before


def test_the_interpreter_is_never_relaunched(plugin):
    lines = json.loads(plugin.guest_try_relaunch())["lines"]
    assert "skipped: Python is running" in lines[0]["actual"]
