"""Allocation traces: reading them from CSV, and packing them for the replay programs."""

from __future__ import annotations

import csv
import itertools
import os
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

_ROOT = Path(__file__).resolve().parents[2]
_COLUMNS = ("op", "id", "bytes")
_MOST_BYTES = 1 << 44
_MOST_STREAMS = 1 << 16


class TraceError(Exception):
    """Its message names the file, and the line if there is one."""


class Operation(NamedTuple):
    """As `operation` in replay.hpp."""

    size: int
    slot: int
    stream: int
    frees: bool
    crosses: bool


@dataclass
class Trace:
    name: str
    operations: list[Operation] = field(default_factory=list)
    left_live: int = 0  # Blocks that its file never frees.
    _live: dict[object, Operation] = field(default_factory=dict)
    _spare_slots: list[int] = field(default_factory=list)

    def allocate(self, key: object, size: int, stream: int = 0) -> None:
        if key in self._live:
            raise ValueError(f"block {key} is allocated while it is live")
        slot = self._spare_slots.pop() if self._spare_slots else len(self._live)
        self._live[key] = Operation(size, slot, stream, False, False)
        if size:  # Frameworks answer an empty request before it reaches their allocator.
            self.operations.append(self._live[key])

    def free(self, key: object, stream: int | None = None, size: int | None = None) -> None:
        """What is not given is as it was for the allocation."""
        if key not in self._live:
            raise ValueError(f"block {key} is freed while it is not live")
        born = self._live.pop(key)
        if size not in (None, born.size):
            raise ValueError(f"block {key} is freed with {size} bytes, but has {born.size}")
        self._spare_slots.append(born.slot)
        stream = born.stream if stream is None else stream
        if born.size:
            self.operations.append(
                Operation(born.size, born.slot, stream, True, stream != born.stream)
            )

    def free_the_rest(self) -> None:
        """So that the trace can repeat."""
        self.left_live = len(self._live)
        for key in list(self._live):
            self.free(key)

    def live(self) -> list[int]:
        """Bytes after each operation."""
        changes = (-each.size if each.frees else each.size for each in self.operations)
        return list(itertools.accumulate(changes))

    def streams(self) -> int:
        return len({each.stream for each in self.operations})

    def pack(self, file: Path) -> Path:
        layout = struct.Struct("=QIH??")
        file.write_bytes(b"".join(itertools.starmap(layout.pack, self.operations)))
        return file


def _rows(file: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Those below the header, by line. The header shows which delimiter the file uses."""
    # Ids are only compared, so bytes that are not UTF-8 do no harm.
    lines = file.read_text(encoding="utf-8-sig", errors="surrogateescape").split("\n")
    for above, delimiter in itertools.product(range(min(len(lines), 20)), ",;\t|"):
        header = [name.strip(' "').lower() for name in lines[above].split(delimiter)]
        if set(_COLUMNS) <= set(header):
            break
    else:
        raise TraceError(f"{file}:1: expected UTF-8 text with the header op,id,bytes,stream")
    if twice := [name for name in (*_COLUMNS, "stream") if header.count(name) > 1]:
        raise TraceError(f"{file}:{above + 1}: the column {twice[0]} appears twice")

    reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise csv.Error(f"{len(cells)} values, under {len(header)} columns")
            named = dict(itertools.zip_longest(header, cells, fillvalue=""))
            if any(cells) and not cells[0].startswith("#") and named["op"].lower() != "op":
                yield above + reader.line_num, named
    except csv.Error as error:
        raise TraceError(f"{file}:{above + reader.line_num}: {error}") from error


def _plain(text: str) -> str:
    """The digits of a whole number that is written as a float, and any other text as it is. That
    includes 1.000, a thousand in some countries, and 1.23E+08, which a spreadsheet has rounded."""
    if re.fullmatch(r"\+?[0-9]{1,20}(\.00?|(\.[0-9]+)?[eE]\+?[0-9]{1,2})?", text):
        number = Decimal(text)
        if number == int(number) and int(number.as_tuple().exponent) <= 0:
            return str(int(number))
    return text


def _size(text: str) -> int:
    if not re.fullmatch("[0-9]{1,20}", text):
        raise ValueError(f"bytes is {text!r}: write every digit, with no separator or unit")
    if int(text) > _MOST_BYTES:
        raise ValueError(f"a block of {text} bytes is over 16 TiB")
    return int(text)


def _add(trace: Trace, row: dict[str, str], streams: dict[str, int]) -> None:
    op = row["op"].lower()
    key, size, name = (_plain(row.get(column, "0")) for column in ("id", "bytes", "stream"))
    if op not in ("alloc", "free"):
        raise ValueError(f"op is {row['op']!r}, not alloc or free")
    if not key:
        raise ValueError("the id is missing")
    stream = streams.setdefault(name, len(streams)) if name else None
    if len(streams) > _MOST_STREAMS:
        raise ValueError(f"there are over {_MOST_STREAMS:,} streams")
    if op == "free":
        trace.free(key, stream, _size(size) if size else None)
    elif stream is None:
        raise ValueError("the stream is missing: write 0 for the default one")
    else:
        trace.allocate(key, _size(size), stream)


def read(file: Path) -> Trace:
    trace = Trace(file.stem)
    streams = {"0": 0}
    try:
        for line, row in _rows(file):
            try:
                _add(trace, row, streams)
            except ValueError as error:
                raise TraceError(f"{file}:{line}: {error}") from error
    except OSError as error:
        raise TraceError(f"{file}: {error.strerror}") from error
    if not trace.operations:
        raise TraceError(f"{file}: it allocates nothing")
    trace.free_the_rest()
    return trace


def default_folder() -> Path:
    return Path(os.environ.get("REINS_DATA_DIR") or _ROOT.parent / "shared") / "traces"


def find(paths: Sequence[Path] = ()) -> list[Trace]:
    """Reads these files and folders, or else the default folder, which may be absent."""
    files = [] if paths else sorted(default_folder().glob("*.csv"))
    for path in paths:
        found = sorted(path.glob("*.csv")) if path.is_dir() else [path]
        if not found:
            raise TraceError(f"{path}: the folder has no *.csv")
        files += found
    files = list(dict.fromkeys(files))
    traces = [read(file) for file in files]
    for file, trace in zip(files, traces, strict=True):
        if [other.stem for other in files].count(file.stem) > 1:
            trace.name = str(file)
    return traces
