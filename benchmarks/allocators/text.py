"""How the allocator benchmarks word their figures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from harness import table


def size(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024 or unit == "GiB":
            break
        count /= 1024
    return f"{count:.3g} {unit}" if count < 100 else f"{count:,.0f} {unit}"


def section(title: str, heading: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return f"{title}\n\n{table(heading, rows)}"


@dataclass(frozen=True)
class Target:
    measure: str
    best_peer: str
    reins: str
    goal: str
    met: bool | None  # None where there is nothing to judge by.


def verdicts(targets: Sequence[Target]) -> str:
    words = {True: "met", False: "**missed**", None: "not judged"}
    rows = [[t.measure, t.best_peer, t.reins, t.goal, words[t.met]] for t in targets]
    return table(["Measure", "Best peer", "reins", "Target", "Verdict"], rows)
