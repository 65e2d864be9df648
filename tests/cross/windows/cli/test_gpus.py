"""`gpus`, `doctor` and `advise` of reins.exe, on the stand-in nvcuda.dll and on made files."""

import json
import os
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[4]
CASES = Path(os.environ.get("REINS_DATA_DIR") or ROOT.parent / "shared") / "doctor-cases"
FOR_LINUX = ROOT / "build/bin/reins"

MIXED = "count=3;gpu2.speed=2;gpu2.name=Fast;driver=551.61;cuda=12040;wddm=1"


def findings(reins, *flags, **options):
    done = reins.call(reins.path, "doctor", "--json", *flags, **options)
    verdict = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0 if verdict["healthy"] else 1, b"")
    return {each["code"]: each for each in verdict["findings"]}


def snapshot(reins, *flags, **options):
    return json.loads(reins.run("doctor", "--snapshot", *flags, **options))


@pytest.fixture
def dll_for(tmp_path):
    """The bytes of a DLL with machine code for one GPU, as the linker lays it out."""

    def make(architecture):
        entry = struct.pack("<H2xIQ12xI32x", 2, 64, 8, architecture) + b"its code"
        module = tmp_path / "module"
        module.write_bytes(struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry)
        made = tmp_path / "made.dll"
        add = ["--add-section", f".nv_fatb={module}", os.environ["REINS_PYTHON_STAND_IN"], made]
        subprocess.run([os.environ["REINS_OBJCOPY"], *add], check=True, capture_output=True)
        return made.read_bytes()

    return make


@pytest.fixture
def environment(reins, tmp_path):
    """A virtual environment with one package, whose files are given."""

    def make(package, files):
        root = tmp_path / "my vénv"
        site = root / "Lib/site-packages"
        python = Path(os.environ["REINS_PYTHON_STAND_IN"]).read_bytes()
        for name, contents in {"../../Scripts/python.exe": python, **files}.items():
            path = Path(os.path.normpath(site / name))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents)
        facts = ["version=3.10.11", f"{package}={reins.native(site / package)}"]
        (root / "answer").write_bytes("\0".join(["", "reins{", *facts, "}reins", ""]).encode())
        reins.env["ANSWER"] = reins.native(root / "answer")
        return reins.native(root)

    return make


def test_gpus_asks_cuda_what_a_mask_shows(reins):
    reins.use_stand_in(MIXED + ";gpu0.processes=2")
    listed = json.loads(reins.run("gpus", "--json", CUDA_VISIBLE_DEVICES="1,0"))
    assert listed["visible"] == [0, 2]
    assert listed["gpus"][2]["name"] == "Fast"
    assert "only CUDA knows" in reins.run("gpus", "--no-probe", CUDA_VISIBLE_DEVICES="1,0")
    assert "sees no GPU" in reins.run("gpus", CUDA_VISIBLE_DEVICES="-1")


def test_a_machine_with_no_driver_is_healthy_until_a_build_wants_one(reins, dll_for, tmp_path):
    assert findings(reins).keys() == {"no_gpu", "not_checked"}
    assert "no nvcuda.dll" in reins.run("doctor")
    assert "no CUDA driver" in reins.run("gpus")
    (tmp_path / "trainer.exe").write_bytes(dll_for(86))
    found = findings(reins, "--binary", reins.native(tmp_path / "trainer.exe"))
    assert "nvcuda.dll" in found["driver_missing"]["message"]
    assert "apt" not in found["driver_missing"]["fix"]
    assert "not a Windows program" in reins.run("doctor", "--binary", __file__, status=2)


def test_the_doctor_starts_cuda_without_the_mask_and_then_judges_the_mask(reins):
    reins.use_stand_in(MIXED)
    taken = snapshot(reins, CUDA_VISIBLE_DEVICES="5")
    assert (taken["os"], taken["driver"]["start"]) == ("windows", "returned")
    assert [gpu["name"] for gpu in taken["gpus"]] == ["Fast", "Stand-in GPU", "Stand-in GPU"]
    assert taken["environment"] == {"CUDA_VISIBLE_DEVICES": "5"}
    live = findings(reins, CUDA_VISIBLE_DEVICES="5")
    assert live["mask_hides_all"]["fix"].endswith("set CUDA_VISIBLE_DEVICES=")
    assert findings(reins, "--from", "-", given=json.dumps(taken).encode("utf-16")) == live


def test_a_driver_that_hangs_or_fails_is_diagnosed(reins):
    reins.use_stand_in("hang.cuInit=1")
    assert "Event Viewer" in findings(reins, "--timeout", "0.5")["driver_hung"]["fix"]
    assert "did not start in time" in reins.run("gpus", "--timeout", "0.5")
    reins.use_stand_in("fail.cuInit=999")
    assert findings(reins, CUDA_VISIBLE_DEVICES="0").keys() >= {"driver_error", "started_unmasked"}


def test_a_snapshot_has_the_toolkit_and_names_no_user(reins, tmp_path):
    home = tmp_path / "Users/annabel"
    shutil.copytree(os.environ["REINS_PATH_STAND_IN"], home / "lib")
    (home / "version.json").write_text('{"cuda": {"version": "12.4.1"}}')
    folders = {"WINEPATH": reins.native(home / "lib"), "CUDA_PATH": reins.native(home)}
    taken = snapshot(reins, **folders)
    assert taken["toolkit"] == "12.4"
    assert taken["driver"]["path"] == ".../lib/nvcuda.dll"
    assert "annabel" not in json.dumps(taken)
    assert "container" not in taken


def test_pytorch_is_read_from_its_version_file_and_its_dll(reins, environment, dll_for):
    python = environment("torch", {
        "torch/version.py": b"__version__ = '2.6.0+cu124'\r\ncuda: Optional[str] = '12.4'\r\n",
        "torch/lib/torch_cuda.dll": dll_for(61),
    })  # fmt: skip
    reins.use_stand_in("count=1;driver=551.61;cuda=12040")
    assert snapshot(reins, "--python", python)["build"] == {
        "name": "pytorch", "version": "2.6.0+cu124", "cuda": "12.4", "architectures": ["sm_61"],
    }  # fmt: skip
    reins.env["WINEPATH"] += f";{python}\\Scripts"
    found = findings(reins)
    assert "It has sm_61." in found["no_kernel_image"]["message"]
    assert "DLLs" in found["not_checked"]["message"]


def test_tensorflow_names_its_cuda_by_its_dlls(reins, environment):
    info = b"info = OrderedDict([('cuda_version', '64_112'), ('cudnn_version', '64_8')])"
    python = environment("tensorflow", {"tensorflow/python/platform/build_info.py": info})
    build = snapshot(reins, "--python", python)["build"]
    assert (build["cuda"], build["cudnn"]) == ("11.2", "8")


def test_advice_is_for_windows_and_its_driver(reins):
    reins.use_stand_in("count=1;driver=551.61;cuda=12040")
    assert json.loads(reins.run("advise", "libtorch", "--json"))["requirement"].startswith(
        "libtorch-win-"
    )
    assert b"WSL 2" in reins.call(reins.path, "advise", "tensorflow==2.15").stdout


def test_the_reported_cases_get_the_findings_that_they_get_on_linux(reins):
    if not (CASES.exists() and FOR_LINUX.exists()):
        needed = os.environ.get("CI") == "true" and os.environ.get("REINS_DATA_OPTIONAL") != "1"
        (pytest.fail if needed else pytest.skip)("it needs the shared doctor-cases and ./dev build")
    for name in json.loads((CASES / "expected.json").read_text()):
        words = ["doctor", "--json", "--from", "-"]
        given = (CASES / f"{name}.json").read_bytes()
        native = subprocess.run([FOR_LINUX, *words], input=given, capture_output=True, check=False)
        done = reins.call(reins.path, *words, given=given)
        assert native.stdout
        assert (done.returncode, done.stdout) == (native.returncode, native.stdout), name
