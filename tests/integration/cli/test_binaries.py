"""`reins doctor --binary`, against ldd, nvcc and cuobjdump."""

import os
import re
import shutil
import subprocess

import pytest

KERNEL = "__global__ void fill(float* p) { *p = 1; }\nint main() { fill<<<1, 1>>>(0); }\n"


@pytest.fixture
def copies(tmp_path, link):
    """cuDNN 8.3.2 in the build's own folder, and 8.0.3 in another."""
    own = link(tmp_path / "app/lib/libcudnn.so.8.3.2", soname="libcudnn.so.8")
    return own, link(tmp_path / "other/libcudnn.so.8.0.3", soname="libcudnn.so.8")


@pytest.mark.parametrize(
    ("paths", "through", "variable", "origin", "version"),
    [
        ({"rpath": "$ORIGIN/lib"}, False, True, "RPATH", "8.3.2"),
        ({"runpath": "/gone:${ORIGIN}/lib"}, False, False, "RUNPATH", "8.3.2"),
        ({"runpath": "$ORIGIN/lib"}, False, True, "LD_LIBRARY_PATH", "8.0.3"),
        ({"rpath": "$ORIGIN/lib"}, True, True, "RPATH", "8.3.2"),
        ({"runpath": "$ORIGIN/lib"}, True, True, "LD_LIBRARY_PATH", "8.0.3"),
        ({"runpath": "$ORIGIN/lib"}, True, False, "missing", None),
    ],
)
def test_the_copy_is_the_one_that_ldd_names(
    reins, tmp_path, link, ldd, copies, paths, through, variable, origin, version
):
    needed = link(tmp_path / "app/lib/libmodel.so", copies[0]) if through else copies[0]
    hint = f"-Wl,-rpath-link,{copies[0].parent}"
    program = link(tmp_path / "app/train", needed, hint, program=True, **paths)
    if variable:
        reins.env["LD_LIBRARY_PATH"] = f"/gone;{copies[1].parent}"
    picked = ldd(program)["libcudnn.so.8"]
    if picked and not picked.is_relative_to(tmp_path):
        pytest.skip("this machine has a cuDNN 8 of its own")
    (tmp_path / "linked").symlink_to(program)
    found = reins.libraries("--binary", tmp_path / "linked")["libcudnn.so.8"]
    assert (found["origin"], found.get("version")) == (origin, version)
    assert (picked and picked.name) == (version and f"libcudnn.so.{version}")


@pytest.mark.parametrize("variable", ["LD_LIBRARY_PATH", "LD_PRELOAD"])
def test_an_older_copy_that_shadows_the_builds_own_is_diagnosed(
    reins, tmp_path, link, copies, variable
):
    program = link(tmp_path / "app/train", copies[0], runpath="$ORIGIN/lib", program=True)
    reins.use("STAND_IN")
    assert reins.codes("--binary", program) == set()
    reins.env[variable] = str(copies[1] if variable == "LD_PRELOAD" else copies[1].parent)
    found = reins.libraries("--binary", program)["libcudnn.so.8"]
    assert (found["origin"], found["version"], found["bundled_version"]) == (
        variable, "8.0.3", "8.3.2",
    )  # fmt: skip
    assert "library_shadowed" in reins.codes("--binary", program)


def test_a_library_for_another_machine_is_passed_over(reins, tmp_path, link, ldd, copies):
    program = link(tmp_path / "app/train", copies[0], runpath="$ORIGIN/lib", program=True)
    content = bytearray(copies[1].read_bytes())
    content[18] = 21  # EM_PPC64
    copies[1].write_bytes(content)
    reins.env["LD_LIBRARY_PATH"] = str(copies[1].parent)
    assert ldd(program)["libcudnn.so.8"] == copies[0]
    assert reins.libraries("--binary", program)["libcudnn.so.8"]["version"] == "8.3.2"


def test_what_lies_beside_the_systems_library_is_not_the_builds_own(reins, tmp_path, link):
    source = "void __nvJitLinkCreate_12_0() {} void __nvJitLinkCreate_12_3() {}"
    jit = link(tmp_path / "cuda/libnvJitLink.so.12", source=source)
    sparse = link(tmp_path / "cuda/libcusparse.so.12", jit, runpath="$ORIGIN")
    program = link(tmp_path / "train", sparse, runpath=jit.parent, program=True)
    found = reins.libraries("--binary", program)["libnvJitLink.so.12"]
    assert (found["version"], found.get("bundled_version")) == ("12.3", None)


def test_a_library_that_was_copied_without_its_links_keeps_its_version(reins, tmp_path, link):
    library = link(tmp_path / "libcudnn.so.7")
    shutil.copy(library, tmp_path / "libcudnn.so.7.3.1")
    (tmp_path / "libcudnn.so.7.6.5").write_text("another release")
    program = link(tmp_path / "train", library, rpath="$ORIGIN", program=True)
    assert reins.libraries("--binary", program)["libcudnn.so.7"]["version"] == "7.3.1"


def test_a_program_whose_own_path_leads_to_the_stub_is_diagnosed(reins, tmp_path, link):
    stub = link(tmp_path / "stubs/libcuda.so.1")
    program = link(tmp_path / "train", stub, rpath=stub.parent, program=True)
    reins.use("STAND_IN")
    assert "driver_stub" in reins.codes("--binary", program)


def test_nothing_of_the_file_runs_and_its_name_is_not_written(reins, tmp_path, link):
    mark = tmp_path / "ran"
    source = (
        "#include <stdio.h>\n"
        f'__attribute__((constructor)) void start() {{ fopen("{mark}", "w"); }}\n'
    )
    library = link(tmp_path / "libcudnn.so.9", source=source)
    program = link(tmp_path / "anns-model", library, rpath="$ORIGIN", program=True, source=source)
    assert "anns" not in str(reins.snapshot("--binary", program))
    assert not mark.exists()


def test_only_a_file_that_opens_no_library_is_called_cpu_only(reins, tmp_path, link):
    plain = link(tmp_path / "plain", program=True)
    assert reins.snapshot("--binary", plain)["build"]["cuda"] == "none"
    assert "cuda" not in reins.snapshot("--binary", reins.path)["build"]


def test_what_is_no_binary_is_named(reins, tmp_path):
    (tmp_path / "script").write_text("#!/bin/sh\n")
    (tmp_path / "cut").write_bytes(b"\177ELF\2\1")
    os.mkfifo(tmp_path / "pipe")
    causes = {
        "script": "a script",
        "cut": "64-bit",
        "pipe": "64-bit",
        "gone": "No such",
        ".": "dir",
    }
    for name, cause in causes.items():
        assert cause in reins.run("doctor", "--binary", tmp_path / name, status=2)


def release_of(nvcc):
    return re.search(r"release (\S+),", subprocess.check_output([nvcc, "--version"], text=True))[1]


@pytest.mark.parametrize(
    "targets",
    [["sm_80", "sm_90a", "sm_100f", "compute_100a", "compute_120", "compute_120f"], ["compute_80"]],
)
def test_the_architectures_are_those_that_nvcc_was_given(reins, tmp_path, tool, targets):
    nvcc = tool("NVCC")
    if [int(part) for part in release_of(nvcc).split(".")] < [12, 9]:
        pytest.skip("the f suffix needs CUDA 12.9")
    (tmp_path / "fill.cu").write_text(KERNEL)
    flags = [f"-gencode=arch={each.replace('sm', 'compute')},code={each}" for each in targets]
    subprocess.run([nvcc, "-c", "fill.cu", *flags], cwd=tmp_path, check=True)
    # Linking apart adds a module with no kernel, for nvcc's default architecture.
    subprocess.run([nvcc, "fill.o", "-o", "fill"], cwd=tmp_path, check=True)
    for name in ("fill.o", "fill"):
        build = reins.snapshot("--binary", tmp_path / name)["build"]
        assert (build["architectures"], build["cuda"]) == (targets, release_of(nvcc))
    dump = subprocess.check_output([tool("CUOBJDUMP"), tmp_path / "fill.o"], text=True)
    entries = re.findall(r"Fatbin (elf|ptx) code:.*?arch = sm_(\w+)", dump, re.DOTALL)
    assert {("sm_" if kind == "elf" else "compute_") + n for kind, n in entries} == set(targets)


def test_the_systems_toolkit_and_cudnn_are_what_they_say_themselves(reins, tmp_path, link, tool):
    assert reins.snapshot("--binary", reins.path)["toolkit"].startswith(release_of(tool("NVCC")))
    source = (
        "#include <stdio.h>\nsize_t cudnnGetVersion(void);\n"
        '__attribute__((constructor)) void show() { printf("%zu", cudnnGetVersion()); }\n'
    )
    folder = tool("NVCC").resolve().parents[1] / "lib64"
    if not (folder / "libcudnn.so.9").exists():
        pytest.skip("the toolkit has no cuDNN 9")
    program = link(tmp_path / "show", folder / "libcudnn.so.9", program=True, source=source)
    reins.env["LD_LIBRARY_PATH"] = str(folder)
    code = int(subprocess.check_output([program], env=reins.env))
    taken = reins.snapshot("--binary", program)
    expected = f"{code // 10000}.{code // 100 % 100}.{code % 100}"
    assert taken["cudnn"] == taken["libraries"][0]["version"] == expected
