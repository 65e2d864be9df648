"""Finding, downloading and refusing data."""

import functools
import http.server
import socket
import threading

import pytest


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
