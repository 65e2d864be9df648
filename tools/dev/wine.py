"""Keeps a Wine server running while the Windows tests are built and run."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workspace import DevError


@contextmanager
def server(build: Path) -> Iterator[None]:
    """Without it each program would start Wine's services again, and they would keep its output
    open after it ends."""
    prefix = build / "wine"
    prefix.mkdir(exist_ok=True)
    log = build / "wine.log"

    def call(*command: str | Path) -> int:
        with log.open("a") as file:
            return subprocess.call(
                command, env={**os.environ, "WINEPREFIX": str(prefix)},
                stdin=subprocess.DEVNULL, stdout=file, stderr=file,
            )  # fmt: skip

    log.write_text("")
    call("wineserver", "--kill")  # An interrupted run may have left one in this prefix.
    try:
        if call("wineserver", "--persistent") != 0 or call(build / "emulate", "wineboot") != 0:
            raise DevError(f"Wine does not start:\n{log.read_text(errors='replace')}")
        yield
    finally:
        call("wineserver", "--kill")
