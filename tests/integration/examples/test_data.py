"""Finding, downloading and refusing data."""

import functools
import http.server
import os
import socket
import struct
import subprocess
import threading

import pytest
from conftest import SHARED


@pytest.fixture
def mirror(tmp_path):
    """A folder, and the loopback URL that serves it."""
    folder = tmp_path / "mirror"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def fail_to_download(text_cnn, url):
    text_cnn.data = None
    output = text_cnn.run("--mirror", url, status=1)
    folder = text_cnn.folder / "datasets/movie-review"
    assert f"put its rt-polarity.pos and rt-polarity.neg in {folder}" in output
    assert not folder.exists()
    return output


def test_with_no_network_the_message_says_what_to_put_where(text_cnn):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        output = fail_to_download(text_cnn, f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert "connect" in output


def test_a_download_with_the_wrong_checksum_is_not_kept(text_cnn, mirror):
    folder, url = mirror
    (folder / "rt-polaritydata.tar.gz").write_text("<html>Sign in to use this network</html>")
    assert "its 40 bytes have the SHA-256 checksum" in fail_to_download(text_cnn, url)


def test_a_file_that_the_server_lacks_is_reported(text_cnn, mirror):
    assert "404" in fail_to_download(text_cnn, mirror[1])


def test_movie_review_is_found_and_loads_whole(text_cnn, movie_review):
    text_cnn.data = None
    text_cnn.env["REINS_DATA_DIR"] = str(movie_review.parent)
    output = text_cnn.run("--inspect")
    assert "2 classes: neg (5331), pos (5331)" in output
    assert "8530 examples for training, 1066 for validation, 1066 for the test" in output
    assert not text_cnn.checkpoint.parent.exists()


def test_a_mistyped_path_is_named_and_not_replaced_by_the_standard_data(program):
    assert "cannot read typo: No such file" in program.run("--data", "typo", status=1)


def test_a_cut_off_idx_file_is_named(wgan_gp):
    wgan_gp.data.write_bytes(wgan_gp.data.read_bytes()[:-1])
    assert "stripes.idx is cut off: it holds 95 of its 96 images" in wgan_gp.run(status=1)


def test_an_ambiguous_table_is_named_with_the_flag_that_settles_it(text_cnn):
    rows = "".join(f"sentence number {n},{n % 2},{n % 3}\n" for n in range(30))
    text_cnn.data.write_text("text,label,topic\n" + rows)
    assert (
        "topics.csv: the label could be in columns 2 (label), 3 (topic). Choose with --label-column"
        in text_cnn.run(status=1)
    )
    assert "3 classes" in text_cnn.run("--label-column", "topic", "--inspect")


def reported_file(folder, name, contents):
    """A small file written here, and the one of that name from the fault reports if it is there."""
    (folder / name).write_bytes(contents)
    return [file for file in (folder / name, SHARED / "faults/files" / name) if file.exists()]


def test_windows_1251_is_refused_and_loads_like_utf_8_with_the_flag(text_cnn):
    rows = [("хороший фильм", "pos"), ("плохой сюжет", "neg")] * 20
    text = "text,label\n" + "".join(f"{words},{label}\n" for words, label in rows)
    files = reported_file(text_cnn.folder, "ru_cp1251.csv", text.encode("cp1251"))
    twins = reported_file(text_cnn.folder, "ru_utf8.csv", text.encode())
    for file, twin in zip(files, twins, strict=True):
        output = text_cnn.run("--data", file, status=1)
        assert "ru_cp1251.csv: line 2 is not UTF-8" in output
        assert "--encoding" in output
        expected = text_cnn.run("--data", twin, "--inspect")
        assert text_cnn.run("--data", file, "--encoding", "cp1251", "--inspect") == expected


def test_stray_quotation_marks_are_reported_with_their_lines(text_cnn):
    lines = ["text,label", *(f"text number {n},{['neg', 'pos'][n % 2]}" for n in range(40))]
    lines[6], lines[21] = '"great film,pos', 'he called it boring",neg'
    for file in reported_file(text_cnn.folder, "stray_quotes.csv", "\n".join(lines).encode()):
        output = text_cnn.run("--data", file, "--inspect")
        assert "warning: stray quotation marks" in output
        assert "a quoted field spans lines 7 to 22" in output


def test_a_text_to_classify_that_is_not_utf_8_is_refused_before_training(text_cnn):
    output = text_cnn.run("--classify", os.fsdecode(b"caf\xe9"), status=2)
    assert "--classify: the text is not UTF-8" in output


def run_for_peak(program, *flags):
    """The output of a run that fails, and its peak resident memory in MiB."""
    with program.start(*flags) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 1, output
    return output, usage.ru_maxrss / 1024


def write_huge(file, start):
    """500 MB that take no room on the disk."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(start)
    os.truncate(file, 500_000_000)
    return file


def test_huge_or_endless_text_is_refused_with_little_memory(text_cnn):
    huge = write_huge(text_cnn.folder / "reviews/rt-polarity.neg", b"text,label\n")
    huge_table = write_huge(text_cnn.folder / "huge.csv", b"text,label\n")
    baseline = run_for_peak(text_cnn, "--data", "missing")[1]
    for flags, cause in [
        (["--data", huge_table], "huge.csv: it is over the limit of 256 MiB"),
        (["--data", huge_table, "--max-file-size", "1GiB"], "huge.csv: line 2 is not UTF-8"),
        (["--data", huge.parent], "rt-polarity.neg: it is over the limit of 256 MiB"),
        (["--data", "/dev/zero"], "/dev/zero: line 1 is not UTF-8"),
        (["--data", "/dev/zero", "--encoding", "UTF-16"], "/dev/zero: line 1 is not UTF-16"),
    ]:
        output, peak = run_for_peak(text_cnn, *flags)
        assert cause in output
        assert peak < baseline + 50


def test_a_negative_size_limit_is_refused(text_cnn):
    assert "--max-file-size: '-1' is not a number" in text_cnn.run("--max-file-size=-1", status=2)


def test_an_endless_pipe_of_text_is_refused_at_the_limit(text_cnn):
    with subprocess.Popen(["yes", "a text,label"], stdout=subprocess.PIPE) as endless:
        flags = ["--data", "/dev/stdin", "--max-file-size", "1MiB"]
        output = text_cnn.run(*flags, stdin=endless.stdout, status=1)
    assert "/dev/stdin: it is over the limit of 1 MiB" in output


def test_huge_or_endless_images_and_checkpoints_are_refused_with_little_memory(wgan_gp):
    def huge(name, start):
        return write_huge(wgan_gp.folder / name, start)

    def resume(name, start):
        return ["--resume", "--out", huge(f"{name}/checkpoint", start).parent]

    # A run that gets as far as the checkpoint has made its model.
    baseline = run_for_peak(wgan_gp, "--resume")[1]
    for flags, cause in [
        (["--data", "/dev/zero"], "/dev/zero holds IDX type 0"),
        (["--data", huge("video", b"RIFF")], "video is not an IDX file"),
        (["--data", huge("long", struct.pack(">4I", 0x803, 9, 4, 6))], "more bytes follow"),
        (["--data", huge("short", struct.pack(">4I", 0x803, 10**6, 28, 28))], "short is cut off"),
        (["--data", huge("photos/a.jpg", b"\xff\xd8\xff").parent], "over the limit of 256000000"),
        (["--data", huge("data.mdb", b"")], "not an LMDB file"),
        (resume("foreign", b"PK"), "is not a checkpoint"),
        (resume("padded", b"reins-checkpoint 1 9 0\n"), "longer than its first line says"),
    ]:
        output, peak = run_for_peak(wgan_gp, *flags)
        assert cause in output
        assert peak < baseline + 50
