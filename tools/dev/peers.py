"""The allocators that the benchmarks compare reins with. Nothing else installs them."""

from __future__ import annotations

import argparse
import shutil
from collections.abc import Sequence

import wheels
from wheels import Group
from workspace import DEPS, DevError, say

FOLDER = DEPS / "peers"

_BENCHMARKS = {"allocators", "arena_scaling"}
_GROUPS = (
    Group(
        "cuda", "the peers' CUDA headers",
        ("nvidia-cuda-runtime==13.0.96", "nvidia-cuda-crt==13.0.88"), 3, 10,
    ),
    # Later releases compile the pool together with a static CUDA runtime, which needs a GPU.
    Group("rmm", "RMM's pool", ("librmm-cu13==26.4.0", "rapids-logger==0.2.*"), 5, 30),
    Group("tensorflow", "TensorFlow's BFC", ("tensorflow-cpu==2.22.0",), 300, 1400),
)  # fmt: skip


def _are_needed(words: Sequence[str]) -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench", add_help=False)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--rounds")
    parser.add_argument("--traces", nargs="+")
    parser.add_argument("-h", "--help", action="store_true")
    args, _ = parser.parse_known_args(words)
    return not args.help and (not args.names or bool(_BENCHMARKS.intersection(args.names)))


def install_for(words: Sequence[str]) -> None:
    """`words` follow `./dev bench`. A peer that cannot be had does not stop the others."""
    for group in _GROUPS if _are_needed(words) else ():
        try:
            wheels.unpack(group, FOLDER / group.name)
        except DevError as error:
            shutil.rmtree(FOLDER / group.name, ignore_errors=True)
            say(f"going on without {group.purpose}: {error}")
