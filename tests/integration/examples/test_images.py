"""The image pipeline's pixels against Pillow's, on the real codecs."""

import itertools
import random
import struct
import zlib

import numpy as np
import pytest
from pictures import PHOTOGRAPHS, by_pillow, decibels, encode, load, photograph, write
from PIL import Image

KINDS = ["JPEG", "PNG", "WEBP"]
# Without a reduction, only rounding differs.
EXACT = 50


def check(folder, files, least=40, expected=None, **shape):
    """`files` maps a description to a file's bytes."""
    write(folder, {f"{n:04}.jpg": file for n, file in enumerate(files.values())})
    flags = {key: shape.pop(key) for key in ["instructions"] if key in shape}
    loaded = load(folder, **shape, **flags)
    assert loaded.faults == []
    scores = {
        name: round(decibels(shades, by_pillow(expected or file, **shape)), 1)
        for (name, file), shades in zip(files.items(), loaded.shades, strict=True)
    }
    assert {name: score for name, score in scores.items() if score < least} == {}


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def png_chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def png(width, height, depth, colour, rows, interlace=0, trailer=b""):
    """For the kinds that Pillow does not write."""
    header = struct.pack(">2I5B", width, height, depth, colour, 0, 0, interlace)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    chunks = png_chunk(b"IHDR", header) + png_chunk(b"IDAT", data) + trailer
    return b"\x89PNG\r\n\x1a\n" + chunks + png_chunk(b"IEND", b"")


def test_photographs_as_they_were_published_are_within_40_db(tmp_path):
    photograph()
    names = ["Blinds", "Dune", "FreshFlower", "GreenMeadow", "RainDrops", "Wood"]
    check(tmp_path, {name: (PHOTOGRAPHS / f"{name}.jpg").read_bytes() for name in names})


# The smallest sides that each reduction is used for, where it is least exact, and some others.
@pytest.mark.parametrize("side", [100, 218, 256, 316, 372, 632, 743, 1263])
def test_each_reduction_and_subsampling_is_within_40_db(tmp_path, side):
    files = {}
    for name, size in (("Dune", (side * 4 // 3, side)), ("Garden", (side, side * 3 // 2))):
        for how in itertools.product(["4:4:4", "4:2:2", "4:2:0"], [False, True]):
            files[name, how] = encode(
                photograph(name, size), subsampling=how[0], progressive=how[1]
            )
        for quality in (30, 90):
            files[name, quality] = encode(photograph(name, size), "WEBP", quality=quality, method=0)
    check(tmp_path, files)


@pytest.mark.parametrize("shape", [(64, 64, 3), (64, 64, 1), (23, 41, 3), (7, 5, 1), (350, 333, 3)])
@pytest.mark.parametrize("kind", KINDS)
def test_every_exif_orientation_is_turned_upright_at_any_shape(tmp_path, kind, shape):
    image = photograph(size=(301, 230))
    options = {"method": 0, "compress_level": 1}
    files = {each: encode(image, kind, exif=turned(each), **options) for each in range(10)}
    shape = dict(zip(["height", "width", "channels"], shape, strict=True))
    check(tmp_path, files, EXACT if kind == "PNG" else 40, **shape)


@pytest.mark.parametrize("rank", range(5))
@pytest.mark.parametrize("channels", [1, 3])
def test_every_instruction_set_gives_pillows_pixels(tmp_path, rank, channels):
    image = photograph(size=(90, 71))
    files = {
        (mode, kind, turn): encode(image.convert(mode), kind, exif=turned(turn))
        for mode, kind, turn in itertools.product(["L", "RGB"], ["JPEG", "PNG"], [1, 6])
    }
    check(tmp_path, files, EXACT, height=35, width=37, channels=channels, instructions=rank)


@pytest.mark.filterwarnings("ignore:Palette images")
@pytest.mark.parametrize("channels", [1, 3])
def test_every_colour_mode_reads_as_in_pillow(tmp_path, channels):
    image = photograph()
    clear = image.convert("RGBA")
    clear.putalpha(Image.linear_gradient("L").resize(image.size))
    black = image.convert("L").point(lambda shade: (255 - shade) // 2)
    cmyk = Image.merge("CMYK", [*image.convert("CMYK").split()[:3], black])
    large = photograph(size=(1000, 750))
    frames = {"save_all": True, "append_images": [image.rotate(180)], "method": 0}
    files = {
        "grey JPEG": encode(image.convert("L")),
        "grey progressive JPEG": encode(large.convert("L"), progressive=True),
        "RGB JPEG": encode(image, keep_rgb=True),
        "restart markers": encode(large, progressive=True, restart_marker_blocks=7),
        "CMYK": encode(cmyk),
        "a trailer": encode(image.rotate(90, expand=True)) + b"\0" * 99,
        "two pictures": encode(image, "MPO", **frames),
        "a palette with a clear colour": encode(image.quantize(16), "PNG", transparency=3),
        "WebP with alpha": encode(clear, "WEBP", exact=True, method=0),
        "lossless WebP": encode(clear, "WEBP", exact=True, lossless=True, method=0),
        "large lossless WebP": encode(large, "WEBP", lossless=True, method=0),
        "animated WebP": encode(image, "WEBP", **frames),
        "animated PNG": encode(image, "PNG", **frames),
        **{mode: encode(clear.convert(mode), "PNG") for mode in ["1", "L", "LA", "RGBA"]},
        "a palette": encode(image.quantize(), "PNG"),
    }
    check(tmp_path, files, channels=channels)


def test_ycck_and_cmyk_without_adobes_mark_have_the_right_colours(tmp_path):
    image = photograph()
    blank = Image.new("L", image.size, 0)

    def inks(bands):
        """A file whose samples are `bands`: Pillow inverts what it writes."""
        inverted = [band.point(lambda shade: 255 - shade) for band in bands]
        return encode(Image.merge("CMYK", inverted), quality=98)

    cmy = Image.merge("RGB", image.convert("CMYK").split()[:3])
    ycck = bytearray(inks([*cmy.convert("YCbCr").split(), blank.point(lambda _: 255)]))
    ycck[ycck.index(b"Adobe") + 11] = 2
    unmarked = inks([*cmy.split(), blank]).replace(b"Adobe", b"Other", 1)
    check(tmp_path, {"YCCK": bytes(ycck), "unmarked": unmarked}, expected=image)


def test_16_bit_and_interlaced_pngs_read_as_their_8_bit_originals(tmp_path):
    image = photograph(size=(100, 75))
    pixels = np.asarray(image)
    deep = (pixels.astype(np.uint16) * 257).astype(">u2")
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    rows = [row for y, x, dy, dx in [*passes, (1, 0, 2, 1)] for row in pixels[y::dy, x::dx]]
    colour = {"16-bit": png(100, 75, 16, 2, deep), "interlaced": png(100, 75, 8, 2, rows, 1)}
    check(tmp_path / "colour", colour, EXACT, image)
    grey = {"16-bit": png(100, 75, 16, 0, deep[..., 1])}
    check(tmp_path / "grey", grey, EXACT, image.getchannel("G"))
    late = png(100, 75, 8, 2, pixels, trailer=png_chunk(b"eXIf", turned(6).tobytes()[6:]))
    check(tmp_path / "late", {"EXIF after the pixels": late}, EXACT, image.rotate(-90, expand=True))


@pytest.mark.parametrize("kind", KINDS)
def test_tiny_and_very_thin_images_are_enlarged(tmp_path, kind):
    sizes = [(1, 1), (2, 3), (1, 700), (700, 1), (5, 1500), (1500, 9), (63, 65), (64, 64)]
    check(tmp_path, {size: encode(photograph().resize(size), kind) for size in sizes})


def test_values_are_normalised_as_libtorch_does(tmp_path):
    ramp = np.arange(256, dtype=np.uint8).reshape(16, 16)
    write(tmp_path, {"ramp.png": encode(Image.fromarray(ramp), "PNG")})
    expected = ramp.astype(np.float32) / np.float32(127.5) - 1
    assert np.array_equal(load(tmp_path, 16, 16, 1).floats[0, 0], expected)


def samples():
    """Upright, so that the crop does not reach the file's end, and large enough for an eighth."""
    small, large = photograph(size=(120, 240)), photograph(size=(760, 900))
    return {
        "baseline": encode(small, exif=turned(1)),
        "progressive": encode(small, progressive=True),
        "large progressive": encode(large, progressive=True, quality=20),
        "png": encode(small, "PNG", exif=turned(3)),
        "webp": encode(small, "WEBP", exif=turned(3)),
        "lossless webp": encode(small, "WEBP", lossless=True, method=0),
    }


def test_a_file_that_is_cut_off_anywhere_is_named_as_such(tmp_path):
    files = {}
    for name, whole in samples().items():
        scans = [at for at in range(len(whole)) if whole.startswith(b"\xff\xda", at)]
        cuts = [*range(16, len(whole) - 40, len(whole) // 40), *range(20, 400, 30)]
        for cut in cuts + (scans if "progressive" in name else []):
            files[f"{name} {cut}.jpg"] = whole[:cut]
        if "png" not in name and "webp" not in name:
            files[f"{name} and zeros.jpg"] = whole[: len(whole) // 2] + bytes(50_000)
    loaded = load(write(tmp_path, files))
    assert sorted(loaded.faults) == sorted(f"{tmp_path / name} is cut off" for name in files)
    assert len(loaded.floats) == 0


def test_damage_inside_a_jpegs_scan_is_named(tmp_path):
    whole = encode(photograph(), restart_marker_rows=1)
    at = whole.index(b"\xff\xd3")
    files = {
        "a.jpg": whole[: at - 100] + whole[at:],
        "b.jpg": whole[:at] + b"\xff\xd5" + whole[at + 2 :],
        "c.jpg": whole[: at + 2] + b"\xff\x00" * 20 + whole[at + 2 :],
    }
    assert [fault.split(": ")[-1] for fault in load(write(tmp_path, files)).faults] == [
        "premature end of data segment",
        "found marker 0xd5 instead of RST3",
        "bad Huffman code",
    ]


def test_a_jpeg_that_lacks_only_its_last_marker_is_used(tmp_path):
    whole = samples()["baseline"]
    check(tmp_path, {"no end": whole[:-2]}, expected=whole)


def test_damaged_files_are_each_used_or_named_and_never_end_the_program(tmp_path):
    damage = random.Random(1)
    files = {}
    for (name, whole), number in itertools.product(samples().items(), range(60)):
        damaged = bytearray(whole)
        for _ in range(1 + number % 4):
            damaged[damage.randrange(300 if number % 2 else len(whole))] = damage.randrange(256)
        files[f"{name} {number}.jpg"] = damaged
    loaded = load(write(tmp_path, files))
    assert len(loaded.floats) + len(loaded.faults) == len(files)
    assert len(loaded.faults) > len(files) / 4
    assert np.abs(loaded.floats).max() <= 1


def test_an_image_past_the_pixel_limit_is_refused_before_it_is_decoded(tmp_path):
    jpeg = bytearray(encode(photograph(), progressive=True))
    struct.pack_into(">2H", jpeg, jpeg.index(b"\xff\xc2") + 5, 16000, 16000)
    webp = bytearray(encode(photograph(), "WEBP"))
    struct.pack_into("<2H", webp, webp.index(b"\x9d\x01\x2a") + 3, 16000, 16000)
    rows = itertools.repeat(np.zeros(2000, np.uint8), 16000)
    loaded = load(
        write(tmp_path, {"a.jpg": jpeg, "b.webp": webp, "c.png": png(16000, 16000, 1, 0, rows)})
    )
    assert len(loaded.faults) == 3
    assert all("is 16000 by 16000 pixels, over the limit of 128000000" in f for f in loaded.faults)
    assert loaded.peak_kib < 100_000
