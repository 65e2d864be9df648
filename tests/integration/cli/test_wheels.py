"""`reins doctor` on the real wheels of PyTorch and ONNX Runtime, against their own tools."""

import importlib.util
import json
import re
import runpy
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

ASK_TORCH = """
import json, torch
print(json.dumps({
    "version": torch.__version__, "cuda": torch.version.cuda,
    "cudnn": "%d.%d.%d" % torch._C._cudnn.getCompileVersion(),
    "architectures": torch._C._cuda_getArchFlags().split(),
    "libcudnn": "%d.%d.%d" % torch._C._cudnn.getRuntimeVersion(),
    "loaded": sorted({line.split(None, 5)[-1].strip() for line in open("/proc/self/maps")}),
}))
"""


@pytest.fixture
def torch_folder():
    spec = importlib.util.find_spec("torch")
    if not spec or not (Path(spec.origin).parent / "lib/libtorch_cuda.so").exists():
        pytest.skip("this Python has no CUDA build of PyTorch")
    return Path(spec.origin).parent


@pytest.mark.parametrize("with_toolkit", [False, True])
def test_pytorch_is_read_as_it_describes_itself(reins, torch_folder, tool, with_toolkit):
    if with_toolkit:
        reins.env["LD_LIBRARY_PATH"] = str(tool("NVCC").resolve().parents[1] / "lib64")
    own = json.loads(subprocess.check_output([sys.executable, "-c", ASK_TORCH], env=reins.env))
    taken = reins.snapshot("--python", sys.executable)
    facts = {key: own[key] for key in ("version", "cuda", "cudnn", "architectures")}
    assert taken["build"] == {"name": "pytorch", **facts, "bundles_cuda": True}
    found = {each["name"]: each for each in taken["libraries"]}
    assert found["libcudnn.so.9"]["version"] == own["libcudnn"]
    for name, library in found.items():
        end = library["path"].split("...")[-1].lstrip("~")
        assert any(path.endswith(end) for path in own["loaded"]), name
    for library, wheel in {"cublas": "cublas", "cufft": "cufft", "nvJitLink": "nvjitlink"}.items():
        version = next(each["version"] for name, each in found.items() if f"{library}." in name)
        assert metadata.version(f"nvidia-{wheel}").startswith(version + ".")


def test_libtorch_needs_what_ldd_lists(reins, torch_folder, ldd):
    library = torch_folder / "lib/libtorch.so"
    taken = reins.snapshot("--binary", library)
    assert {each["name"] for each in taken["libraries"]} == set(ldd(library))
    imported = reins.snapshot("--python", sys.executable)["build"]
    assert taken["build"] == {**imported, "name": "libtorch", "cudnn": imported["cudnn"][0]}


@pytest.mark.parametrize(("capability", "codes"), [("9.0", set()), ("7.0", {"no_kernel_image"})])
def test_pytorch_is_judged_by_the_gpu(reins, torch_folder, capability, codes):
    reins.use("STAND_IN", f"count=1;gpu0.capability={capability}")
    assert reins.codes("--python", sys.executable) == codes


def test_onnxruntime_is_read_as_it_describes_itself(reins, tool, ldd):
    site = tool("ONNXRUNTIME")
    provider = site / "onnxruntime/capi/libonnxruntime_providers_cuda.so"
    own = runpy.run_path(str(provider.with_name("build_and_package_info.py")))
    reins.env["PYTHONPATH"] = str(site)
    taken = reins.snapshot("--python", sys.executable, "--framework", "onnxruntime-gpu")
    build = taken["build"]
    assert (build["version"], build["cuda"]) == (own["__version__"], own["cuda_version"])
    assert set(ldd(provider)) <= {each["name"] for each in taken["libraries"]}
    assert set(reins.libraries("--binary", provider)) == set(ldd(provider))

    listing = subprocess.check_output([tool("CUOBJDUMP"), "-lelf", provider], text=True)
    assert set(build["architectures"]) == set(re.findall(r"\.(sm_\w+)\.cubin", listing))
