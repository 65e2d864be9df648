"""Draws the README's chart from the tables in the benchmark pages. It measures nothing."""

from __future__ import annotations

import argparse
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from matplotlib.axes import Axes
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parents[1] / "docs"

Row = dict[str, str]


@dataclass(frozen=True)
class Panel:
    title: str
    unit: str
    others: dict[str, str]  # Figures stay text, so that they keep their digits.
    reins: dict[str, str]
    origin: float = 0


def _rows(page: str) -> list[Row]:
    """The rows of every table, each keyed by its table's headings."""
    tokens = MarkdownIt("commonmark").enable("table").parse((DOCS / page).read_text("utf-8"))
    rows: list[Row] = []
    for table in SyntaxTreeNode(tokens).children:
        if table.type == "table":
            head, *body = (
                [cell.children[0].content for cell in row.children]
                for row in table.walk()
                if row.type == "tr"
            )
            rows += (dict(zip(head, cells, strict=True)) for cells in body)
    return rows


def _figure(rows: list[Row], column: str, *labels: str) -> str:
    """From the first row that has the column and all the labels, without its spread."""
    for row in rows:
        if column in row and set(labels) <= set(row.values()):
            return row[column].split()[0]
    raise LookupError(f"no table has the column {column!r} and a row for {labels}")


def _panels() -> list[Panel]:
    cpu, memory = _rows("benchmarks.md"), _rows("benchmarks/allocators.md")

    def limited(limit: str) -> str:
        return _figure(cpu, "Cores, a `std::thread`", limit)

    def waiting(wait: str) -> str:
        return _figure(cpu, "Cores in the wait", "GNU", wait)

    def reserved(allocator: str) -> str:
        return _figure(memory, allocator, "**Reserved, geometric mean**")

    peers = ("TensorFlow BFC", "RMM pool", "PyTorch", "PyTorch expandable")
    return [
        Panel(
            "Limited to one thread", "Cores, of two, for a matrix\nproduct on a worker thread",
            {"Stock": limited("Stock"), "set_num_threads(1)": limited("`at::set_num_threads(1)`")},
            {"cpu_threads{1}": limited("`cpu_threads{1}`")},
        ),
        Panel(
            "Waiting, as for a GPU", "Cores in a 10 ms wait,\nunder GNU OpenMP",
            {"Stock": waiting("Stock")},
            {"adaptive_wait{}": waiting("`adaptive_wait{}`"), "reins::idle": waiting("`idle`")},
        ),
        Panel(
            "Growing on demand", "Memory reserved over live,\non a stand-in, not a GPU",
            {peer: reserved(peer) for peer in peers}, {"reins::arena": reserved("reins")}, origin=1,
        ),
    ]  # fmt: skip


def _draw(axes: Axes, panel: Panel) -> None:
    figures = panel.others | panel.reins
    lengths = [float(each) - panel.origin for each in figures.values()]
    colours = ["0.72"] * len(panel.others) + ["#0072B2"] * len(panel.reins)
    bars = axes.barh(list(figures), lengths, 0.62, left=panel.origin, color=colours)
    axes.bar_label(bars, list(figures.values()), padding=3)
    axes.set_xlim(panel.origin, panel.origin + 1.3 * max(lengths))
    axes.invert_yaxis()
    axes.set_title(panel.title, loc="left", fontsize="medium", fontweight="bold")
    axes.set_xlabel(panel.unit)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=DOCS / "images/headline.png")
    file = parser.parse_args().file
    panels = _panels()
    figure = Figure(figsize=(11, 2.7), layout="constrained")
    for at, panel in enumerate(panels, 1):
        _draw(figure.add_subplot(1, len(panels), at), panel)
    # The docs test compares the description, since the pixels vary with Matplotlib's release.
    figure.savefig(file, dpi=140, metadata={"Software": None, "Description": repr(panels)})


if __name__ == "__main__":
    main()
