"""`reins gpus --from`."""

import json

import pytest

LEADS = ["a1", "a2", "b3", "c4", "f4", "f5", "f6", "f7"]
GPUS = [{"uuid": f"GPU-{lead}000000-0000-0000-0000-{n:012}"} for n, lead in enumerate(LEADS)]
SAMPLE = """{
  "format": 1,
  "driver": {"present": true, "version": "460.80", "cuda": "11.2"},
  "gpus": [
    {"name": "Tesla® T4", "compute_capability": "7.5", "uuid": "GPU-a1"},
    {"name": "A100", "compute_capability": "8.0", "uuid": "GPU-b3"}
  ],
  "environment": {"CUDA_VISIBLE_DEVICES": "1"}
}
"""


def read(reins, mask=None, **keys):
    environment = {} if mask is None else {"CUDA_VISIBLE_DEVICES": mask}
    snapshot = {"format": 1, "environment": environment, **keys}
    return reins.json("--from", "-", given=json.dumps(snapshot).encode())


def test_masks_give_the_listed_devices_and_mig_is_not_guessed(reins, masks):
    assert sum(row["devices"] is not None for row in masks) >= 42
    for row in masks:
        found = read(reins, row["mask"], gpus=GPUS[: int(row["device_count"])])
        assert found["visible"] == row["devices"], row


def test_every_doctor_case_is_read(reins, shared):
    files = sorted((shared / "doctor-cases").glob("*.json"))
    files.remove(shared / "doctor-cases" / "expected.json")
    assert files
    for file in files:
        names = [gpu.get("name") for gpu in json.loads(file.read_text()).get("gpus", [])]
        assert [gpu["name"] for gpu in reins.json("--from", file)["gpus"]] == names


def test_the_text_is_aligned_and_has_only_the_columns_that_are_known(reins):
    assert reins.run("gpus", "--from", "-", given=SAMPLE.encode()) == (
        "Driver, in the snapshot: a driver for CUDA 11.2; kernel module 460.80\n"
        "\n"
        "CUDA    Mask  Name       UUID    Capability\n"
        "hidden  0     Tesla® T4  GPU-a1  7.5\n"
        "0       1     A100       GPU-b3  8.0\n"
        "\n"
        'Mask: CUDA_VISIBLE_DEVICES="1"\n'
        "A CUDA program sees 1 GPU.\n"
    )


def test_nothing_of_this_machine_leaks_in(reins):
    alone = read(reins, gpus=GPUS[:2])
    reins.use("STAND_IN", "hang.cuInit=1;hang.nvmlInit_v2=1;hang.cuDriverGetVersion=1")
    reins.env.update(CUDA_VISIBLE_DEVICES="1", CUDA_DEVICE_ORDER="PCI_BUS_ID")
    assert read(reins, gpus=GPUS[:2]) == alone
    assert alone["visible"] == [0, 1]
    assert set(alone["driver"].values()) == {None}


@pytest.mark.parametrize(
    ("keys", "visible"),
    [
        ({}, None),
        ({"mask": "0"}, None),
        ({"mask": "-1"}, []),
        ({"gpus": None, "driver": None, "environment": None}, None),
        ({"gpus": []}, []),
        ({"gpus": [], "mask": "MIG-d5"}, []),
        ({"gpus": [None, {"name": None}], "mask": "1"}, [1]),
        ({"gpus": [{}, {}], "mask": "GPU-a1"}, None),
        ({"gpus": GPUS[:2], "mask": "MIG-d5", "driver": {"version": "580.65.06"}}, None),
        ({"gpus": [{"uuid": "MIG-d5"}], "mask": "MIG-d5"}, [0]),
        ({"gpus": [{"uuid": GPUS[2]["uuid"][4:].upper()}], "mask": "GPU-b3"}, [0]),
        ({"gpus": GPUS[:2], "environment": {"CUDA_VISIBLE_DEVICES": None}}, [0, 1]),
        ({"gpus": GPUS[:2], "driver": {"present": False}}, []),
        ({"driver": {"stub": True}}, []),
        ({"gpus": GPUS[:2], "driver": {"error": 804}}, None),
        ({"gpus": GPUS[:2], "driver": {"error": 0}}, [0, 1]),
        ({"gpus": [{"later": [1]}], "later": {"format": 2}, "toolkit": []}, [0]),
    ],
)
def test_what_is_visible_is_said_only_where_it_follows(reins, keys, visible):
    assert read(reins, **keys)["visible"] == visible


def test_assumptions_and_mistaken_masks_get_a_warning(reins):
    assert "taken as unset" in read(reins, gpus=[{}], environment=None)["warnings"][0]
    assert "out of range" in read(reins, "1", gpus=[{}])["warnings"][0]
    assert read(reins, "0", gpus=[{}])["warnings"] == []


def unquoted(text):
    for number in ("460.80", "11.2", "7.5", "8.0", "1"):
        text = text.replace(f'"{number}"', number)
    return text


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.replace("\n", "\r\n").encode(),
        ("\ufeff" + SAMPLE.replace("\n", "\r\n")).encode("utf-16-le"),
        ("\ufeff" + SAMPLE).encode("utf-16-be"),
        SAMPLE.encode("utf-32"),
        ("\ufeff" + SAMPLE).encode("utf-32-be"),
        f"```json\n{SAMPLE}```\n".encode("utf-8-sig"),
        f"```json\n{SAMPLE}```\n".encode("utf-16"),
        unquoted(SAMPLE).encode(),
        SAMPLE.replace(": 1,", ': "1",').replace("true", '"True"').encode(),
        SAMPLE.replace(": 1,", ": 1.0, // from a report").replace('"8.0"', "8").encode(),
        f"```json\n{SAMPLE}```\n".encode(),
    ],
    ids=["bom", "crlf", "powershell", "utf-16-be", "utf-32", "utf-32-be", "md-bom",
         "md-utf-16", "numbers", "strings", "edited", "md"],
)  # fmt: skip
def test_a_file_reads_alike_however_it_was_saved(reins, tmp_path, saved):
    (tmp_path / "saved.json").write_bytes(saved)
    expected = reins.json("--from", "-", given=SAMPLE.encode())
    assert reins.json("--from", tmp_path / "saved.json") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (b'{"format": 1,\n"gpus": [}', "line 2"),
        (b'{"format": 1}{"format": 1}', "not JSON"),
        (b'{"format": 1}\0{', "zero bytes"),
        (SAMPLE.encode("cp1252"), "not JSON in UTF-8"),
        (SAMPLE.encode("utf-16")[:-1], "starts as UTF-16"),
        ('{"format": 1, "os": "\udc00"}'.encode("utf-16", "surrogatepass"), "not JSON"),
        (b"[" * 100000 + b"]" * 100000, "nested over 64 levels"),
        (b"[]", "the snapshot is a list"),
        (b"null", "format is missing"),
        (b'{"gpus": []}', "format is missing"),
        (b'{"format": 0}', 'format is "0"'),
        (b'{"format": 1.5}', 'format is "1.5"'),
        (b'{"format": 2, "gpus": 4}', "upgrade reins"),
        (b'{"format": 1, "gpus": [], "gpus": [{}]}', '"gpus" is there twice'),
        (b'{"format": 1, "gpus": 4}', 'gpus is "4", but must be a list'),
        (b'{"format": 1, "gpus": [{}, "T4"]}', 'gpus[1] is "T4", but must be an object'),
        (b'{"format": 1, "gpus": [{"compute_capability": 75}]}', "gpus[0].compute_capability"),
        (b'{"format": 1, "gpus": [{"uuid": "T4"}]}', "gpus[0].uuid"),
        (b'{"format": 1, "driver": {"present": "maybe"}}', "driver.present"),
        (
            b'{"format": 1, "environment": {"CUDA_VISIBLE_DEVICES": [0, 1]}}',
            "environment.CUDA_VISIBLE_DEVICES is a list",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "file",
)
def test_bad_input_names_the_file_and_the_cause(reins, tmp_path, content, message):
    file = tmp_path / "bad.json"
    file.write_bytes(content)
    error = reins.run("gpus", "--json", "--from", file, status=2)
    assert error.startswith(f"reins: {file}: ")
    assert message in error


def test_a_file_that_cannot_be_read_is_named(reins, tmp_path):
    assert "gone.json: No such" in reins.run("gpus", "--from", tmp_path / "gone.json", status=2)
    assert "Is a directory" in reins.run("gpus", "--from", tmp_path, status=2)
    assert "over 16 MiB" in reins.run("gpus", "--from", "-", given=b" " * (17 << 20), status=2)
    assert "over 16 MiB" in reins.run("gpus", "--from", "/dev/zero", status=2)
    assert "standard input: it is empty" in reins.run("gpus", "--from", "-", status=2)
