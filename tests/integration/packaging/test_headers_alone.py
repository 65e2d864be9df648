"""Each header alone, on the toolchain whose turn it is. ./dev headers takes them all."""

import pytest
from conftest import ROOT, attempt, toolchain

import headers
import includes


def whose_turn():
    """The same for one commit, so that a failure can be repeated."""
    commit = attempt("sh", "-c", "git rev-parse HEAD", cwd=ROOT).stdout.strip() or "0"
    return list(headers.TOOLCHAINS)[int(commit, 16) % len(headers.TOOLCHAINS)]


def test_each_header_compiles_alone():
    name = whose_turn()
    found = headers.faults(toolchain(name), headers.names(adapters=False), includes.LIBRARY)
    assert not found, f"./dev headers {name} fails:\n" + "\n".join(found.values())


@pytest.mark.parametrize("name", ["gcc-17", "clang-17"])
def test_precompiling_hides_no_missing_include_and_no_warning(name, tmp_path):
    sound = {f"user_{i}.hpp": '#include "base.hpp"\ninline std::uint8_t byte;' for i in range(4)}
    faulty = {
        "forgets_ours.hpp": "inline small_number number;",
        "forgets_theirs.hpp": "inline std::uint8_t byte;",
        "elsewhere.hpp": '#ifdef ELSEWHERE\n#include "base.hpp"\n#endif\ninline small_number n;',
        "warns.hpp": '#include "base.hpp"\ninline small_number narrow(int i) { return i; }',
    }
    base = {"base.hpp": "#include <cstdint>\nusing small_number = std::uint8_t;"}
    library = tmp_path / "library"
    library.mkdir()
    for file, text in {**base, **sound, **faulty}.items():
        (library / file).write_text(f"#pragma once\n{text}\n")

    texts = includes.read(library)
    assert headers.choose_bases(texts, list(texts)) == dict.fromkeys(
        [*sound, "warns.hpp"], "base.hpp"
    )
    assert set(headers.faults(toolchain(name), list(texts), library)) == set(faulty)
