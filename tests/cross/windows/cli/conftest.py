"""Runs reins.exe under Wine. tests/cross/windows_cli.cmake gives the paths."""

import json
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest

EMULATOR = os.environ["REINS_EMULATOR"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}


def from_hex(digits):
    return bytes.fromhex(digits).decode("utf-16-be", "surrogatepass")


@dataclass
class Seen:
    """What programs/child.cpp says of itself, and what reins said."""

    said: str = ""
    path: str = ""
    line: str = ""
    words: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    cpus: set[int] = field(default_factory=set)

    def read(self, printed):
        for label, _, digits in (line.partition(" ") for line in printed.splitlines()):
            if label == "word":
                self.words.append(from_hex(digits))
            elif label == "variable":
                name, _, value = from_hex(digits).partition("=")
                self.variables[name] = value
            elif label == "mask":
                self.cpus = {cpu for cpu in range(64) if int(digits, 16) >> cpu & 1}
            elif label in ("path", "line"):
                setattr(self, label, from_hex(digits))
        return self


class Console:
    """programs/parent.cpp, with the command that it has started."""

    def __init__(self, process):
        self.process = process
        self.first_settings, _ = self._read_screen()

    def _read_screen(self):
        *settings, cells = self.read_line().split()
        return [int(each) for each in settings], from_hex(cells)

    def read_line(self):
        return self.process.stdout.readline().decode().strip()

    def send(self, letters):
        self.process.stdin.write(letters.encode())

    def look(self):
        """The modes of its input and output with its code page, and its text."""
        self.send("s")
        return self._read_screen()

    def finish(self):
        """The exit status and the output, once no process holds that open."""
        printed, _, status = self.process.communicate(timeout=60)[0].decode().rpartition("status ")
        return int(status, 16), printed


class Reins:
    def __init__(self, env):
        self.env = env
        self.path = os.environ["REINS_CLI"]
        self.child_file = Path(os.environ["REINS_CHILD"])
        self.child = self.native(self.child_file)
        self.started = []

    @staticmethod
    def native(path):
        return "Z:" + str(path).replace("/", "\\")

    def call(self, *words, given=b"", cwd=None, **variables):
        return subprocess.run(
            [EMULATOR, *words], env=self.env | variables, input=given, cwd=cwd,
            capture_output=True, timeout=60, check=False,
        )  # fmt: skip

    def run(self, *words, status=0, **options):
        """Standard output if it succeeds, and otherwise standard error."""
        done = self.call(self.path, *words, **options)
        assert done.returncode == status, done
        assert not (done.stdout if status else done.stderr), done
        return (done.stderr if status else done.stdout).decode()

    def inside(self, *words, **options):
        done = self.call(self.path, "run", *words, **options)
        assert done.returncode == 0, done
        return Seen(done.stderr.decode()).read(done.stdout.decode())

    def top(self, *words, seconds="0.3", **options):
        return json.loads(self.run("top", "--json", "--interval", seconds, *words, **options))

    def _start(self, *words, cwd=None, **variables):
        self.started.append(
            subprocess.Popen([EMULATOR, *words], env=self.env | variables, cwd=cwd, **PIPES)
        )
        return self.started[-1]

    def job(self, *words, **options):
        """Starts `reins run`, and waits for the child. Its id in Windows is `id`."""
        job = self._start(self.path, "run", *words, **{"CHILD": "wait", **options})
        job.id = job.stdout.readline().decode().removeprefix("ready ").strip()
        assert job.id.isdigit()
        return job

    def console(self, line, program=None, **variables):
        """`line` follows the name of the program, by default reins.exe, letter for letter."""
        line = f'"{self.native(program or self.path)}" {line}'
        return Console(self._start(os.environ["REINS_PARENT"], LINE=line, **variables))

    def typed(self, line):
        status, printed = self.console(line).finish()
        assert status == 0, printed
        return Seen().read(printed)

    def use_stand_in(self, machine=""):
        self.env["WINEPATH"] = self.native(os.environ["REINS_PATH_STAND_IN"])
        self.env["STAND_IN_MACHINE"] = machine


@pytest.fixture
def reins(tmp_path_factory):
    env = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    env["LC_ALL"] = "C.UTF-8"  # For Wine to read arguments, variables and file names.
    env["REINS_SHARE_DIR"] = Reins.native(tmp_path_factory.mktemp("leases"))
    made = Reins(env)
    yield made
    for process in made.started:
        with process:
            process.kill()


@pytest.fixture
def cpus():
    """Wine numbers them as Linux does."""
    allowed = os.sched_getaffinity(0)
    if len(allowed) < 2 or allowed != set(range(os.cpu_count())):
        pytest.skip("it needs all of the machine's CPUs, and two or more")
    return allowed


@pytest.fixture
def install(reins):
    """Puts the child program at a path, and returns Windows' name for that."""

    def put(path, tail=b""):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(reins.child_file.read_bytes() + tail)
        return reins.native(path)

    return put
