"""Draws reserved against live memory, over the first pass of each trace."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from .compare import Outcome
from .workers import PEERS, REINS

_GIB = 1 << 30
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = dict(
    zip((REINS, *PEERS), ("#0072B2", "#D55E00", "#E69F00", "#009E73", "#CC79A7"), strict=True)
)
_DASHES = dict(zip(PEERS, ("-", "-", "-", (0, (3, 2))), strict=True))


def _panel(axes: Axes, outcome: Outcome) -> None:
    ends = outcome.growth[REINS].ends
    live = [max(outcome.trace.live[a:b]) / _GIB for a, b in itertools.pairwise([0, *ends])]
    axes.fill_between(ends, live, color="0.85", linewidth=0, label="live")
    for who, growth in outcome.growth.items():
        axes.plot(
            ends, [each / _GIB for each in growth.reserved], label=who.label, color=_COLOURS[who],
            linestyle=_DASHES.get(who, "-"), linewidth=1.7 if who == REINS else 1.1,
            zorder=3 if who == REINS else 2,
        )  # fmt: skip
    axes.set_title(outcome.trace.name, loc="left", parse_math=False)
    axes.set_xlim(0, ends[-1])
    axes.set_ylim(bottom=0)
    axes.locator_params(nbins=4)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)


def draw(outcomes: Sequence[Outcome], *files: Path) -> None:
    """The legend takes the place after the last trace."""
    columns = 2 if len(outcomes) < 8 else 3
    rows = math.ceil((len(outcomes) + 1) / columns)
    with matplotlib.rc_context(
        {"font.size": 9, "axes.titlesize": 9, "svg.fonttype": "none", "svg.hashsalt": "reins"}
    ):
        figure = Figure(figsize=(4.3 * columns, 0.5 + 1.9 * rows), layout="constrained")
        for at, outcome in enumerate(outcomes):
            _panel(figure.add_subplot(rows, columns, at + 1), outcome)
        key = figure.add_subplot(rows, columns, len(outcomes) + 1)
        key.set_axis_off()
        key.legend(*figure.axes[0].get_legend_handles_labels(), loc="center", frameon=False)
        figure.suptitle("Memory reserved, growing freely (on a stand-in driver, not a GPU)")
        figure.supxlabel("Operations", fontsize=9)
        figure.supylabel("GiB", fontsize=9)
        for file in files:
            figure.savefig(file, dpi=100, metadata={"Date": None, "Creator": None})
