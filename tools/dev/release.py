"""./dev install and ./dev package."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import tempfile
from pathlib import Path

import presets
from workspace import DevError, output, say


def _build(with_program: bool) -> Path:
    preset = "release" if with_program else "headers"
    presets.configure(preset)
    if with_program:
        say("building the reins program; --no-program leaves it out")
        presets.build(preset)
    return presets.folder(preset)


def _require_writable(folder: Path) -> None:
    """Tries the nearest folder that exists, so that a refusal comes before the build."""
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise DevError(
            f"cannot write to {nearest}: {error.strerror}. Name another folder"
        ) from None


def _copy_whole(source: Path, target: Path) -> None:
    """Writes each file beside its place, and only then renames them. A failure removes them all."""
    written: list[tuple[Path, Path]] = []
    with contextlib.ExitStack() as undo:
        for file in sorted(each for each in source.rglob("*") if each.is_file()):
            place = target / file.relative_to(source)
            new_folders = [each for each in place.parents if not os.path.lexists(each)]
            try:
                for folder in reversed(new_folders):
                    folder.mkdir()
                    undo.callback(folder.rmdir)
                if place.is_dir():
                    raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
                beside = place.with_name(f".{place.name}.{os.getpid()}")
                beside.touch()
                undo.callback(beside.unlink)
                shutil.copy2(file, beside)
            except OSError as error:
                raise DevError(
                    f"cannot write {place}: {error.strerror}. Nothing was installed"
                ) from None
            written.append((beside, place))
        undo.pop_all()
    for beside, place in written:
        beside.replace(place)


def install(prefix: Path, with_program: bool) -> None:
    _require_writable(prefix)
    folder = _build(with_program)
    with tempfile.TemporaryDirectory(dir=folder) as stage:
        output("env", "DESTDIR=", "cmake", "--install", folder, "--prefix", stage)
        _copy_whole(Path(stage), prefix)
    say(f"installed into {prefix}")


def package(target: Path, with_program: bool) -> None:
    _require_writable(target)
    generators = "TGZ;DEB"
    if not all(shutil.which(name) for name in ("dpkg", "dpkg-shlibdeps", "file")):
        say("the .deb is left out. On Debian or Ubuntu: sudo apt-get install dpkg-dev file")
        generators = "TGZ"
    folder = _build(with_program)
    with tempfile.TemporaryDirectory(dir=folder) as stage:
        os.umask(0o022)  # CPack gives the packaged folders the modes that it creates them with.
        output("cpack", "-G", generators, "-B", stage, cwd=folder)
        shutil.rmtree(Path(stage) / "_CPack_Packages")
        shutil.copy(folder / "single-header" / "reins" / "reins.hpp", stage)
        _copy_whole(Path(stage), target)
        say(f"wrote into {target}: {', '.join(sorted(os.listdir(stage)))}")
