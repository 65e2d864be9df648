"""Folders and databases of images: listing them, their batches, and wgan_gp on them."""

import os
import random
import shutil
import signal
import struct
import subprocess

import numpy as np
import pytest
from conftest import BUILD
from pictures import encode, load, numbered, photograph, write, write_lmdb
from PIL import Image

SMALL = ["--image-size", "6x8"]


def varied(count, bad=()):
    """Every format, and `bad` of them cut off."""
    files = {}
    for n in range(count):
        whole = encode(photograph(size=(60, 45)).rotate(7 * n), ["JPEG", "PNG", "WEBP"][n % 3])
        files[f"{n:03}.jpg"] = whole[: len(whole) // 2] if n in bad else whole
    return files


@pytest.fixture
def gan(wgan_gp):
    """On 24 images: 3 steps an epoch."""
    wgan_gp.data = write(wgan_gp.folder / "photos", varied(24))
    return wgan_gp


def test_a_folder_is_listed_as_people_leave_it(tmp_path):
    data = write(tmp_path / "data", {
        "B.PNG": numbered(1), "a.JPG": numbered(2), "download": numbered(3), "é 1.txt": numbered(4),
        "cats/indoor/x.webp": numbered(5), "dogs.jpg/y.jpeg": numbered(6),
        ".DS_Store": b"\0\0\0\1Bud1", "._a.JPG": b"\0\5\x16\7", "__MACOSX/a.JPG": b"\0\5\x16\7",
        "Thumbs.db": b"\xd0\xcf", "labels.csv": b"a,1\n", ".ipynb_checkpoints/a.png": numbered(99),
    })  # fmt: skip
    write(tmp_path / "elsewhere", {"z.png": numbered(7)})
    (data / "linked").symlink_to(tmp_path / "elsewhere")
    (data / "cats/loop").symlink_to(data)
    (data / "alias").symlink_to(data / "cats")
    (data / "gone.jpg").symlink_to("nowhere")
    (data / "self.jpg").symlink_to("self.jpg")
    os.mkfifo(data / "pipe.jpg")
    loaded = load(data)
    assert loaded.numbers == [1, 2, 3, 4, 5, 6, 7]
    assert loaded.faults == [
        f"{data}/gone.jpg cannot be read: No such file or directory",
        f"{data}/self.jpg cannot be read: Too many levels of symbolic links",
    ]


def test_what_is_not_an_image_is_named_with_what_it_is(tmp_path):
    files = {"a.jpg": b"", "b.jpg": b"<html>Not found</html>", "c.bmp": numbered(1, "BMP")}
    assert load(write(tmp_path, files)).faults == [
        f"{tmp_path}/a.jpg is empty",
        f"{tmp_path}/b.jpg is not a JPEG, PNG or WebP image",
        f"{tmp_path}/c.bmp is in BMP format. Convert it to JPEG, PNG or WebP",
    ]


def test_a_database_reads_as_the_same_files_in_a_folder_and_is_left_untouched(tmp_path):
    files = varied(9, bad=[4])
    expected = load(write(tmp_path / "folder", files)).floats
    records = {b"\xff" + name.encode(): value for name, value in files.items()} | {b"length": b"9"}
    database = write_lmdb(tmp_path / "bedroom_lmdb", records)
    (database / "lock.mdb").unlink()
    (database / "data.mdb").chmod(0o444)
    single = write_lmdb(tmp_path / "single", records, subdir=False, lock=False)
    for path in (database, database / "data.mdb", single):
        loaded = load(path)
        assert np.array_equal(loaded.floats, expected)
        assert [fault.split(", ", 1)[1] for fault in loaded.faults] == [
            r"key \xff004.jpg, is cut off"
        ]
    assert [file.name for file in database.iterdir()] == ["data.mdb"]


def test_a_database_with_a_damaged_index_is_refused_and_never_crashes(tmp_path):
    records = {b"%040d" % n: numbered(n) for n in range(200)}
    file = write_lmdb(tmp_path / "db", records) / "data.mdb"
    whole, page, damage = file.read_bytes(), os.sysconf("SC_PAGE_SIZE"), random.Random(1)
    refused = 0
    for number in range(60):
        damaged, start = bytearray(whole), page * damage.randrange(2, len(whole) // page)
        # A hole, a page of noise under its header, and noise among its first pointers.
        first, size = [(0, page), (16, page - 16), (8, 40)][number % 3]
        noise = damage.randbytes(size) if first else bytes(size)
        damaged[start + first : start + first + size] = noise
        file.write_bytes(damaged)
        done = subprocess.run([BUILD / "bin/dump_batches", file], capture_output=True, check=False)
        assert done.returncode in (0, 1), done.stderr
        refused += b"data.mdb is damaged: its index cannot be followed" in done.stderr
    assert refused > 50


def test_a_database_is_read_where_the_caller_ignores_sigchld(tmp_path):
    database = write_lmdb(tmp_path / "db", {b"a": numbered(1)})
    done = subprocess.run(
        [BUILD / "bin/dump_batches", database],
        capture_output=True,
        check=True,
        preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN),
    )
    assert len(done.stdout) == 3 * 64 * 64 * 4


def test_the_same_seed_gives_the_same_batches_however_they_are_loaded(tmp_path):
    write(tmp_path, varied(50, bad=[0, 7, 8, 31]))
    plan = {"height": 16, "width": 20, "batch": 8, "end": 20}
    serial = load(tmp_path, **plan)
    assert len(serial.floats) == 160
    for loading in ("on-demand", "ahead"):
        for threads, cache in ((1, 0), (2, 20_000), (3, 0), (16, 1 << 20)):
            other = load(tmp_path, **plan, loading=loading, threads=threads, cache=cache)
            assert np.array_equal(other.floats, serial.floats)
            assert sorted(other.faults) == sorted(serial.faults)
    assert np.array_equal(load(tmp_path, **plan, first=9).floats, serial.floats[72:])
    assert not np.array_equal(load(tmp_path, **plan, seed=2).floats, serial.floats)


def test_an_epoch_has_each_image_once_and_a_bad_one_changes_only_its_own_place(tmp_path):
    write(tmp_path, {f"{n:02}.png": numbered(n) for n in range(24)})
    whole = load(tmp_path, batch=8, end=9).numbers
    assert sorted(whole[:24]) == sorted(whole[24:48]) == list(range(24))
    assert whole[:24] != whole[24:48]
    (tmp_path / "05.png").write_bytes(b"junk")
    loaded = load(tmp_path, batch=8, end=9)
    assert [was for was, now in zip(whole, loaded.numbers, strict=True) if was != now] == [5] * 3
    assert len(loaded.faults) == 1


@pytest.mark.parametrize("store", ["folder", "lmdb"])
def test_memory_stays_flat_with_ten_times_the_images(tmp_path, store):
    # A large file that decodes at once: 4,000 of them are 80 MB, and 12 MB when resized.
    file = numbered(1, "JPEG") + bytes(20_000)
    (tmp_path / "original").write_bytes(file)
    peaks = []
    for count in (400, 4000):
        data = tmp_path / str(count)
        if store == "lmdb":
            write_lmdb(data, {b"%040d" % n: file for n in range(count)})
        else:
            data.mkdir()
            for n in range(count):
                os.link(tmp_path / "original", data / f"{n:08}.jpg")
        peaks.append(load(data, 32, 32, batch=40, end=count // 40, cache=1 << 20).peak_kib)
    assert peaks[1] - peaks[0] < 3000


def test_wgan_gp_learns_the_same_from_any_store_cache_or_way_of_loading(gan):
    output = gan.run(*SMALL, "--out", "first")
    assert "24 images of 6x8 in colour from" in output
    assert "the cache keeps all of them" in output
    with Image.open(gan.folder / "first/samples.png") as grid:
        assert (grid.mode, grid.size) == ("RGB", (2 + 16 * 10, 2 + 8 * 8))
    gan.run(*SMALL, "--stop-after", "4", "--cache", "none")
    gan.data = gan.data.rename(gan.folder / "moved")
    output = gan.run(*SMALL, "--resume", "--cache", "1.5 kB", "--pause-ms", "1")
    assert "the cache keeps 10 of them" in output
    assert gan.checkpoint.read_bytes() == (gan.folder / "first/checkpoint").read_bytes()

    gan.data = write_lmdb(gan.folder / "db", {k.encode(): v for k, v in varied(24).items()})
    gan.run(*SMALL, "--out", "second")
    first, second = (gan.folder / name / "samples.png" for name in ("first", "second"))
    assert first.read_bytes() == second.read_bytes()


def test_wgan_gp_draws_the_colour_that_it_was_shown(wgan_gp):
    pixels = bytes([250, 128, 5]) * 96 * 4
    wgan_gp.data.write_bytes(struct.pack(">5I", 0x804, 96, 2, 2, 3) + pixels)
    flags = ["--width", "8", "--critic-steps", "2", "--learning-rate", "0.003", "--epochs", "20"]
    assert "96 images of 2x2 in colour" in wgan_gp.run(*flags)
    grid = np.asarray(Image.open(wgan_gp.checkpoint.with_name("samples.png")))
    red, green, blue = grid[2::4, 3::4].mean(axis=(0, 1))
    assert red - 50 > green > blue + 50


def test_wgan_gp_names_and_counts_bad_images_and_ignores_its_own_samples(gan):
    write(gan.data, {**varied(24, bad=[3, 20]), ".DS_Store": b"x"})
    for flags in (["--inspect"], ["--stock", "--out", "photos/run"]):
        output = gan.run(*SMALL, *flags)
        assert output.count(f"skipped: {gan.data}/003.jpg is cut off") == 1
        assert "skipped 2 of 24 images" in output
        assert "left out as not images: 1" in output
    assert "24 images" in gan.run(*SMALL, "--out", "photos/run", "--resume", "--epochs", "4")
    assert "--out is the folder of --data" in gan.run("--out", "photos", status=1)


def test_wgan_gp_does_not_resume_on_other_images_or_at_another_size(gan):
    gan.run(*SMALL, "--stop-after", "1")
    output = gan.run("--image-size", "8x6", "--resume", status=1)
    assert 'with --image-size "6x8", not "8x6"' in output
    (gan.data / "000.jpg").write_bytes(numbered(1))
    assert "for other data" in gan.run(*SMALL, "--resume", status=1)


def test_wgan_gp_resizes_an_idx_file_on_request(wgan_gp):
    wgan_gp.run("--stop-after", "1")
    assert "for other data" in wgan_gp.run("--image-size", "6x4", "--resume", status=1)
    output = wgan_gp.run("--image-size", "8", "--channels", "3", "--overwrite")
    assert "96 images of 8x8 in colour" in output


def test_wgan_gp_says_why_it_has_nothing_to_train_on(gan):
    def refusal(data, *flags):
        return gan.run("--data", data, *flags, status=1)

    output = refusal(write(gan.folder / "empty", {"notes.txt": b"later"}))
    assert "empty holds no images, and 1 other files. Looked there and in its subfolders" in output
    assert "JPEG, PNG and WebP" in output
    output = refusal(write(gan.folder / "bad", varied(9, bad=range(9))))
    assert f"no image can be used, of 9. The first: {gan.folder}/bad/000.jpg is cut off" in output
    assert "over the limit of 2699. Raise --max-pixels" in refusal(gan.data, "--max-pixels", "2699")
    assert "data.mdb holds no images" in refusal(write_lmdb(gan.folder / "none", {}))
    file = write_lmdb(gan.folder / "db", {b"key": bytes(99_999)}) / "data.mdb"
    nested = write_lmdb(write(gan.folder / "lsun", {"README": b""}) / "tower_train_lmdb", {})
    assert f"an LMDB database below it. Name that folder: {nested}" in refusal(nested.parent)
    assert "000.jpg is one image. Give --data a folder" in refusal(gan.data / "000.jpg")
    assert "is an archive. Unpack it" in refusal(shutil.make_archive(nested, "gztar", nested))
    os.truncate(file, 50_000)
    assert "data.mdb is cut off: it holds 50000 of" in refusal(file.parent)
    file.write_bytes(b"<html>" * 9999)
    assert "not an LMDB file" in refusal(file.parent)
    assert not gan.checkpoint.exists()


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--image-size", "64x", "a height and a width such as 48x64"),
        ("--image-size", "0", "from 1 to 4096"),
        ("--cache", "512", "write 512GiB, 512MiB"),
    ],
)
def test_a_bad_image_flag_says_what_to_write(wgan_gp, flag, value, message):
    assert message in wgan_gp.run(flag, value, status=2)
