"""Which of the library's headers includes which. Names are relative to include/reins/."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping

from workspace import ROOT

LIBRARY = ROOT / "include" / "reins"


def read() -> dict[str, str]:
    """The text of each header."""
    files = sorted(LIBRARY.rglob("*.hpp"))
    return {file.relative_to(LIBRARY).as_posix(): file.read_text() for file in files}


def own(name: str, text: str) -> list[str]:
    """The library's headers that this one names."""
    quoted = re.findall(r'^\s*#\s*include\s*"(.+?)"', text, re.MULTILINE)
    return [posixpath.normpath(posixpath.join(posixpath.dirname(name), each)) for each in quoted]


def foreign(text: str) -> list[str]:
    """The headers named in angle brackets."""
    return re.findall(r"^\s*#\s*include\s*<(.+?)>", text, re.MULTILINE)


def reached(headers: Mapping[str, str]) -> dict[str, set[str]]:
    """What each header includes, directly or not. It is among those only if it is in a cycle."""
    direct = {name: own(name, text) for name, text in headers.items()}
    found: dict[str, set[str]] = {name: set() for name in headers}
    for name, seen in found.items():
        waiting = list(direct[name])
        while waiting:
            header = waiting.pop()
            if header in headers and header not in seen:
                seen.add(header)
                waiting += direct[header]
    return found
