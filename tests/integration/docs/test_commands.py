"""Each `reins` and `./dev` in the manual's shell blocks and code spans is one that --help knows."""

import functools
import itertools
import os
import re
import shlex
import subprocess
import sys
from dataclasses import replace

import pytest
from pages import ROOT, require_no_faults

# Programs that start the one which follows their own flags.
LAUNCHERS = ("mpirun", "srun", "taskset", "torchrun", "wine")
# ./dev hands this command's flags to a script, and would install and build before its --help.
SCRIPTS = {"demo": "examples/demo/demo.py"}
# Their plain words are names that the help lists.
TAKE_NAMES = ("bench", "gpu")


@functools.cache
def words_of_help(*command):
    done = subprocess.run([*command, "--help"], capture_output=True, text=True, check=True)
    return set(re.findall(r"[\w-]+", done.stdout))


@functools.cache
def commands_of(program):
    text = subprocess.check_output([program, "--help"], text=True)
    return set(re.findall(r"^ +([a-z]+) {2,}\S", text, re.MULTILINE))


def words_known_to(program, command):
    if program.endswith("dev") and command in SCRIPTS:
        return words_of_help(sys.executable, ROOT / SCRIPTS[command])
    known = words_of_help(program, command)
    return known | words_of_help(os.environ["CTEST"]) if command == "test" else known


def simple_commands(text):
    """The words of each command in a line of shell, those inside $(...) too."""
    for inner in re.findall(r"\$\((.*?)\)", text):
        yield from simple_commands(inner)
    lexer = shlex.shlex(text, posix=True, punctuation_chars="&|;")
    lexer.whitespace_split = True
    for is_operator, words in itertools.groupby(lexer, lambda word: set(word) <= set("&|;")):
        if not is_operator:
            yield list(itertools.dropwhile(lambda word: re.match(r"\w+=", word), words))


def calls(text):
    """Each of our programs that a line starts, and the words that are its own."""
    for words in simple_commands(text):
        is_launcher = words and os.path.basename(words[0]) in LAUNCHERS
        for at, word in enumerate(words if is_launcher else words[:1]):
            own = list(itertools.takewhile(lambda each: each != "--", words[at + 1 :]))
            if word == "./dev":
                yield str(ROOT / "dev"), own
            elif os.path.basename(word) in ("reins", "reins.exe"):
                yield os.environ["REINS_CLI"], own


def unknown_words(program, words):
    command = words[0] if words else "--help"
    if command.startswith("-"):
        return {command} - words_of_help(program)
    if command not in commands_of(program):
        return {command}
    used = {word.split("=")[0] for word in words if re.match(r"--?[a-zA-Z]", word)}
    if command in TAKE_NAMES:
        used |= set(itertools.takewhile(re.compile(r"[a-z_]+").fullmatch, words[1:]))
    return used - words_known_to(program, command)


def shell_lines(page):
    yield from (span for span in page.spans if span.text.startswith(("reins ", "./dev ")))
    for block in page.written_in("sh"):
        # A line goes on after a backslash.
        for found in re.finditer(r"(?:.*\\\n)*.+", block.text):
            line = block.line + block.text.count("\n", 0, found.start())
            yield replace(block, line=line, text=found[0].replace("\\\n", ""))


def command_faults(page):
    for line in shell_lines(page):
        try:
            for program, words in calls(line.text):
                for word in unknown_words(program, words):
                    yield line.fault(f"{os.path.basename(program)} has no {word}")
        except ValueError as error:  # An unclosed quote.
            yield line.fault(error)


def test_each_command_and_flag_exists(manual):
    require_no_faults(command_faults, manual)


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("reins docter", "docter"),
        ("./dev build && build/bin/reins gpus --threads=2", "--threads"),
        ("A=1 mpirun -n 2 reins run \\\n  --per-node -- python train.py --epochs 3", "--per-node"),
        ('eval "$(reins run --dry)"  # it\'s a comment', "--dry"),
        ("./dev tests", "tests"),
        ("./dev test -R idle --sanitise thread", "--sanitise"),
        ("./dev bench pool --rounds 3", "pool"),
    ],
)
def test_one_that_does_not_is_a_fault(planted, line, word):
    [fault] = command_faults(planted(f"```sh\ncd reins\n{line}\n```"))
    assert re.search(rf"planted\.md:3: \w+ has no {word}$", fault)


def test_a_code_span_is_read_too(planted):
    [fault] = command_faults(planted("Run `reins top`,\nor `reins top --forever`."))
    assert fault.endswith("planted.md:2: reins has no --forever")
