"""`reins top` in a real terminal: a shell in tmux."""

import os
import re
import shlex
import subprocess
import time

import pytest
from conftest import CPUS, lacking


class Terminal:
    def __init__(self, command, env):
        self.command, self.env = command, env

    def tmux(self, *words):
        return subprocess.check_output([*self.command, *words], env=self.env, text=True, timeout=60)

    def type(self, line):
        self.tmux("send-keys", "-l", line, ";", "send-keys", "Enter")

    def state(self):
        return self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}").strip()

    def wait_for(self, pattern, *flags):
        deadline = time.monotonic() + 30
        while not re.search(pattern, shown := self.tmux("capture-pane", "-p", *flags), re.M):
            assert time.monotonic() < deadline, shown
            time.sleep(0.05)
        return shown

    def assert_restored(self, status):
        self.wait_for(rf"^status {status}$")
        assert self.state() == "0 1"


@pytest.fixture
def terminal(reins, tmp_path_factory):
    if not (tmux := os.environ.get("REINS_PATH_TMUX")):
        lacking("REINS_PATH_TMUX is empty")
    env = {**reins.env, "PS1": "status $?\n"}
    socket = tmp_path_factory.mktemp("t") / "s"
    made = Terminal([tmux, "-u", "-S", socket, "-f", os.devnull], {**env, "LC_ALL": "C.UTF-8"})
    # Unlike bash, dash does not mend the terminal's settings after a program.
    made.tmux("new-session", "-d", "-x", "100", "-y", "30", "sh", "-i")
    yield made
    made.tmux("kill-server")


@pytest.fixture
def job(spin):
    return spin(3, 1, "漢字" * 2, before=["taskset", "-c", str(CPUS[0])])


@pytest.fixture
def live(reins, terminal, job):
    terminal.type("saved=$(stty -g); clear; (exit 9)")
    terminal.wait_for(r"^status 9$")
    terminal.type(f"{shlex.quote(str(reins.path))} top --interval 0.3 {job.pid}")
    terminal.wait_for(r"reins run --threads 1")
    assert terminal.state() == "1 0"
    return terminal


def assert_settings_are_back(terminal):
    terminal.type('[ "$saved" = "$(stty -g)" ] && (exit 7)')
    terminal.wait_for(r"^status 7$")


@pytest.mark.parametrize(("key", "status"), [("q", 0), ("C-c", 130)])
def test_leaving_restores_the_terminal_and_keeps_the_advice(live, key, status):
    live.tmux("send-keys", key)
    live.assert_restored(status)
    assert "Allowance" not in live.wait_for(r"reins run --threads 1")
    assert_settings_are_back(live)


def test_it_ends_with_the_process(live, job):
    job.kill()
    live.wait_for(rf"process {job.pid} has ended")
    live.assert_restored(0)
    assert_settings_are_back(live)


def test_it_can_be_suspended(live):
    live.tmux("send-keys", "C-z")
    live.assert_restored(148)
    assert_settings_are_back(live)
    live.type("fg")
    live.wait_for(r"^Allowance")
    live.tmux("send-keys", "q")
    live.assert_restored(0)


def test_it_can_be_killed_while_suspended(live):
    live.tmux("send-keys", "C-z")
    live.assert_restored(148)
    live.type("kill %1; bg; wait %1")
    live.assert_restored(143)


def test_it_fits_each_new_size(live, job):
    for columns, rows, last in ((60, 12, "more threads"), (9, 3, r"^Allowance\n\Z"), (1, 1, "P")):
        live.tmux("resize-window", "-x", str(columns), "-y", str(rows))
        title = f"Process {job.pid}: "[:columns].rstrip()
        live.wait_for(rf"\A{title}(?s:.*){last}" if rows > 1 else r"\AP\n\Z")
    live.tmux("resize-window", "-x", "30", "-y", "40")
    # The command is one line to whoever copies it, however many rows it takes.
    live.wait_for(
        r"\AProcess(?s:.*)^  reins run --threads 1 -- \S+ \S+spin.py 3 1 '漢字漢字'", "-J"
    )
