"""Each public header alone, on one toolchain. ./dev headers tries them all."""

from conftest import toolchain

import headers


def test_each_public_header_compiles_alone():
    found = headers.faults(toolchain("clang-17"), headers.names(adapters=False))
    assert not found, "\n".join(found.values())
