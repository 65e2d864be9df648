"""The results file of `./dev gpu`, and its summary on the terminal."""

from __future__ import annotations

import json
import textwrap
from collections import Counter
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from workspace import ROOT

# Has "name" and "status", and "text" where there is more to say.
Item = dict[str, Any]

REHEARSAL = "NOT A GPU RESULT: a rehearsal on the stand-in driver"
_FAULTS = ("failed", "not run")


class Results:
    """The file is whole after each change, so a run that is killed loses nothing before that."""

    def __init__(self, path: Path, folder: Path, rehearsal: bool, facts: dict[str, Any]) -> None:
        self._path = path
        self._private = {folder: "<build>", ROOT: ".", Path.home(): "~"}
        self._steps: dict[str, dict[str, Any]] = {}
        self._step: dict[str, Any] = {}
        self._data: dict[str, Any] = {
            **({"warning": REHEARSAL} if rehearsal else {}),
            "format": 1,
            "on_gpu": not rehearsal,
            "status": "unfinished",
            "started": datetime.now(timezone.utc).isoformat(timespec="seconds"),
            **facts,
            "steps": self._steps,
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        self._save()
        self._print_machine()

    def _save(self) -> None:
        text = json.dumps(self._data, indent=1, ensure_ascii=False)
        for folder, short in self._private.items():
            if folder.name:  # A home can be the root.
                text = text.replace(f"{folder}/", f"{short}/")
        partial = self._path.with_name(self._path.name + ".partial")
        partial.write_text(text + "\n", encoding="utf-8")
        partial.replace(self._path)

    def _print_machine(self) -> None:
        found = self._data["hardware"]
        names = Counter(gpu["name"] for gpu in found["gpus"])
        if "warning" in self._data:
            print(REHEARSAL)
        print(
            ", ".join(f"{count} x {name}" for name, count in names.items()),
            f"on driver {found['driver'] or 'unknown'}, CUDA {found['cuda']};",
            f"{found['cpus']} CPUs of {found['cpu']}; {found['kernel']}",
            flush=True,
        )

    def begin(self, step: str) -> None:
        self._step = self._steps[step] = {"status": "unfinished", "items": []}
        self._save()
        print(f"\n== {step}", flush=True)

    def add(self, item: Item) -> None:
        self._step["items"].append(item)
        self._save()
        print(f"{item['status']:9} {item['name']}", flush=True)
        if item["status"] != "passed" and item.get("text"):
            print(textwrap.indent(item["text"].strip(), " " * 10), flush=True)

    def end(self, seconds: float) -> None:
        statuses = {item["status"] for item in self._step["items"]}
        failed = not statuses or statuses.intersection(_FAULTS)
        status = "failed" if failed else "skipped" if statuses == {"skipped"} else "passed"
        self._step.update(status=status, seconds=round(seconds, 1))
        self._save()

    def finish(self, seconds: float) -> bool:
        """Prints the summary, and returns whether no step failed."""
        passed = all(step["status"] != "failed" for step in self._steps.values())
        self._data.update(status="passed" if passed else "failed", seconds=round(seconds, 1))
        self._save()
        print("\n== summary")
        self._print_machine()
        for name, step in self._steps.items():
            counts = Counter(item["status"] for item in step["items"])
            tally = ", ".join(f"{count} {status}" for status, count in counts.items())
            print(f"{step['status']:9} {name}, in {step['seconds']:.0f} s: {tally}")
            for item in step["items"]:
                if item["status"] in ("failed", "missed"):
                    print(f"{'':9} {item['status']}: {item['name']}")
        print(f"The results are in {self._path}", flush=True)
        return passed
