"""Where cuda_cnn cannot be built, CMake says why and goes on."""

import os
import subprocess

import pytest
from conftest import ROOT

REFUSES = "echo 'host_config.h:1:2: error: unsupported GNU version; try another' >&2; exit 1"


@pytest.mark.parametrize(
    ("release", "compiles", "need"),
    [
        (None, "", "nvcc. Install the CUDA toolkit"),
        ("11.5", "true", "nvcc from CUDA 12 or later"),
        ("12.0", REFUSES, "unsupported GNU version, try another"),
        ("12.8", "true", "cuDNN with its headers"),
    ],
)
def test_it_is_left_out_with_the_reason(tmp_path, release, compiles, need):
    nvcc = tmp_path / "bin/nvcc"
    files = ["include/cuda_runtime_api.h", "include/cublas_v2.h", "bin/nvcc"]
    for name in [*files, "lib/libcudart_static.a", "lib/libcublas.a"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch(0o755)
    nvcc.write_text(
        f'#!/bin/sh\n[ $1 = --version ] && exec echo "release {release},"\n{compiles}\n'
    )
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.21)
        project(bare NONE)
        set(REINS_NVCC "{nvcc if release else ""}")
        set(reins_nvcc_root "{tmp_path}")
        set(CMAKE_FIND_ROOT_PATH "{tmp_path}")
        set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
        include("{ROOT}/cmake/cudnn.cmake")
        add_subdirectory("{ROOT}/examples/cuda_cnn" cuda_cnn)
    """)
    done = subprocess.run(
        [
            os.environ.get("REINS_CMAKE", "cmake"), "-S", tmp_path, "-B", tmp_path / "build",
            f"-DCMAKE_MAKE_PROGRAM={os.environ.get('REINS_MAKE', 'make')}",
        ],
        capture_output=True, text=True, check=False,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    assert "cuda_cnn is left out: it needs " in done.stderr
    assert need in done.stderr
