"""Starts CUDA under each kind of mask, and records what it shows beside what reins reads.

Masks are written for the GPUs at hand, and none is tried that could show a GPU outside the
inherited mask.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from gpu_commands import Runner
from gpu_hardware import kept_awake
from gpu_results import Item
from workspace import DevError

_VARIABLE = "CUDA_VISIBLE_DEVICES"
_UNSET = "<unset>"
# The answers of cuInit that judge a mask: success, no device, and an invalid device.
_VERDICT_CODES = (0, 100, 101)

# In a template, {a}, {b} and {c} are the indices of inherited GPUs, and {past} is the first index
# that is out of range. {A} and {B} are UUIDs, and {short_A} and {short_B} their unique starts.
# {M} and {N} are MIG instances. {zero}, {one} and {everything} are empty: they mark a mask that
# some reading takes for index 0, for index 1, or for every GPU.
_ROWS = {
    "unset": _UNSET + "{everything}",
    "empty": "",
    "an index": "{a}",
    "a later index": "{b}",
    "two indices": "{a},{b}",
    "indices out of order": "{b},{a}",
    "indices with a gap": "{a},{c}",
    "-1": "-1",
    "-1 after an index": "{a},-1",
    "-1 between indices": "{a},-1,{b}",
    "out of range": "{past}",
    "out of range, then valid": "{past},{a}",
    "valid, then out of range": "{a}, {past}",
    "out of range between indices": "{b}, {past}, {a}",
    "a blank before an index": "{b}, {a}",
    "blanks round an index": " {a} ",
    "text after the digits": "{a}gpu2",
    "text after the digits, in a list": "{a}gpu2,{b}ampere",
    "a repeat": "{a},{a}",
    "a repeat after a blank": "{a}, {a}",
    "a repeat later on": "{a}, {b}, {a}",
    "a repeat after an invalid index": "{a},{past},{a}",
    "a sign alone": "+{zero}",
    "a hexadecimal 0": "0x0{zero}",
    "a hexadecimal 1": "0x1{zero}{one}",
    "a plus sign": "+{a}",
    "minus zero": "-0{zero}",
    "a trailing comma": "{a},",
    "a leading comma": ",{a}{zero}",
    "one blank": " {zero}",
    "a blank as separator": "{a} {a}",
    "a semicolon as separator": "{a};{a}",
    "a fraction": "{a}.5",
    "a leading zero": "0{digit}",
    "words": "one,{a}{zero}",
    "all": "all{everything}",
    "NoDevFiles": "NoDevFiles{zero}",
    "quotes": '"{a}"{zero}',
    "overflow": "99999999999999999999{zero}",
    "a UUID": "{A}",
    "the start of a UUID": "{short_A}",
    "UUIDs out of order": "{B},{A}",
    "an ambiguous start": "{ambiguous}",
    "an ambiguous start between UUIDs": "{short_A},{ambiguous},{short_B}",
    "an unknown UUID, then valid": "GPU-ffffffff-ffff,{short_A}",
    "two spellings of one GPU": "{A},{short_A}",
    "an index after a UUID": "{short_A}, {b}",
    "its own index after a UUID": "{short_A}, {a}",
    "a UUID after an index": "{a},{short_B}",
    "its own UUID after an index": "{a},{short_A}",
    "a UUID without its dashes": "{dashless_A}",
    "text after a UUID": "{A}x",
    "a blank after a UUID": "{A} ",
    "a blank after the start of a UUID": "{short_A} ",
    "a blank before a UUID": " {A}{zero}",
    "a repeated UUID": "{A},{A}",
    "a blank before a repeated UUID": "{A}, {A}",
    "a blank before another UUID": "{A}, {B}",
    "a UUID's digits in capitals": "{upper_A}",
    "GPU- alone": "GPU-{everything}",
    "gpu- in lower case": "{lower_A}{zero}",
    "an unknown MIG instance": "MIG-ffffffff-ffff-ffff-ffff-ffffffffffff",
    "a MIG instance": "{M}",
    "two MIG instances": "{M},{N}",
}

_NEEDS = {
    "a": "a whole GPU that is inherited by its index",
    "b": "two GPUs that are inherited by their indices",
    "c": "three GPUs that are inherited by their indices",
    "A": "a whole GPU",
    "B": "two GPUs",
    "M": "a MIG instance",
    "N": "two MIG instances",
    "digit": "an inherited index below 8, which is the same in octal",
    "ambiguous": "two GPUs whose UUIDs start alike",
    "past": "NVML, to count the GPUs",
    "zero": "GPU 0 in the inherited mask",
    "one": "GPUs 0 and 1 in the inherited mask",
    "everything": "every GPU in the inherited mask",
}


def _observe(runner: Runner, mask: str | None) -> dict[str, Any]:
    done = runner.run(runner.folder / "bin/gpu_show_mask", limit=20, changes={_VARIABLE: mask})
    if done.status != 0:
        raise DevError(f"gpu_show_mask {done.problem()}")
    return dict(json.loads(done.text.splitlines()[-1]))


def _shared_length(one: str, other: str) -> int:
    return next((i for i in range(len(one)) if one[: i + 1] != other[: i + 1]), len(one))


class _Machine:
    """The inherited GPUs, and the words that templates may use for them."""

    def __init__(self, runner: Runner) -> None:
        mask = runner.environment.get(_VARIABLE)
        seen = _observe(runner, mask)
        self._listed: list[str] = seen["machine"]
        if mask is not None and len(seen["shown"]) == len(self._listed):
            mask = None  # It hides nothing, so every index is allowed.
            seen = _observe(runner, mask)
        gpus = self._names(seen["shown"])
        whole = [gpu for gpu in gpus if gpu.startswith("GPU-")]
        entries = [str(i) for i in range(len(gpus))] if mask is None else seen["entries"]
        split = any(gpu.startswith("MIG-") for gpu in self._listed)
        numbered = not split and len(entries) == len(gpus) and all(map(str.isdigit, entries))
        self._by_index: dict[str, str] = dict(zip(entries, gpus, strict=True)) if numbered else {}

        self.words = dict(zip("abc", self._by_index, strict=False))
        if small := [index for index in self._by_index if int(index) < 8]:
            self.words["digit"] = small[0]
        self.words.update(zip("MN", [gpu for gpu in gpus if gpu not in whole], strict=False))
        for letter, gpu in zip("AB", whole, strict=False):
            self.words[letter] = gpu
            self.words[f"short_{letter}"] = self._unique_start(gpu)
            self.words[f"lower_{letter}"] = gpu.lower()
            self.words[f"dashless_{letter}"] = gpu[:4] + gpu[4:].replace("-", "")
            self.words[f"upper_{letter}"] = gpu.upper()
        if len(whole) > 1 and (shared := _shared_length(whole[0], whole[1])) > len("GPU-"):
            self.words["ambiguous"] = whole[0][:shared]
        count = len(self._listed) or (len(gpus) if mask is None else None)
        if count is not None:
            self.words["past"] = str(count)
        if mask is None:
            self.words["everything"] = ""
        for index, word in enumerate(("zero", "one")):
            if str(index) in self._by_index or (numbered and count == index):
                self.words[word] = ""

    def _names(self, bare_uuids: list[str]) -> list[str]:
        return [f"MIG-{u}" if f"MIG-{u}" in self._listed else f"GPU-{u}" for u in bare_uuids]

    def _unique_start(self, gpu: str) -> str:
        shared = [_shared_length(gpu, other) for other in self._listed if other != gpu]
        return gpu[: max([5, *shared]) + 1] if self._listed else gpu[:12]

    def attempt(self, runner: Runner, mask: str | None) -> dict[str, Any]:
        seen = _observe(runner, mask)
        driver = self._names(seen["shown"])
        reins = [self._by_index.get(each, each) for each in seen["read"]]
        return {
            "mask": mask, "cuInit": seen["code"], "driver": driver, "reins": reins,
            "exact": seen["exact"],
        }  # fmt: skip


def _is_fault(attempt: Mapping[str, Any]) -> bool:
    misread = attempt["exact"] and attempt["reins"] != attempt["driver"]
    return misread or attempt["cuInit"] not in _VERDICT_CODES


def _describe(attempt: Mapping[str, Any]) -> str:
    driver, reins = (", ".join(attempt[side]) or "none" for side in ("driver", "reins"))
    return (
        f"{attempt['mask']!r}: the driver shows {driver} (cuInit gives {attempt['cuInit']}); "
        f"reins reads {reins}{'' if attempt['exact'] else ', and says that it is not sure'}"
    )


def _row(runner: Runner, machine: _Machine, name: str, template: str) -> Item:
    try:
        mask = template.format_map(machine.words)
    except KeyError as word:
        need = _NEEDS[word.args[0].rpartition("_")[2]]
        return {"name": name, "status": "skipped", "text": f"needs {need}"}
    if runner.seconds_left() == 0:
        return {"name": name, "status": "not run"}
    try:
        attempt = machine.attempt(runner, None if mask == _UNSET else mask)
    except DevError as error:
        return {"name": name, "status": "failed", "text": f"under {mask!r}, {error}"}
    status = "failed" if _is_fault(attempt) else "passed" if attempt["exact"] else "recorded"
    return {"name": name, "status": status, "text": _describe(attempt), "attempt": attempt}


def rows(runner: Runner) -> Iterator[Item]:
    runner.build("gpu_show_mask")
    with kept_awake(runner):
        machine = _Machine(runner)
        for name, template in _ROWS.items():
            yield _row(runner, machine, name, template)
