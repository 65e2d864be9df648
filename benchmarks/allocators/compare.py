"""Runs every contender on every trace."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import measures
from .measures import Growth, Limit, Tight
from .workers import EXPANDABLE, LOOP, REINS, Contender, Packed, time_in_turn

# BFC takes a gigabyte of the host's memory on the larger traces.
_MOST_AT_ONCE = 4


@dataclass(frozen=True)
class Outcome:
    """Of one trace."""

    trace: Packed
    growth: dict[Contender, Growth]
    limits: dict[tuple[Contender, bool], Limit]  # By contender, and whether it takes a slab.
    tight: dict[tuple[Contender, float], Tight]  # For those that move memory, by limit.
    times: dict[Contender, list[float]]  # By round.


def _count(build: Path, contenders: Sequence[Contender], trace: Packed) -> Outcome:
    return Outcome(
        trace,
        {who: measures.grow(build, who, trace) for who in contenders},
        {
            (who, slab): measures.smallest_limit(build, who, trace, slab)
            for who in contenders
            for slab in who.slabs
        },
        {
            (who, ratio): measures.repeat_under(build, who, trace, ratio)
            for who in contenders
            if who in (REINS, EXPANDABLE)
            for ratio in measures.TIGHT_LIMITS
        },
        {},
    )


def compare(
    build: Path, contenders: Sequence[Contender], traces: Sequence[Packed], rounds: int
) -> list[Outcome]:
    """What is counted runs side by side. What is timed runs after that, alone."""
    with ThreadPoolExecutor(min(_MOST_AT_ONCE, len(os.sched_getaffinity(0)))) as pool:
        outcomes = list(pool.map(lambda trace: _count(build, contenders, trace), traces))
    timed = [*contenders, LOOP]
    for outcome in outcomes:
        samples = time_in_turn(build, [(who, outcome.trace) for who in timed], rounds)
        outcome.times.update(zip(timed, samples, strict=True))
    return outcomes
