"""Each block of code in the manual names its language, and compiles or parses.

A `cpp` block is compiled as a function's body, with its `#include` lines moved to the top, or whole
if it has a `main`. It may use the names in given.hpp. A block that needs another library's headers
names that library after the language, as in `cpp libtorch`.
"""

import ast
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from pages import ROOT, require_no_faults

# What a C++ block may name after its language.
LIBRARIES = ("libtorch", "cuda", "mpi")
PARSERS = {"python": ast.parse, "json": json.loads}
# tests/integration/packaging builds the CMake, and test_commands.py reads the shell.
LANGUAGES = ("cpp", "sh", "cmake", "csv", "text", *PARSERS)


def language_faults(page):
    for block in page.blocks:
        language, *libraries = block.info or ("",)
        if language not in LANGUAGES:
            yield block.fault(f"its language is {language!r}, and not one of {LANGUAGES}")
        elif set(libraries) - set(LIBRARIES if language == "cpp" else ()):
            yield block.fault(f"only a cpp block names libraries, and only {LIBRARIES}")
        elif language in PARSERS:
            try:
                PARSERS[language](block.text)
            except (SyntaxError, ValueError) as error:
                yield block.fault(error)


def one_source(blocks):
    """The blocks in one file, whose every line has the number that it has in its page."""
    includes, bodies = [], []
    for number, block in enumerate(blocks):
        lines = block.text.splitlines()
        for at, line in enumerate(lines):
            if line.startswith("#include"):
                includes += [f'#line {block.line + at} "{block.path}"', line]
                lines[at] = ""
        is_program = re.search(r"^int main\(", block.text, re.MULTILINE)
        opening = f"namespace block_{number} {{" if is_program else f"void block_{number}() {{"
        bodies += [f'#line {block.line - 1} "{block.path}"', opening, *lines, "}"]
    return "\n".join([*includes, '#include "given.hpp"', *bodies, ""])


def compiler_errors(blocks, standard):
    flags = [f"-std={standard}", "-I", ROOT / "include", "-I", Path(__file__).parent]
    for library in sorted({name for block in blocks for name in block.info[1:]}):
        flags.append(f"-DREINS_GIVEN_{library.upper()}")
        for folder in filter(None, os.environ[f"REINS_HEADERS_{library}"].split(":")):
            flags += ["-isystem", folder]
    # A whole program's main is in a namespace here, where it would have to return.
    flags += ["-pedantic-errors", "-Werror", "-Wno-return-type", "-fsyntax-only"]
    done = subprocess.run(
        [os.environ["CXX"], *flags, "-x", "c++", "-"], input=one_source(blocks),
        capture_output=True, text=True, check=False,
    )  # fmt: skip
    return f"status {done.returncode}\n{done.stderr}" if done.returncode else ""


def cpp_blocks(manual):
    return [block for page in manual for block in page.written_in("cpp")]


def test_each_block_names_its_language_and_the_data_parses(manual):
    require_no_faults(language_faults, manual)


def test_cpp_compiles_as_cpp17_with_reins_alone(manual):
    blocks = [block for block in cpp_blocks(manual) if not block.info[1:]]
    assert blocks
    errors = compiler_errors(blocks, "c++17")
    assert not errors, errors


def test_cpp_compiles_against_the_libraries_that_it_names(manual):
    lacking = {name for name in LIBRARIES if f"REINS_HEADERS_{name}" not in os.environ}
    named = [block for block in cpp_blocks(manual) if block.info[1:]]
    blocks = [block for block in named if lacking.isdisjoint(block.info)]
    assert blocks
    errors = compiler_errors(blocks, "c++20")
    assert not errors, errors
    if lacking:
        # ./dev does not install a CUDA toolkit.
        fails = os.environ.get("CI") == "true" and lacking != {"cuda"}
        (pytest.fail if fails else pytest.skip)(f"blocks for {sorted(lacking)} lack their headers")


def test_an_error_in_cpp_names_its_page_and_line(planted):
    page = planted(
        "```cpp\n#include <cstdio>\nreins::cpu_thread budget{4};\n```\n\n"
        "```cpp\nint main() {\n  reins::available_cpus();\n}\n```\n"
    )
    errors = compiler_errors(page.blocks, "c++17")
    assert set(re.findall(r"planted\.md:(\d+):\d+: error", errors)) == {"3", "8"}


@pytest.mark.parametrize(
    "text",
    [
        "```\nint a;\n```",
        "    int a;",
        "```c++\nint a;\n```",
        "```cpp torch\nint a;\n```",
        "```sh cuda\nls\n```",
        "```python\nprint(\n```",
        "- ```json\n  {,}\n  ```",
    ],
)
def test_a_block_that_would_go_unchecked_or_does_not_parse_is_a_fault(planted, text):
    assert len(list(language_faults(planted(text)))) == 1
