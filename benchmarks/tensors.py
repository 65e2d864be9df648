"""Training on three allocators of CPU tensors: stock, `cpu_memory` and a preloaded mimalloc."""

from __future__ import annotations

import os
import random
import select
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from cpu import builds
from harness import Config, Runs, mean_ratio, ratios, table, values

STOCK, ARENA, MIMALLOC = "Stock", "`cpu_memory`", "mimalloc"
MLP_STEPS = 1000
TEXT_STEPS = 100
TURN = 0.1  # Seconds. The machine's speed drifts within a few of these.


class TrainingError(Exception):
    pass


class _Training:
    """A process that runs only in its turns. Its clock runs between the line that starts with
    "training" and the one with "steps in"; its faults and memory are those of its whole life."""

    def __init__(self, config: Config) -> None:
        self._process = subprocess.Popen(
            config.command, env=config.environment(), stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT, bufsize=0,
        )  # fmt: skip
        os.kill(self._process.pid, signal.SIGSTOP)
        self._seconds = 0.0
        self.output = b""
        self.result: dict[str, float] = {}

    def close(self) -> None:
        with self._process:
            self._process.kill()

    def take_turn(self) -> None:
        pipe = self._process.stdout
        assert pipe
        os.kill(self._process.pid, signal.SIGCONT)
        start = now = time.perf_counter()
        while now < start + TURN:
            timed = b"\ntraining" in b"\n" + self.output and b" steps in " not in self.output
            ready = select.select([pipe], [], [], start + TURN - now)[0]
            before, now = now, time.perf_counter()
            self._seconds += now - before if timed else 0
            if ready:
                if not (block := pipe.read(1 << 16)):
                    self._finish()
                    return
                self.output += block
        os.kill(self._process.pid, signal.SIGSTOP)

    def _finish(self) -> None:
        _, status, usage = os.wait4(self._process.pid, 0)
        self._process.returncode = os.waitstatus_to_exitcode(status)
        # The loader only warns of a library that it cannot preload.
        if status != 0 or self._seconds == 0 or b"LD_PRELOAD" in self.output:
            raise TrainingError(f"{self._process.args!r} failed:\n{self.output.decode()[-2000:]}")
        self.result = {
            "speed": 1 / self._seconds,
            "faults": usage.ru_minflt + usage.ru_majflt,
            "resident": usage.ru_maxrss,
        }


def _race(configs: Mapping[str, Config], order: random.Random) -> dict[str, _Training]:
    """Runs all to their ends, in turns."""
    with ExitStack() as stack:
        every = {}
        for way, config in configs.items():
            every[way] = _Training(config)
            stack.callback(every[way].close)
        while live := [each for each in every.values() if not each.result]:
            for each in order.sample(live, len(live)):
                each.take_turn()
    return every


def _rows(
    name: str,
    rounds: int,
    config: Callable[[str, int], Config],
    learnt: Callable[[str, bytes], bytes],
) -> list[list[str]]:
    """`config(way, round)` says how to train, and `learnt(way, output)` what came of it."""
    runs: dict[str, Runs] = {STOCK: [], ARENA: [], MIMALLOC: []}
    equal = dict.fromkeys(runs, 0)
    order = random.Random(1)
    for number in range(rounds):
        ended = _race({way: config(way, number) for way in runs}, order)
        for way, each in ended.items():
            runs[way].append(each.result)
            equal[way] += learnt(way, each.output) == learnt(STOCK, ended[STOCK].output)

    rows = []
    for way, own in runs.items():
        faults = [count / 1000 for count in values(own, "faults")]
        rows.append([
            name, way, f"{min(faults):.0f} to {max(faults):.0f}",
            f"{statistics.geometric_mean(ratios(runs[STOCK], own, 'faults')):.1f}",
            mean_ratio(own, runs[STOCK]), mean_ratio(own, runs[MIMALLOC]),
            mean_ratio(own, runs[STOCK], "resident"), f"{equal[way]} of {rounds}",
        ])  # fmt: skip
    return rows


def _mlp(program: Path, name: str, rounds: int, preload: dict[str, str]) -> list[list[str]]:
    layouts = random.Random(1)

    def config(way: str, _: int) -> Config:
        flags = f"mlp --steps {MLP_STEPS} --heap-seed {layouts.randrange(1, 1 << 30)}".split()
        flags += ["--cpu-memory"] if way == ARENA else []
        return Config([program, *flags], preload if way == MIMALLOC else {})

    return _rows(name, rounds, config, lambda _, output: output.partition(b"losses: ")[2])


def _text_cnn(program: Path, rounds: int, preload: dict[str, str]) -> list[list[str]]:
    """The example itself. Its seed orders the batches, whose sizes lay out the heap."""
    with tempfile.TemporaryDirectory() as scratch:
        out = {way: Path(scratch) / str(n) for n, way in enumerate((STOCK, ARENA, MIMALLOC))}

        def config(way: str, number: int) -> Config:
            flags = (
                f"--device cpu --overwrite --seed {number + 1} --stop-after {TEXT_STEPS}".split()
            )
            flags += [] if way == ARENA else ["--no-arena"]
            return Config([program, "--out", out[way], *flags], preload if way == MIMALLOC else {})

        def weights(way: str, _: bytes) -> bytes:
            with (out[way] / "checkpoint").open("rb") as checkpoint:
                return checkpoint.readline()  # It holds the checksum of the rest.

        return _rows("`text_cnn`", rounds, config, weights)


def cpu_memory(folder: Path, rounds: int) -> str:
    """Whole training runs on three allocators, over several layouts of the heap."""
    mimalloc = (folder / "mimalloc.path").read_text()
    if not mimalloc:
        return "Not run: libmimalloc.so.2 was not found."
    preload = {"LD_PRELOAD": mimalloc}
    rows = _text_cnn(folder / "bin" / "text_cnn", max(2, rounds // 7), preload)
    for build in builds(folder):
        rows += _mlp(build.program, f"MLP, {build.name}", max(2, rounds // 5), preload)
    heading = ["Model", "Allocator", "Faults, thousands", "Times fewer", "Speed over stock"]
    more = ["Over mimalloc", "Peak resident over stock", "Same result"]
    return table([*heading, *more], rows)
