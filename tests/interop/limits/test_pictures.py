"""The limits of docs/pixels.md, images.md and fetching.md, at their edges."""

import json
import struct
import zlib

import pytest
from capped import MB, Outcome, capped, edge, refused
from harness import write_jsonl
from pictures import CASES, profile_of, save
from PIL import Image


@pytest.fixture
def prepare(tmp_path):
    def prepare(data, encoding="npy", mode="stretch"):
        (tmp_path / "a").write_bytes(data)
        settings = [encoding, mode, "bilinear", 224, 224]
        said = capped("tests/prepare_files", *settings, tmp_path / "a", memory=200 * MB).out
        return Outcome(int(not said.startswith("ok ")), "", said)

    return prepare


def chunk(kind, contents):
    checksum = zlib.crc32(kind + contents)
    return struct.pack(">I", len(contents)) + kind + contents + struct.pack(">I", checksum)


def png(width, height):
    """All black, at one bit a pixel."""
    header = chunk(b"IHDR", struct.pack(">2I5B", width, height, 1, 0, 0, 0, 0))
    rows = zlib.compress(bytes((1 + (width + 7) // 8) * height), 1)
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def test_a_picture_has_100_million_pixels(prepare):
    edge(lambda side: prepare(png(10_000, side)), 10_000, "limit of 100,000,000 pixels")


def test_a_side_has_250_000_pixels(prepare):
    edge(lambda side: prepare(png(side, 1)), 250_000, "side over the limit of 250,000")
    edge(lambda side: prepare(png(1, side)), 250_000, "side over the limit of 250,000")


@pytest.mark.parametrize(("encoding", "limit"), [("jpeg", 65_500), ("webp", 16_383)])
def test_an_encoding_bounds_the_side_of_its_output(prepare, encoding, limit):
    edge(lambda side: prepare(png(side, 1), encoding, "none"), limit, f"limit of {limit:,}")


def test_a_jpeg_has_100_scans(prepare):
    data = (CASES / "progressive.jpg").read_bytes()
    first = data.index(b"\xff\xda")
    scan = data[first : data.index(b"\xff\xc4", first)]

    def attempt(count):
        return prepare(data[:first] + scan * (count - data.count(b"\xff\xda")) + data[first:])

    edge(attempt, 100, "over 100 scans")


def test_a_tiff_strip_has_512_mb(tmp_path):
    def attempt(height):
        data = save(Image.new("RGBA", (131, 99)), "TIFF", compression="tiff_lzw")
        data = data.replace(struct.pack("<4H", *[8] * 4), struct.pack("<4H", *[16] * 4))
        for tag, old, new in (256, 131, 8192), (257, 99, height), (278, 99, height):
            data = data.replace(*(struct.pack("<2H2I", tag, 3, 1, side) for side in (old, new)))
        (tmp_path / "a").write_bytes(data)
        return capped("tests/prepare_files", "npy", "crop", "area", 9, 9, tmp_path / "a").out

    assert attempt(8192).startswith("corrupt_image")  # It is decoded, and found too short.
    assert attempt(8193).startswith("too_many_pixels a TIFF strip or tile is over 512 MB")


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_profile_over_8_mb_is_ignored(prepare, tmp_path, kind):
    def pixels(profile):
        data = save(Image.new("RGB", (8, 8), (200, 60, 40)), kind, icc_profile=profile)
        assert prepare(data, mode="none").status == 0
        return (tmp_path / "a.out").read_bytes()

    profile = profile_of("icc_p3.jpg")
    assert pixels(profile.ljust(8 * MB, b"\0")) == pixels(profile) != pixels(None)
    assert pixels(profile.ljust(8 * MB + 1, b"\0")) == pixels(None)


@pytest.fixture
def fetch(tmp_path):
    def fetch(url):
        write_jsonl(tmp_path / "a.jsonl", [url])
        flags = ["--output=out", "--overwrite", "--threads=2"]
        outcome = capped("joist", "images", "a.jsonl", *flags, cwd=tmp_path)
        for line in (tmp_path / "out/_rejected.jsonl").read_text().splitlines():
            outcome.err = "{cause}: {detail}".format(**json.loads(line))
        return outcome

    return fetch


def test_an_image_file_has_64_mb(fetch, tmp_path):
    def attempt(size):
        with (tmp_path / "a.jpg").open("wb") as file:
            file.write((CASES / "baseline.jpg").read_bytes())
            file.truncate(size)
        return fetch("a.jpg")

    edge(attempt, 64 * MB, "too_large")


def test_a_url_has_64_kb(fetch):
    """The port is no port, so nothing is requested."""
    start = "http://localhost:99999/"
    refused(fetch(start.ljust(65_536, "a")), "bad_url: Port number")
    refused(fetch(start.ljust(65_537, "a")), "bad_url: the URL is longer than 64 KB")
