"""Builds text_cnn from its sources, outside the checkout, against the installed package."""

import json
import re
import shutil

from conftest import HERE, ROOT, run

import libtorch

TOPICS = {"food": "bread soup cheese salad", "weather": "rain frost cloud storm"}


def test_text_cnn_builds_against_the_installed_package_and_trains(prefix, tmp_path):
    project = shutil.copytree(HERE / "text_cnn", tmp_path / "project")
    for name in ("common", "text_cnn"):
        shutil.copytree(ROOT / "examples" / name, project / name)
    build = project / "build"
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DLIBTORCH={libtorch.wheel()}"]
    run("cmake", "-S", project, "-B", build, "-GNinja", *options)
    run("cmake", "--build", build)
    read = re.findall(r"^ +(.+)/reins/[\w/]+\.hpp$", run("ninja", "-t", "deps", cwd=build), re.M)
    assert set(read) == {f"{prefix}/include"}

    rows = [
        f"on day {day} there was {word},{topic}\n"
        for day in range(15)
        for topic, words in TOPICS.items()
        for word in words.split()
    ]
    (tmp_path / "topics.csv").write_text("text,label\n" + "".join(rows))
    small = ["--embedding", "8", "--maps", "4", "--batch", "8", "--learning-rate", "0.02"]
    printed = run(
        build / "train", *small, "--data", "topics.csv", "--epochs", "20", "--threads", "1",
        "--device", "cpu", "--trace", "trace", cwd=tmp_path,
    )  # fmt: skip
    assert float(re.search(r"test accuracy: ([\d.]+)%", printed)[1]) > 90
    readings = map(json.loads, (tmp_path / "trace").read_text().splitlines())
    assert {reading["threads"] for reading in readings} == {1}
