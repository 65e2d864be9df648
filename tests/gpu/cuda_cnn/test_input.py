"""Bad flags, bad files and failing calls."""

import gzip
import re
from pathlib import Path

import pytest
from conftest import ROOT, write_images, write_labels

DOUBLE = "".join(file.read_text() for file in Path(ROOT, "tests/support/host_gpu").glob("*.cpp"))
CALLS = [
    name
    for name in re.findall(r"^(?:cudaError_t|cu\w+Status_t) (cu\w+)\(", DOUBLE, re.MULTILINE)
    if name not in ("cudaMalloc", "cudaFree")  # Only the tests call these.
]


@pytest.mark.parametrize("call", [*CALLS, "cudaLaunchKernelEx"])
def test_no_failing_call_goes_unnoticed(trainer, call):
    if call.endswith("Destroy"):
        assert "destroying a handle failed" in trainer.run(HOST_GPU_FAIL=call).stderr
        return
    named = "finding an algorithm" if "WorkspaceSize" in call else call
    named = "the kernel gather" if "LaunchKernel" in call else named
    assert re.search(f"cuda_cnn: .*{named}.* failed: ", trainer.refusal(HOST_GPU_FAIL=call))


@pytest.mark.parametrize(
    ("flags", "fault"),
    [
        (["--memory", "70"], "--memory: reins: the memory limit .* is ambiguous"),
        (["--batch", "0"], "--batch: '0' is not a whole number from 1"),
        (["--batch", "1.5"], "not a whole number"),
        (["--seed", "-1"], "--seed"),
        (["--learning-rate", "nan"], "--learning-rate"),
        (["--width", "6"], "multiple of 4"),
        (["--wait", "busy"], "not adaptive, spin or sleep"),
        (["--gpus", "none"], "needs a GPU"),
        (["--data", ""], "name is empty"),
        (["--fast"], "unrecognized option"),
        (["--epochs"], "requires an argument"),
        (["data"], "'data' is not a flag"),
    ],
)
def test_a_bad_flag_is_named(trainer, flags, fault):
    assert re.search(fault, trainer.refusal(*flags, status=2))


def test_a_gpu_or_a_batch_that_is_not_there_is_refused(trainer):
    assert "more than the 203 training images" in trainer.refusal("--batch", "204")
    assert "reins: " in trainer.refusal("--gpus", "3")


def test_files_are_read_gzipped_and_under_their_dotted_names(trainer):
    plain = trainer.results()["loss"]
    for file in trainer.data.glob("train-*"):
        file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    for file in trainer.data.glob("t10k-*"):
        file.rename(file.with_name(file.name.replace("-idx", ".idx")))
    assert trainer.results()["loss"] == plain


ONE_COLOUR_PIXEL = bytes.fromhex("00000804 00000001 00000001 00000001 00000003 ff0000")


@pytest.mark.parametrize(
    ("name", "spoil", "fault"),
    [
        ("t10k-labels-idx1", Path.unlink, "has no t10k-labels-idx1-ubyte"),
        ("t10k-labels-idx1", lambda f: write_labels(f, [0] * 36), "36 labels for 37 images"),
        ("t10k-labels-idx1", lambda f: write_labels(f, [255] * 37), "the label 255"),
        ("t10k-labels-idx1", lambda f: f.write_bytes(f.read_bytes()[:-1]), "36 of its 37 labels"),
        ("t10k-labels-idx1", lambda f: write_images(f, 1, 1, 1, [0]), "holds images, not labels"),
        ("t10k-images-idx3", lambda f: write_images(f, 37, 1, 1, [0] * 37), "another size"),
        ("train-images-idx3", lambda f: f.write_bytes(ONE_COLOUR_PIXEL), "They must be grey"),
        ("train-images-idx3", lambda f: f.write_text("<html>"), "is not an IDX file"),
    ],
)
def test_a_bad_file_is_named(trainer, name, spoil, fault):
    spoil(trainer.data / f"{name}-ubyte")
    said = trainer.refusal()
    assert fault in said
    assert name in said


def test_data_must_be_a_folder(trainer):
    assert "is not a folder" in trainer.refusal("--data", trainer.data / "t10k-labels-idx1-ubyte")
