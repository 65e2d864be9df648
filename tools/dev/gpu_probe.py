"""Prints, as JSON, what the CUDA driver says of this machine. It needs nothing to be built.

It is a program of its own, since starting CUDA can hang. With --hold it then keeps CUDA started,
with no context, until it is ended.
"""

from __future__ import annotations

import ctypes
import json
import signal
import sys
from typing import Any

_STUB_LIBRARY = 34
_NO_DEVICE = 100
_CAPABILITY = (75, 76)


def _integer(function: Any, *arguments: int) -> int:  # noqa: ANN401
    value = ctypes.c_int()
    function(ctypes.byref(value), *arguments)
    return value.value


def _describe(driver: ctypes.CDLL, index: int) -> dict[str, Any]:
    device = _integer(driver.cuDeviceGet, index)
    name = ctypes.create_string_buffer(256)
    driver.cuDeviceGetName(name, len(name) - 1, device)
    memory = ctypes.c_size_t()
    driver.cuDeviceTotalMem_v2(ctypes.byref(memory), device)
    capability = [_integer(driver.cuDeviceGetAttribute, each, device) for each in _CAPABILITY]
    return {
        "name": name.value.decode(errors="replace"),
        "compute_capability": ".".join(map(str, capability)),
        "memory_mib": memory.value >> 20,
    }


def _driver_version() -> str | None:
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return None
    version = ctypes.create_string_buffer(80)
    if nvml.nvmlInit_v2() == 0:
        nvml.nvmlSystemGetDriverVersion(version, len(version))
        nvml.nvmlShutdown()
    return version.value.decode() or None


def probe() -> dict[str, Any]:
    """Has "problem" if there is no GPU to use."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        return {"missing": True, "problem": f"there is no CUDA driver ({error})"}
    found = {"stand_in": hasattr(driver, "stand_in_present")}
    code = driver.cuInit(0)
    count = _integer(driver.cuDeviceGetCount) if code == 0 else 0
    if code == _STUB_LIBRARY:
        remedy = "Take its folder out of LD_LIBRARY_PATH"
        return found | {"problem": f"libcuda.so.1 is the toolkit's stub, not a driver. {remedy}"}
    if code not in (0, _NO_DEVICE):
        return found | {"problem": f"the driver does not start: CUDA error {code}"}
    if count == 0:
        remedy = "Check nvidia-smi and CUDA_VISIBLE_DEVICES"
        return found | {"problem": f"the driver shows no device. {remedy}"}
    cuda = _integer(driver.cuDriverGetVersion)
    return found | {
        "gpus": [_describe(driver, index) for index in range(count)],
        "driver": _driver_version(),
        "cuda": f"{cuda // 1000}.{cuda % 1000 // 10}",
    }


if __name__ == "__main__":
    print(json.dumps(probe()), flush=True)
    if "--hold" in sys.argv:
        signal.alarm(600)  # In case whoever started it is killed first.
        signal.pause()
